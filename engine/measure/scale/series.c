#include "measure/scale/series.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/launch.h"
#include "measure/cpus.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A run may take so many times what perfect scaling would lead one to expect, and a little more.
#define PATIENCE 5
#define LEAST_PATIENCE (2 * SECOND)

struct error *series_choose_widths(struct series *series, const number_list *counts) {
    size_t usable = usable_cpu_count();
    if (usable == 1)
        return error_new("scale needs two CPUs or more, and mobj may use only one here");
    AUTO_ARRAY number_list sorted = {0};
    ARRAY_EACH(count, counts)
        ARRAY_PUSH(&sorted, *count);
    for (size_t count = 1; !counts->count && count < 2 * usable; count *= 2)
        ARRAY_PUSH(&sorted, min_u64(count, usable));
    ARRAY_SORT(&sorted, compare_numbers);
    ARRAY_EACH(count, &sorted) {
        if (!*count || *count > usable)
            return error_usage("--cpus takes numbers from 1 to %zu, the CPUs that mobj may use "
                               "here, not %" PRIu64,
                               usable, *count);
        if (count == sorted.items || *count != count[-1])
            ARRAY_PUSH(&series->widths, (struct width){*count});
    }
    return series->widths.count < 2
               ? error_usage("--cpus takes two numbers or more, such as 1,%zu", usable)
               : NULL;
}

static struct error *check_empty(const char *name) {
    DIR *folder = opendir(name);
    if (!folder)
        return error_errno("cannot keep the experiments in %s", name);
    size_t entries = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        entries += ends_with(entry->d_name, ".mobj");
    closedir(folder);
    return entries ? error_new("%s holds experiments already; remove it, or give -o another folder",
                               name)
                   : NULL;
}

struct error *series_make_folder(struct series *series, const char *name) {
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *folder = name ? copy_string(name) : format_string("scale.%u", number);
        if (mkdir(folder, 0777) == 0) {
            struct account caller = account_behind_sudo();
            series->is_folder_new = true;
            if (caller.differs)
                (void)!lchown(folder, caller.user, caller.group);
        } else if (errno != EEXIST) {
            return error_errno("cannot make the folder %s", folder);
        } else if (name) {
            TRY(check_empty(name));
        } else {
            continue;
        }
        series->folder = TAKE(folder);
        return NULL;
    }
}

size_t series_run_count(const struct series *series, size_t rounds) {
    return (series->widths.count + 1) * rounds;
}

static const struct width *widest_of(const struct series *series) {
    return &series->widths.items[series->widths.count - 1];
}

// The widest runs first, and has no limit.
static uint64_t time_limit(const struct series *series, const struct width *width) {
    const struct width *widest = widest_of(series);
    uint64_t longest = 0;
    ARRAY_EACH(run, &widest->recorded)
        longest = max_u64(longest, max_u64(run->wall, run->cpu / width->cpus));
    return width == widest ? 0 : LEAST_PATIENCE + PATIENCE * longest;
}

static struct error *run_once(struct series *series, struct runner *runner, struct width *width) {
    AUTO_FREE char *title = format_string("on %zu CPU%s", width->cpus, width->cpus > 1 ? "s" : "");
    AUTO_FREE char *file = format_string("%s%scpus%zu.run%zu.mobj", series->folder,
                                         ends_with(series->folder, "/") ? "" : "/", width->cpus,
                                         width->runs.count + 1);
    struct timing recorded, plain;
    struct error *error =
        runner_run(runner,
                   &(struct run_request){title, width->cpus, .experiment = file,
                                         .heap = series->heap, .limit = time_limit(series, width)},
                   &recorded);
    if (error) {
        unlink(file);
        return error;
    }
    if (recorded.was_ended) {
        width->ended_run = recorded;
        width->ended_file = TAKE(file);
        return NULL;
    }
    bool is_widest = width == widest_of(series);
    error =
        is_widest ? runner_run(runner, &(struct run_request){title, width->cpus}, &plain) : NULL;
    ARRAY_PUSH(&width->runs, is_widest && !error ? plain : recorded);
    ARRAY_PUSH(&width->recorded, recorded);
    ARRAY_PUSH(&width->files, TAKE(file));
    return error;
}

// Every other round goes backwards, so that a machine that drifts favours no width.
struct error *series_run(struct series *series, struct runner *runner, size_t rounds) {
    size_t count = series->widths.count;
    for (char *const *word = runner->options.command; *word; word++)
        series->sets_own_threads |= strstr(*word, "{n}") != NULL;
    runner->planned = series_run_count(series, rounds);
    for (size_t round = 0; round < rounds; round++)
        for (size_t turn = 0; turn < count; turn++) {
            struct width *width = &series->widths.items[round % 2 ? turn : count - 1 - turn];
            if (width->ended_file)
                continue;
            TRY(run_once(series, runner, width));
            runner->planned -= width->ended_file ? rounds - round - 1 : 0;
        }
    return NULL;
}

size_t series_file_count(const struct series *series) {
    size_t count = 0;
    ARRAY_EACH(width, &series->widths)
        count += width->files.count + (width->ended_file != NULL);
    return count;
}

void series_deinit(struct series *series) {
    if (series->is_folder_new)
        rmdir(series->folder);
    free(series->folder);
    ARRAY_EACH(width, &series->widths) {
        ARRAY_FREE(&width->runs);
        ARRAY_FREE(&width->recorded);
        string_list_deinit(&width->files);
        free(width->ended_file);
    }
    ARRAY_FREE(&series->widths);
}
