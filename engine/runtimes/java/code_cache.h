// The code that the virtual machine has generated, and the Java methods that it stands for.
#pragma once

#include "runtimes/java/metadata.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_INTERPRETER,
    BLOB_METHOD,
};

struct known_place { // the end of an instruction, usually a call, whose bytecode is known
    uint64_t address;
    uint32_t scope;
};

struct blob {
    uint64_t start, end;     // of all of it
    uint64_t code, code_end; // of its instructions; a method's without its stubs
    uint64_t frame_size;     // bytes, with the return address; 0 when it is not fixed
    uint64_t frame_ready;    // the address from which the frame is whole
    uint64_t identity, checked;
    enum blob_kind kind;
    char name[64];

    uint64_t method, scopes, methods; // addresses
    uint64_t stored_places, stored_places_end;
    ARRAY(struct known_place) places; // in order; read when first needed
};

struct code_heap {
    uint64_t low, high, map, shift;
};

struct code_cache {
    struct metadata *metadata;
    ARRAY(struct code_heap) heaps;
    ARRAY(struct blob) blobs; // in order, never overlapping
};

void code_cache_deinit(struct code_cache *cache);
// NULL outside any blob. The result moves at the next call.
struct blob *blob_at(struct code_cache *cache, uint64_t address);

enum {
    JAVA_INLINE_LIMIT = 48
};

struct java_scope {
    uint64_t method;
    uint64_t bytecode; // or NO_NUMBER
};

// The methods that are inlined at an address of a BLOB_METHOD, outermost first; at least one.
size_t blob_scopes(struct code_cache *cache, struct blob *blob, uint64_t address,
                   struct java_scope scopes[JAVA_INLINE_LIMIT]);
// Whether a call in a BLOB_METHOD returns to the address.
bool blob_calls_before(struct code_cache *cache, struct blob *blob, uint64_t address);
