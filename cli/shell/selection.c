// The filter of a session, and the commands that change it.
#include "shell/session.h"

#include "grammar/lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct number_range {
    uint64_t first, last;
};

typedef ARRAY(struct number_range) range_list;

static const struct viewpoint *current(const struct session *session) {
    return &session->history.items[session->position];
}

static void move_to(struct session *session, size_t position) {
    session->position = position;
    const char *clauses[] = {current(session)->filter, current(session)->threads,
                             current(session)->cpus};
    free(session->filter);
    session->filter = copy_string("");
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if (*clauses[i]) {
            AUTO_FREE char *before = session->filter;
            session->filter = filter_compose(before, FILTER_AND, clauses[i]);
        }
    session->settings.filter = session->filter;
}

void viewpoint_deinit(struct viewpoint *viewpoint) {
    free(viewpoint->filter);
    free(viewpoint->threads);
    free(viewpoint->cpus);
}

void session_select(struct session *session, struct viewpoint viewpoint) {
    struct viewpoint copy = {copy_string(viewpoint.filter), copy_string(viewpoint.threads),
                             copy_string(viewpoint.cpus)};
    while (session->history.count > session->position + 1)
        viewpoint_deinit(&session->history.items[--session->history.count]);
    ARRAY_PUSH(&session->history, copy);
    move_to(session, session->history.count - 1);
}

// Reads a list such as 2,4-6.
static struct error *read_ranges(const char *list, range_list *ranges) {
    AUTO_FREE char *copy = copy_string(list);
    for (char *rest = copy, *item; (item = strsep(&rest, ", \t"));) {
        if (!*item)
            continue;
        const char *first = strsep(&item, "-");
        struct number_range range;
        if (!parse_number(first, &range.first) || !parse_number(item ?: first, &range.last) ||
            range.first > range.last)
            return error_usage("'%s' is not a list of numbers such as 2,4-6", list);
        ARRAY_PUSH(ranges, range);
    }
    return ranges->count ? NULL : error_usage("give numbers, such as 2,4-6");
}

static struct error *rows_clause(const struct table *table, const char *list, char **clause) {
    if (!table->object_count)
        return error_usage(
            "there is no table to take rows from; show one first, such as `VA_Line`");
    AUTO_ARRAY range_list ranges = {0};
    TRY(read_ranges(list, &ranges));
    bool is_one = ranges.count == 1 && ranges.items->first == ranges.items->last;
    AUTO_TEXT struct text joined = {0};
    ARRAY_EACH(range, &ranges) {
        if (range->first == 0 || range->last > table->row_count)
            return error_usage("the last table has no row %" PRIu64 "; it has %zu, counted from 1",
                               range->first ? range->last : 0, table->row_count);
        for (uint64_t row = range->first; row <= range->last; row++) {
            AUTO_FREE char *one = table_row_clause(table, row - 1);
            text_format(&joined, is_one || table->object_count == 1 ? "%s%s" : "%s(%s)",
                        joined.length ? " || " : "", one);
        }
    }
    *clause = text_take(&joined);
    return NULL;
}

// What follows `row` or `rows`, or NULL where the arguments are an expression.
static const char *row_list(const char *arguments) {
    size_t word = strcspn(arguments, " \t");
    const char *rest = arguments + word + strspn(arguments + word, " \t");
    bool is_row = (word == 3 || word == 4) && strncasecmp(arguments, "rows", word) == 0;
    return is_row && (!*rest || isdigit((unsigned char)*rest)) ? rest : NULL;
}

static struct error *compose(struct session *session, enum filter_operator how,
                             const char *arguments) {
    AUTO_FREE char *clause = NULL;
    if (row_list(arguments))
        TRY(rows_clause(&session->last, row_list(arguments), &clause));
    else
        clause = unquoted_copy(arguments);
    TRY(analysis_check(session->reading->analysis, clause));
    struct viewpoint next = *current(session);
    AUTO_FREE char *filter = next.filter = filter_compose(next.filter, how, clause);
    TRY(analysis_check(session->reading->analysis, filter));
    session_select(session, next);
    return NULL;
}

struct error *run_set(struct session *session, const char *arguments) {
    return compose(session, FILTER_SET, arguments);
}

struct error *run_and(struct session *session, const char *arguments) {
    return compose(session, FILTER_AND, arguments);
}

struct error *run_or(struct session *session, const char *arguments) {
    return compose(session, FILTER_OR, arguments);
}

struct error *run_filters(struct session *session, const char *arguments) {
    AUTO_FREE char *expression = unquoted_copy(arguments);
    if (*expression)
        return run_set(session, arguments);
    if (*arguments) { // er_print's way to drop the filter
        session_select(session,
                       (struct viewpoint){"", current(session)->threads, current(session)->cpus});
        return NULL;
    }
    print_filter(session->out, session->filter);
    return NULL;
}

struct error *run_clear(struct session *session, const char *arguments) {
    (void)arguments;
    session_select(session, (struct viewpoint){"", "", ""});
    return NULL;
}

struct error *run_undo(struct session *session, const char *arguments) {
    (void)arguments;
    if (session->position == 0)
        return error_usage("there is nothing to undo");
    move_to(session, session->position - 1);
    return NULL;
}

struct error *run_redo(struct session *session, const char *arguments) {
    (void)arguments;
    if (session->position + 1 == session->history.count)
        return error_usage("there is nothing to redo");
    move_to(session, session->position + 1);
    return NULL;
}

static struct error *membership_clause(const char *token, const char *list, struct text *clause) {
    text_add(clause, "");
    if (strcasecmp(list, "all") == 0)
        return NULL;
    AUTO_ARRAY range_list ranges = {0};
    TRY(read_ranges(list, &ranges));
    text_format(clause, "%s IN (", token);
    ARRAY_EACH(range, &ranges) {
        text_format(clause, "%s%" PRIu64, range == ranges.items ? "" : ",", range->first);
        if (range->last > range->first)
            text_format(clause, "..%" PRIu64, range->last);
    }
    text_add(clause, ")");
    return NULL;
}

struct error *run_thread_select(struct session *session, const char *arguments) {
    AUTO_TEXT struct text clause = {0};
    TRY(membership_clause("THRID", arguments, &clause));
    session_select(session, (struct viewpoint){current(session)->filter, clause.bytes,
                                               current(session)->cpus});
    return NULL;
}

struct error *run_cpu_select(struct session *session, const char *arguments) {
    AUTO_TEXT struct text clause = {0};
    TRY(membership_clause("CPUID", arguments, &clause));
    session_select(session, (struct viewpoint){current(session)->filter, current(session)->threads,
                                               clause.bytes});
    return NULL;
}
