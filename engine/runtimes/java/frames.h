// Java's frames: their bounds, their names and their callers.
#pragma once

#include "program/stack/machine_state.h"
#include "runtimes/java/jvm.h"

// Each of these is the path of a module.
#define JAVA_COMPILED "Java"
#define JAVA_INTERPRETED "Java (interpreted)"
#define JAVA_STUBS "[jvm]"

bool java_find_code(struct space *space, uint64_t address, struct symbol *function);
uint64_t java_name_code(struct space *space, uint64_t address);
uint64_t java_name_frame(struct space *space, uint64_t address, const struct machine_state *state);
enum step java_step(struct space *space, const struct mapping *mapping, uint64_t address,
                    struct machine_state *state);

// The method of a frame that is not inlined, or NULL.
const struct java_method *java_method_of(struct jvm *jvm, uint64_t address,
                                         const struct machine_state *state);
