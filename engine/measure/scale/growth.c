#include "measure/scale/growth.h"

#include "diagnose/survey.h"
#include "measure/statistics.h"
#include "runtimes/runtimes.h"

#include <math.h>
#include <string.h>

#define OWNING_PART 0.01     // of a function's time, from which a finding's samples make it theirs
#define VICTIMS_PART 0.1     // of the worst-hit thread's cost, from which a thread is a victim too
#define WAIT_WORTH 0.2       // of running, in dividing a function among findings
#define WRITE_WORTH 200      // ns, likewise, for a write that only a watchpoint saw
#define FOLLOWERS_LEEWAY 1.3 // a helper's time grows about as its victim's does
#define MEMORY_PART 0.2      // a function with more of its time at memory is no reference
#define LEAST_GROWTH 0.05
#define LEAST_RATIO 1.25

const struct finding_kind slower_data_kind = {"slower-data", "Slower on more CPUs",
                                              .loss = LOSS_MEMORY};

struct stake {          // a finding's part in the wide run
    struct map weights; // by code, in ns
    uint64_t victims;   // thread bits
    double waiting;
};

struct division {
    const struct run_pair *pair;
    finding_list *findings;
    struct stake *stakes;
    size_t count;
    struct growth *growth;
    double victims_ratio; // by which the findings' own code grew
};

static struct error *find_stake(const struct run_pair *pair, const struct finding *finding,
                                struct stake *stake, struct credit *credit) {
    const struct catalog *catalog = analysis_catalog(pair->analysis);
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(pair->analysis, finding->filter, KEYS("STACK_ID", "THREAD_UID", "IS_SPIN", "DOBJ"),
                "cpu,sync,watched", &table));
    CLEANUP(map_deinit) struct map threads = {0};
    uint64_t most = 0;
    for (size_t row = 0; row < table.row_count; row++) {
        uint64_t stack = key_or_zero(&table, row, 0), cpu = cell(&table, row, 0);
        uint64_t weight = cpu + (uint64_t)(WAIT_WORTH * (double)cell(&table, row, 1)) +
                          WRITE_WORTH * cell(&table, row, 2);
        map_insert(&stake->weights, code_of_stack(catalog, stack), 0, NULL)->number += weight;
        most = max_u64(most, map_insert(&threads, key_or_zero(&table, row, 1), 0, NULL)->number +=
                             weight);
        uint64_t instruction = instruction_of_stack(catalog, stack);
        if (!key_or_zero(&table, row, 2))
            credit->own_cost += pair->narrow_cpu * profile_instruction(pair->narrow, instruction) *
                                fmin(fraction((double)cpu / (double)pair->timing->cpu,
                                              profile_instruction(pair->wide, instruction)),
                                     1);
    }
    for (struct map_entry *thread = NULL; (thread = map_next(&threads, thread));)
        if ((double)thread->number >= VICTIMS_PART * (double)most)
            stake->victims |= thread_bit(thread->key);
    uint64_t module =
        catalog_variable(catalog, table.row_count ? key_or_zero(&table, 0, 3) : 0)->module;
    credit->is_librarys = module && is_runtime_library(catalog_module(catalog, module)->path);
    stake->waiting = (double)total(&table, 1);
    return NULL;
}

// Spinning is no part of the work, and on few CPUs it lasts for whole time slices.
static struct code_cost narrow_cost(const struct run_pair *pair, uint64_t code) {
    struct code_cost narrow = profile_code(pair->narrow, code);
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        narrow.costs[cost] *= cost == COST_SPIN ? 0 : pair->narrow_cpu;
    return narrow;
}

static double weight_in(const struct division *division, size_t finding,
                        const struct code_cost *wide) {
    const struct stake *stake = &division->stakes[finding];
    if (wide->code == UNSAMPLED_CODE) // without root, that is where a lock's futex calls go
        return division->findings->items[finding].kind->loss == LOSS_LOCKS ? stake->waiting : 0;
    const struct map_entry *weight = map_find(&stake->weights, wide->code, 0);
    double least = OWNING_PART * sum_of_costs(wide) * (double)division->pair->timing->cpu;
    return weight && (double)weight->number >= least ? (double)weight->number : 0;
}

static double weight_of_all(const struct division *division, const struct code_cost *wide) {
    double sum = 0;
    for (size_t i = 0; i < division->count; i++)
        sum += weight_in(division, i, wide);
    return sum;
}

static void credit_own_code(struct division *division) {
    double narrow_sum = 0, wide_sum = 0;
    ARRAY_EACH(wide, &division->pair->wide->code) {
        double all = weight_of_all(division, wide);
        if (all == 0)
            continue;
        struct code_cost narrow = narrow_cost(division->pair, wide->code);
        double growth = sum_of_costs(wide) - sum_of_costs(&narrow);
        double elsewhere = wide->costs[COST_WIDE_MEMORY] - narrow.costs[COST_WIDE_MEMORY];
        for (size_t i = 0; i < division->count; i++) {
            double part = weight_in(division, i, wide) / all;
            division->growth->credits[i].growth += part * growth;
            division->growth->credits[i].doubtful += part * fmax(elsewhere, 0);
        }
        narrow_sum += sum_of_costs(&narrow);
        wide_sum += sum_of_costs(wide);
    }
    division->victims_ratio = fraction(wide_sum, narrow_sum);
    division->growth->shrinkage = fmax(narrow_sum - wide_sum, 0);
}

// Gives an amount to the findings that hit these threads, as their own code grew. False for none.
static bool credit_victims(const struct division *division, uint64_t threads, double amount,
                           bool is_doubtful) {
    struct credit *credits = division->growth->credits;
    double all = 0;
    for (size_t i = 0; i < division->count; i++)
        all += division->stakes[i].victims & threads ? fmax(credits[i].growth, 0) : 0;
    if (all < LEAST_GROWTH)
        return false;
    for (size_t i = 0; i < division->count; i++) {
        double part = division->stakes[i].victims & threads ? fmax(credits[i].growth, 0) / all : 0;
        credits[i].growth += part * amount;
        credits[i].doubtful += is_doubtful ? part * fmax(amount, 0) : 0;
    }
    return true;
}

// A helper that runs until a victim is done takes as much longer as the victim does.
static bool credit_follower(const struct division *division, const struct code_cost *wide,
                            double narrow) {
    uint64_t victims = 0;
    for (size_t i = 0; i < division->count; i++)
        victims |= division->stakes[i].victims;
    double ratio = fraction(sum_of_costs(wide), narrow);
    return wide->threads && !(wide->threads & victims) && ratio >= LEAST_RATIO &&
           ratio <= FOLLOWERS_LEEWAY * division->victims_ratio &&
           credit_victims(division, victims, sum_of_costs(wide) - narrow, false);
}

static bool is_reference(const struct code_cost *wide) {
    return wide->costs[COST_COMPUTE] > (1 - MEMORY_PART) * sum_of_costs(wide);
}

// Returns whether what its memory accesses lost is still unexplained.
static bool divide_other_code(const struct division *division, const struct code_cost *wide) {
    struct code_cost narrow = narrow_cost(division->pair, wide->code);
    if (credit_follower(division, wide, sum_of_costs(&narrow)))
        return false;
    double grew[COST_COUNT], *losses = division->growth->losses;
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        grew[cost] = wide->costs[cost] - narrow.costs[cost];
    losses[LOSS_KERNEL] += grew[COST_KERNEL];
    losses[LOSS_SPINNING] += grew[COST_SPIN];
    losses[LOSS_MEMORY] += grew[COST_WIDE_MEMORY];
    double near = grew[COST_COMPUTE] + grew[COST_NEAR_MEMORY];
    if (is_reference(wide)) {
        division->growth->narrow_reference += narrow.costs[COST_COMPUTE];
        division->growth->wide_reference += wide->costs[COST_COMPUTE];
    }
    if (credit_victims(division, wide->threads, near, true))
        return grew[COST_WIDE_MEMORY] > near;
    losses[is_reference(wide) ? LOSS_OTHER : LOSS_MEMORY] += near;
    return true;
}

static void add_slower_data(const struct division *division, const struct data_cost *data,
                            const char *function, double narrow) {
    double cpu = (double)division->pair->timing->cpu;
    struct finding finding = {.kind = &slower_data_kind,
                              .time = data->cost * cpu,
                              .share = data->cost,
                              .object = copy_string(data->name),
                              .filter = copy_string(data->clause),
                              .report_options = copy_string("--by Function,Thread")};
    AUTO_FREE char *printable = printable_copy(function);
    text_format(
        &finding.summary,
        "For the same work, the accesses to `%s`, above all in %s, took %s on the most CPUs "
        "and %s on the fewest. No rule found threads fighting over it.",
        data->name, printable, show_duration((uint64_t)finding.time).text,
        show_duration((uint64_t)(narrow * cpu)).text);
    text_add(
        &finding.advice,
        "If the data is large, the threads compete for memory bandwidth or a shared cache: do "
        "more work in each pass over it, or make it smaller. If it is small, or is handed from "
        "thread to thread, keep each part of it with one thread.");
    finding_add_value(&finding, "narrow", TIME_VALUE((uint64_t)(narrow * cpu)));
    finding_add_value(&finding, "wide", TIME_VALUE((uint64_t)finding.time));
    ARRAY_PUSH(division->findings, finding);
    struct growth *growth = division->growth;
    growth->credits =
        reallocate(growth->credits, division->findings->count, sizeof *growth->credits);
    // No fix is known that takes all of it back.
    growth->credits[division->findings->count - 1] =
        (struct credit){data->cost - narrow, data->cost - narrow};
}

struct data_sum {
    const struct data_cost *costliest;
    double narrow, wide;
};

static void find_slower_data(const struct division *division, const struct map *unexplained) {
    const struct run_pair *pair = division->pair;
    AUTO_ARRAY ARRAY(struct data_sum) sums = {0};
    CLEANUP(map_deinit) struct map places = {0};
    ARRAY_EACH(data, &pair->wide->data) {
        if (!map_find(unexplained, data->code, 0))
            continue;
        struct map_entry *place = map_insert(&places, data->data, 0, NULL);
        if (!place->number) {
            ARRAY_PUSH(&sums, (struct data_sum){data});
            place->number = sums.count;
        }
        struct data_sum *sum = &sums.items[place->number - 1];
        sum->costliest = data->cost > sum->costliest->cost ? data : sum->costliest;
        sum->wide += data->cost;
        sum->narrow += pair->narrow_cpu * profile_data(pair->narrow, data->code, data->data);
    }
    ARRAY_EACH(sum, &sums) {
        double error = sqrt((sum->wide + sum->narrow) / (double)max_u64(pair->wide->samples, 1));
        if (sum->wide - sum->narrow < fmax(LEAST_GROWTH, 3 * error) ||
            sum->wide < LEAST_RATIO * sum->narrow)
            continue;
        struct data_cost whole = *sum->costliest;
        whole.cost = sum->wide;
        add_slower_data(division, &whole, profile_code(pair->wide, whole.code).name, sum->narrow);
    }
}

static void divide(struct division *division) {
    const struct run_pair *pair = division->pair;
    struct growth *growth = division->growth;
    credit_own_code(division);
    CLEANUP(map_deinit) struct map unexplained = {0};
    double largest_change = 0;
    ARRAY_EACH(wide, &pair->wide->code) {
        if (weight_of_all(division, wide) > 0)
            continue;
        double before = growth->wide_reference - growth->narrow_reference;
        if (divide_other_code(division, wide))
            map_insert(&unexplained, wide->code, 0, NULL);
        double change = fabs(growth->wide_reference - growth->narrow_reference - before);
        growth->reference_name = change > largest_change ? wide->name : growth->reference_name;
        largest_change = fmax(change, largest_change);
    }
    double memory_growth = growth->losses[LOSS_MEMORY];
    for (size_t i = 0; i < division->count; i++)
        growth->losses[division->findings->items[i].kind->loss] += growth->credits[i].growth;
    if (memory_growth >= LEAST_GROWTH) // else the samples have only moved within their functions
        find_slower_data(division, &unexplained);
}

struct error *divide_growth(const struct run_pair *pair, finding_list *findings,
                            struct growth *growth) {
    size_t count = findings->count;
    AUTO_FREE struct stake *stakes = allocate(count + 1, sizeof *stakes);
    *growth = (struct growth){allocate(count + 1, sizeof *growth->credits)};
    struct error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        if (findings->items[i].kind->loss != LOSS_OTHER)
            error = find_stake(pair, &findings->items[i], &stakes[i], &growth->credits[i]);
    if (!error)
        divide(&(struct division){pair, findings, stakes, count, growth});
    for (size_t i = 0; i < count; i++)
        map_deinit(&stakes[i].weights);
    return error;
}

// A finding's own time gives it a part even where the recorded run hid all its growth.
static double readiness(const struct finding *finding, const struct credit *credit) {
    return finding->kind->loss == LOSS_OTHER
               ? 0
               : fmax(credit->growth, 0) + LEAST_GROWTH * finding->share;
}

void growth_restate(struct growth *growth, const finding_list *findings, double factor) {
    double others[LOSS_COUNT], all = 0;
    memcpy(others, growth->losses, sizeof others);
    for (size_t i = 0; i < findings->count; i++) {
        others[findings->items[i].kind->loss] -= growth->credits[i].growth;
        all += readiness(&findings->items[i], &growth->credits[i]);
    }
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        all += fmax(others[loss], 0);
    double more = fraction(factor - 1, all);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        growth->losses[loss] = (others[loss] + more * fmax(others[loss], 0)) / factor;
    for (size_t i = 0; i < findings->count; i++) {
        struct credit *credit = &growth->credits[i];
        double grown = (credit->growth + more * readiness(&findings->items[i], credit)) / factor;
        *credit =
            (struct credit){grown, grown * clamp(fraction(credit->doubtful, credit->growth), 0, 1),
                            credit->own_cost / factor, credit->is_librarys};
        growth->losses[findings->items[i].kind->loss] += grown;
    }
}

void growth_deinit(struct growth *growth) {
    free(growth->credits);
}
