#include "diagnose/sharing/line_bytes.h"

#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "query/plan/event_tests.h"
#include "query/run/scan.h"

#include <string.h>

enum {
    USES_SHOWN = 256,
    MAPS_SHOWN = 64
};

enum {
    MEMORY,
    ADDRESS,
    VIRTUAL_ADDRESS,
    SPACE,
    THREAD,
    SIZE,
    IS_LOAD,
    IS_STORE,
    IS_ATOMIC,
    IS_HITM,
    WRITES,
    STACK,
    COST,
    GOROUTINE,
    COLUMNS
};

struct counted_use {
    struct byte_use use;
    uint64_t table, space, virtual_address;
};

struct counter { // one worker's
    ARRAY(struct counted_use) uses;
    struct map places; // in `uses`, from 1
    char apart[128];   // from the next worker's line
};

struct counting {
    const struct lines *lines;
    struct map tables; // by memory and line number
    struct counter *counters;
    const struct line_bytes *filled;
};

static struct counted_use *use_like(struct counter *counter, const struct counted_use *like) {
    uint64_t shape = like->table << 16 | (uint64_t)like->use.offset << 8 | like->use.size;
    struct map_entry *entry = map_insert(&counter->places, shape, like->use.thread, NULL);
    if (!entry->number) {
        ARRAY_PUSH(&counter->uses,
                   (struct counted_use){
                       {like->use.thread, .offset = like->use.offset, .size = like->use.size},
                       like->table,
                       like->space,
                       like->virtual_address});
        entry->number = counter->uses.count;
    }
    return &counter->uses.items[entry->number - 1];
}

static void add_use(struct counter *counter, const struct counted_use *more) {
    struct byte_use *use = &use_like(counter, more)->use;
    use->samples += more->use.samples;
    use->loads += more->use.loads;
    use->stores += more->use.stores;
    use->atomics += more->use.atomics;
    use->hitms += more->use.hitms;
    use->cost += more->use.cost;
    use->writes += more->use.writes;
    use->watched_stack = max_u64(use->watched_stack, more->use.watched_stack);
}

static struct error *count_batch(void *context, unsigned worker, const struct scan_batch *batch) {
    const struct counting *counting = context;
    const struct scan_column *columns = batch->columns;
    uint64_t line_size = UINT64_C(1) << counting->lines->shift;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t address = columns[ADDRESS].values[row], offset = address & (line_size - 1);
        const struct map_entry *table = map_find(&counting->tables, columns[MEMORY].values[row],
                                                 address >> counting->lines->shift);
        size_t user =
            table && counting->filled[table->number].line->is_by_goroutine ? GOROUTINE : THREAD;
        if (!table || !columns[user].known[row])
            continue;
        struct byte_use use = {
            .thread = columns[user].values[row],
            .samples = !columns[WRITES].values[row],
            .writes = columns[WRITES].values[row],
            .watched_stack = columns[WRITES].values[row] ? columns[STACK].values[row] : 0,
            .loads = columns[IS_LOAD].values[row],
            .stores = columns[IS_STORE].values[row],
            .atomics = columns[IS_ATOMIC].values[row],
            .hitms = columns[IS_HITM].values[row],
            .cost = columns[COST].values[row],
            .offset = (uint8_t)offset,
            .size = size_within_line(offset, columns[SIZE].values[row], line_size),
        };
        add_use(&counting->counters[worker],
                &(struct counted_use){use, table->number, columns[SPACE].values[row],
                                      columns[VIRTUAL_ADDRESS].values[row] & -line_size});
    }
    return NULL;
}

static int compare_uses(const void *left_item, const void *right_item) {
    const struct counted_use *left = left_item, *right = right_item;
    return THREE_WAY(left->use.offset, right->use.offset)
               ?: THREE_WAY(left->use.thread, right->use.thread)
                      ?: THREE_WAY(left->use.size, right->use.size);
}

static void fill_tables(struct counter *all, struct line_bytes *tables) {
    CLEANUP(map_deinit) struct map threads = {0};
    CLEANUP(map_deinit) struct map spaces = {0};
    ARRAY_SORT(&all->uses, compare_uses);
    ARRAY_EACH(counted, &all->uses) {
        struct line_bytes *table = &tables[counted->table];
        if (!table->uses.count || counted->space < table->space) {
            table->space = counted->space;
            table->virtual_address = counted->virtual_address;
        }
        ARRAY_PUSH(&table->uses, counted->use);
        table->samples += counted->use.samples;
        table->hitms += counted->use.hitms;
        bool is_new;
        map_insert(&threads, counted->table, counted->use.thread, &is_new);
        table->threads += is_new;
        map_insert(&spaces, counted->table, counted->space, &is_new);
        table->spaces += is_new;
    }
}

static void mark_written(struct line_bytes *table) {
    CLEANUP(map_deinit) struct map written = {0};
    for (size_t i = 0; i < table->line->kept; i++) {
        const struct line_sample *sample = &table->line->samples[i];
        if (sample->is_store)
            map_insert(&written, sample->thread, sample->offset << 8 | sample->size, NULL);
    }
    ARRAY_EACH(use, &table->uses)
        use->is_written =
            use->stores || map_find(&written, use->thread, use->offset << 8 | use->size);
}

struct error *line_bytes_count(const struct survey *survey, const struct lines *lines,
                               struct line_bytes *tables, size_t count) {
    // Not metric_expression, which refuses if a file that the survey leaves out has another unit.
    AUTO_FREE char *cost = quantity_expression(quantity_kind_find(survey->mem_metric), 0);
    unsigned workers = analysis_worker_count(survey->analysis);
    AUTO_FREE struct counter *counters = allocate(workers, sizeof *counters);
    struct counting counting = {lines, .counters = counters, .filled = tables};
    AUTO_ARRAY number_list numbers = {0};
    for (size_t i = 0; i < count; i++) {
        map_insert(&counting.tables, tables[i].line->memory, tables[i].line->number, NULL)->number =
            i;
        ARRAY_PUSH(&numbers, tables[i].line->number);
    }
    AUTO_FREE char *filter = lines_scan_filter(survey, lines, &numbers, true);
    const char *const columns[COLUMNS] = {lines->memory_key,
                                          lines->address_key,
                                          "VADDR",
                                          "ASID",
                                          lines->thread_key,
                                          "SIZE",
                                          "IS_LOAD",
                                          "IS_STORE",
                                          "IS_ATOMIC",
                                          "IS_HITM",
                                          "KIND == KIND_WATCH ? PERIOD : 0",
                                          "STACK_ID",
                                          cost,
                                          "GOROUTINE_ID"};
    struct error *error = scan_parallel(
        survey->analysis, &(struct scan_request){filter, columns, COLUMNS}, count_batch, &counting);
    for (unsigned worker = 1; worker < workers; worker++)
        ARRAY_EACH(use, &counters[worker].uses)
            add_use(&counters[0], use);
    fill_tables(&counters[0], tables);
    for (size_t i = 0; i < count; i++)
        mark_written(&tables[i]);
    for (unsigned worker = 0; worker < workers; worker++) {
        ARRAY_FREE(&counters[worker].uses);
        map_deinit(&counters[worker].places);
    }
    map_deinit(&counting.tables);
    return error;
}

void line_bytes_of_samples(const struct survey *survey, struct line_bytes *table) {
    const struct line *line = table->line;
    struct counter counter = {0};
    uint64_t space = memory_is_private(survey, line->memory) ? line->memory : 0;
    EACH(at, line->samples, line->kept) {
        struct byte_use use = {.thread = at->thread,
                               .samples = 1,
                               .loads = !at->is_store,
                               .stores = at->is_store,
                               .atomics = at->is_atomic,
                               .hitms = at->is_hitm,
                               .cost = line->cost / line->kept,
                               .offset = at->offset,
                               .size = at->size};
        add_use(&counter, &(struct counted_use){use, 0, space, table->virtual_address});
    }
    fill_tables(&counter, table);
    mark_written(table);
    ARRAY_FREE(&counter.uses);
    map_deinit(&counter.places);
}

// By thread and offset: the commonest stack, under how often it came.
static struct map usual_stacks(const struct line *line) {
    CLEANUP(map_deinit) struct map counts = {0};
    struct map usual = {0};
    EACH(sample, line->samples, line->kept) {
        if (!sample->stack)
            continue;
        uint64_t place = (uint64_t)sample->stack << 8 | sample->offset;
        uint64_t count = ++map_insert(&counts, sample->thread, place, NULL)->number;
        uint64_t *best = &map_insert(&usual, sample->thread, sample->offset, NULL)->number;
        *best = count > *best >> 32 ? count << 32 | sample->stack : *best;
    }
    return usual;
}

static const char *access_name(const struct byte_use *use) {
    return use->atomics && use->is_written ? "atomic"
           : use->is_written && use->loads ? "read+write"
           : use->is_written               ? "write"
           : use->loads                    ? "read"
                                           : "unknown";
}

static struct value name_value(const struct survey *survey, const struct line *line,
                               uint64_t thread) {
    if (line->is_by_goroutine)
        return text_value(copy_string("(a goroutine)"));
    return survey_has(survey, COLUMN_THREAD) ? text_value(thread_name(survey, thread))
                                             : text_value(copy_string("(a CPU)"));
}

struct ranked_use {
    const struct byte_use *use;
    uint64_t rank; // the lowest come first
};

typedef ARRAY(struct ranked_use) ranked_uses;

static int by_rank_and_place(const void *left_item, const void *right_item) {
    const struct ranked_use *left = left_item, *right = right_item;
    return THREE_WAY(left->rank, right->rank) ?: THREE_WAY(left->use, right->use);
}

static int by_rank_and_cost(const void *left_item, const void *right_item) {
    const struct ranked_use *left = left_item, *right = right_item;
    return THREE_WAY(left->rank, right->rank) ?: THREE_WAY(right->use->cost, left->use->cost) ?: THREE_WAY(left->use, right->use);
}

// Each offset's costliest threads lead, so that a crowd at one offset cannot hide the other party.
static ranked_uses in_order_shown(const struct line_bytes *bytes) {
    ranked_uses uses = {0};
    ARRAY_EACH(use, &bytes->uses)
        ARRAY_PUSH(&uses, (struct ranked_use){use});
    ARRAY_SORT(&uses, by_rank_and_cost);
    uint64_t seen_at[UINT8_MAX + 1] = {0};
    ARRAY_EACH(ranked, &uses)
        ranked->rank = seen_at[ranked->use->offset]++;
    ARRAY_SORT(&uses, by_rank_and_cost);
    for (size_t i = 0; i < uses.count; i++)
        uses.items[i].rank = (i >= EXHIBIT_LEADING_ROWS) + (i >= USES_SHOWN);
    ARRAY_SORT(&uses, by_rank_and_place);
    return uses;
}

static void exhibit_map(const struct survey *survey, const struct line *line,
                        const ranked_uses *uses, struct finding *finding) {
    static const char *const columns[] = {"thread", "name", "bytes", NULL};
    finding_begin_exhibit(finding, "map", "The line, a character a byte (W written, r only read)",
                          columns);
    CLEANUP(map_deinit) struct map shown = {0};
    ARRAY_EACH(ranked, uses) {
        const struct byte_use *first = ranked->use;
        bool is_new;
        map_insert(&shown, first->thread, 0, &is_new);
        if (shown.count > MAPS_SHOWN)
            break;
        if (!is_new)
            continue;
        char *map = memset(allocate(survey->line_size + 1, 1), '.', survey->line_size);
        ARRAY_EACH(other, uses) {
            const struct byte_use *use = other->use;
            for (unsigned i = 0; use->thread == first->thread && i < use->size; i++)
                map[use->offset + i] = use->is_written || map[use->offset + i] == 'W' ? 'W' : 'r';
        }
        FINDING_ADD_ROW(finding, ID_VALUE(first->thread), name_value(survey, line, first->thread),
                        text_value(map));
    }
}

void line_bytes_exhibit(const struct survey *survey, const struct line_bytes *bytes,
                        struct finding *finding) {
    static const char *const columns[] = {"offset",  "size",    "field", "thread",
                                          "access",  "samples", "hitm",  "mem",
                                          "watched", "source",  NULL};
    AUTO_ARRAY ranked_uses uses = in_order_shown(bytes);
    exhibit_map(survey, bytes->line, &uses, finding);
    finding_begin_exhibit(finding, "bytes", "Who touches what", columns);
    CLEANUP(map_deinit) struct map stacks = usual_stacks(bytes->line);
    for (size_t i = 0; i < uses.count && i < USES_SHOWN; i++) {
        const struct byte_use *use = uses.items[i].use;
        const struct map_entry *usual = map_find(&stacks, use->thread, use->offset);
        AUTO_CODE_PLACE struct code_place place =
            code_place_of(survey->catalog, usual ? (uint32_t)usual->number : use->watched_stack);
        char *field = name_of_address(analysis_names(survey->analysis), ONE_SPACE(bytes->space),
                                      bytes->virtual_address + use->offset);
        FINDING_ADD_ROW(finding, ID_VALUE(use->offset),
                        survey_has(survey, COLUMN_SIZE) ? ID_VALUE(use->size) : NO_VALUE,
                        text_value(field), ID_VALUE(use->thread),
                        text_value(copy_string(access_name(use))), COUNT_VALUE(use->samples),
                        bytes->hitms ? COUNT_VALUE(use->hitms) : NO_VALUE,
                        memory_cost_value(survey, use->cost),
                        text_value(use->writes ? copy_string("yes") : NULL),
                        text_value(place.source ? TAKE(place.source) : TAKE(place.function)));
    }
}
