#include "runtimes/go/function_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define NO_OFFSET UINT32_MAX

enum {
    ENTRY_SIZE = 8,        // in `functions`: where the code starts, and where its record does
    INLINE_INDEX_SLOT = 2, // among a function's tables of values
    INLINE_TREE_SLOT = 3,  // among its other data
};

static struct cursor from(struct cursor bytes, uint64_t offset) {
    bytes.position = 0;
    cursor_take(&bytes, offset);
    return cursor_split(&bytes, cursor_left(&bytes));
}

static uint32_t word_at(struct cursor bytes, uint64_t offset) {
    bytes = from(bytes, offset);
    return cursor_u32(&bytes);
}

static const char *string_at(struct cursor bytes, uint64_t offset) {
    bytes = from(bytes, offset);
    return cursor_string(&bytes);
}

bool go_table_init(struct go_table *table, struct cursor bytes) {
    uint32_t magic = cursor_u32(&bytes), padding = cursor_u16(&bytes);
    *table = (struct go_table){.instruction_size = cursor_u8(&bytes),
                               .is_before_1_20 = magic == MAGIC_1_18};
    unsigned pointer_size = cursor_u8(&bytes);
    table->function_count = cursor_u64(&bytes);
    cursor_u64(&bytes); // the number of files
    table->text_start = cursor_u64(&bytes);
    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                              &table->functions};
    for (size_t i = 0; i < sizeof parts / sizeof(struct cursor *); i++) {
        uint64_t offset = cursor_u64(&bytes);
        *parts[i] = from(bytes, offset);
    }
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && !padding && pointer_size == 8 &&
           table->instruction_size && !bytes.overrun &&
           table->function_count < table->functions.size / ENTRY_SIZE;
}

static uint64_t start_of(const struct go_table *table, uint64_t index) {
    return table->text_start + word_at(table->functions, index * ENTRY_SIZE);
}

bool go_function_numbered(const struct go_table *table, uint64_t index,
                          struct go_function *function) {
    if (index >= table->function_count)
        return false;
    *function = (struct go_function){start_of(table, index), start_of(table, index + 1)};
    struct cursor record =
        from(table->functions, word_at(table->functions, index * ENTRY_SIZE + 4));
    uint64_t entry = table->text_start + cursor_u32(&record);
    function->name = string_at(table->names, cursor_u32(&record));
    cursor_u64(&record); // the size of the arguments, and where deferred calls return
    function->frame_sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t value_tables = cursor_u32(&record);
    function->first_file_of_unit = cursor_u32(&record);
    cursor_take(&record, table->is_before_1_20 ? 0 : 4); // its first line
    cursor_u8(&record);                                  // which special function it is
    function->flags = cursor_u8(&record);
    cursor_u8(&record);
    unsigned data_count = cursor_u8(&record);
    struct cursor values = cursor_split(&record, UINT64_C(4) * value_tables);
    struct cursor data = cursor_split(&record, UINT64_C(4) * data_count);
    function->inline_indexes = word_at(values, UINT64_C(4) * INLINE_INDEX_SLOT);
    function->inline_tree =
        data_count > INLINE_TREE_SLOT ? word_at(data, UINT64_C(4) * INLINE_TREE_SLOT) : NO_OFFSET;
    return !record.overrun && entry == function->start && function->start < function->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function) {
    uint64_t low = 0, high = table->function_count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle + 1) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return go_function_numbered(table, low, function) && function->start <= address &&
           address < function->end;
}

static uint32_t read_varint(struct cursor *bytes) {
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = cursor_u8(bytes);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

// A table is pairs of a change in the value, zigzag-coded, and the length of code that it holds
// for.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address) {
    struct cursor pairs = from(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start; offset && !pairs.overrun;) {
        uint32_t change = read_varint(&pairs);
        uint64_t length = (uint64_t)read_varint(&pairs) * table->instruction_size;
        if (!length || (!change && end != function->start))
            break;
        value += change >> 1 ^ -(change & 1);
        end += length;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address) {
    int32_t size = value_at(table, function, function->frame_sizes, address);
    return size < 0 ? -1 : size;
}

static struct go_place place_at(const struct go_table *table, const struct go_function *function,
                                uint64_t address) {
    struct go_place place = {function->name, ""};
    int32_t file = value_at(table, function, function->files, address);
    int32_t line = value_at(table, function, function->lines, address);
    if (file >= 0 && line > 0) {
        uint64_t number = (uint64_t)function->first_file_of_unit + (uint64_t)file;
        place.file = string_at(table->files, word_at(table->units, 4 * number));
        place.line = (uint32_t)line;
    }
    return place;
}

// Names the inlined function, and moves the address to an instruction of its caller's.
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
                               uint64_t index, struct go_place *place, uint64_t *address) {
    size_t size = table->is_before_1_20 ? 20 : 16;
    struct cursor call = from(table->inline_trees, function->inline_tree + index * size);
    cursor_take(&call, table->is_before_1_20 ? 12 : 4);
    uint32_t name = cursor_u32(&call);
    *address = function->start + cursor_u32(&call);
    place->function = string_at(table->names, name);
    bool starts_a_name = !name || !*string_at(table->names, name - 1);
    return !call.overrun && *place->function && starts_a_name && *address < function->end;
}

size_t go_places_at(const struct go_table *table, const struct go_function *function,
                    uint64_t address, struct go_place places[GO_INLINE_LIMIT]) {
    uint64_t at = address;
    for (size_t count = 0; count < GO_INLINE_LIMIT; count++) {
        places[count] = place_at(table, function, at);
        int32_t index = value_at(table, function, function->inline_indexes, at);
        if (index < 0)
            return count + 1;
        if (function->inline_tree == NO_OFFSET ||
            !leave_inlined_call(table, function, (uint64_t)index, &places[count], &at))
            break;
    }
    places[0] = place_at(table, function, address);
    return 1;
}
