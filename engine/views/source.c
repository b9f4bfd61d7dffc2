#include "views/source.h"

#include "program/archive.h"
#include "views/listing_places.h"

#include <string.h>

enum {
    TAB_STOP = 8,
    CONTEXT_LINES = 2,
    END_SEARCH_LINES = 200
};

static int compare_places(const void *left, const void *right, void *catalog) {
    const struct line_row *a = catalog_line(catalog, ((const struct place *)left)->id);
    const struct line_row *b = catalog_line(catalog, ((const struct place *)right)->id);
    return THREE_WAY(a->source, b->source) ?: THREE_WAY(a->number, b->number);
}

static char *shown_line(const char *start, size_t length) {
    AUTO_TEXT struct text expanded = {0};
    length -= length && start[length - 1] == '\r';
    for (size_t i = 0; i < length; i++)
        if (start[i] == '\t')
            text_format(&expanded, "%*s", (int)(TAB_STOP - expanded.length % TAB_STOP), "");
        else
            text_append(&expanded, start + i, 1);
    return printable_copy(text_string(&expanded));
}

static void split_lines(const struct text *source, string_list *lines) {
    for (size_t at = 0; at < source->length;) {
        const char *start = source->bytes + at, *newline = memchr(start, '\n', source->length - at);
        size_t length = newline ? (size_t)(newline - start) : source->length - at;
        ARRAY_PUSH(lines, shown_line(start, length));
        at += length + 1;
    }
}

// The line on which the function is declared, where that is in this file and before `first`.
static uint64_t first_line(const struct listing *view, const struct catalog *catalog,
                           const struct line_row *first) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FUNCTIONS); id++) {
        const struct line_row *declared =
            catalog_line(catalog, catalog_function(catalog, id)->line);
        if (view->function.has[id] && declared->source == first->source && declared->number &&
            declared->number <= first->number)
            return declared->number;
    }
    return first->number > CONTEXT_LINES ? first->number - CONTEXT_LINES : 1;
}

// DWARF does not say where a function ends: look for a brace indented as its first line is.
static uint64_t last_line(const string_list *lines, uint64_t first, uint64_t last_sampled) {
    size_t indent = strspn(lines->items[first - 1], " ");
    for (uint64_t number = last_sampled;
         number <= min_u64(lines->count, last_sampled + END_SEARCH_LINES); number++) {
        const char *line = lines->items[number - 1];
        if ((strspn(line, " ") <= indent && line[strspn(line, " ")] == '}') ||
            (number == first && ends_with(line, "}")))
            return number;
    }
    return min_u64(lines->count, last_sampled + CONTEXT_LINES);
}

static void add_file(struct listing *view, struct analysis *analysis, const struct place *places,
                     size_t count) {
    const struct catalog *catalog = analysis_catalog(analysis);
    const struct line_row *first = catalog_line(catalog, places[0].id);
    uint64_t last_sampled = catalog_line(catalog, places[count - 1].id)->number;
    struct listing_part part = {.title =
                                    printable_copy(catalog_source(catalog, first->source)->path)};
    AUTO_TEXT struct text source = {0};
    CLEANUP(string_list_deinit) string_list lines = {0};
    if (!listing_note_failure(
            view, recorded_source(analysis_experiment(analysis), first->source, &source)))
        split_lines(&source, &lines);
    uint64_t number = first_line(view, catalog, first), last = 0;
    if (first->number && last_sampled <= lines.count)
        last = last_line(&lines, number, last_sampled);
    for (size_t next = 0; next < count || number <= last; number++) {
        struct listing_line line = {.number = number};
        if (next < count &&
            (number > last || number >= catalog_line(catalog, places[next].id)->number)) {
            const struct place *place = &places[next++];
            line = (struct listing_line){.number = catalog_line(catalog, place->id)->number,
                                         .id = place->id,
                                         .exclusive = place->exclusive,
                                         .inclusive = place->inclusive};
        }
        line.text = number <= last ? copy_string(lines.items[number - 1]) : NULL;
        ARRAY_PUSH(&part.lines, line);
    }
    ARRAY_PUSH(&view->parts, part);
}

struct error *source_listing_init(struct listing *view, struct analysis *analysis,
                                  const struct query *query, const char *function) {
    const struct catalog *catalog = analysis_catalog(analysis);
    AUTO_ARRAY place_list places = {0};
    TRY(listing_places(view, analysis, query, function, TABLE_LINES, &places));
    if (!places.count)
        return error_new("%s has no line information; build it with -g or install its debug "
                         "package, and record again. --disasm needs neither",
                         view->function.name);
    qsort_r(places.items, places.count, sizeof *places.items, compare_places, (void *)catalog);
    for (size_t first = 0, end = 0; first < places.count; first = end) {
        uint64_t source = catalog_line(catalog, places.items[first].id)->source;
        while (end < places.count && catalog_line(catalog, places.items[end].id)->source == source)
            end++;
        add_file(view, analysis, places.items + first, end - first);
    }
    return NULL;
}
