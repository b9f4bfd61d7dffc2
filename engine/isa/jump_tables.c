#include "isa/jump_tables.h"

#include "base/cursor.h"

#define MAX_ENTRIES 8192
// An entry may name a cold block outside the function, but not this far away.
#define FURTHEST_ENTRY (UINT64_C(1) << 28)
#define MAX_ENTRIES_OUTSIDE 256

struct table {
    uint64_t address;
    unsigned entry_size;
    uint64_t to_offset; // added to an entry, gives an offset in the function
};

static bool read_entry(const struct isa_code *code, const struct table *table, unsigned index,
                       uint64_t *offset) {
    uint8_t bytes[8];
    size_t size = table->entry_size;
    if (code->read_constant(code->context, table->address + index * size, bytes, size) != size)
        return false;
    struct cursor cursor = cursor_over(bytes, size);
    uint64_t entry = size == 4 ? (uint64_t)(int32_t)cursor_u32(&cursor) : cursor_u64(&cursor);
    *offset = entry + table->to_offset;
    return entry != 0;
}

static bool is_inside(const struct function *function, uint64_t offset) {
    ARRAY_EACH(piece, &function->pieces)
        if (offset - piece->offset < piece->size)
            return true;
    return false;
}

static bool mark_table(struct function *function, const struct isa_code *code, struct table table) {
    bool found = false;
    uint64_t offset;
    for (unsigned index = 0, outside = 0; index < MAX_ENTRIES && outside < MAX_ENTRIES_OUTSIDE &&
                                          read_entry(code, &table, index, &offset);
         index++) {
        if (offset + FURTHEST_ENTRY > 2 * FURTHEST_ENTRY)
            break;
        uint32_t place = function_place_at(function, offset);
        if (place == NO_PLACE && is_inside(function, offset))
            break;
        if (place == NO_PLACE) {
            outside++;
            continue;
        }
        function->places[place].table_target = true;
        found |= offset != 0; // a table of functions may name this one
        outside = 0;
    }
    return found;
}

bool mark_jump_tables(struct function *function, const struct isa_code *code,
                      const struct isa_function *source, number_list *references) {
    bool found = false;
    ARRAY_SORT(references, compare_numbers);
    ARRAY_EACH(reference, references) {
        uint64_t address = *reference, offset = address - source->start;
        if (reference > references->items && reference[-1] == address)
            continue;
        uint32_t label = function_place_at(function, offset);
        if (label != NO_PLACE)
            function->places[label].table_target = true;
        if (label != NO_PLACE || address % 4)
            continue;
        found |= mark_table(function, code, (struct table){address, 4, offset});
        found |= mark_table(function, code, (struct table){address, 8, -source->start});
        // A table of labels that is read from the file has not been relocated.
        if (source->file && source->file_address != source->start)
            found |= mark_table(function, code, (struct table){address, 8, -source->file_address});
    }
    return found;
}
