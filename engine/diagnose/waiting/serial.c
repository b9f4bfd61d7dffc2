// A serial stage: CPUs stand idle while the threads that could use them wait for one thread.
#include "diagnose/waiting/calls.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

#include <inttypes.h>

enum {
    STACKS_READ = 20000,
    THREADS_READ = 4096,
    PLACES_SHOWN = 5,
    LEAST_ALONE_MS = 50,
};

#define LEAST_ALONE 0.3          // of the time in which anything ran
#define LEAST_ALONE_UNWAITED 0.5 // the same, where the workers are started only afterwards
#define LEAST_BUSY 0.7           // of the thread's life, in which something ran
#define LEAST_WAITED 0.5         // of the stage's time
#define LEAST_WORK_OF_POOL 0.03  // likewise
#define LEAST_WORK_OF_FEW 0.2    // likewise, for workers that are no pool, or do not wait
#define SHARED_FUNCTION 0.25     // of the workers' time; such a function is theirs too

#define NOT_ON_LOCK "(!KNOWN(WAIT_KIND) || !(%s))"

struct place {
    struct stack_frame frame;
    uint64_t stack, time;
};

struct stage {
    uint64_t thread;
    uint64_t alone, critical, life, preempted; // `critical` is of all threads
    uint64_t time;                             // alone, in code that is not the workers' too
    ARRAY(struct place) places;                // of that time, the costliest first
    uint64_t workers, work;
    uint64_t workers_lives;
    struct map shared, entries; // by function: the workers' time in it, and under it as outermost
    bool is_first_thread;       // of its process
    bool is_pool;               // several workers do the same work, unlike a program's helpers
    uint64_t waited;
    bool is_recorded; // that they wait for this thread
};

static void stage_deinit(struct stage *stage) {
    ARRAY_FREE(&stage->places);
    map_deinit(&stage->shared);
    map_deinit(&stage->entries);
}

static struct error *find_lone_thread(const struct survey *survey, struct stage *stage) {
    AUTO_TABLE struct table alone = {0};
    TRY(survey_ask(
        survey,
        (struct question){"THREADS_RUNNING == 1 && !IS_SPIN", {"THREAD_UID", "THRID"}, "cpu", 1},
        &alone));
    if (!alone.row_count)
        return NULL;
    stage->thread = key_or_zero(&alone, 0, 0);
    stage->is_first_thread = key_or_zero(&alone, 0, 1) == 1;
    stage->alone = cell(&alone, 0, 0);
    AUTO_TABLE struct table threads = {0};
    TRY(survey_ask(
        survey,
        (struct question){NULL, {"THREAD_UID"}, "cpu,critical,blocked,preempted", THREADS_READ},
        &threads));
    stage->critical = total(&threads, 1);
    for (size_t row = 0; row < threads.row_count; row++) {
        if (key_or_zero(&threads, row, 0) == stage->thread) {
            stage->preempted = cell(&threads, row, 3);
            stage->life = cell(&threads, row, 0) + cell(&threads, row, 2) + stage->preempted;
        } else if (cell(&threads, row, 0)) {
            stage->workers++;
            stage->workers_lives +=
                cell(&threads, row, 0) + cell(&threads, row, 2) + cell(&threads, row, 3);
        }
    }
    if (!fact_text(survey->catalog, survey->request->experiment, FACT_STATES))
        stage->life = survey->range.to - survey->range.from;
    return NULL;
}

// Work is time in the user's code or under it, other than in waiting and waking. Of the workers',
// time in the kernel is left out too: threads that only read and write are helpers.
static bool read_work(const struct catalog *catalog, uint64_t stack, frame_list *frames) {
    own_frames(catalog, stack, frames);
    ARRAY_EACH(frame, frames)
        if (ANY_RUNTIME_LISTS(runtimes, helper_threads, starts_with,
                              catalog_function(catalog, frame->function)->name))
            return false;
    return frames->count && !is_in_sync_call(catalog, stack);
}

static struct error *survey_workers(const struct survey *survey, struct stage *stage) {
    AUTO_FREE char *clause =
        format_string("THREAD_UID != %" PRIu64 " && !IS_SPIN && !IS_KERNEL", stage->thread);
    AUTO_TABLE struct table functions = {0};
    TRY(survey_ask(survey, (struct question){clause, {"SYMBOL"}, "cpu,threads", 1}, &functions));
    stage->is_pool = functions.row_count && cell(&functions, 0, 1) > 1;
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){clause, {"STACK_ID"}, "cpu", STACKS_READ}, &stacks));
    AUTO_ARRAY frame_list frames = {0};
    CLEANUP(map_deinit) struct map last_row = {0}; // so that a recursive function counts once
    for (size_t row = 0; row < stacks.row_count; row++) {
        if (!read_work(survey->catalog, key_or_zero(&stacks, row, 0), &frames))
            continue;
        uint64_t time = cell(&stacks, row, 0);
        stage->work += time;
        map_insert(&stage->entries, frames.items[frames.count - 1].function, 0, NULL)->number +=
            time;
        ARRAY_EACH(frame, &frames) {
            uint64_t *last = &map_insert(&last_row, frame->function, 0, NULL)->number;
            if (*last != row + 1)
                map_insert(&stage->shared, frame->function, 0, NULL)->number += time;
            *last = row + 1;
        }
    }
    return NULL;
}

static bool is_workers(const struct stage *stage, const struct map *times, uint64_t function) {
    const struct map_entry *entry = map_find(times, function, 0);
    return entry && (double)entry->number >= SHARED_FUNCTION * (double)stage->work;
}

// The innermost frame that the workers hardly run. Without one, the thread merely has more of the
// same work than they do.
static const struct stack_frame *serial_frame(const struct stage *stage, const frame_list *frames) {
    ARRAY_EACH(frame, frames) {
        if (!is_workers(stage, &stage->shared, frame->function))
            return frame;
        if (is_workers(stage, &stage->entries, frame->function))
            break;
    }
    return NULL;
}

static int compare_places(const void *left_item, const void *right_item) {
    const struct place *left = left_item, *right = right_item;
    return THREE_WAY(right->time, left->time) ?: THREE_WAY(left->stack, right->stack);
}

static char *alone_clause(const struct stage *stage) {
    return format_string("THREAD_UID == %" PRIu64 " && THREADS_RUNNING == 1", stage->thread);
}

static struct error *find_serial_code(const struct survey *survey, struct stage *stage) {
    AUTO_FREE char *alone = alone_clause(stage);
    AUTO_FREE char *clause = format_string("%s && !IS_SPIN", alone);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){clause, {"STACK_ID"}, "cpu", STACKS_READ}, &stacks));
    AUTO_ARRAY frame_list frames = {0};
    CLEANUP(map_deinit) struct map places = {0};
    for (size_t row = 0; row < stacks.row_count; row++) {
        uint64_t stack = key_or_zero(&stacks, row, 0);
        const struct stack_frame *frame =
            read_work(survey->catalog, stack, &frames) ? serial_frame(stage, &frames) : NULL;
        if (!frame)
            continue;
        struct map_entry *place = map_insert(&places, frame->function, 0, NULL);
        if (!place->number) {
            ARRAY_PUSH(&stage->places, (struct place){*frame, stack});
            place->number = stage->places.count;
        }
        stage->places.items[place->number - 1].time += cell(&stacks, row, 0);
        stage->time += cell(&stacks, row, 0);
    }
    ARRAY_SORT(&stage->places, compare_places);
    return NULL;
}

static bool is_helper(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames)
        if (ANY_RUNTIME_LISTS(runtimes, helper_threads, starts_with,
                              catalog_function(catalog, frame->function)->name))
            return true;
    return false;
}

// A runtime's helpers wait for the program all the time, and could not do its work.
static struct error *leave_out_helpers(const struct survey *survey, const char *stack_token,
                                       const char *metric, struct text *clause) {
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){clause->bytes, {stack_token}, metric, STACKS_READ},
                   &stacks));
    AUTO_TEXT struct text ids = {0};
    for (size_t row = 0; row < stacks.row_count; row++)
        if (is_helper(survey->catalog, key_or_zero(&stacks, row, 0)))
            text_format(&ids, "%s%" PRIu64, ids.length ? "," : "", key_or_zero(&stacks, row, 0));
    if (ids.length)
        text_format(clause, " && !(KNOWN(%s) && %s IN (%s))", stack_token, stack_token, ids.bytes);
    return NULL;
}

// Without wakers, a pool that waits at one place is taken to wait for the thread that runs.
static struct error *measure_waiting(const struct survey *survey, struct stage *stage) {
    const char *on_lock = wait_kind_filter(WAITS_ON_LOCK);
    AUTO_TABLE struct table waits = {0};
    stage->is_recorded = fact_text(survey->catalog, survey->request->experiment, FACT_WAKERS);
    AUTO_TEXT struct text clause = {0};
    if (stage->is_recorded) {
        text_format(&clause,
                    "THREAD_UID == %" PRIu64 " && BLAME_STATE == BLAME_RUNNING && " NOT_ON_LOCK,
                    stage->thread, on_lock);
        TRY(leave_out_helpers(survey, "WAITER_STACK", "blame", &clause));
        TRY(survey_ask(survey, (struct question){clause.bytes, .metrics = "blame"}, &waits));
        stage->waited = total(&waits, 0);
        return NULL;
    }
    text_format(&clause,
                "THREAD_UID != %" PRIu64 " && IS_WAIT && WAIT_KIND != WAIT_JOIN && " NOT_ON_LOCK,
                stage->thread, on_lock);
    TRY(leave_out_helpers(survey, "STACK_ID", "events", &clause));
    TRY(survey_ask(
        survey, (struct question){clause.bytes, {"INSTRUCTION"}, "threads,idle,sync", PLACES_SHOWN},
        &waits));
    for (size_t row = 0; row < waits.row_count; row++)
        if (cell(&waits, row, 0) > 1)
            stage->waited = max_u64(stage->waited, cell(&waits, row, 1) + cell(&waits, row, 2));
    return NULL;
}

static bool is_waited_for(const struct stage *stage) {
    double least_work = stage->is_pool ? LEAST_WORK_OF_POOL : LEAST_WORK_OF_FEW;
    return (double)stage->time >= LEAST_ALONE * (double)stage->critical &&
           (double)stage->waited >= LEAST_WAITED * (double)stage->time &&
           (double)stage->work >= least_work * (double)stage->time;
}

// Workers that are started for each batch never wait: in the meantime they do not exist.
static bool comes_between_workers(const struct stage *stage) {
    double time = (double)stage->time;
    return time >= LEAST_ALONE_UNWAITED * (double)stage->critical && stage->is_pool &&
           (double)stage->work >= LEAST_WORK_OF_FEW * time && stage->is_first_thread &&
           stage->workers_lives / stage->workers < stage->time;
}

static void exhibit_places(const struct survey *survey, struct finding *finding,
                           const struct stage *stage) {
    static const char *const columns[] = {"share", "function", "source", NULL};
    finding_begin_exhibit(finding, "code", "What runs alone", columns);
    for (size_t i = 0; i < stage->places.count && i < PLACES_SHOWN; i++) {
        const struct place *place = &stage->places.items[i];
        double share = fraction((double)place->time, (double)stage->time);
        if (!i || share >= 0.01)
            FINDING_ADD_ROW(
                finding, SHARE_VALUE(share),
                text_value(name_of_row(survey->catalog, TABLE_FUNCTIONS, place->frame.function)),
                text_value(name_of_row(survey->catalog, TABLE_LINES, place->frame.line)));
    }
    exhibit_stack(survey, finding, "stack", "Its costliest stack", stage->places.items[0].stack);
}

static void report(struct survey *survey, const struct stage *stage, uint64_t cpus) {
    bool is_waited = is_waited_for(stage);
    double lost = (double)stage->time * (double)min_u64(stage->workers, cpus - 1);
    if (is_waited && lost > (double)stage->waited)
        lost = (double)stage->waited;
    survey->waiting += lost;
    survey->serial_thread = stage->thread;
    AUTO_FREE char *clause = alone_clause(stage);
    struct finding *finding = survey_add_finding(survey, &serial_kind, lost, clause);
    const struct stack_frame *frame = &stage->places.items[0].frame;
    finding->object = name_of_row(survey->catalog, TABLE_FUNCTIONS, frame->function);
    finding->report_options = copy_string("--by Function --metrics i.critical,critical");
    AUTO_FREE char *thread = thread_phrase(survey, stage->thread);
    AUTO_FREE char *place = frame_phrase(survey->catalog, frame);
    text_format(
        &finding->summary,
        "%s runs alone for %s, which is %.0f%% of the time that anything runs, most of it in %s. ",
        thread, show_duration(stage->time).text,
        100 * fraction((double)stage->time, (double)stage->critical), place);
    if (!is_waited)
        text_add(&finding->summary, "The other CPUs stand idle until it starts its workers.");
    else
        text_format(&finding->summary,
                    "The other CPUs stand idle while its workers wait%s: %s in all.",
                    stage->is_recorded ? " for it" : ", most likely for it",
                    show_duration(stage->waited).text);
    text_format(&finding->advice,
                "More workers will not help while one thread does this. Move the work of %s to the "
                "workers, split it among several "
                "threads, or make it faster: what it saves comes straight off the run's length.",
                finding->object ?: "that code");
    finding_add_value(finding, "thread", ID_VALUE(stage->thread));
    finding_add_value(finding, "name", text_value(thread_name(survey, stage->thread)));
    finding_add_value(finding, "alone", TIME_VALUE(stage->time));
    finding_add_value(finding, "critical", TIME_VALUE(stage->critical));
    finding_add_value(finding, "waited", TIME_VALUE(is_waited ? stage->waited : 0));
    finding_add_value(finding, "workers", COUNT_VALUE(stage->workers));
    finding_add_value(finding, "wakers_recorded", TRUTH_VALUE(stage->is_recorded));
    exhibit_places(survey, finding, stage);
}

static uint64_t count_cpus(const struct survey *survey) {
    CLEANUP(map_deinit) struct map by_file = {0};
    uint64_t most = 0;
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_CPUS); id++) {
        uint64_t file = catalog_cpu(survey->catalog, id)->experiment;
        if (survey_covers(survey, file))
            most = max_u64(most, ++map_insert(&by_file, file, 0, NULL)->number);
    }
    return most ?: 2;
}

struct error *find_serial_stage(struct survey *survey) {
    uint64_t cpus = count_cpus(survey);
    if (cpus < 2 || !survey_has(survey, COLUMN_THREADS_RUNNING) ||
        !survey_has_several(survey, COLUMN_THREAD))
        return NULL;
    CLEANUP(stage_deinit) struct stage stage = {0};
    TRY(find_lone_thread(survey, &stage));
    if (!stage.workers || stage.alone < MILLISECONDS(LEAST_ALONE_MS) ||
        (double)stage.alone < LEAST_ALONE * (double)stage.critical ||
        (double)(stage.critical + stage.preempted) < LEAST_BUSY * (double)stage.life)
        return NULL;
    TRY(survey_workers(survey, &stage));
    TRY(find_serial_code(survey, &stage));
    TRY(measure_waiting(survey, &stage));
    if (stage.time && (is_waited_for(&stage) || comes_between_workers(&stage)))
        report(survey, &stage, cpus);
    return NULL;
}
