#include "store/chunk.h"

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"
#include "store/database.h"

static uint64_t largest_offset(const struct column_layout *layout) {
    return (layout->summary.max - layout->summary.min) >> layout->shift;
}

static size_t column_width(const struct column_layout *layout) {
    uint64_t largest = largest_offset(layout);
    return largest ? (size_t)(71 - __builtin_clzll(largest)) / 8 : 0;
}

static bool has_bitmap(const struct column_layout *layout, size_t rows) {
    return layout->summary.known && layout->summary.known < rows;
}

size_t column_size(const struct column_layout *layout, size_t rows) {
    return column_width(layout) * rows + (has_bitmap(layout, rows) ? (rows + 7) / 8 : 0);
}

void column_encode(enum column column, const uint64_t *values, const uint32_t *known_masks,
                   size_t rows, struct column_layout *layout, uint8_t *bytes) {
    struct column_summary summary = {.min = UINT64_MAX};
    uint64_t any_set = 0, all_set = UINT64_MAX;
    for (size_t row = 0; row < rows; row++)
        if (known_masks[row] >> column & 1) {
            summary.known++;
            summary.min = min_u64(summary.min, values[row]);
            summary.max = max_u64(summary.max, values[row]);
            any_set |= values[row];
            all_set &= values[row];
        }
    *layout = (struct column_layout){0};
    if (!summary.known)
        return;
    layout->summary = summary;
    layout->shift = any_set != all_set ? (uint8_t)__builtin_ctzll(any_set ^ all_set) : 0;

    size_t width = column_width(layout);
    for (size_t row = 0; width && row < rows; row++) {
        uint64_t offset =
            known_masks[row] >> column & 1 ? (values[row] - summary.min) >> layout->shift : 0;
        memcpy(bytes + row * width, &offset, sizeof offset);
    }
    if (has_bitmap(layout, rows)) {
        uint8_t *bitmap = memset(bytes + width * rows, 0, (rows + 7) / 8);
        for (size_t row = 0; row < rows; row++)
            bitmap[row / 8] |= (known_masks[row] >> column & 1) << row % 8;
    }
    layout->checksum = hash_bytes(bytes, column_size(layout, rows));
}

void column_decode(const struct column_layout *layout, size_t rows, const uint8_t *bytes,
                   size_t first, const uint16_t *chosen, size_t count, uint64_t *restrict values,
                   uint8_t *restrict known) {
    size_t width = column_width(layout);
    uint64_t mask = width == 8 ? UINT64_MAX : (UINT64_C(1) << 8 * width) - 1;
    uint64_t base = layout->summary.min, largest = largest_offset(layout), shift = layout->shift;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = 0;
        if (width)
            memcpy(&offset, bytes + (chosen ? chosen[i] : first + i) * width, sizeof offset);
        values[i] = base + (min_u64(offset & mask, largest) << shift);
    }
    if (!has_bitmap(layout, rows)) {
        if (known)
            memset(known, layout->summary.known > 0, count);
        return;
    }
    const uint8_t *bitmap = bytes + width * rows;
    for (size_t i = 0; i < count; i++) {
        size_t row = chosen ? chosen[i] : first + i;
        uint8_t present = bitmap[row / 8] >> row % 8 & 1;
        values[i] &= -(uint64_t)present;
        if (known)
            known[i] = present;
    }
}

static void append_number(struct text *bytes, uint64_t number, size_t size) {
    text_append(bytes, (const char *)&number, size);
}

void chunk_layout_encode(const struct chunk_layout *layout, struct text *bytes) {
    append_number(bytes, layout->rows, 4);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const struct column_layout *stored = &layout->columns[column];
        if (!stored->summary.known)
            continue;
        append_number(bytes, column, 1);
        append_number(bytes, stored->shift, 1);
        append_number(bytes, stored->summary.known, 4);
        append_number(bytes, stored->summary.min, 8);
        append_number(bytes, stored->summary.max, 8);
        append_number(bytes, stored->checksum, 8);
    }
    append_number(bytes, hash_bytes(bytes->bytes, bytes->length), 8);
}

struct error *chunk_layout_decode(const void *bytes, size_t size, struct chunk_layout *layout) {
    struct cursor whole = cursor_over(bytes, size);
    struct cursor cursor = cursor_split(&whole, size - sizeof(uint64_t));
    uint64_t checksum = cursor_u64(&whole);
    if (whole.overrun || checksum != hash_bytes(cursor.bytes, cursor.size))
        return damage_error("a chunk's summary fails its checksum");
    *layout = (struct chunk_layout){.rows = cursor_u32(&cursor)};
    bool valid = layout->rows > 0 && layout->rows <= CHUNK_ROWS_LIMIT;
    while (valid && cursor_left(&cursor)) {
        uint8_t column = cursor_u8(&cursor);
        struct column_layout stored = {.shift = cursor_u8(&cursor)};
        stored.summary.known = cursor_u32(&cursor);
        stored.summary.min = cursor_u64(&cursor);
        stored.summary.max = cursor_u64(&cursor);
        stored.checksum = cursor_u64(&cursor);
        valid = column < COLUMN_COUNT && stored.shift < 64 && stored.summary.known > 0 &&
                stored.summary.known <= layout->rows && stored.summary.min <= stored.summary.max;
        if (valid)
            layout->columns[column] = stored;
    }
    if (!valid || cursor.overrun || layout->columns[COLUMN_KIND].summary.known != layout->rows)
        return damage_error("a chunk's summary makes no sense");
    return NULL;
}
