// Usage: replay_tool CPUS SECONDS OUTPUT COMMAND...
// Takes real samples of a command, stops it, and replays them into the recorder's pipeline as if
// from so many busy CPUs at 1 kHz each. Prints what the recorder made of them, as JSON.
#include "collect/sources/table.h"
#include "collect/stages/pipeline.h"
#include "support/made_up_rings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLES = 1000,
    FIRST_TID = PID_LIMIT - 8192, // of the made-up threads, one for each CPU
    RING_BYTES = 1 << 20,         // as the recorder takes on 192 CPUs
    THREAD_WORD = 3,              // in a sample, followed by the time and the CPU
};

struct stored {
    uint64_t *words;
    size_t size, filled;
};

static struct stored samples[SAMPLES];

static void check(struct error *error) {
    if (error) {
        fprintf(stderr, "replay_tool: %s\n", error->message);
        exit(1);
    }
}

static uint64_t time_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static long peak_kb(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static struct stored store(const struct source *clock, const struct perf_event_header *header) {
    struct perf_record record;
    perf_record_decode(&clock->layout, header, header->size, &record);
    const uint8_t *stack = record.sample.user_stack, *start = (const uint8_t *)header;
    return (struct stored){memcpy(allocate(header->size, 1), header, header->size), header->size,
                           stack ? (size_t)(stack - start) + record.sample.user_stack_size
                                 : header->size};
}

static void take_samples(struct sampler *sampler, pid_t child) {
    static uint64_t scratch[8192];
    struct source *clock = sources_find(&sampler->sources, &clock_source);
    source_set_enabled(clock, true);
    for (size_t count = 0; count < SAMPLES; usleep(5000)) {
        if (waitpid(child, NULL, WNOHANG))
            check(error_new("the command ended before %d samples were taken", SAMPLES));
        ARRAY_EACH(ring, &sampler->rings.all) {
            ring_begin_pass(ring);
            for (const struct perf_event_header *header; (header = ring_next(ring, scratch));)
                if (header->type == PERF_RECORD_SAMPLE && count < SAMPLES)
                    samples[count++] = store(clock, header);
            ring_end_pass(ring);
        }
    }
    source_set_enabled(clock, false);
}

static void announce_threads(struct rings *rings, uint32_t pid) {
    for (uint32_t cpu = 0; cpu < rings->cpus.count; cpu++) {
        struct made_up_fork fork =
            made_up_fork(samples[0].words[1], pid, pid, FIRST_TID + cpu, monotonic_now());
        made_up_ring_write(rings_of_use(rings, RING_CHANGES), &fork, sizeof fork, sizeof fork);
    }
}

// Returns how many samples found their ring full.
static uint64_t replay(struct rings *rings, uint64_t pid, uint64_t rounds) {
    uint64_t overflowed = 0, began = monotonic_now(), next = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        usleep(time_since(monotonic_now(), began + round * MILLISECOND) / MICROSECOND);
        for (uint64_t cpu = 0; cpu < rings->cpus.count; cpu++) {
            const struct stored *sample = &samples[next++ % SAMPLES];
            uint64_t identity[] = {pid | (FIRST_TID + cpu) << 32, monotonic_now(), cpu};
            memcpy(sample->words + THREAD_WORD, identity, sizeof identity);
            overflowed += !made_up_ring_write(rings_of_use(rings, RING_SAMPLES) + cpu,
                                              sample->words, sample->size, sample->filled);
        }
    }
    return overflowed;
}

static struct error *do_nothing(void *context, uint64_t horizon) {
    (void)context, (void)horizon;
    return NULL;
}

static void record(struct sampler *sampler, uint32_t pid, uint64_t seconds, const char *output) {
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    CLEANUP(pipeline_cleanup) struct pipeline *pipeline = NULL;
    AUTO_FREE struct family *family = NEW(struct family);
    uint64_t start = monotonic_now(), adopted = pid;
    long with_rings = peak_kb();
    uint64_t others_began = time_on(CLOCK_PROCESS_CPUTIME_ID) - time_on(CLOCK_THREAD_CPUTIME_ID);
    check(writer_create(&(struct writer_options){output, WRITER_LIVE, .overwrite = true}, &writer));
    struct pipeline_options options = {sampler, family, {writer, .start = start}, 0.05, do_nothing};
    check(pipeline_create(&options, &pipeline));
    check(pipeline_start(pipeline, &(number_list){&adopted, 1}));
    check(pipeline_start_writing(pipeline));
    announce_threads(&sampler->rings, pid);
    uint64_t overflowed = replay(&sampler->rings, pid, seconds * 1000), ended = monotonic_now();
    check(pipeline_finish(pipeline, ended - start));
    check(writer_finish(writer));
    const struct naming_totals *totals = &pipeline->writing->namer.naming.totals;
    printf("{\"sent\": %" PRIu64 ", \"written\": %" PRIu64 ", \"lost\": %" PRIu64
           ", \"cpu\": %" PRIu64 ", \"recorder_cpu\": %" PRIu64 ", \"behind\": %" PRIu64
           ", \"lanes\": %zu, \"peak_kb\": %ld}\n",
           seconds * 1000 * sampler->rings.cpus.count, totals->samples, totals->lost + overflowed,
           totals->cpu_time,
           time_on(CLOCK_PROCESS_CPUTIME_ID) - time_on(CLOCK_THREAD_CPUTIME_ID) - others_began,
           monotonic_now() - start - seconds * SECOND, pipeline->dispatcher.lane_count,
           peak_kb() - with_rings);
}

int main(int argc, char **argv) {
    uint64_t cpus, seconds;
    if (argc < 5 || !parse_number(argv[1], &cpus) || !parse_number(argv[2], &seconds))
        check(error_new("usage: replay_tool CPUS SECONDS OUTPUT COMMAND..."));
    pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        execvp(argv[4], argv + 4);
        _exit(127);
    }
    struct sampler *sampler;
    struct source_wishes wishes = {.rate = 1000, .follow = true};
    check(sampler_create(&wishes, &(struct hardware_plan){0}, &sampler));
    usleep(100000); // past the loader
    check(sampler_attach(sampler, child));
    take_samples(sampler, child);
    kill(child, SIGSTOP);
    struct rings real = sampler->rings;
    made_up_rings_init(&sampler->rings, cpus, RING_BYTES);
    ARRAY_EACH(ring, &sampler->rings.all) // the kernel's are there from the start
        memset((void *)ring->data, 1, ring->size);
    setpriority(PRIO_PROCESS, 0, -20); // as the recorder does
    record(sampler, (uint32_t)child, seconds, argv[3]);
    kill(child, SIGKILL);
    made_up_rings_deinit(&sampler->rings);
    sampler->rings = real;
    sampler_destroy(sampler);
    return 0;
}
