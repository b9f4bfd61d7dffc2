#include "diagnose/openmp/teams.h"

#include "runtimes/openmp.h"

enum {
    ROWS_READ = 200000
};

struct row {
    uint64_t stack, thread, cpu, asleep;
    struct openmp_place place;
};

struct reading {
    const struct catalog *catalog;
    struct teams *teams;
    struct map regions;      // by function -> place in `teams`, from 1
    struct map forks;        // the call's instruction -> the same
    struct map members;      // by region and thread -> place in its members, from 1
    struct map team_threads; // -> whether it is a worker
    struct map preempted;    // by thread
};

void teams_deinit(struct teams *teams) {
    ARRAY_EACH(region, &teams->regions) {
        ARRAY_FREE(&region->members);
        ARRAY_FREE(&region->waits);
    }
    ARRAY_EACH(section, &teams->sections)
        ARRAY_FREE(&section->stacks);
    ARRAY_FREE(&teams->regions);
    ARRAY_FREE(&teams->sections);
    ARRAY_FREE(&teams->idle_stacks);
}

static void reading_deinit(struct reading *reading) {
    map_deinit(&reading->regions);
    map_deinit(&reading->forks);
    map_deinit(&reading->members);
    map_deinit(&reading->preempted);
    map_deinit(&reading->team_threads);
}

static uint64_t function_of(const struct reading *reading, const struct row *row) {
    return catalog_outermost_frame(reading->catalog, row->place.body)->function;
}

static uint64_t fork_of(const struct reading *reading, const struct row *row) {
    return catalog_stack(reading->catalog, row->place.fork)->instruction;
}

// Only the thread that begins a region has both its call and its body on one stack.
static void learn_from(struct reading *reading, const struct row *row) {
    if (row->place.role != OPENMP_OUTSIDE)
        map_insert(&reading->team_threads, row->thread, 0, NULL)->number |=
            row->place.role == OPENMP_IDLES || (row->place.body && !row->place.fork);
    if (!row->place.body || !row->place.fork)
        return;
    struct map_entry *known = map_insert(&reading->regions, function_of(reading, row), 0, NULL);
    if (!known->number) {
        ARRAY_PUSH(&reading->teams->regions, {function_of(reading, row), row->place.fork});
        known->number = reading->teams->regions.count;
    }
    map_insert(&reading->forks, fork_of(reading, row), 0, NULL)->number = known->number;
}

static struct region *region_of(const struct reading *reading, const struct row *row) {
    const struct map_entry *known =
        row->place.body   ? map_find(&reading->regions, function_of(reading, row), 0)
        : row->place.fork ? map_find(&reading->forks, fork_of(reading, row), 0)
                          : NULL;
    return known ? &reading->teams->regions.items[known->number - 1] : NULL;
}

static void add_to_region(struct reading *reading, struct region *region, const struct row *row) {
    struct map_entry *known = map_insert(&reading->members, region->function, row->thread, NULL);
    if (!known->number) {
        ARRAY_PUSH(&region->members,
                   {row->thread,
                    .preempted = map_insert(&reading->preempted, row->thread, 0, NULL)->number});
        known->number = region->members.count;
    }
    struct team_member *member = &region->members.items[known->number - 1];
    uint64_t time = row->cpu + row->asleep;
    member->leads |= row->place.fork != 0;
    region->length += row->place.fork ? time : 0;
    if (row->place.role == OPENMP_WORKS || row->place.role == OPENMP_LOCKS) {
        member->work += time;
        region->busy += time;
    } else {
        ARRAY_PUSH(&region->waits, row->stack);
    }
}

// The calls that enter and leave a section have different lines, so a function's count as one.
static void add_to_section(struct reading *reading, const struct row *row) {
    uint64_t function =
        catalog_frame(
            reading->catalog,
            catalog_instruction(reading->catalog,
                                catalog_stack(reading->catalog, row->place.call)->instruction)
                ->frame)
            ->function;
    struct teams *teams = reading->teams;
    size_t place = 0;
    while (place < teams->sections.count && teams->sections.items[place].function != function)
        place++;
    if (place == teams->sections.count)
        ARRAY_PUSH(&teams->sections, {.function = function});
    teams->sections.items[place].time += row->cpu + row->asleep;
    ARRAY_PUSH(&teams->sections.items[place].stacks, row->stack);
}

static void add_row(struct reading *reading, const struct row *row) {
    struct teams *teams = reading->teams;
    enum openmp_role role = row->place.role;
    struct region *region = region_of(reading, row);
    const struct map_entry *in_team = map_find(&reading->team_threads, row->thread, 0);
    bool waits = role == OPENMP_BARRIER || role == OPENMP_JOINS || role == OPENMP_IDLES;
    if (region)
        add_to_region(reading, region, row);
    else if (waits)
        ARRAY_PUSH(&teams->idle_stacks, row->stack);
    else if (in_team && in_team->number && row->stack)
        teams->unplaced += row->cpu + row->asleep;
    if (role == OPENMP_LOCKS)
        add_to_section(reading, row);
    teams->spinning += waits ? row->cpu : 0;
    teams->asleep += waits ? row->asleep : 0;
    teams->time += in_team ? row->cpu + row->asleep : 0;
}

struct error *teams_read(const struct survey *survey, struct teams *teams) {
    AUTO_TABLE struct table table = {0};
    TRY(survey_ask(survey,
                   (struct question){NULL,
                                     {"STACK_ID", "THREAD_UID", "KNOWN(WAIT_KIND)"},
                                     "events,cpu,blocked,preempted",
                                     ROWS_READ},
                   &table));
    CLEANUP(reading_deinit) struct reading reading = {survey->catalog, teams};
    AUTO_FREE struct row *rows = allocate(table.row_count + 1, sizeof *rows);
    for (size_t i = 0; i < table.row_count; i++) {
        struct row *row = &rows[i];
        *row = (struct row){key_or_zero(&table, i, 0), key_or_zero(&table, i, 1),
                            cell(&table, i, 1), cell(&table, i, 2)};
        row->place = openmp_place_of(survey->catalog, row->stack);
        // The library sleeps for other reasons too, as when it starts.
        if (row->place.role == OPENMP_JOINS && !key_or_zero(&table, i, 2))
            row->asleep = 0;
        learn_from(&reading, row);
        map_insert(&reading.preempted, row->thread, 0, NULL)->number += cell(&table, i, 3);
    }
    for (size_t i = 0; i < table.row_count; i++) {
        add_row(&reading, &rows[i]);
        if (map_find(&reading.team_threads, rows[i].thread, 0))
            teams->preempted += cell(&table, i, 3);
    }
    return NULL;
}
