#include "top/keys.h"

#include "collect/launch.h"
#include "query/filter.h"
#include "store/snapshot.h"
#include "top/screen.h"

#include <curses.h>
#include <errno.h>
#include <string.h>

const char keys_help[] =
    "Tab,b object  a AND  o OR  / filter  1-3 finding  u undo  w all  s save  q quit";

static const char *const usual_objects[] = {"Function", "DataObject", "Field",     "VA_Line",
                                            "Vaddr",    "AllocSite",  "Lock",      "Thread",
                                            "Process",  "CPU",        "SourceLine"};

static struct error *step_object(struct watch *watch, bool is_forward) {
    size_t count = COUNT_OF(usual_objects), next = 0;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(usual_objects[i], watch_question(watch)->by) == 0)
            next = (i + (is_forward ? 1 : count - 1)) % count;
    return watch_ask(watch, usual_objects[next], NULL, NULL);
}

static struct error *join_filter(struct watch *watch, enum filter_operator how,
                                 const char *clause) {
    AUTO_FREE char *joined = filter_compose(watch_question(watch)->filter, how, clause);
    return watch_ask(watch, NULL, joined, NULL);
}

static struct error *join_row(struct watch *watch, enum filter_operator how) {
    if (!watch->table.row_count)
        return error_usage("there is no row to choose");
    AUTO_FREE char *clause = table_row_clause(&watch->table, watch->selected);
    return join_filter(watch, how, clause);
}

static struct error *choose_finding(struct watch *watch, size_t index) {
    if (!watch->is_diagnosed || index >= watch->diagnosis.findings.count)
        return error_usage("there is no finding %zu", index + 1);
    return watch_ask(watch, NULL, watch->diagnosis.findings.items[index].filter, NULL);
}

static struct error *ask_typed(struct watch *watch, int key) {
    AUTO_FREE char *typed = screen_prompt(key == 'b'   ? "Objects: "
                                          : key == 'm' ? "Metrics: "
                                                       : "Filter: ");
    if (!typed || (key == 'b' && !*typed))
        return NULL;
    return watch_ask(watch, key == 'b' ? typed : NULL, key == '/' ? typed : NULL,
                     key == 'm' ? typed : NULL);
}

static struct error *save(struct watch *watch) {
    struct account owner = account_behind_sudo();
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *name = format_string("top.%u.mobj", number);
        struct error *error =
            snapshot_write(watch->reading.files.items[0],
                           &(struct writer_options){name, WRITER_WHOLE, false, owner.differs,
                                                    owner.user, owner.group});
        if (!error)
            watch->message = format_string("Saved %s", name);
        if (!error || error->system_code != EEXIST)
            return error;
        error_destroy(error);
    }
}

struct error *key_press(struct watch *watch, int key) {
    if (key != KEY_RESIZE)
        free(TAKE(watch->message));
    switch (key) {
    case KEY_UP:
    case 'k':
        watch->selected -= watch->selected > 0;
        return NULL;
    case KEY_DOWN:
    case 'j':
        watch->selected += watch->selected + 1 < watch->table.row_count;
        return NULL;
    case '\t':
    case KEY_RIGHT:
        return step_object(watch, true);
    case KEY_BTAB:
    case KEY_LEFT:
        return step_object(watch, false);
    case 'b':
    case 'm':
    case '/':
        return ask_typed(watch, key);
    case 'a':
    case '\n':
        return join_row(watch, FILTER_AND);
    case 'o':
        return join_row(watch, FILTER_OR);
    case 'u':
        return watch_undo(watch);
    case 'w':
        watch->shows_all = !watch->shows_all;
        return watch_answer(watch);
    case ' ':
        watch->is_paused = !watch->is_paused;
        return NULL;
    case 's':
        return save(watch);
    default:
        return key >= '1' && key < '1' + FINDINGS_SHOWN ? choose_finding(watch, (size_t)(key - '1'))
                                                        : NULL;
    }
}
