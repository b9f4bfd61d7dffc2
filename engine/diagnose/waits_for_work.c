#include "diagnose/waits_for_work.h"

#include "base/text.h"
#include "expr/pattern.h"
#include "runtimes/runtimes.h"

#include <inttypes.h>

// As libc, the kernel and Go spell them.
#define CALLS                                                                                      \
    "_*(GI_+|libc_|do_|sys_)?(epoll_p?wait2?|p?poll|p?select|accept4?|wait(4|id|pid)|sig(timed)?"  \
    "wait(info)?|sigsuspend|pause)|runtime\\.(sysmon|netpoll)"

char *waits_for_work_clause(const struct catalog *catalog) {
    CLEANUP(pattern_cleanup) struct pattern *calls = NULL;
    CLEANUP(error_cleanup) struct error *error = pattern_create(CALLS, &calls);
    AUTO_TEXT struct text ids = {0};
    for (uint64_t id = 1; !error && id <= catalog_last_id(catalog, TABLE_FUNCTIONS); id++)
        if (pattern_matches(calls, catalog_function(catalog, id)->name) ||
            ASK_RUNTIMES(runtimes, waits_for_work, catalog_function(catalog, id)->name))
            text_format(&ids, "%s%" PRIu64, ids.length ? "," : "", id);
    return ids.length ? format_string("(KNOWN(STACK_ID) && (%s) SOME IN STACK)", ids.bytes)
                      : copy_string("FALSE");
}
