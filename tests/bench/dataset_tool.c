// Writes the benchmarks' data sets, the same on every machine.
//
//     dataset_tool csv SAMPLES [SPREAD]            to stdout
//     dataset_tool plain SAMPLES FILE [SPREAD]     an experiment with the same samples
//     dataset_tool stacks SAMPLES FILE [SPREAD]    the same, with a call stack on each
//
// With the spread `zipf`, the default, 15% of samples fall on 8 hot lines, 25% on 50,000 lines by
// Zipf's law, and the rest evenly on 2 million. With `spiked`, 20% fall on 11 hot lines and the
// rest on the 2 million, so that chance alone decides the rows after the eleventh.
//
// The three kinds of line lie as far apart as globals, the heap and mappings do, on scattered
// physical pages. There are 16 threads, and time rises by 5 us a sample on average.
#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "store/facts.h"
#include "store/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    ZIPF_LINES = 50000,
    COLD_LINES = 2000000,
    THREADS = 16,
    PID = 4000,
    FUNCTIONS = 2000,
    INSTRUCTIONS = 20000,
    STACKS = 100000,
    DEEPEST_STACK = 24,
};

#define GLOBALS UINT64_C(0x55d0c0a04000)
#define HEAP UINT64_C(0x55d0c2400000)
#define MAPPED UINT64_C(0x7f3a10000000)
#define CODE UINT64_C(0x55d0c0800000)

static const struct spread {
    const char *name;
    uint64_t hot_lines, hot_percent, zipf_percent;
} spreads[] = {{"zipf", 8, 15, 25}, {"spiked", 11, 20, 0}};

struct generator {
    const struct spread *spread;
    uint64_t draws, time;
};

static uint64_t below(struct generator *generator, uint64_t bound) {
    uint64_t random = hash_number(hash_number(++generator->draws));
    return (uint64_t)((__uint128_t)random * bound >> 64);
}

// The chance of rank r is close to 1 / (r + 1).
static uint64_t zipf_below(struct generator *generator, uint64_t bound) {
    double fraction = (double)below(generator, 1 << 30) / (1 << 30);
    return min_u64((uint64_t)exp(fraction * log((double)bound + 1)) - 1, bound - 1);
}

static struct event next_sample(struct generator *generator) {
    uint64_t share = below(generator, 100), line, weight;
    const struct spread *spread = generator->spread;
    if (share < spread->hot_percent) {
        line = GLOBALS + 64 * below(generator, spread->hot_lines);
        weight = 200 + below(generator, 600);
    } else if (share < spread->hot_percent + spread->zipf_percent) {
        line = HEAP + 64 * (zipf_below(generator, ZIPF_LINES) * 7919 % ZIPF_LINES);
        weight = 10 + below(generator, 120);
    } else {
        line = MAPPED + 64 * below(generator, COLD_LINES);
        weight = 100 + below(generator, 400);
    }
    uint64_t address = line + 8 * below(generator, 8), thread = below(generator, THREADS);
    uint64_t frame = hash_number(address >> 12) % (1 << 24); // in 64 GiB
    generator->time += 1 + below(generator, 9999);
    struct event event = {0};
    event_set(&event, COLUMN_KIND, KIND_MEMORY);
    event_set(&event, COLUMN_TSTAMP, generator->time);
    event_set(&event, COLUMN_THREAD, thread + 1);
    event_set(&event, COLUMN_SPACE, 1);
    event_set(&event, COLUMN_CPUID, (thread + generator->time / 3000000000) % THREADS);
    event_set(&event, COLUMN_PC, CODE + 4 * zipf_below(generator, INSTRUCTIONS));
    event_set(&event, COLUMN_VADDR, address);
    event_set(&event, COLUMN_PADDR, frame << 12 | (address & 0xfff));
    event_set(&event, COLUMN_ORIGIN, ORIGIN_IMPORTED);
    event_set(&event, COLUMN_ACCESS, below(generator, 4) ? ACCESS_LOAD : ACCESS_STORE);
    event_set(&event, COLUMN_WEIGHT, weight);
    return event;
}

static char *put_number(char *end, uint64_t number) {
    *--end = ',';
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

static struct error *write_csv(const struct spread *spread, uint64_t samples) {
    static const enum column backwards[] = {COLUMN_WEIGHT, COLUMN_PC,    COLUMN_THREAD,
                                            COLUMN_CPUID,  COLUMN_PADDR, COLUMN_VADDR,
                                            COLUMN_TSTAMP};
    struct generator generator = {spread};
    puts("pid,tstamp,vaddr,paddr,cpuid,tid,pc,weight,op");
    while (samples--) {
        struct event event = next_sample(&generator);
        event.values[COLUMN_THREAD] += PID - 1;
        char line[256], *end = line + 200, *start = end;
        end = stpcpy(end, event.values[COLUMN_ACCESS] == ACCESS_LOAD ? "load\n" : "store\n");
        for (size_t i = 0; i < COUNT_OF(backwards); i++)
            start = put_number(start, event.values[backwards[i]]);
        start = put_number(start, PID);
        fwrite(start, 1, end - start, stdout);
    }
    return fflush(stdout) || ferror(stdout) ? error_errno("cannot write") : NULL;
}

static void add_threads(struct catalog *catalog) {
    fact_set_text(catalog, FACT_SOURCE, "csv");
    fact_set_text(catalog, FACT_MEM_UNIT, "cycles");
    catalog_add_process(catalog, &(struct process_row){.pid = PID, .name = "dataset"});
    catalog_add_space(catalog, &(struct space_row){.process = 1, .program = "dataset"});
    for (uint64_t i = 0; i < THREADS; i++)
        catalog_add_thread(catalog,
                           &(struct thread_row){0, 1, PID + i, i + 1, 0, NO_NUMBER, "worker"});
}

// Functions f1 to f2000, and a random tree of calls under f1.
static void add_code(struct catalog *catalog, struct generator *generator) {
    catalog_add_module(catalog, &(struct module_row){.path = "/usr/bin/dataset"});
    catalog_add_source(catalog, &(struct source_row){.path = "dataset.c"});
    for (uint64_t i = 1; i <= FUNCTIONS; i++) {
        AUTO_FREE char *name = format_string("f%" PRIu64, i);
        catalog_add_function(catalog, &(struct function_row){1, name});
    }
    const uint64_t each = INSTRUCTIONS / FUNCTIONS;
    for (uint64_t i = 0; i < INSTRUCTIONS; i++) {
        uint64_t line = catalog_add_line(catalog, &(struct line_row){1, i + 1});
        uint64_t frame = catalog_add_frame(catalog, &(struct frame_row){i / each + 1, line});
        uint64_t start = 4 * (i - i % each);
        catalog_add_instruction(
            catalog, &(struct instruction_row){1, 4 * i, frame, start, start + 4 * each});
    }
    AUTO_FREE uint8_t *depths = allocate(STACKS + 1, 1);
    catalog_add_stack(catalog, &(struct stack_row){0, 1});
    for (uint64_t id = 2; id <= STACKS; id++) {
        uint64_t caller = 1 + below(generator, id - 1);
        if (depths[caller] + 1 == DEEPEST_STACK)
            caller = 1;
        depths[id] = depths[caller] + 1;
        catalog_add_stack(catalog, &(struct stack_row){caller, 1 + below(generator, INSTRUCTIONS)});
    }
}

static struct error *write_experiment(const struct spread *spread, uint64_t samples,
                                      const char *path, bool has_stacks) {
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    TRY(writer_create(&(struct writer_options){path, WRITER_WHOLE, true}, &writer));
    struct catalog *catalog = writer_catalog(writer);
    struct generator generator = {spread}, stacks = {.draws = UINT64_C(1) << 62};
    add_threads(catalog);
    if (has_stacks)
        add_code(catalog, &stacks);
    while (samples--) {
        struct event event = next_sample(&generator);
        if (has_stacks) {
            uint64_t stack = STACKS - zipf_below(&stacks, STACKS) * 7919 % STACKS;
            event_set(&event, COLUMN_STACK, stack);
            event_set(&event, COLUMN_PC,
                      CODE + 4 * (catalog_stack(catalog, stack)->instruction - 1));
        }
        TRY(writer_add(writer, &event));
    }
    fact_set_number(catalog, FACT_DURATION, generator.time);
    return writer_finish(writer);
}

static struct error *run(int count, char **words) {
    const struct spread *spread = spreads;
    EACH(named, spreads, COUNT_OF(spreads))
        if (!strcmp(words[count - 1], named->name))
            spread = named;
    count -= !strcmp(words[count - 1], spread->name);
    uint64_t samples;
    if (count == 3 && !strcmp(words[1], "csv") && parse_number(words[2], &samples))
        return write_csv(spread, samples);
    bool has_stacks = count == 4 && !strcmp(words[1], "stacks");
    if (count == 4 && (has_stacks || !strcmp(words[1], "plain")) &&
        parse_number(words[2], &samples))
        return write_experiment(spread, samples, words[3], has_stacks);
    return error_usage("usage: dataset_tool (csv SAMPLES | plain SAMPLES FILE | stacks SAMPLES "
                       "FILE) [zipf | spiked]");
}

int main(int count, char **words) {
    CLEANUP(error_cleanup) struct error *error = run(count, words);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
