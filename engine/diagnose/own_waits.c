#include "diagnose/own_waits.h"

#include "diagnose/code_places.h"

#include <inttypes.h>

#define START_STACKS_LIMIT 16

// A new thread may wait once on a lock of libc's, until its creator has set it up. First slices are
// counted, not `waits`, in which a sampled wait stands for many.
static struct error *leave_out_thread_starts(struct survey *survey) {
    AUTO_FREE char *first_slices =
        format_string("IS_WAIT && %s && EVT_TIME == WAIT_TIME", wait_kind_filter(WAITS_ON_LOCK));
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){first_slices, {"STACK_ID"}, "sync,events,threads"},
                   &stacks));
    AUTO_TEXT struct text clause = {0};
    text_add(&clause, "IS_WAIT");
    for (size_t row = 0, left_out = 0; row < stacks.row_count && left_out < START_STACKS_LIMIT;
         row++) {
        uint64_t stack = key_or_zero(&stacks, row, 0);
        if (cell(&stacks, row, 1) > cell(&stacks, row, 2) ||
            !is_thread_start(survey->catalog, stack))
            continue;
        text_format(&clause, " && (!KNOWN(STACK_ID) || STACK_ID != %" PRIu64 ")", stack);
        left_out++;
    }
    survey->own_waits = text_take(&clause);
    return NULL;
}

struct error *add_up_lock_waits(struct survey *survey) {
    if (!survey->sync)
        return NULL;
    TRY(leave_out_thread_starts(survey));
    AUTO_FREE char *clause =
        format_string("%s && %s", wait_kind_filter(WAITS_ON_LOCK), survey->own_waits);
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "sync"}, &waits));
    survey->waiting = (double)total(&waits, 0);
    return NULL;
}
