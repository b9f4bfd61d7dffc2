// What a finding of a stall says.
#include "diagnose/code_places.h"
#include "diagnose/stall/stalls.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/words.h"

#include <inttypes.h>

enum {
    CALLERS_NAMED = 4
};

#define REGULAR 0.15 // how far the steps between regular stalls may differ

static void describe_rhythm(struct finding *finding, const pause_list *pauses) {
    AUTO_ARRAY number_list steps = {0};
    for (size_t i = 1; i < pauses->count; i++)
        ARRAY_PUSH(&steps, pauses->items[i].start - pauses->items[i - 1].start);
    ARRAY_SORT(&steps, compare_numbers);
    uint64_t usual = steps.count ? steps.items[steps.count / 2] : 0;
    size_t spared = steps.count / 10; // at either end
    bool is_regular =
        steps.count > 1 && (double)(steps.items[steps.count - 1 - spared] - steps.items[spared]) <=
                               2 * REGULAR * (double)usual;
    text_format(&finding->summary, " It %s %s into the run", steps.count ? "begins" : "happens",
                show_duration(pauses->items[0].start).text);
    if (is_regular)
        text_format(&finding->summary, ", and comes back every %s", show_duration(usual).text);
    else if (steps.count == 1)
        text_format(&finding->summary, ", and comes back after %s", show_duration(usual).text);
    else if (steps.count)
        text_format(&finding->summary, ", and comes back at uneven steps of %s to %s",
                    show_duration(steps.items[0]).text,
                    show_duration(steps.items[steps.count - 1]).text);
    text_add(&finding->summary, ".");
    finding_add_value(finding, "regular", TRUTH_VALUE(is_regular));
    finding_add_value(finding, "period", steps.count ? TIME_VALUE(usual) : NO_VALUE);
}

static void describe_pauses(const struct survey *survey, struct finding *finding,
                            const struct stall *stall) {
    static const char *const columns[] = {"start", "length", "threads", NULL};
    const pause_list *pauses = &stall->pauses;
    uint64_t threads = 0, longest = 0, mean = paused_time(pauses) / pauses->count;
    finding_begin_exhibit(finding, "stalls", "When", columns);
    ARRAY_EACH(pause, pauses) {
        threads = max_u64(threads, pause->threads.count);
        longest = max_u64(longest, pause->end - pause->start);
        if (pause < pauses->items + PAUSES_LISTED)
            FINDING_ADD_ROW(finding, TIME_VALUE(pause->start),
                            TIME_VALUE(pause->end - pause->start),
                            COUNT_VALUE(pause->threads.count));
    }
    AUTO_FREE char *subject = finding_subject(
        finding, stall->waited_for == FOR_IO ? "call" : wait_kind_names[stall->wait_kind].label);
    text_format(&finding->summary, "%s stop together %s, for %s%s, waiting %s %s.",
                show_counted(threads, "thread").text,
                pauses->count == 1 ? "once" : show_counted(pauses->count, "time").text,
                pauses->count == 1 ? "" : "about ", show_duration(mean).text,
                stall->waited_for == FOR_IO ? "in" : "on", subject);
    describe_rhythm(finding, pauses);
    if (pauses->items[pauses->count - 1].end + MILLISECONDS(SHORTEST_PAUSE_MS) >= survey->range.to)
        text_add(&finding->summary, " They still waited as the recording ended.");
    finding_add_value(finding, "count", COUNT_VALUE(pauses->count));
    finding_add_value(finding, "first", TIME_VALUE(pauses->items[0].start));
    finding_add_value(finding, "mean", TIME_VALUE(mean));
    finding_add_value(finding, "longest", TIME_VALUE(longest));
    finding_add_value(finding, "threads", COUNT_VALUE(threads));
}

static struct error *runner_stack(const struct survey *survey, const pause_list *pauses,
                                  uint64_t thread, uint64_t *stack) {
    AUTO_FREE char *times = time_clause(pauses, false);
    AUTO_FREE char *clause = format_string("THREAD_UID == %" PRIu64 " && %s", thread, times);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"STACK_ID"}, "cpu", 1, .ignores_filter = true},
                   &stacks));
    *stack = stacks.row_count ? key_or_zero(&stacks, 0, 0) : 0;
    return NULL;
}

static const char *advice_for(enum waited_for waited_for, enum cause_kind cause) {
    if (waited_for == FOR_IO)
        return "Take this I/O off the threads that serve: hand it to one thread through a queue, "
               "or spread it out so that the device is never swamped.";
    if (cause == CAUSE_SLEEPER)
        return "Do not sleep while holding the lock. Copy what is needed under the lock, let go, "
               "and only then sleep or do I/O.";
    if (cause == CAUSE_RUNNER)
        return "Do that work in small steps and let the others in between them, or do it on a copy "
               "while they go on.";
    return "Find who holds the lock at these times: `mobj report --timeline` shows every thread. "
           "The holder may be in a process that was not recorded, or the threads in a deadlock.";
}

static struct error *describe_cause(const struct survey *survey, struct finding *finding,
                                    const struct stall *stall) {
    const struct pause *pause = main_cause(&stall->pauses);
    enum cause_kind kind = pause->cause.kind;
    text_add(&finding->advice, advice_for(stall->waited_for, kind));
    if (kind != CAUSE_SLEEPER && kind != CAUSE_RUNNER) {
        if (stall->waited_for != FOR_IO)
            text_add(&finding->summary,
                     " No recorded thread woke or ran just before they resumed.");
        finding_add_value(finding, "cause", NO_VALUE);
        return NULL;
    }
    uint64_t stack = pause->cause.stack;
    if (kind == CAUSE_RUNNER)
        TRY(runner_stack(survey, &stall->pauses, pause->cause.thread, &stack));
    const char *verb = kind == CAUSE_SLEEPER ? "slept" : "ran";
    AUTO_FREE char *thread = thread_phrase(survey, pause->cause.thread);
    AUTO_FREE char *place = stack ? callers_phrase(survey->catalog, stack, CALLERS_NAMED) : NULL;
    if (pause->cause.is_recorded)
        text_format(&finding->summary, " They waited for %s, which %s%s%s.", thread, verb,
                    place ? " in " : "", place ?: "");
    else
        text_format(&finding->summary,
                    " Until just before they resumed, %s %s%s%s, so it is the likely cause.",
                    thread, verb, place ? " in " : "", place ?: "");
    finding_add_value(finding, "cause_recorded", TRUTH_VALUE(pause->cause.is_recorded));
    finding_add_value(finding, "cause", text_value(copy_string(verb)));
    finding_add_value(finding, "cause_thread", ID_VALUE(pause->cause.thread));
    finding_add_value(finding, "cause_name", text_value(thread_name(survey, pause->cause.thread)));
    exhibit_stack(survey, finding, "cause_stack",
                  kind == CAUSE_SLEEPER ? "Where that thread slept" : "Where that thread ran",
                  stack);
    return NULL;
}

struct error *describe_stall(const struct survey *survey, struct finding *finding,
                             const struct stall *stall) {
    describe_pauses(survey, finding, stall);
    return describe_cause(survey, finding, stall);
}
