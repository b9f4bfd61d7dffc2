#include "runtimes/java/heap.h"

enum {
    WORD = 8,
    HEADER_BYTES = 24,
    SEARCH_BYTES = 256,
    SUPERCLASS_LIMIT = 64,
    GUESSES_READ = 6,
    MARK_TAG = 7,
    MARK_UNLOCKED = 1,
    MARK_BITS = 42, // those of its age and its hash; the rest are zero
};

bool heap_is_ready(struct java_heap *heap) {
    const struct vm *vm = heap->metadata->vm;
    if (heap->high || heap->moves_concurrently)
        return heap->high;
    heap->moves_concurrently = vm_flag(vm, vm->at.uses_z) || vm_flag(vm, vm->at.uses_shenandoah);
    // This is set once the first classes are loaded, which is after the heap is laid out.
    if (heap->moves_concurrently || !vm_number(vm, vm->at.mirror_class, 4))
        return false;
    uint64_t collected = vm_word(vm, vm->at.heap);
    heap->has_narrow_objects = vm_flag(vm, vm->at.narrow_objects);
    heap->has_narrow_classes = vm_flag(vm, vm->at.narrow_classes);
    heap->has_compact_headers = vm_flag(vm, vm->at.compact_headers);
    heap->object_base = vm_word(vm, vm->at.object_base);
    heap->object_shift = vm_number(vm, vm->at.object_shift, 4) % 32;
    heap->class_base = vm_word(vm, vm->at.class_base);
    heap->class_shift = vm_number(vm, vm->at.class_shift, 4) % 32;
    heap->counter = collected + vm->at.heap_collections;
    heap->low = vm_word(vm, collected + vm->at.heap_range);
    uint64_t words = vm_word(vm, collected + vm->at.heap_range + WORD);
    heap->high = heap->low && words ? heap->low + words * WORD : 0;
    return heap->high;
}

// The number rises before a collection moves anything, and no Java code runs until it is over.
bool heap_is_as_it_was(struct java_heap *heap, uint64_t time, uint64_t now) {
    const struct vm *vm = heap->metadata->vm;
    uint32_t collections;
    if (!vm->read(vm->context, heap->counter, &collections, sizeof collections))
        return false;
    if (collections != heap->collections) {
        heap->collections = collections;
        heap->calm_since = now;
    }
    return time > heap->calm_since;
}

uint64_t heap_widen(const struct java_heap *heap, uint32_t narrow) {
    return narrow && heap->has_narrow_objects
               ? heap->object_base + ((uint64_t)narrow << heap->object_shift)
               : 0;
}

uint64_t heap_reference_at(const struct java_heap *heap, uint64_t address) {
    const struct vm *vm = heap->metadata->vm;
    return heap->has_narrow_objects ? heap_widen(heap, (uint32_t)vm_number(vm, address, 4))
                                    : vm_word(vm, address);
}

static uint64_t class_in(const struct java_heap *heap, struct cursor *header, uint64_t mark) {
    if (!heap->has_narrow_classes)
        return cursor_u64(header);
    uint64_t narrow = heap->has_compact_headers
                          ? mark >> heap->metadata->vm->at.mark_class_shift % 64
                          : cursor_u32(header);
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

static void add_statics(struct java_heap *heap, struct java_object *object) {
    const struct vm *vm = heap->metadata->vm;
    object->statics_of = class_at(
        heap->metadata, vm_word(vm, object->start + vm_number(vm, vm->at.mirror_class, 4)));
    if (object->statics_of)
        ARRAY_EACH(field, &object->statics_of->fields)
            if (field->is_static)
                object->size = max_u64(object->size, (uint64_t)field->offset + field->size);
}

static bool parse_object(struct java_heap *heap, uint64_t start, struct cursor header,
                         struct java_object *object) {
    *object = (struct java_object){start, .mark = cursor_u64(&header)};
    object->class = class_at(heap->metadata, class_in(heap, &header, object->mark));
    if (!object->class)
        return false;
    object->size = object->class->size;
    if (object->class->element_size)
        object->size += cursor_u32(&header) * object->class->element_size;
    else if (!strcmp(object->class->name, "java.lang.Class"))
        add_statics(heap, object);
    return !header.overrun && object->size <= heap->high - start;
}

bool object_at(struct java_heap *heap, uint64_t start, struct java_object *object) {
    uint8_t buffer[HEADER_BYTES];
    return heap_holds(heap, start) && start % WORD == 0 &&
           parse_object(heap, start, vm_bytes(heap->metadata->vm, start, buffer, sizeof buffer),
                        object);
}

// Only a header that nothing has locked is plain enough to be told from data.
static bool search_back(struct java_heap *heap, uint64_t address, struct java_object *object) {
    uint8_t buffer[SEARCH_BYTES + HEADER_BYTES];
    uint64_t last = address - address % WORD,
             first = last - min_u64(last - heap->low, SEARCH_BYTES);
    struct cursor window = vm_bytes(heap->metadata->vm, first, buffer, sizeof buffer);
    for (uint64_t back = 0; back <= last - first; back += WORD) {
        struct cursor header = window;
        cursor_take(&header, last - first - back);
        uint64_t mark = number_in(header, 0, WORD);
        if ((mark & MARK_TAG) == MARK_UNLOCKED && !(mark >> MARK_BITS) &&
            parse_object(heap, last - back, header, object))
            return address - object->start < object->size;
    }
    return false;
}

// A compact header has so few bits for its class that data can pass for one. A true start lies
// below any such data in its object, so the lowest guess that fits is taken.
bool object_round(struct java_heap *heap, uint64_t address, const uint64_t *guesses, size_t count,
                  struct java_object *object) {
    bool is_found = false;
    for (size_t i = 0, reads = 0; i < count && reads < GUESSES_READ; i++) {
        bool is_repeated = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_repeated |= guesses[earlier] == guesses[i];
        if (is_repeated || guesses[i] > address || !heap_holds(heap, guesses[i]) ||
            (is_found && guesses[i] > object->start))
            continue;
        reads++;
        struct java_object guess;
        if (!object_at(heap, guesses[i], &guess) || address - guess.start >= guess.size)
            continue;
        *object = guess;
        is_found = true;
        if (!heap->has_compact_headers)
            break;
    }
    return is_found || (!heap->has_compact_headers && search_back(heap, address, object));
}

bool next_field(struct java_heap *heap, struct field_walk *walk) {
    bool wants_statics = walk->object->statics_of;
    if (!walk->steps++)
        walk->class = walk->object->statics_of ?: walk->object->class;
    for (unsigned classes = 0;
         walk->class && classes < SUPERCLASS_LIMIT && walk->steps <= UINT16_MAX; classes++) {
        size_t next = walk->field ? (size_t)(walk->field - walk->class->fields.items) + 1 : 0;
        for (; next < walk->class->fields.count; next++) {
            walk->field = &walk->class->fields.items[next];
            if (walk->field->is_static == wants_statics)
                return true;
        }
        walk->field = NULL;
        walk->class = wants_statics ? NULL : class_at(heap->metadata, walk->class->super);
    }
    return false;
}
