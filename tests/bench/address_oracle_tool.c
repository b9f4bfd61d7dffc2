// address_oracle_tool BURSTS STEPS COMMAND...: holds the address decoder against a single-stepped
// command. Prints what it finds wrong, then one line of JSON with the counts.
#include "support/address_oracle.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_counts(const struct oracle_counts *counts) {
    printf("{\"steps\": %" PRIu64 ", \"accesses\": %" PRIu64 ", \"wrong\": %" PRIu64
           ", \"unchecked\": %" PRIu64,
           counts->steps, counts->accesses, counts->wrong, counts->unchecked);
    for (int origin = ORIGIN_EXACT; origin <= ORIGIN_RESAMPLED; origin++)
        printf(", \"%s\": %" PRIu64, origin_names[origin].constant, counts->confirmed[origin]);
    for (int reason = 0; reason < REASON_COUNT; reason++)
        if (counts->reasons[reason])
            printf(", \"%s\": %" PRIu64, reason_names[reason].constant, counts->reasons[reason]);
    puts("}");
}

int main(int argc, char **argv) {
    uint64_t bursts, steps;
    if (argc < 4 || !parse_number(argv[1], &bursts) || !parse_number(argv[2], &steps)) {
        fputs("usage: address_oracle_tool BURSTS STEPS COMMAND...\n", stderr);
        return 2;
    }
    pid_t child = oracle_fork();
    if (child == 0) {
        if (freopen("/dev/null", "w", stdout))
            execvp(argv[3], argv + 3);
        _exit(127);
    }
    int status;
    if (child < 0 || ptrace(PTRACE_CONT, child, 0, 0) != 0 || waitpid(child, &status, 0) < 0 ||
        !WIFSTOPPED(status)) {
        fprintf(stderr, "cannot trace %s\n", argv[3]);
        return 1;
    }
    struct oracle oracle;
    oracle_init(&oracle, isa_host());
    oracle_trace(&oracle, child, bursts, steps);
    print_counts(&oracle.counts);
    oracle_deinit(&oracle);
    return 0;
}
