#include "runtimes/java/locks.h"

#include "base/clock.h"
#include "program/stack/unwind.h"
#include "runtimes/java/data.h"
#include "runtimes/java/frames.h"

#define TRUSTED_FOR (250 * MILLISECOND)

enum {
    WORD = 8,
    FRAMES_SEARCHED = 14,
    JAVA_FRAMES_SEARCHED = 8,
    FRAME_BYTES_LIMIT = 512,
    LOCALS_BYTES = 32, // an interpreted frame's first locals lie beyond its end
    REMEMBERED_LIMIT = 1 << 14,
    MARK_TAG = 3,
    MARK_HAS_MONITOR = 2,
};

enum sleep_cause {
    SLEEP_UNSEEN,
    SLEEP_ORDINARY, // as the C library tells it
    SLEEP_IDLE,
    SLEEP_JOIN,
    SLEEP_HELD_UP, // by the machine: for a collection, say, or on a lock of its own
    SLEEP_MONITOR,
    SLEEP_LOCK,
    SLEEP_READ_LOCK,
    SLEEP_WRITE_LOCK,
    SLEEP_SEMAPHORE,
};

#define LOCKS "java.util.concurrent.locks."

static const struct {
    const char *function; // how its name starts
    enum sleep_cause cause;
} causes[] = {
    {"SafepointSynchronize::block", SLEEP_HELD_UP},
    {"ObjectMonitor::enter", SLEEP_MONITOR},
    {"ObjectMonitor::Enter", SLEEP_MONITOR},
    {"ObjectMonitor::reenter", SLEEP_MONITOR},
    {"ObjectMonitor::Reenter", SLEEP_MONITOR},
    {"java.lang.Thread.join", SLEEP_JOIN},
    {LOCKS "ReentrantLock", SLEEP_LOCK},
    {LOCKS "ReentrantReadWriteLock$ReadLock.", SLEEP_READ_LOCK},
    {LOCKS "ReentrantReadWriteLock$WriteLock.", SLEEP_WRITE_LOCK},
    {LOCKS "StampedLock.acquireRead", SLEEP_READ_LOCK},
    {LOCKS "StampedLock.acquireWrite", SLEEP_WRITE_LOCK},
    {"java.util.concurrent.Semaphore.", SLEEP_SEMAPHORE},
};

struct known_lock {
    uint64_t address; // that its waits get, or 0 for what is no lock
    uint64_t checked, collections;
};

struct sleeps {
    struct map causes; // by stack
    struct map locks;  // by the address of a monitor or an object
};

static void forget(void *contents) {
    struct sleeps *sleeps = contents;
    map_deinit(&sleeps->causes);
    map_free_pointers(&sleeps->locks);
}

static struct sleeps *sleeps_of(struct space *space) {
    static const struct attachment_kind kind = {sizeof(struct sleeps), forget};
    struct sleeps *sleeps = attach(&space->attachments, &kind);
    if (sleeps->causes.count + sleeps->locks.count > REMEMBERED_LIMIT)
        forget(sleeps);
    return sleeps;
}

// A machine without symbols shows a monitor only by the stub through which compiled code enters it.
static enum sleep_cause cause_in(const char *module, const char *function) {
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (starts_with(function, causes[i].function))
            return causes[i].cause;
    if (!strcmp(module, JAVA_STUBS))
        return strstr(function, "monitor_locking") || strstr(function, "monitorenter")
                   ? SLEEP_MONITOR
                   : SLEEP_UNSEEN;
    return SLEEP_UNSEEN;
}

// For a sleep inside the machine, by the innermost Java method.
static enum sleep_cause cause_by_call(const char *function) {
    return STARTS_WITH_ANY(function, "java.lang.Object.wait", "java.lang.Thread.sleep",
                           "jdk.internal.misc.Unsafe.park", "java.lang.ref.Reference.waitFor")
               ? SLEEP_IDLE
               : SLEEP_HELD_UP;
}

// A thread that sleeps in the machine with no Java code on its stack is the machine's own.
static enum sleep_cause cause_of(const struct catalog *catalog, uint64_t stack) {
    bool is_in_machine = false;
    enum sleep_cause by_call = SLEEP_UNSEEN, native = SLEEP_UNSEEN;
    for (; stack; stack = catalog_stack(catalog, stack)->caller) {
        uint64_t id =
            catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction)->frame;
        for (; id; id = catalog_frame(catalog, id)->inlined_into) {
            const struct function_row *function =
                catalog_function(catalog, catalog_frame(catalog, id)->function);
            const char *module = file_name_of(catalog_module(catalog, function->module)->path);
            enum sleep_cause cause = cause_in(module, function->name);
            if (strcmp(module, JAVA_COMPILED) != 0) {
                is_in_machine |= !strcmp(module, "libjvm.so");
                native = native ?: cause;
                continue;
            }
            if (native || !is_in_machine)
                return native ?: SLEEP_ORDINARY;
            by_call = by_call ?: cause_by_call(function->name);
            if (cause && by_call == SLEEP_IDLE)
                return cause;
            if (!STARTS_WITH_ANY(function->name, LOCKS, "jdk.internal.misc.Unsafe.",
                                 "java.lang.Object.wait"))
                return by_call;
        }
    }
    return by_call ?: is_in_machine ? SLEEP_IDLE : SLEEP_ORDINARY;
}

static struct known_lock *lock_at(struct jvm *jvm, uint64_t address) {
    struct map_entry *entry = map_insert(&sleeps_of(jvm->space)->locks, address, 0, NULL);
    return entry->pointer = entry->pointer ?: NEW(struct known_lock);
}

// A monitor refers to its object, whose header points back unless a table does.
static uint64_t check_monitor(struct jvm *jvm, uint64_t monitor) {
    const struct vm *vm = &jvm->vm;
    struct java_object object;
    if (!object_at(&jvm->heap, vm_word(vm, vm_word(vm, monitor + vm->at.monitor_object)),
                   &object) ||
        (vm_flag(vm, vm->at.monitor_table) ? (object.mark & MARK_TAG) != MARK_HAS_MONITOR
                                           : object.mark != monitor + MARK_HAS_MONITOR))
        return 0;
    AUTO_FREE char *name =
        format_string("synchronized (%s%s)", (object.statics_of ?: object.class)->name,
                      object.statics_of            ? ".class"
                      : object.class->element_size ? "[]"
                                                   : "");
    java_name_lock(jvm, name, monitor + vm->at.monitor_owner, WORD, NULL);
    return monitor + vm->at.monitor_owner;
}

static uint64_t monitor_at(struct jvm *jvm, uint64_t address) {
    const struct mapping *mapping = space_find(jvm->space, address);
    if (address % WORD || !mapping || mapping->module || mapping->executable ||
        heap_holds(&jvm->heap, address))
        return 0;
    struct known_lock known = *lock_at(jvm, address);
    // A failure may be the moment's: a collection may be moving the object.
    if (jvm->metadata.now - known.checked > (known.address ? TRUSTED_FOR : 10 * MILLISECOND))
        *lock_at(jvm, address) = known =
            (struct known_lock){check_monitor(jvm, address), jvm->metadata.now};
    return known.address;
}

static uint64_t frame_address(const struct architecture *architecture,
                              const struct machine_state *state, unsigned depth) {
    return state->registers[architecture->pc] - (depth > 0);
}

static bool is_generated(struct space *space, uint64_t address) {
    const struct mapping *mapping = space_find(space, address);
    return mapping && mapping_is_generated(mapping);
}

// The machine's functions keep the monitor in a register that calls preserve. The stack's other
// words would not do, as they may be left from an earlier wait.
static uint64_t find_monitor(struct jvm *jvm, struct machine_state state) {
    const struct architecture *architecture = jvm->space->program->architecture;
    for (unsigned depth = 0; depth < FRAMES_SEARCHED; depth++) {
        uint64_t address = frame_address(architecture, &state, depth), value, found;
        if (is_generated(jvm->space, address))
            break;
        for (unsigned number = 0; number < architecture->register_count; number++)
            if (architecture->preserved >> number & 1 && state_register(&state, number, &value) &&
                value - state.stack_start > state.stack_size && (found = monitor_at(jvm, value)))
                return found;
        if (!unwind_to_caller(jvm->space, address, &state))
            break;
    }
    return 0;
}

static void add_suspect(struct jvm *jvm, uint64_t address, number_list *objects) {
    if (!heap_holds(&jvm->heap, address) || address % WORD)
        return;
    ARRAY_EACH(known, objects)
        if (*known == address)
            return;
    ARRAY_PUSH(objects, address);
}

static void add_word(struct jvm *jvm, uint64_t word, number_list *objects) {
    if (heap_holds(&jvm->heap, word)) {
        add_suspect(jvm, word, objects);
        return;
    }
    add_suspect(jvm, heap_widen(&jvm->heap, (uint32_t)word), objects);
    add_suspect(jvm, heap_widen(&jvm->heap, (uint32_t)(word >> 32)), objects);
}

// From the caller of Unsafe.park outwards: each frame's words, and its class for static fields.
static void gather_suspects(struct jvm *jvm, struct machine_state state, number_list *objects) {
    const struct architecture *architecture = jvm->space->program->architecture;
    for (unsigned depth = 0, java_frames = 0;
         depth < FRAMES_SEARCHED + JAVA_FRAMES_SEARCHED && java_frames < JAVA_FRAMES_SEARCHED;
         depth++) {
        uint64_t address = frame_address(architecture, &state, depth), word;
        uint64_t start = state.registers[architecture->sp];
        const struct java_method *method =
            is_generated(jvm->space, address) ? java_method_of(jvm, address, &state) : NULL;
        uint64_t holder = method && !starts_with(method->name, LOCKS) ? method->holder : 0;
        bool is_searched = method && java_frames++;
        if (is_searched && state_register(&state, architecture->fp, &word))
            add_word(jvm, word, objects);
        if (!unwind_to_caller(jvm->space, address, &state))
            break;
        uint64_t end =
            min_u64(state.registers[architecture->sp] + LOCALS_BYTES, start + FRAME_BYTES_LIMIT);
        for (uint64_t at = start; is_searched && at < end && state_read_word(&state, at, &word);
             at += WORD)
            add_word(jvm, word, objects);
        if (is_searched && holder)
            add_suspect(jvm, vm_word(&jvm->vm, vm_word(&jvm->vm, holder + jvm->vm.at.class_mirror)),
                        objects);
    }
}

// The offset of the word that threads swap, when the object is the inside of such a lock; else 0.
static uint64_t state_offset(struct jvm *jvm, const struct java_object *object,
                             enum sleep_cause cause) {
    const char *name = object->class->name;
    bool fits = cause == SLEEP_LOCK        ? starts_with(name, LOCKS "ReentrantLock$")
                : cause == SLEEP_SEMAPHORE ? starts_with(name, "java.util.concurrent.Semaphore$")
                                           : starts_with(name, LOCKS "ReentrantReadWriteLock$") ||
                                                 !strcmp(name, LOCKS "StampedLock");
    for (struct field_walk walk = {object}; fits && next_field(&jvm->heap, &walk);)
        if (!strcmp(walk.field->name, "state"))
            return walk.field->offset;
    return 0;
}

static bool leads_to(struct jvm *jvm, uint64_t reference, uint64_t inside) {
    struct java_object lock;
    if (reference == inside)
        return true;
    if (!object_at(&jvm->heap, reference, &lock))
        return false;
    for (struct field_walk walk = {&lock}; next_field(&jvm->heap, &walk);)
        if (walk.field->is_reference && !strcmp(walk.field->name, "sync"))
            return heap_reference_at(&jvm->heap, reference + walk.field->offset) == inside;
    return false;
}

// By a field that holds it, in an object that the frames refer to; else by its class.
static char *name_of_lock(struct jvm *jvm, const struct java_object *inside,
                          const number_list *suspects) {
    ARRAY_EACH(suspect, suspects) {
        struct java_object holder;
        if (!object_at(&jvm->heap, *suspect, &holder) ||
            STARTS_WITH_ANY(holder.class->name, LOCKS, "java.lang.Thread",
                            "java.util.concurrent.Semaphore"))
            continue;
        for (struct field_walk walk = {&holder}; next_field(&jvm->heap, &walk);)
            if (walk.field->is_reference &&
                starts_with(walk.field->type, "java.util.concurrent.") &&
                leads_to(jvm, heap_reference_at(&jvm->heap, holder.start + walk.field->offset),
                         inside->start))
                return format_string("%s.%s", walk.class->name, walk.field->name);
    }
    const char *name = strrchr(inside->class->name, '.') + 1;
    return copy_substring(name, strcspn(name, "$"));
}

static uint64_t find_queued_lock(struct jvm *jvm, const struct machine_state *state,
                                 enum sleep_cause cause, uint64_t time) {
    AUTO_ARRAY number_list suspects = {0};
    gather_suspects(jvm, *state, &suspects);
    ARRAY_EACH(suspect, &suspects) {
        struct java_object object;
        uint64_t offset =
            object_at(&jvm->heap, *suspect, &object) ? state_offset(jvm, &object, cause) : 0;
        if (!offset)
            continue;
        if (!jvm_heap_is_as_it_was(jvm, time))
            return 0;
        struct known_lock known = {object.start + offset, jvm->metadata.now, jvm->heap.collections};
        struct known_lock *before = lock_at(jvm, object.start);
        if (before->address == known.address && before->collections == known.collections)
            return known.address;
        *before = known;
        AUTO_FREE char *name = name_of_lock(jvm, &object, &suspects);
        java_name_lock(jvm, name, known.address, sizeof(int32_t), &object);
        return known.address;
    }
    return 0;
}

static uint64_t find_lock(struct space *space, const struct user_state *user,
                          enum sleep_cause cause, uint64_t time) {
    struct jvm *jvm = jvm_if_known(space);
    struct machine_state state;
    if (!jvm || !jvm_has_heap(jvm) ||
        !machine_state_init(&state, space->program->architecture, user))
        return 0;
    return cause == SLEEP_MONITOR ? find_monitor(jvm, state)
                                  : find_queued_lock(jvm, &state, cause, time);
}

bool java_explain_sleep(struct thread *thread, const struct user_state *user, struct event *event) {
    static const enum wait_kind kinds[] = {
        [SLEEP_IDLE] = WAIT_CONDITION,      [SLEEP_JOIN] = WAIT_JOIN,
        [SLEEP_MONITOR] = WAIT_MUTEX,       [SLEEP_LOCK] = WAIT_MUTEX,
        [SLEEP_READ_LOCK] = WAIT_READ_LOCK, [SLEEP_WRITE_LOCK] = WAIT_WRITE_LOCK,
        [SLEEP_SEMAPHORE] = WAIT_SEMAPHORE};
    struct space *space = thread_space(thread);
    uint64_t stack = event_get(event, COLUMN_STACK, 0);
    uint64_t *known = &map_insert(&sleeps_of(space)->causes, stack, 0, NULL)->number;
    enum sleep_cause cause = *known = *known ?: cause_of(space->program->catalog, stack);
    if (cause == SLEEP_ORDINARY)
        return false;
    event_unset(event, COLUMN_VADDR); // the futex is nothing that the program knows
    if (cause != SLEEP_HELD_UP)
        event_set(event, COLUMN_WAIT_KIND, kinds[cause]);
    if (cause != SLEEP_HELD_UP && wait_kind_is(kinds[cause], WAITS_IN_SYNC))
        event_set_id(event, COLUMN_VADDR,
                     find_lock(space, user, cause, event_get(event, COLUMN_TSTAMP, NO_NUMBER)));
    if (!event_has(event, COLUMN_VADDR))
        event_unset(event, COLUMN_ORIGIN);
    return true;
}
