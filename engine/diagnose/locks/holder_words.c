#include "diagnose/locks/holder_words.h"

#include "diagnose/words.h"
#include "labels/names.h"

#define MOST 0.5

static double share_in_state(const struct holders *holders, enum blame_state state) {
    uint64_t blame = 0;
    ARRAY_EACH(place, &holders->places)
        blame += place->state == state ? place->blame : 0;
    return fraction((double)blame, (double)holders->blame);
}

static void say_who_holds(const struct survey *survey, struct text *summary, const char *subject,
                          const struct holders *holders) {
    const struct holding *lead = holders->lead;
    AUTO_FREE char *doing = doing_phrase(survey->catalog, lead);
    AUTO_FREE char *thread = thread_phrase(survey, holders->thread);
    AUTO_FREE char *frame = frame_phrase(survey->catalog, &lead->frame);
    if (lead->is_chained)
        text_format(summary, "Whoever holds %s waits in turn for %s, which %s", subject, thread,
                    doing);
    else if (lead->is_hold)
        text_format(summary, "%s holds %s%s%s", frame, subject, doing ? " while it " : "",
                    doing ?: "");
    else
        text_format(summary, "%s holds %s while it %s", thread, subject, doing);
}

void lead_with_holder(const struct survey *survey, struct finding *finding, const char *subject,
                      const struct holders *holders, uint64_t waited) {
    exhibit_holders(survey, finding, "Who holds it", holders);
    if (!holders->lead)
        return;
    struct text *summary = &finding->summary;
    say_who_holds(survey, summary, subject, holders);
    double share = fraction((double)holders->lead->blame, (double)waited);
    if (share >= MOST / 5)
        text_format(summary, ", which causes %.0f%% of the waiting. ",
                    100 * (share < 1 ? share : 1));
    else if (share_in_state(holders, BLAME_QUEUING) >= MOST)
        text_add(summary,
                 ", but more of the waiting is for the next holder to wake and get a CPU. ");
    else
        text_add(summary, ". ");
    if (holders->seen == SEEN_OWNING)
        text_add(summary,
                 "(That is from looks at the lock's owner field, so short holds may be missed.) ");
}

bool advise_holder(const struct survey *survey, struct finding *finding,
                   const struct holders *holders, uint64_t waited) {
    const struct holding *lead = holders->lead;
    // A sleep's stack ends in the user's own code only where it waits for a lock.
    if (!lead || lead->state != BLAME_SLEEPING || lead->is_chained || !lead->callee ||
        share_in_state(holders, BLAME_SLEEPING) * (double)holders->blame <
            MOST / 2 * (double)waited)
        return false;
    AUTO_FREE char *call =
        name_of_row(survey->catalog, TABLE_FUNCTIONS,
                    lead->is_hold && lead->callee ? lead->callee : lead->frame.function);
    text_format(&finding->advice,
                "Hold the lock for less: do not sleep or do I/O under it. Copy what %s needs, let "
                "go of the "
                "lock, and only then call it.",
                call ?: "that call");
    return true;
}
