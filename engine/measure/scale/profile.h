// Where recorded runs spent their CPU time, in terms that are the same from run to run: names of
// functions and data, and instructions by their place in a file.
#pragma once

#include "base/map.h"
#include "measure/questions.h"
#include "measure/runner.h"

enum cost {
    COST_COMPUTE,
    COST_NEAR_MEMORY, // the stack, and data of a few lines
    COST_WIDE_MEMORY, // data spread over many lines
    COST_KERNEL,
    COST_SPIN,
    COST_COUNT
};

#define UNSAMPLED_CODE 1 // stands for the CPU time that has no samples

// A function of the program's own, with the library and kernel code that it calls.
struct code_cost {
    uint64_t code;
    char *name;
    double costs[COST_COUNT];
    uint64_t threads; // see thread_bit
};

struct data_cost { // of one variable, allocation site or region, in one function
    uint64_t code, data;
    char *name, *clause; // the clause is for the run that was added first
    double cost;
};

// Each cost is a share of one run's CPU time, summed over the runs that were added.
struct profile { // a zeroed one is empty
    ARRAY(struct code_cost) code;
    ARRAY(struct data_cost) data;
    struct map code_places, data_places; // in those, from 1
    struct map instructions;             // millionths of a run, but for spinning
    uint64_t samples;
    size_t runs;
};

struct run_traits {
    double spin;               // a share of the run's CPU time
    size_t busy_threads, cpus; // those that did a fair part of the work
};

MUST_CHECK struct error *profile_add(struct profile *profile, struct analysis *analysis,
                                     const struct timing *timing, struct run_traits *traits);
void profile_deinit(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_deinit)

// The mean over the runs; zeros where the profile lacks the code.
struct code_cost profile_code(const struct profile *profile, uint64_t code);
double profile_data(const struct profile *profile, uint64_t code, uint64_t data);
double profile_instruction(const struct profile *profile, uint64_t instruction);

uint64_t code_of_stack(const struct catalog *catalog, uint64_t stack);
uint64_t instruction_of_stack(const struct catalog *catalog, uint64_t stack);

static inline uint64_t thread_bit(uint64_t thread) {
    return UINT64_C(1) << thread % 64;
}

static inline double sum_of_costs(const struct code_cost *code) {
    double sum = 0;
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        sum += code->costs[cost];
    return sum;
}
