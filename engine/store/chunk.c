#include "store/chunk.h"

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"
#include "store/database.h"
#include "store/schema.h"

static value_set possible_values(struct column_summary summary) {
    if (!summary.known || summary.min >= SET_VALUES)
        return 0;
    uint64_t last = min_u64(summary.max, SET_VALUES - 1);
    return (VALUE_BIT(last) * 2 - VALUE_BIT(summary.min)) & ~summary.absent;
}

bool summary_may_hold(struct column_summary summary, value_set values) {
    return possible_values(summary) & values;
}

bool summary_may_have_bits(struct column_summary summary, uint64_t bits) {
    for (value_set rest = possible_values(summary); rest; rest &= rest - 1)
        if ((uint64_t)__builtin_ctzll(rest) & bits)
            return true;
    return summary.known && summary.max >= max_u64(SET_VALUES, bits & -bits);
}

void summary_merge(struct column_summary *whole, struct column_summary part) {
    if (!part.known)
        return;
    whole->absent = ~(possible_values(*whole) | possible_values(part));
    whole->min = whole->known ? min_u64(whole->min, part.min) : part.min;
    whole->max = max_u64(whole->max, part.max);
    whole->known = (uint32_t)min_u64((uint64_t)whole->known + part.known, UINT32_MAX);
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
        append_number(bytes, stored->summary.absent, 8);
    }
    append_number(bytes, hash_bytes(bytes->bytes, bytes->length), 8);
}

struct error *chunk_layout_decode(const void *bytes, size_t size, unsigned version,
                                  struct chunk_layout *layout) {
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
        stored.summary.absent = version > 1 ? cursor_u64(&cursor) : 0;
        valid = column < COLUMN_SLOTS && stored.shift < 64 && stored.summary.known > 0 &&
                stored.summary.known <= layout->rows && stored.summary.min <= stored.summary.max;
        layout->has_later_columns |= column >= COLUMN_COUNT;
        if (column < COLUMN_COUNT)
            layout->columns[column] = stored;
    }
    if (!valid || cursor.overrun || layout->columns[COLUMN_KIND].summary.known != layout->rows)
        return damage_error("a chunk's summary makes no sense");
    return NULL;
}
