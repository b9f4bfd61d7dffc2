// The source around the lines that a finding names.
#include "story/parts.h"

#include "labels/names.h"
#include "program/archive.h"
#include "query/query.h"
#include "views/json.h"

#include <ctype.h>

enum {
    EXCERPTS = 3,
    CONTEXT_LINES = 3,
    LONGEST_LINE = 240,
    STACKS_SEARCHED = 4096,
};

typedef ARRAY(const char *) name_list;

static bool mentions(const char *sentence, const char *place) {
    for (const char *at = sentence; (at = strstr(at, place)); at++)
        if (!isdigit((unsigned char)at[strlen(place)]))
            return true;
    return false;
}

static void offer(name_list *places, const char *place) {
    ARRAY_EACH(known, places)
        if (strcmp(*known, place) == 0)
            return;
    if (places->count < EXCERPTS)
        ARRAY_PUSH(places, place);
}

// A stack starts in a library, so its first row is of no interest unless the summary names it.
static void offer_places(const struct finding *finding, bool only_mentioned, name_list *places) {
    ARRAY_EACH(exhibit, &finding->exhibits)
        for (size_t i = 0; i < exhibit->cells.count; i++) {
            const char *place = exhibit->cells.items[i].text;
            if (!place || strcmp(exhibit->columns[i % exhibit->column_count], "source") != 0)
                continue;
            if (only_mentioned ? mentions(text_string(&finding->summary), place)
                               : i < exhibit->column_count && !ends_with(exhibit->name, "stack"))
                offer(places, place);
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

static json_t *excerpt_json(struct analysis *analysis, const char *place, uint64_t id) {
    const struct line_row *line = catalog_line(analysis_catalog(analysis), id);
    AUTO_TEXT struct text source = {0};
    CLEANUP(error_cleanup)
    struct error *error = recorded_source(analysis_experiment(analysis), line->source, &source);
    if (error)
        return json_pack("{so so}", "place", json_name(place), "unavailable",
                         json_name(error->message));
    uint64_t first = line->number > CONTEXT_LINES ? line->number - CONTEXT_LINES : 1;
    json_t *lines = json_array();
    const char *at = text_string(&source);
    for (uint64_t number = 1; *at && number <= line->number + CONTEXT_LINES; number++) {
        size_t length = strcspn(at, "\n");
        if (number >= first)
            json_array_append_new(lines, line_json(at, length));
        at += length + (at[length] == '\n');
    }
    return json_pack("{so so so so}", "place", json_name(place), "line", json_count(line->number),
                     "first", json_count(first), "lines", lines);
}

struct error *add_sources(const struct illustration *illustration) {
    const struct finding *finding = illustration->finding;
    struct analysis *analysis = illustration->analysis;
    AUTO_ARRAY name_list places = {0};
    offer_places(finding, true, &places);
    offer_places(finding, false, &places);
    json_t *excerpts = json_array();
    json_object_set_new(illustration->json, "sources", excerpts);
    ARRAY_EACH(place, &places) {
        AUTO_ARRAY number_list lines = {0};
        find_lines(analysis_catalog(analysis), *place, &lines);
        TRY(narrow_lines(analysis, finding->filter, &lines));
        TRY(narrow_lines(analysis, illustration->run_filter, &lines));
        if (lines.count == 1)
            json_array_append_new(excerpts, excerpt_json(analysis, *place, lines.items[0]));
        else if (lines.count)
            json_array_append_new(excerpts,
                                  json_pack("{so ss}", "place", json_name(*place), "unavailable",
                                            "several files have this name"));
    }
    return NULL;
}
