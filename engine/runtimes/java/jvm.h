// What is known of the virtual machine in one address space.
#pragma once

#include "program/process/space.h"
#include "runtimes/java/code_cache.h"
#include "runtimes/java/heap.h"

struct jvm {
    struct space *space;
    struct catalog *catalog;
    bool was_tried, is_readable;
    struct vm vm;
    struct metadata metadata;
    struct code_cache code;
    struct java_heap heap;
    uint64_t call_stub_return; // where Java code returns to the machine's own
    uint64_t origin;           // the monotonic time of TSTAMP 0
    attachment_list attachments;
};

bool jvm_runs_in(struct space *space);
// Reads the tables at the first call, which must come after the machine has generated code. NULL
// for a machine that cannot be read, of which the experiment then tells.
struct jvm *jvm_of(struct space *space);
// NULL until jvm_of has succeeded.
struct jvm *jvm_if_known(struct space *space);

// Whether the heap's objects can be read. The experiment tells when they never can.
bool jvm_has_heap(struct jvm *jvm);
// Whether objects lie where they did at a TSTAMP. Ask it after reading them.
bool jvm_heap_is_as_it_was(struct jvm *jvm, uint64_t time);
