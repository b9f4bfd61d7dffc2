// The source around the lines that a finding names.
#include "story/parts.h"

#include "labels/names.h"
#include "program/archive.h"
#include "query/query.h"
#include "views/json.h"

#include <inttypes.h>

enum {
    PLACES = 8,
    EXCERPTS = 4,
    CONTEXT_LINES = 3,
    LONGEST_LINE = 240,
    STACKS_SEARCHED = 4096,
};

// Lines of one file that lie near enough to share their context.
struct excerpt {
    const char *place; // the first
    uint64_t source;   // 0 where several files have the name
    uint64_t lines[PLACES];
    size_t count;
    uint64_t low, high;
};

typedef ARRAY(struct excerpt) excerpt_list;

static void offer(string_list *places, const char *place, size_t length) {
    ARRAY_EACH(known, places)
        if (strlen(*known) == length && strncmp(*known, place, length) == 0)
            return;
    if (places->count < PLACES)
        ARRAY_PUSH(places, copy_substring(place, length));
}

// Each FILE:LINE of a sentence.
static void offer_mentioned(const char *sentence, string_list *places) {
    for (const char *colon = sentence; (colon = strchr(colon, ':')); colon++) {
        const char *start = colon;
        size_t digits = strspn(colon + 1, "0123456789");
        while (digits && start > sentence && !strchr(" (`", start[-1]))
            start--;
        if (start < colon)
            offer(places, start, (size_t)(colon + 1 - start) + digits);
    }
}

static const char *cell_text(const struct exhibit *exhibit, size_t row, const char *column) {
    for (size_t i = 0; i < exhibit->column_count; i++)
        if (strcmp(exhibit->columns[i], column) == 0)
            return exhibit->cells.items[row * exhibit->column_count + i].text;
    return NULL;
}

// Each table's costliest row, and that of the writer of a shared line, who may cost nothing itself.
// A stack starts in a library, so its first row is of no interest.
static void offer_costliest(const struct exhibit *exhibit, string_list *places) {
    size_t rows =
        ends_with(exhibit->name, "stack") ? 0 : exhibit->cells.count / exhibit->column_count;
    for (size_t row = 0; row < rows; row++) {
        const char *place = cell_text(exhibit, row, "source");
        bool writes = strstr(cell_text(exhibit, row, "access") ?: "", "write");
        if (place && (!row || writes))
            offer(places, place, strlen(place));
        if (writes)
            return;
    }
}

static void find_lines(const struct catalog *catalog, const char *place, number_list *lines) {
    const char *colon = strrchr(place, ':');
    uint64_t number;
    if (!colon || !parse_number(colon + 1, &number))
        return;
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_LINES); id++) {
        if (catalog_line(catalog, id)->number != number)
            continue;
        AUTO_FREE char *name = name_of_row(catalog, TABLE_LINES, id);
        if (name && strcmp(name, place) == 0)
            ARRAY_PUSH(lines, id);
    }
}

static bool stack_has_line(const struct catalog *catalog, uint64_t stack, uint64_t line) {
    for (; stack; stack = catalog_stack(catalog, stack)->caller)
        for (uint64_t frame =
                 catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction)->frame;
             frame; frame = catalog_frame(catalog, frame)->inlined_into)
            if (catalog_frame(catalog, frame)->line == line)
                return true;
    return false;
}

// Files may share a name, as two versions of one do. Keeps the lines that the filter's stacks have,
// unless that is none.
static struct error *narrow_lines(struct analysis *analysis, const char *filter,
                                  number_list *lines) {
    if (lines->count < 2)
        return NULL;
    AUTO_TABLE struct table stacks = {0};
    TRY(query_run(analysis,
                  &(struct query){filter, .by = {"STACK_ID"}, .by_count = 1, .metrics = "events",
                                  .limit = STACKS_SEARCHED, .bare = true},
                  &stacks));
    size_t kept = 0;
    ARRAY_EACH(line, lines)
        for (size_t row = 0; row < stacks.row_count; row++)
            if (stacks.rows[row].keys[0].known &&
                stack_has_line(analysis_catalog(analysis), stacks.rows[row].keys[0].value, *line)) {
                lines->items[kept++] = *line;
                break;
            }
    lines->count = kept ?: lines->count;
    return NULL;
}

static json_t *line_json(const char *start, size_t length) {
    AUTO_TEXT struct text line = {0};
    for (size_t i = 0; i < min_u64(length, LONGEST_LINE); i++)
        if (start[i] == '\t')
            text_add(&line, "    ");
        else if (start[i] != '\r')
            text_append(&line, start + i, 1);
    return json_name(text_string(&line));
}

static json_t *excerpt_json(struct analysis *analysis, const struct excerpt *excerpt) {
    json_t *marked = json_array(), *lines = json_array();
    AUTO_TEXT struct text title = {0}, source = {0};
    text_add(&title, excerpt->place);
    for (size_t i = 0; i < excerpt->count; i++) {
        json_array_append_new(marked, json_count(excerpt->lines[i]));
        if (i)
            text_format(&title, ", %" PRIu64, excerpt->lines[i]);
    }
    CLEANUP(error_cleanup)
    struct error *error =
        excerpt->source ? recorded_source(analysis_experiment(analysis), excerpt->source, &source)
                        : error_new("several files have this name");
    uint64_t first = excerpt->low > CONTEXT_LINES ? excerpt->low - CONTEXT_LINES : 1;
    const char *at = error ? "" : text_string(&source);
    for (uint64_t number = 1; *at && number <= excerpt->high + CONTEXT_LINES; number++) {
        size_t length = strcspn(at, "\n");
        if (number >= first)
            json_array_append_new(lines, line_json(at, length));
        at += length + (at[length] == '\n');
    }
    return json_pack("{so so so so so}", "place", json_name(title.bytes), "unavailable",
                     json_name(error ? error->message : NULL), "marked", marked, "first",
                     json_count(first), "lines", lines);
}

static void add_line(excerpt_list *excerpts, const char *place, uint64_t source, uint64_t line) {
    const uint64_t reach = 2 * CONTEXT_LINES + 1;
    ARRAY_EACH(near, excerpts)
        if (source && near->source == source && line + reach >= near->low &&
            line <= near->high + reach) {
            near->lines[near->count++] = line;
            near->low = min_u64(near->low, line);
            near->high = max_u64(near->high, line);
            return;
        }
    if (excerpts->count < EXCERPTS)
        ARRAY_PUSH(excerpts, (struct excerpt){place, source, {line}, 1, line, line});
}

struct error *add_sources(const struct illustration *illustration) {
    const struct finding *finding = illustration->finding;
    struct analysis *analysis = illustration->analysis;
    CLEANUP(string_list_deinit) string_list places = {0};
    offer_mentioned(text_string(&finding->summary), &places);
    ARRAY_EACH(exhibit, &finding->exhibits)
        offer_costliest(exhibit, &places);
    AUTO_ARRAY excerpt_list excerpts = {0};
    ARRAY_EACH(place, &places) {
        AUTO_ARRAY number_list lines = {0};
        find_lines(analysis_catalog(analysis), *place, &lines);
        TRY(narrow_lines(analysis, finding->filter, &lines));
        TRY(narrow_lines(analysis, illustration->run_filter, &lines));
        if (!lines.count)
            continue;
        const struct line_row *line = catalog_line(analysis_catalog(analysis), lines.items[0]);
        add_line(&excerpts, *place, lines.count == 1 ? line->source : 0, line->number);
    }
    json_t *list = json_array();
    ARRAY_EACH(excerpt, &excerpts)
        json_array_append_new(list, excerpt_json(analysis, excerpt));
    json_object_set_new(illustration->json, "sources", list);
    return NULL;
}
