// Names the class and the field that Java code accesses.
#pragma once

#include "program/data/clues.h"
#include "runtimes/java/jvm.h"

bool java_is_heap(struct space *space, const struct mapping *mapping);
bool java_name_data(struct thread *thread, const struct data_clues *clues,
                    const struct data_access *access, struct datum_row *datum, uint64_t *block);

// From now on a lock is called `name`, at the word that threads swap. `object` holds that word, or
// is NULL for a monitor.
void java_name_lock(struct jvm *jvm, const char *name, uint64_t word, uint64_t size,
                    const struct java_object *object);
