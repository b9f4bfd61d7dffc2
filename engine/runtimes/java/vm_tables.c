#include "runtimes/java/vm_tables.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"

enum {
    PAGE = 4096,
    ROWS_LIMIT = 8192, // of a table
    PAGES_LIMIT = 2048,
    NAME_LIMIT = 100,
};

uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size) {
    uint64_t number = 0;
    return address >= PAGE && vm->read(vm->context, address, &number, size) ? number : 0;
}

bool vm_flag(const struct vm *vm, uint64_t flag) {
    return flag != NO_NUMBER && vm_number(vm, flag, 1);
}

struct cursor vm_bytes(const struct vm *vm, uint64_t address, uint8_t *buffer, size_t size) {
    if (address < PAGE)
        return (struct cursor){0};
    if (vm->read(vm->context, address, buffer, size))
        return cursor_over(buffer, size);
    size_t done = 0;
    while (done < size) {
        size_t step = min_u64(size - done, PAGE - (address + done) % PAGE);
        if (step == size || !vm->read(vm->context, address + done, buffer + done, step))
            break;
        done += step;
    }
    return cursor_over(buffer, done);
}

const char *vm_string(const struct vm *vm, uint64_t address, char *buffer, size_t size) {
    buffer[vm_bytes(vm, address, (uint8_t *)buffer, size - 1).size] = 0;
    return buffer;
}

// Since Java 20 no byte of such a number is zero.
uint32_t vm_unpack(const struct vm *vm, struct cursor *bytes) {
    uint32_t sum = 0, excluded = vm->version >= 20;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_u8(bytes);
        bytes->overrun |= byte < excluded;
        sum += (byte - excluded) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

// The tables point to thousands of short strings, so whole pages are read, and each only once.
struct reading {
    const struct vm *vm;
    vm_symbol_finder *find_symbol;
    struct map pages, entries; // the second by the hash of a name
};

static bool read_by_pages(void *context, uint64_t address, void *bytes, size_t size) {
    struct reading *reading = context;
    for (size_t done = 0, step; done < size; done += step, address += step) {
        step = min_u64(size - done, PAGE - address % PAGE);
        bool is_new;
        struct map_entry *page = map_insert(&reading->pages, address / PAGE, 0, &is_new);
        if (is_new && reading->pages.count <= PAGES_LIMIT) {
            page->pointer = allocate(PAGE, 1);
            if (!reading->vm->read(reading->vm->context, address - address % PAGE, page->pointer,
                                   PAGE))
                free(TAKE(page->pointer));
        }
        if (!page->pointer)
            return false;
        memcpy((uint8_t *)bytes + done, (uint8_t *)page->pointer + address % PAGE, step);
    }
    return true;
}

static struct vm paged(struct reading *reading) {
    return (struct vm){reading, read_by_pages};
}

// The value of gHotSpotVM + `table` + `suffix`.
static uint64_t exported(struct reading *reading, const char *table, const char *suffix) {
    AUTO_FREE char *name = format_string("gHotSpotVM%s%s", table, suffix);
    return vm_word(reading->vm, reading->find_symbol(reading->vm->context, name));
}

static void add_entry(struct reading *reading, const char *name, uint64_t value) {
    map_insert(&reading->entries, hash_bytes(name, strlen(name)), 0, NULL)->number = value;
}

static uint64_t entry(const struct reading *reading, const char *name) {
    const struct map_entry *found = map_find(&reading->entries, hash_bytes(name, strlen(name)), 0);
    return found ? found->number : NO_NUMBER;
}

static void read_fields(struct reading *reading) {
    struct vm vm = paged(reading);
    uint64_t row = exported(reading, "Struct", "s"),
             stride = exported(reading, "Struct", "EntryArrayStride"),
             type = exported(reading, "Struct", "EntryTypeNameOffset"),
             field = exported(reading, "Struct", "EntryFieldNameOffset"),
             is_static = exported(reading, "Struct", "EntryIsStaticOffset"),
             offset = exported(reading, "Struct", "EntryOffsetOffset"),
             address = exported(reading, "Struct", "EntryAddressOffset");
    for (size_t i = 0; i < ROWS_LIMIT && vm_word(&vm, row + type); i++, row += stride) {
        char type_name[NAME_LIMIT], field_name[NAME_LIMIT], name[2 * NAME_LIMIT + 2];
        snprintf(name, sizeof name, "%s::%s",
                 vm_string(&vm, vm_word(&vm, row + type), type_name, sizeof type_name),
                 vm_string(&vm, vm_word(&vm, row + field), field_name, sizeof field_name));
        add_entry(reading, name,
                  vm_word(&vm, row + (vm_number(&vm, row + is_static, 4) ? address : offset)));
    }
}

struct named_numbers {
    uint64_t first, count, stride, name, value;
    size_t value_size;
    bool are_flags;
};

static void read_numbers(struct reading *reading, struct named_numbers table) {
    struct vm vm = paged(reading);
    for (uint64_t i = 0, row = table.first;
         i < min_u64(table.count, ROWS_LIMIT) && vm_word(&vm, row + table.name);
         i++, row += table.stride) {
        char name[NAME_LIMIT] = "-";
        vm_string(&vm, vm_word(&vm, row + table.name), name + table.are_flags, sizeof name - 1);
        add_entry(reading, name, vm_number(&vm, row + table.value, table.value_size));
    }
}

static void read_exported(struct reading *reading, const char *table, const char *name,
                          const char *value, size_t value_size) {
    read_numbers(reading, (struct named_numbers){exported(reading, table, "s"), ROWS_LIMIT,
                                                 exported(reading, table, "EntryArrayStride"),
                                                 exported(reading, table, name),
                                                 exported(reading, table, value), value_size});
}

static void read_flags(struct reading *reading) {
    read_numbers(reading,
                 (struct named_numbers){vm_word(reading->vm, entry(reading, "JVMFlag::flags")),
                                        vm_word(reading->vm, entry(reading, "JVMFlag::numFlags")),
                                        entry(reading, "JVMFlag"), entry(reading, "JVMFlag::_name"),
                                        entry(reading, "JVMFlag::_addr"), 8, .are_flags = true});
}

static bool fill_layout(const struct reading *reading, struct vm_layout *layout) {
    static const struct {
        size_t offset;
        bool is_required;
        const char *names[2];
    } rows[] = {
#define ROW(member, is_required, ...)                                                              \
    {offsetof(struct vm_layout, member), is_required, {__VA_ARGS__}},
        VM_ENTRIES(ROW)
#undef ROW
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t value = entry(reading, rows[i].names[0]);
        if (value == NO_NUMBER && rows[i].names[1])
            value = entry(reading, rows[i].names[1]);
        if (value == NO_NUMBER && rows[i].is_required)
            return false;
        memcpy((char *)layout + rows[i].offset, &value, sizeof value);
    }
    return true;
}

bool vm_read_tables(struct vm *vm, vm_symbol_finder *find_symbol) {
    struct reading reading = {vm, find_symbol};
    read_fields(&reading);
    read_exported(&reading, "Type", "EntryTypeNameOffset", "EntrySizeOffset", 8);
    read_exported(&reading, "IntConstant", "EntryNameOffset", "EntryValueOffset", 4);
    read_exported(&reading, "LongConstant", "EntryNameOffset", "EntryValueOffset", 8);
    read_flags(&reading);
    bool is_whole = fill_layout(&reading, &vm->at);
    map_free_pointers(&reading.pages);
    map_deinit(&reading.entries);
    vm->version = is_whole ? (unsigned)vm_number(vm, vm->at.version, 4) : 0;
    return vm->version >= OLDEST_JAVA && vm->version <= NEWEST_JAVA;
}
