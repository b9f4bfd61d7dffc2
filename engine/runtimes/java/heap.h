// Java's objects: where one starts, and its class.
#pragma once

#include "runtimes/java/metadata.h"

struct java_heap {
    struct metadata *metadata;
    uint64_t low, high; // both 0 until it is known, and for a collector that cannot be followed
    uint64_t object_base, object_shift, class_base, class_shift;
    bool has_narrow_objects, has_narrow_classes, has_compact_headers;
    bool moves_concurrently;
    uint64_t counter;                 // the address of the number of collections
    uint64_t collections, calm_since; // that number, and when it was first seen
};

// False until the machine has made its heap, and for a heap whose objects move as the program runs.
bool heap_is_ready(struct java_heap *heap);
// Whether objects still lie where they did at a time when Java code ran. Ask it after reading them.
bool heap_is_as_it_was(struct java_heap *heap, uint64_t time, uint64_t now);

struct java_object {
    uint64_t start, size, mark;
    struct java_class *class;
    struct java_class *statics_of; // for a java.lang.Class, which holds that class's static fields
};

static inline bool heap_holds(const struct java_heap *heap, uint64_t address) {
    return heap->low <= address && address < heap->high;
}

uint64_t heap_widen(const struct java_heap *heap, uint32_t narrow); // a compressed reference
uint64_t heap_reference_at(const struct java_heap *heap, uint64_t address);
bool object_at(struct java_heap *heap, uint64_t start, struct java_object *object);
// The object that holds an address. `guesses` are numbers that may point to its start, best first.
bool object_round(struct java_heap *heap, uint64_t address, const uint64_t *guesses, size_t count,
                  struct java_object *object);

struct field_walk { // start it with the object alone
    const struct java_object *object;
    struct java_class *class; // that declares the field
    const struct java_field *field;
    unsigned steps;
};

// Goes on to the object's next field, through its superclasses.
bool next_field(struct java_heap *heap, struct field_walk *walk);
