// Any bytes as a virtual machine. The first ones give its version and its offsets, and the rest are
// its memory, over and over, so that most numbers are addresses that can be read.
#include "runtimes/java/code_cache.h"
#include "runtimes/java/heap.h"

enum {
    BASE = 0x10000
};

struct memory {
    struct cursor bytes;
    unsigned reads_left;
};

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size) {
    struct memory *memory = context;
    if (address >> 40 || !memory->bytes.size || !memory->reads_left)
        return false;
    memory->reads_left--;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = memory->bytes.bytes[(address + i) % memory->bytes.size];
    return true;
}

static uint64_t find_symbol(void *context, const char *name) {
    (void)context;
    return BASE + hash_bytes(name, strlen(name)) % 64 * 8;
}

static void lay_out(struct vm *vm, struct cursor *script) {
    uint64_t members[sizeof vm->at / sizeof(uint64_t)];
    vm->version = OLDEST_JAVA + cursor_u8(script) % (NEWEST_JAVA - OLDEST_JAVA + 1);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        uint8_t byte = cursor_u8(script);
        members[i] = byte == 0xff  ? NO_NUMBER
                     : byte < 0x80 ? byte
                                   : BASE + (byte - 0x80) * UINT64_C(8);
    }
    memcpy(&vm->at, members, sizeof members);
}

static void ask(struct code_cache *code, struct java_heap *heap, uint64_t address) {
    struct java_scope scopes[JAVA_INLINE_LIMIT];
    struct blob *blob = blob_at(code, address);
    if (blob && blob->kind == BLOB_METHOD && !blob_scopes(code, blob, address, scopes))
        abort();
    const struct java_method *method = method_at(code->metadata, address);
    if (method)
        method_line(method, 1);
    class_at(code->metadata, address);
    struct java_object object;
    if (heap_is_ready(heap) && heap_holds(heap, address) &&
        object_round(heap, address, (uint64_t[]){address - 16}, 1, &object))
        for (struct field_walk walk = {&object}; next_field(heap, &walk);)
            if (!*walk.field->name)
                abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor script = cursor_over(data, size);
    struct memory memory = {script, 2000};
    struct vm vm = {&memory, read_memory};
    if (cursor_u8(&script) == 'T')
        vm_read_tables(&vm, find_symbol);
    lay_out(&vm, &script);
    memory = (struct memory){cursor_split(&script, cursor_left(&script)), 2000};
    struct metadata metadata = {&vm};
    struct code_cache code = {&metadata};
    struct java_heap heap = {&metadata};
    for (uint64_t i = 0; i < 32; i++) {
        metadata.now += 100000000;
        ask(&code, &heap, BASE + i % 16 * 40);
    }
    code_cache_deinit(&code);
    metadata_deinit(&metadata);
    return 0;
}
