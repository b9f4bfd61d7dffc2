#include "runtimes/java/code_cache.h"

#include "base/clock.h"

// Code is freed only long after it last ran, so no sample of other code can come this soon.
#define TRUSTED_FOR (20 * MILLISECOND)

enum {
    HEAPS_LIMIT = 8,
    FREE_SEGMENT = 0xff,
    HOPS_LIMIT = 4096,
    HEADER_BYTES = 512,
    BLOB_SIZE_LIMIT = 64 << 20,
    PLACES_BYTES_LIMIT = 1 << 20,
    OFFSETS_SINCE = 23, // the version in which a blob's pointers became offsets
};

void code_cache_deinit(struct code_cache *cache) {
    ARRAY_EACH(blob, &cache->blobs)
        ARRAY_FREE(&blob->places);
    ARRAY_FREE(&cache->blobs);
    ARRAY_FREE(&cache->heaps);
}

static void read_heaps(struct code_cache *cache) {
    const struct vm *vm = cache->metadata->vm;
    uint64_t list = vm_word(vm, vm->at.code_heaps);
    uint64_t count = min_u64(vm_number(vm, list + vm->at.array_count, 4), HEAPS_LIMIT);
    for (uint64_t i = cache->heaps.count; i < count; i++) {
        uint64_t at = vm_word(vm, vm_word(vm, list + vm->at.array_items) + i * sizeof(uint64_t));
        struct code_heap heap = {vm_word(vm, at + vm->at.code_heap_memory + vm->at.space_low),
                                 vm_word(vm, at + vm->at.code_heap_memory + vm->at.space_high),
                                 vm_word(vm, at + vm->at.code_heap_map + vm->at.space_low),
                                 vm_number(vm, at + vm->at.code_heap_shift, 4)};
        if (!heap.low || !heap.map || !heap.shift || heap.shift > 16)
            return;
        ARRAY_PUSH(&cache->heaps, heap);
    }
}

static const struct code_heap *heap_at(const struct code_cache *cache, uint64_t address) {
    ARRAY_EACH(heap, &cache->heaps)
        if (heap->low <= address && address < heap->high)
            return heap;
    return NULL;
}

// A heap's map has a byte for each segment: how many to go back towards the start of its block.
static uint64_t find_block(struct code_cache *cache, uint64_t address) {
    const struct vm *vm = cache->metadata->vm;
    if (!heap_at(cache, address))
        read_heaps(cache);
    const struct code_heap *heap = heap_at(cache, address);
    uint64_t segment = heap ? (address - heap->low) >> heap->shift : 0;
    for (unsigned hops = 0; heap && hops < HOPS_LIMIT; hops++) {
        uint8_t back;
        if (!vm->read(vm->context, heap->map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            return 0;
        if (!back)
            return heap->low + (segment << heap->shift);
        segment -= back;
    }
    return 0;
}

static void read_method_parts(const struct vm *vm, struct cursor header, struct blob *blob) {
    const struct vm_layout *at = &vm->at;
    bool has_offsets = vm->version >= OFFSETS_SINCE;
    uint64_t base = has_offsets ? number_in(header, at->nmethod_immutable_data, 8) : blob->start;
    blob->kind = BLOB_METHOD;
    blob->method = number_in(header, at->nmethod_method, 8);
    blob->stored_places = base + number_in(header, at->nmethod_places, 4);
    blob->stored_places_end = base + number_in(header, at->nmethod_places_end, 4);
    blob->scopes = has_offsets ? base + number_in(header, at->nmethod_scopes, 4)
                               : number_in(header, at->nmethod_scopes, 8);
    if (at->blob_mutable_data != NO_NUMBER)
        blob->methods = number_in(header, at->blob_mutable_data, 8) +
                        number_in(header, at->blob_relocation_size, 4);
    else if (has_offsets)
        blob->methods = blob->code_end + number_in(header, at->nmethod_metadata, 2);
    else
        blob->methods = blob->start + number_in(header, at->nmethod_metadata, 4);
    uint64_t stubs = blob->start + number_in(header, at->nmethod_stubs, 4);
    if (blob->code < stubs && stubs < blob->code_end)
        blob->code_end = stubs;
}

static bool read_blob(const struct vm *vm, uint64_t start, struct cursor header,
                      struct blob *blob) {
    const struct vm_layout *at = &vm->at;
    bool has_offsets = vm->version >= OFFSETS_SINCE;
    *blob = (struct blob){
        .start = start,
        .end = start + number_in(header, at->blob_size, 4),
        .code = has_offsets ? start + number_in(header, at->blob_code, 4)
                            : number_in(header, at->blob_code, 8),
        .code_end = start + number_in(header, at->blob_data, 4),
    };
    int32_t words = (int32_t)number_in(header, at->blob_frame_size, 4);
    int16_t ready = (int16_t)number_in(header, at->blob_frame_complete, 2);
    blob->frame_size = words > 0 ? (uint64_t)words * sizeof(uint64_t) : 0;
    blob->frame_ready = ready < 0 ? blob->code : blob->code + (uint64_t)ready;
    if (blob->code < start || blob->code_end <= blob->code || blob->end < blob->code_end ||
        blob->end - start > BLOB_SIZE_LIMIT)
        return false;
    vm_string(vm, number_in(header, at->blob_name, 8), blob->name, sizeof blob->name);
    if (!strcmp(blob->name, "nmethod") || !strcmp(blob->name, "native nmethod"))
        read_method_parts(vm, header, blob);
    else if (!strcmp(blob->name, "Interpreter"))
        blob->kind = BLOB_INTERPRETER;
    return *blob->name;
}

static uint64_t identity_of(const struct vm *vm, uint64_t start, struct cursor header,
                            enum blob_kind kind) {
    uint64_t parts[] = {start, number_in(header, vm->at.blob_size, 4),
                        number_in(header, vm->at.blob_name, 8),
                        kind == BLOB_METHOD ? number_in(header, vm->at.nmethod_id, 4) : 0};
    return hash_bytes(parts, sizeof parts);
}

static size_t position_of(const struct code_cache *cache, uint64_t address) {
    return ARRAY_COUNT_LEADING(blob, &cache->blobs, blob->end <= address);
}

static struct blob *keep_blob(struct code_cache *cache, const struct blob *blob) {
    size_t first = position_of(cache, blob->start), after = first;
    for (; after < cache->blobs.count && cache->blobs.items[after].start < blob->end; after++)
        ARRAY_FREE(&cache->blobs.items[after].places);
    struct blob *all = ARRAY_RESERVE(&cache->blobs, cache->blobs.count + 1);
    memmove(all + first + 1, all + after, (cache->blobs.count - after) * sizeof *all);
    cache->blobs.count += 1 - (after - first);
    all[first] = *blob;
    return &all[first];
}

struct blob *blob_at(struct code_cache *cache, uint64_t address) {
    const struct vm *vm = cache->metadata->vm;
    uint64_t now = cache->metadata->now;
    size_t position = position_of(cache, address);
    struct blob *known =
        position < cache->blobs.count && cache->blobs.items[position].start <= address
            ? &cache->blobs.items[position]
            : NULL;
    if (known && now - known->checked <= TRUSTED_FOR)
        return known;
    uint8_t buffer[HEADER_BYTES];
    uint64_t block = find_block(cache, address), start = block + vm->at.block_size;
    struct cursor header = vm_bytes(vm, block, buffer, sizeof buffer);
    // What has been freed since the sample, as when the machine has ended, is still what ran.
    if (!number_in(header, vm->at.block_used, 1))
        return known;
    cursor_take(&header, vm->at.block_size);
    header = cursor_split(&header, cursor_left(&header));
    if (known && known->identity == identity_of(vm, start, header, known->kind)) {
        known->checked = now;
        return known;
    }
    struct blob blob;
    if (!read_blob(vm, start, header, &blob) || address < blob.start || address >= blob.end)
        return NULL;
    blob.identity = identity_of(vm, start, header, blob.kind);
    blob.checked = now;
    return keep_blob(cache, &blob);
}

static void read_places(const struct vm *vm, struct blob *blob) {
    uint64_t size = blob->stored_places_end - blob->stored_places;
    if (!size || size > PLACES_BYTES_LIMIT || !vm->at.place_size)
        return;
    AUTO_FREE uint8_t *buffer = allocate(size, 1);
    struct cursor bytes = vm_bytes(vm, blob->stored_places, buffer, size);
    blob->stored_places_end = blob->stored_places;
    for (uint64_t last = 0; cursor_left(&bytes) >= vm->at.place_size;) {
        struct cursor stored = cursor_split(&bytes, vm->at.place_size);
        struct known_place place = {blob->code + number_in(stored, vm->at.place_offset, 4),
                                    (uint32_t)number_in(stored, vm->at.place_scope, 4)};
        if (place.scope && place.address > last && place.address <= blob->end) {
            ARRAY_PUSH(&blob->places, place);
            last = place.address;
        }
    }
}

static size_t place_after(const struct vm *vm, struct blob *blob, uint64_t address) {
    read_places(vm, blob);
    return ARRAY_COUNT_LEADING(place, &blob->places, place->address <= address);
}

bool blob_calls_before(struct code_cache *cache, struct blob *blob, uint64_t address) {
    size_t next = place_after(cache->metadata->vm, blob, address - 1);
    return next < blob->places.count && blob->places.items[next].address == address;
}

// A scope starts with its caller's offset, its method's index and its bytecode's, counted from 1.
// Returns 0 unless the chain ends in the blob's own method.
static size_t read_scopes(const struct vm *vm, const struct blob *blob, uint32_t offset,
                          struct java_scope scopes[JAVA_INLINE_LIMIT]) {
    size_t count = 0;
    for (; offset && count < JAVA_INLINE_LIMIT; count++) {
        uint8_t buffer[16];
        struct cursor bytes = vm_bytes(vm, blob->scopes + offset, buffer, sizeof buffer);
        offset = vm_unpack(vm, &bytes);
        uint64_t index = vm_unpack(vm, &bytes), bytecode = vm_unpack(vm, &bytes);
        if (bytes.overrun || !index)
            return 0;
        memmove(scopes + 1, scopes, count * sizeof *scopes);
        scopes[0] = (struct java_scope){vm_word(vm, blob->methods + (index - 1) * sizeof(uint64_t)),
                                        bytecode ? bytecode - 1 : 0};
    }
    return count && !offset && scopes[0].method == blob->method ? count : 0;
}

// `test [REG], eax` or `ldr wzr, [REG]`: the poll for a safepoint at the end of a loop.
static bool is_poll(const struct vm *vm, uint64_t address) {
    uint64_t code = vm_number(vm, address, 4);
    return (code & 0xf8ff) == 0x85 || (code & 0xf8ffff) == 0x8541 ||
           (code & 0xfffffc1f) == 0xb940001f;
}

// Unless a flag asks for more, the compiler describes only calls and the ends of loops. Code that
// leads to the end of a loop is that loop's. Other code is given the methods that the places on
// both sides of it lie in. Either way the line is the later place's.
size_t blob_scopes(struct code_cache *cache, struct blob *blob, uint64_t address,
                   struct java_scope scopes[JAVA_INLINE_LIMIT]) {
    const struct vm *vm = cache->metadata->vm;
    size_t next = place_after(vm, blob, address);
    const struct known_place *places = blob->places.items;
    size_t count =
        next < blob->places.count ? read_scopes(vm, blob, places[next].scope, scopes) : 0;
    if (!count) {
        scopes[0] = (struct java_scope){blob->method, NO_NUMBER};
        return 1;
    }
    if (count == 1 || places[next].address == address + 1 || vm_flag(vm, vm->at.has_all_places) ||
        is_poll(vm, places[next].address))
        return count;
    struct java_scope before[JAVA_INLINE_LIMIT];
    size_t before_count = next ? read_scopes(vm, blob, places[next - 1].scope, before) : 0,
           shared = 1;
    while (shared < min_u64(count, before_count) &&
           before[shared].method == scopes[shared].method &&
           before[shared - 1].bytecode == scopes[shared - 1].bytecode)
        shared++;
    // A class that the machine made, such as a lambda's, only passes the call on.
    for (const struct java_method *method;
         shared < count && (method = method_at(cache->metadata, scopes[shared - 1].method)) &&
         !method->source;)
        shared++;
    return shared;
}
