#include "views/code.h"

#include "isa/isa.h"
#include "labels/names.h"
#include "program/archive.h"
#include "store/facts.h"
#include "views/code_targets.h"
#include "views/listing_places.h"

enum {
    INLINED_CONTEXT_BYTES = 32
};

static int compare_stretches(const struct instruction_row *a, const struct instruction_row *b) {
    return THREE_WAY(a->module, b->module) ?: THREE_WAY(a->code_start, b->code_start) ?: THREE_WAY(a->code_end, b->code_end);
}

static int compare_places(const void *left, const void *right, void *catalog) {
    const struct instruction_row *a =
        catalog_instruction(catalog, ((const struct place *)left)->id);
    const struct instruction_row *b =
        catalog_instruction(catalog, ((const struct place *)right)->id);
    return compare_stretches(a, b) ?: THREE_WAY(a->address, b->address);
}

// A caller's address lies inside its call, so one instruction can have two places.
static void add_place(const struct catalog *catalog, const struct place *place,
                      struct listing_line *line) {
    line->id = line->id ?: place->id;
    line->source_line = catalog_frame(catalog, catalog_instruction(catalog, line->id)->frame)->line;
    for (size_t i = 0; i < VIEW_METRICS_LIMIT; i++) {
        line->exclusive.of[i].count += place->exclusive.of[i].count;
        line->inclusive.of[i].count += place->inclusive.of[i].count;
    }
}

static struct error *read_code(struct analysis *analysis, uint64_t instruction, struct text *code,
                               struct isa_decoder **decoder) {
    const struct catalog *catalog = analysis_catalog(analysis);
    const char *architecture =
        fact_text(catalog, 0, FACT_ARCHITECTURE) ?: "an unknown architecture";
    for (size_t expid = 1; expid <= experiment_file_count(analysis_experiment(analysis)); expid++)
        if (isa_named(fact_text(catalog, expid, FACT_ARCHITECTURE) ?: architecture) !=
            isa_named(architecture))
            return error_new(
                "the files are from different architectures; give one to see its code");
    if (!isa_named(architecture))
        return error_new("code for %s cannot be disassembled", architecture);
    TRY(recorded_code(analysis_experiment(analysis), instruction, code));
    *decoder = isa_decoder_create(isa_named(architecture));
    return NULL;
}

static void add_stretch(struct listing *view, struct analysis *analysis, const struct place *places,
                        size_t count) {
    const struct catalog *catalog = analysis_catalog(analysis);
    const struct instruction_row *first = catalog_instruction(catalog, places[0].id);
    uint64_t symbol = catalog_outermost_frame(catalog, places[0].id)->function,
             last = catalog_instruction(catalog, places[count - 1].id)->address;
    AUTO_FREE char *name = name_of_row(catalog, TABLE_FUNCTIONS, symbol);
    AUTO_FREE char *module = name_of_row(catalog, TABLE_MODULES, first->module);
    bool is_inlined = !view->function.has[symbol];
    struct listing_part part = {.title =
                                    format_string("%s%s in %s", is_inlined ? "inlined into " : "",
                                                  name ?: "code", module ?: "no module")};
    AUTO_TEXT struct text code = {0};
    struct isa_decoder *decoder = NULL;
    listing_note_failure(view, read_code(analysis, places[0].id, &code, &decoder));
    CLEANUP(code_targets_deinit) struct code_targets targets;
    code_targets_init(&targets, catalog, first);
    struct isa_function function = {first->code_start, code.length, (const uint8_t *)code.bytes,
                                    first->module, first->code_start};
    size_t next = 0;
    struct isa_line decoded;
    for (size_t at = 0; decoder && at < code.length; at += decoded.length) {
        uint64_t address = first->code_start + at;
        isa_disassemble(decoder, (const uint8_t *)code.bytes + at, code.length - at, address,
                        &decoded);
        if (is_inlined && (address + INLINED_CONTEXT_BYTES < first->address ||
                           address > last + INLINED_CONTEXT_BYTES))
            continue;
        uint64_t target =
            printed_address(decoded.text) ?: isa_paged_address(decoder, function, address);
        struct listing_line line = {.number = address,
                                    .text = printable_copy(decoded.text),
                                    .target = code_target_name(&targets, target)};
        while (next < count &&
               catalog_instruction(catalog, places[next].id)->address < address + decoded.length)
            add_place(catalog, &places[next++], &line);
        ARRAY_PUSH(&part.lines, line);
    }
    isa_decoder_destroy(decoder);
    for (; next < count; next++) {
        struct listing_line line = {.number =
                                        catalog_instruction(catalog, places[next].id)->address};
        add_place(catalog, &places[next], &line);
        ARRAY_PUSH(&part.lines, line);
    }
    ARRAY_PUSH(&view->parts, part);
}

struct error *code_listing_init(struct listing *view, struct analysis *analysis,
                                const struct query *query, const char *function) {
    const struct catalog *catalog = analysis_catalog(analysis);
    AUTO_ARRAY place_list places = {0};
    TRY(listing_places(view, analysis, query, function, TABLE_INSTRUCTIONS, &places));
    if (places.count)
        qsort_r(places.items, places.count, sizeof *places.items, compare_places, (void *)catalog);
    for (size_t first = 0, end = 0; first < places.count; first = end) {
        const struct instruction_row *stretch =
            catalog_instruction(catalog, places.items[first].id);
        while (end < places.count &&
               !compare_stretches(stretch, catalog_instruction(catalog, places.items[end].id)))
            end++;
        add_stretch(view, analysis, places.items + first, end - first);
    }
    return NULL;
}
