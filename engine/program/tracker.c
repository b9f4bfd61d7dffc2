// Follows forks, execs and exits, and owns all that program.h hands out.
#include "program/live_process.h"
#include "program/process/thread.h"
#include "program/stack/jit.h"
#include "program/stack/kernel.h"

#include <string.h>

struct program *program_create(const struct program_options *options) {
    struct program *program = NEW(struct program);
    program->catalog = program->modules.catalog = options->catalog;
    program->live = program->modules.live = options->live;
    program->architecture = architecture_named(options->architecture);
    program->kernel_space = (struct space){.program = program, .pid = NO_ID};
    if (options->fetches_debug_files)
        program->modules.downloads = options->live ? DOWNLOAD_BRIEFLY : DOWNLOAD_FULLY;
    program->modules.runtimes = options->runtimes;
    return program;
}

static void thread_destroy(struct thread *thread) {
    ARRAY_FREE(&thread->local_blocks);
    ARRAY_FREE(&thread->last_stack.frames);
    ARRAY_FREE(&thread->last_stack.tops);
    free(thread);
}

static void process_destroy(struct process *process) {
    ARRAY_EACH(thread, &process->threads)
        thread_destroy(*thread);
    ARRAY_FREE(&process->threads);
    space_destroy(process->space);
    free(process);
}

void program_destroy(struct program *program) {
    if (!program)
        return;
    ARRAY_EACH(process, &program->all_processes)
        process_destroy(*process);
    ARRAY_EACH(space, &program->replaced_spaces)
        space_destroy(*space);
    ARRAY_FREE(&program->all_processes);
    ARRAY_FREE(&program->replaced_spaces);
    ARRAY_FREE(&program->code_copy);
    map_deinit(&program->processes);
    map_deinit(&program->threads);
    map_deinit(&program->threads_by_tid);
    space_drop_mappings(&program->kernel_space);
    attachments_deinit(&program->attachments);
    module_set_deinit(&program->modules);
    free(program);
}

void program_set_architecture(struct program *program, const char *architecture) {
    program->architecture = architecture_named(architecture);
}

void program_expect_build_id(struct program *program, const char *path, const uint8_t *build_id,
                             size_t size) {
    module_set_expect(&program->modules, path, build_id, size);
}

static void *look_up(const struct map *map, uint64_t key, uint64_t subkey) {
    struct map_entry *entry = map_find(map, key, subkey);
    return entry ? entry->pointer : NULL;
}

static uint64_t stored_id(uint32_t id) {
    return id == NO_ID ? NO_NUMBER : id;
}

static bool can_ask_proc(const struct program *program, uint32_t pid) {
    return program->live && pid && pid != NO_ID;
}

static const char *process_name(const struct program *program, const struct process *process) {
    return catalog_process(program->catalog, process->id)->name;
}

static void end_thread(struct program *program, struct thread *thread, uint64_t time) {
    if (thread_has_ended(thread))
        return;
    struct thread_row row = *catalog_thread(program->catalog, thread->id);
    row.ended = thread->ended = min_u64(time, NO_NUMBER - 1);
    catalog_replace(program->catalog, TABLE_THREADS, thread->id, &row);
    struct process *process = thread->process;
    if (--process->running == 0) {
        process->space->ended = thread->ended;
        jit_name_late(process->space);
    }
}

static struct process *add_process(struct program *program, uint32_t pid, uint32_t parent_pid,
                                   const char *name, uint64_t time) {
    struct process *earlier = look_up(&program->processes, pid, 0);
    for (size_t i = 0; earlier && i < earlier->threads.count; i++)
        end_thread(program, earlier->threads.items[i], time);
    struct process *parent = parent_pid == pid ? NULL : look_up(&program->processes, parent_pid, 0);
    struct process_row row = {
        .pid = stored_id(pid), .parent = parent ? parent->id : 0, .started = time, .name = name};
    struct process *process = NEW(struct process);
    process->id = catalog_add_process(program->catalog, &row);
    process->pid = pid;
    process->next_thrid = pid == NO_ID ? 1 : 2; // 1 is kept for the first thread
    process->space = space_create(program, process->id, pid, name, time);
    map_insert(&program->processes, pid, 0, NULL)->pointer = process;
    ARRAY_PUSH(&program->all_processes, process);
    return process;
}

static struct process *find_or_add_process(struct program *program, uint32_t pid, uint64_t time) {
    struct process *process = look_up(&program->processes, pid, 0);
    if (process)
        return process;
    if (!can_ask_proc(program, pid))
        return add_process(program, pid, pid, pid ? "" : "idle", time);
    AUTO_FREE char *name = procfs_thread_name(pid, pid);
    process = add_process(program, pid, procfs_parent(pid), name, time);
    space_load(process->space, 0);
    return process;
}

static struct thread *find_thread(const struct program *program, const struct process *process,
                                  uint32_t tid) {
    struct thread *thread = process ? look_up(&program->threads, process->pid, tid) : NULL;
    return thread && thread->process == process ? thread : NULL;
}

// `started` is NO_NUMBER for a thread whose start was not seen.
static struct thread *add_thread(struct program *program, struct process *process, uint32_t tid,
                                 const char *name, uint64_t started) {
    struct thread *earlier = find_thread(program, process, tid);
    bool is_first = tid == process->pid && tid != NO_ID && !earlier;
    struct thread_row row = {.process = process->id,
                             .tid = stored_id(tid),
                             .thrid = is_first ? 1 : process->next_thrid++,
                             .started = started,
                             .ended = NO_NUMBER,
                             .name = name};
    struct thread *thread = NEW(struct thread);
    thread->process = process;
    thread->id = catalog_add_thread(program->catalog, &row);
    thread->tid = tid;
    thread->ended = process->space->ended = NO_NUMBER;
    thread->announced = started != NO_NUMBER;
    process->running++;
    if (earlier)
        end_thread(program, earlier, started);
    ARRAY_PUSH(&process->threads, thread);
    map_insert(&program->threads, process->pid, tid, NULL)->pointer = thread;
    map_insert(&program->threads_by_tid, tid, 0, NULL)->pointer = thread;
    return thread;
}

struct thread *program_thread(struct program *program, uint32_t pid, uint32_t tid, uint64_t time) {
    struct process *process = find_or_add_process(program, pid, time);
    struct thread *thread = find_thread(program, process, tid);
    if (thread)
        return thread;
    AUTO_FREE char *name = can_ask_proc(program, pid) ? procfs_thread_name(pid, tid) : NULL;
    thread = add_thread(program, process, tid, name ?: process_name(program, process), NO_NUMBER);
    thread->first_seen = time;
    return thread;
}

struct thread *program_find_thread(const struct program *program, uint32_t tid) {
    return look_up(&program->threads_by_tid, tid, 0);
}

// A thread's first record may overtake its fork, or /proc may have shown it already.
static bool was_seen_early(const struct thread *thread, uint64_t forked) {
    return thread && !thread->announced && !thread_has_ended(thread) &&
           (thread->first_seen >= forked || thread->tid != thread->process->pid);
}

struct thread *program_fork(struct program *program, uint32_t parent_pid, uint32_t parent_tid,
                            uint32_t pid, uint32_t tid, uint64_t time) {
    struct process *parent = look_up(&program->processes, parent_pid, 0);
    struct thread *thread = find_thread(program, look_up(&program->processes, pid, 0), tid);
    if (was_seen_early(thread, time)) {
        struct thread_row row = *catalog_thread(program->catalog, thread->id);
        row.started = time;
        catalog_replace(program->catalog, TABLE_THREADS, thread->id, &row);
        thread->announced = true;
        if (parent && pid != parent_pid && !thread_space(thread)->mappings.count)
            space_copy_mappings(thread_space(thread), parent->space);
        return thread;
    }
    if (pid == parent_pid)
        parent = find_or_add_process(program, pid, time);
    struct thread *creator = find_thread(program, parent, parent_tid);
    const char *name = creator  ? catalog_thread(program->catalog, creator->id)->name
                       : parent ? process_name(program, parent)
                                : "";
    if (pid == parent_pid)
        return add_thread(program, parent, tid, name, time);
    struct process *process = add_process(program, pid, parent_pid, name, time);
    if (parent)
        space_copy_mappings(process->space, parent->space);
    thread = add_thread(program, process, tid, name, time);
    thread->pointer = creator ? creator->pointer : 0;
    return thread;
}

static void rename_thread(struct program *program, struct thread *thread, const char *name) {
    struct thread_row row = *catalog_thread(program->catalog, thread->id);
    row.name = name;
    catalog_replace(program->catalog, TABLE_THREADS, thread->id, &row);
}

static void rename_process(struct program *program, struct process *process, const char *name) {
    struct process_row row = *catalog_process(program->catalog, process->id);
    row.name = name;
    catalog_replace(program->catalog, TABLE_PROCESSES, process->id, &row);
}

static void replace_space(struct program *program, struct process *process, const char *name,
                          uint64_t time) {
    process->space->ended = time;
    ARRAY_PUSH(&program->replaced_spaces, process->space);
    process->space = space_create(program, process->id, process->pid, name, time);
    rename_process(program, process, name);
}

void program_exec(struct program *program, uint32_t pid, uint32_t tid, const char *name,
                  uint64_t time) {
    struct process *process = look_up(&program->processes, pid, 0);
    if (process)
        replace_space(program, process, name, time);
    else
        process = add_process(program, pid, pid, name, time);
    // When a later thread calls exec, the first one ends and the caller takes its id.
    struct thread *thread = find_thread(program, process, tid);
    if (!thread || thread_has_ended(thread))
        thread = add_thread(program, process, tid, name, time);
    ARRAY_EACH(other, &process->threads) {
        ARRAY_FREE(&(*other)->local_blocks);
        ARRAY_FREE(&(*other)->last_stack.frames);
        ARRAY_FREE(&(*other)->last_stack.tops);
        if (*other != thread)
            end_thread(program, *other, time);
    }
    rename_thread(program, thread, name);
    *thread = (struct thread){
        .process = process, .id = thread->id, .tid = tid, .ended = NO_NUMBER, .announced = true};
}

void program_rename(struct program *program, uint32_t pid, uint32_t tid, const char *name) {
    struct thread *thread = program_thread(program, pid, tid, 0);
    rename_thread(program, thread, name);
    // An import may not mark execs; a live first thread that renames itself is the same program.
    if (pid == tid && (!program->live || !*process_name(program, thread->process)))
        rename_process(program, thread->process, name);
}

void program_exit(struct program *program, uint32_t pid, uint32_t tid, uint64_t time) {
    struct thread *thread = find_thread(program, look_up(&program->processes, pid, 0), tid);
    if (thread)
        end_thread(program, thread, time);
}

static void remove_if_same(struct map *map, uint64_t key, uint64_t subkey, const void *pointer) {
    if (look_up(map, key, subkey) == pointer)
        map_remove(map, key, subkey);
}

static void forget_threads(struct program *program, struct process *process, uint64_t time) {
    size_t kept = 0;
    ARRAY_EACH(item, &process->threads) {
        struct thread *thread = *item;
        if (thread->ended >= time) {
            process->threads.items[kept++] = thread;
            continue;
        }
        remove_if_same(&program->threads, process->pid, thread->tid, thread);
        remove_if_same(&program->threads_by_tid, thread->tid, 0, thread);
        thread_destroy(thread);
    }
    process->threads.count = kept;
}

void program_forget_ended(struct program *program, uint64_t time) {
    size_t kept = 0;
    ARRAY_EACH(item, &program->all_processes) {
        struct process *process = *item;
        jit_name_late(process->space);
        if (process->running < process->threads.count)
            forget_threads(program, process, time);
        if (process->threads.count || process->space->ended >= time) {
            program->all_processes.items[kept++] = process;
            continue;
        }
        remove_if_same(&program->processes, process->pid, 0, process);
        process_destroy(process);
    }
    program->all_processes.count = kept;
    kept = 0;
    ARRAY_EACH(space, &program->replaced_spaces) {
        if ((*space)->ended < time)
            space_destroy(*space);
        else
            program->replaced_spaces.items[kept++] = *space;
    }
    program->replaced_spaces.count = kept;
    module_set_trim(&program->modules);
}

bool program_load_process(struct program *program, uint32_t pid, uint64_t time) {
    AUTO_ARRAY number_list tids = {0};
    procfs_list_threads(pid, &tids);
    if (!tids.count)
        return false;
    struct process *known = look_up(&program->processes, pid, 0);
    if (known)
        space_load(known->space, 0);
    ARRAY_EACH(tid, &tids)
        program_thread(program, pid, *tid, time);
    return true;
}

void program_map(struct program *program, uint32_t pid, const struct mapping_report *report,
                 uint64_t time) {
    if (pid == NO_ID)
        kernel_map(program, report);
    else
        space_map(find_or_add_process(program, pid, time)->space, report, time);
}
