#include "runtimes/java/metadata.h"

#include "base/clock.h"
#include "base/text.h"

#define TRUSTED_FOR (250 * MILLISECOND)

enum {
    KEPT_LIMIT = 1 << 16,
    HEADER_BYTES = 640, // holds what is read of a ConstMethod or an InstanceKlass
    SYMBOL_LIMIT = 1024,
    TABLE_LIMIT = 64 << 10, // bytes of a class's fields or a method's lines
    ACCESS_STATIC = 8,
    OLD_FIELD_TAG_BITS = 2,
    LONG_LINE_STEP = 0xff,
};

static void clear_method(struct java_method *method) {
    free(method->name);
    free(method->source);
    ARRAY_FREE(&method->lines);
    *method = (struct java_method){0};
}

static void clear_class(struct java_class *class) {
    ARRAY_EACH(field, &class->fields) {
        free(field->name);
        free(field->type);
    }
    ARRAY_FREE(&class->fields);
    free(class->name);
    *class = (struct java_class){0};
}

void metadata_deinit(struct metadata *metadata) {
    for (struct map_entry *entry = NULL; (entry = map_next(&metadata->methods, entry));)
        clear_method(entry->pointer);
    for (struct map_entry *entry = NULL; (entry = map_next(&metadata->classes, entry));)
        clear_class(entry->pointer);
    map_free_pointers(&metadata->methods);
    map_free_pointers(&metadata->classes);
}

void metadata_trim(struct metadata *metadata) {
    if (metadata->methods.count + metadata->classes.count > KEPT_LIMIT)
        metadata_deinit(metadata);
}

static char *read_symbol(const struct vm *vm, uint64_t address) {
    uint8_t buffer[SYMBOL_LIMIT];
    uint64_t length = min_u64(vm_number(vm, address + vm->at.symbol_length, 2), sizeof buffer);
    if (!length || vm_bytes(vm, address + vm->at.symbol_body, buffer, length).size < length ||
        !*buffer)
        return NULL;
    return copy_substring((const char *)buffer, length);
}

static uint64_t pool_entry(const struct vm *vm, uint64_t pool, uint64_t index) {
    return index ? vm_word(vm, pool + vm->at.pool_size + index * sizeof(uint64_t)) : 0;
}

// A hidden class, such as a lambda's, ends in an address that differs in each run.
static void add_class_name(struct text *text, const char *name, size_t length) {
    const char *address = memmem(name, length, "+0x", 3);
    for (const char *at = name; at < (address ?: name + length); at++)
        text_append(text, *at == '/' ? "." : at, 1);
}

static const struct primitive {
    char letter;
    uint8_t size;
    const char *name;
} primitives[] = {{'Z', 1, "boolean"}, {'B', 1, "byte"},  {'C', 2, "char"}, {'S', 2, "short"},
                  {'I', 4, "int"},     {'F', 4, "float"}, {'J', 8, "long"}, {'D', 8, "double"}};

static const struct primitive *primitive_of(char letter) {
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (primitives[i].letter == letter)
            return &primitives[i];
    return NULL;
}

// From [Ljava/lang/String; to java.lang.String[].
static char *type_name(const char *descriptor) {
    AUTO_TEXT struct text name = {0};
    size_t dimensions = strspn(descriptor, "[");
    const char *element = descriptor + dimensions;
    if (*element == 'L')
        add_class_name(&name, element + 1, strcspn(element + 1, ";"));
    else
        text_add(&name, primitive_of(*element) ? primitive_of(*element)->name : "?");
    while (dimensions--)
        text_add(&name, "[]");
    return text_take(&name);
}

static uint32_t unpack_signed(const struct vm *vm, struct cursor *bytes) {
    uint32_t zigzag = vm_unpack(vm, bytes);
    return zigzag >> 1 ^ -(zigzag & 1);
}

// Most entries are one byte: five bits for the step in the code, and three for that in lines.
static void read_lines(const struct vm *vm, struct java_method *method, uint64_t end) {
    uint64_t start = method->code + method->code_size, size = min_u64(end - start, TABLE_LIMIT);
    AUTO_FREE uint8_t *buffer = allocate(size + 1, 1);
    struct cursor bytes = vm_bytes(vm, start, buffer, size);
    struct line_start at = {0};
    for (uint8_t step; (step = cursor_u8(&bytes));) {
        at.bytecode += step == LONG_LINE_STEP ? unpack_signed(vm, &bytes) : step >> 3;
        at.line += step == LONG_LINE_STEP ? unpack_signed(vm, &bytes) : step & 7;
        if (!bytes.overrun)
            ARRAY_PUSH(&method->lines, at);
    }
}

uint32_t method_line(const struct java_method *method, uint64_t bytecode) {
    struct line_start best = {0};
    ARRAY_EACH(start, &method->lines)
        if (start->bytecode <= bytecode && start->bytecode >= best.bytecode)
            best = *start;
    return bytecode < method->code_size ? best.line : 0;
}

static void name_method(const struct vm *vm, struct java_method *method, uint64_t pool,
                        uint64_t symbol) {
    AUTO_FREE char *class = read_symbol(vm, vm_word(vm, method->holder + vm->at.class_name));
    AUTO_FREE char *own = read_symbol(vm, symbol);
    AUTO_FREE char *file =
        read_symbol(vm, pool_entry(vm, pool, vm_number(vm, pool + vm->at.pool_source, 2)));
    if (!class || !own)
        return;
    AUTO_TEXT struct text name = {0};
    add_class_name(&name, class, strlen(class));
    text_format(&name, ".%s", own);
    method->name = text_take(&name);
    if (file)
        method->source = format_string("%.*s%s", (int)(file_name_of(class) - class), class, file);
}

static void read_method(const struct vm *vm, uint64_t address, struct java_method *method) {
    uint8_t buffer[HEADER_BYTES];
    uint64_t constant = vm_word(vm, address + vm->at.method_constant_part);
    struct cursor header =
        vm_bytes(vm, constant, buffer, min_u64(vm->at.method_header_size, sizeof buffer));
    uint64_t pool = number_in(header, vm->at.method_pool, 8);
    uint64_t symbol = pool_entry(vm, pool, number_in(header, vm->at.method_name, 2));
    uint64_t identity = hash_number(hash_number(constant) + pool) + symbol;
    if (!header.size || identity == method->identity) // one that has ended keeps its names
        return;
    clear_method(method);
    method->holder = vm_word(vm, pool + vm->at.pool_class);
    if (!symbol || !method->holder || vm_word(vm, method->holder + vm->at.class_pool) != pool)
        return;
    method->identity = identity;
    method->code = constant + vm->at.method_header_size;
    method->code_size = number_in(header, vm->at.method_code_size, 2);
    name_method(vm, method, pool, symbol);
    if (number_in(header, vm->at.method_flags, 2) & vm->at.method_has_lines)
        read_lines(vm, method,
                   constant + number_in(header, vm->at.method_words, 4) * sizeof(uint64_t));
}

static void *kept(struct map *map, uint64_t address, size_t size) {
    struct map_entry *entry = map_insert(map, address, 0, NULL);
    return entry->pointer = entry->pointer ?: allocate(1, size);
}

static bool is_due(const struct metadata *metadata, uint64_t checked) {
    return !checked || metadata->now - checked > TRUSTED_FOR;
}

const struct java_method *method_at(struct metadata *metadata, uint64_t address) {
    if (!address || address % sizeof(uint64_t))
        return NULL;
    struct java_method *method = kept(&metadata->methods, address, sizeof *method);
    if (is_due(metadata, method->checked)) {
        read_method(metadata->vm, address, method);
        method->checked = metadata->now;
    }
    return method->name ? method : NULL;
}

struct stored_field {
    uint32_t name, descriptor, offset, access;
};

static struct stored_field unpack_field(const struct vm *vm, struct cursor *bytes) {
    struct stored_field field;
    if (vm->at.class_field_count != NO_NUMBER) { // six 16-bit words, until Java 21
        field.access = cursor_u16(bytes);
        field.name = cursor_u16(bytes);
        field.descriptor = cursor_u16(bytes);
        cursor_u16(bytes);
        field.offset = cursor_u32(bytes) >> OLD_FIELD_TAG_BITS;
        return field;
    }
    field.name = vm_unpack(vm, bytes);
    field.descriptor = vm_unpack(vm, bytes);
    field.offset = vm_unpack(vm, bytes);
    field.access = vm_unpack(vm, bytes);
    uint32_t flags = vm_unpack(vm, bytes);
    const uint64_t optional[] = {vm->at.field_is_initialized, vm->at.field_is_generic,
                                 vm->at.field_is_contended};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        bytes->overrun |= optional[i] >= 32;
        if (!bytes->overrun && flags >> optional[i] & 1)
            vm_unpack(vm, bytes);
    }
    return field;
}

static void read_fields(const struct vm *vm, struct java_class *class, struct cursor header,
                        uint64_t pool) {
    bool is_old = vm->at.class_field_count != NO_NUMBER;
    uint64_t table = number_in(header, vm->at.class_fields, 8);
    size_t size = min_u64(vm_number(vm, table, 4) * (is_old ? 2 : 1), TABLE_LIMIT);
    AUTO_FREE uint8_t *buffer = allocate(size + 1, 1);
    struct cursor bytes = vm_bytes(vm, table + vm->at.bytes_data, buffer, size);
    uint64_t count =
        is_old ? number_in(header, vm->at.class_field_count, 2) : vm_unpack(vm, &bytes);
    if (!is_old)
        vm_unpack(vm, &bytes); // how many the machine adds after them
    uint32_t reference_size = vm_flag(vm, vm->at.narrow_objects) ? 4 : 8;
    for (uint64_t i = 0; i < count; i++) {
        struct stored_field field = unpack_field(vm, &bytes);
        AUTO_FREE char *name = read_symbol(vm, pool_entry(vm, pool, field.name));
        AUTO_FREE char *descriptor = read_symbol(vm, pool_entry(vm, pool, field.descriptor));
        if (bytes.overrun || !name || !descriptor)
            return;
        const struct primitive *primitive = primitive_of(*descriptor);
        ARRAY_PUSH(&class->fields, {TAKE(name), type_name(descriptor), field.offset,
                                    primitive ? primitive->size : reference_size,
                                    field.access & ACCESS_STATIC, !primitive});
    }
}

// An instance's shape is its size. An array's is negative, and has in its bytes, from the lowest,
// the logarithm of an element's size, its type, and the size of the header.
static void read_class(const struct vm *vm, uint64_t address, struct java_class *class) {
    uint8_t buffer[HEADER_BYTES];
    struct cursor header = vm_bytes(vm, address, buffer, sizeof buffer);
    uint64_t symbol = number_in(header, vm->at.class_name, 8),
             pool = number_in(header, vm->at.class_pool, 8);
    uint32_t shape = (uint32_t)number_in(header, vm->at.class_shape, 4);
    bool is_array = shape >> 31;
    uint64_t identity = hash_number(hash_number(symbol) + shape) + (is_array ? 0 : pool);
    if (!header.size || identity == class->identity)
        return;
    clear_class(class);
    AUTO_FREE char *name = shape ? read_symbol(vm, symbol) : NULL;
    if (!name || (is_array ? *name != '[' || (shape & 0xff) > 3
                           : vm_word(vm, pool + vm->at.pool_class) != address))
        return;
    *class = (struct java_class){.identity = identity, .address = address};
    if (is_array) {
        class->name = type_name(name + 1);
        class->size = shape >> 16 & 0xff;
        class->element_size = UINT64_C(1) << (shape & 0xff);
        return;
    }
    AUTO_TEXT struct text dotted = {0};
    add_class_name(&dotted, name, strlen(name));
    class->name = text_take(&dotted);
    class->size = shape & ~7u;
    class->super = number_in(header, vm->at.class_super, 8);
    read_fields(vm, class, header, pool);
}

struct java_class *class_at(struct metadata *metadata, uint64_t address) {
    if (!address || address % sizeof(uint64_t))
        return NULL;
    struct java_class *class = kept(&metadata->classes, address, sizeof *class);
    if (is_due(metadata, class->checked)) {
        read_class(metadata->vm, address, class);
        class->checked = metadata->now;
    }
    return class->name ? class : NULL;
}
