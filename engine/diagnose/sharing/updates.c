// In `x++` the load draws nearly every sample and the store next to none, so that a line which
// threads fight over can look read-only. The code tells which loads are followed by their store.
#include "diagnose/sharing/lines.h"
#include "isa/isa.h"
#include "program/archive.h"
#include "store/facts.h"

enum {
    INSTRUCTIONS_READ = 256 // each opens a file; the costliest lines come first
};

static bool stores_back(const struct survey *survey, uint64_t instruction,
                        struct isa_decoder *decoder) {
    const struct instruction_row *row = catalog_instruction(survey->catalog, instruction);
    AUTO_TEXT struct text code = {0};
    CLEANUP(error_cleanup)
    struct error *unreadable =
        recorded_code(analysis_experiment(survey->analysis), instruction, &code);
    struct isa_function function = {row->code_start, code.length, (const uint8_t *)code.bytes};
    return !unreadable && isa_stores_back(decoder, function, row->address);
}

// NULL unless every file is of one known architecture.
static const struct isa *recorded_isa(const struct survey *survey) {
    const struct isa *isa = isa_named(fact_text(survey->catalog, 0, FACT_ARCHITECTURE) ?: "");
    size_t files = experiment_file_count(analysis_experiment(survey->analysis));
    for (size_t expid = 1; expid <= files; expid++)
        if (isa_named(fact_text(survey->catalog, expid, FACT_ARCHITECTURE) ?: "") != isa)
            return NULL;
    return isa;
}

static bool has_several_threads(const struct line *line) {
    for (size_t i = 1; i < line->kept; i++)
        if (line->samples[i].thread != line->samples[0].thread)
            return true;
    return false;
}

void lines_mark_updates(const struct survey *survey, struct lines *lines) {
    const struct isa *isa = recorded_isa(survey);
    if (!isa)
        return;
    struct isa_decoder *decoder = isa_decoder_create(isa);
    CLEANUP(map_deinit) struct map verdicts = {0}; // by instruction
    ARRAY_EACH(line, &lines->list) {
        size_t count = has_several_threads(line) ? line->kept : 0;
        for (struct line_sample *sample = line->samples; sample < line->samples + count; sample++) {
            if (sample->is_store || !sample->stack)
                continue;
            uint64_t instruction = catalog_stack(survey->catalog, sample->stack)->instruction;
            bool is_new;
            struct map_entry *verdict = map_insert(&verdicts, instruction, 0, &is_new);
            if (is_new && verdicts.count <= INSTRUCTIONS_READ)
                verdict->number = stores_back(survey, instruction, decoder);
            sample->is_store = verdict->number;
        }
    }
    isa_decoder_destroy(decoder);
}
