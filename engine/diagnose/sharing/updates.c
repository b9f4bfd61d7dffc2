// In `x++` the load draws nearly every sample and the store next to none, so that a line which
// threads fight over can look read-only. The code tells which loads are followed by their store.
#include "diagnose/sharing/lines.h"
#include "views/code_reader.h"

enum {
    INSTRUCTIONS_READ = 256 // each opens a file; the costliest lines come first
};

static bool has_several_threads(const struct line *line) {
    for (size_t i = 1; i < line->kept; i++)
        if (line->samples[i].thread != line->samples[0].thread)
            return true;
    return false;
}

void mark_updates(const struct survey *survey, const struct line *lines, size_t line_count) {
    AUTO_CODE_READER struct code_reader reader =
        code_reader_open(analysis_experiment(survey->analysis));
    if (!reader.decoder)
        return;
    CLEANUP(map_deinit) struct map verdicts = {0}; // by instruction
    for (size_t i = 0; i < line_count; i++) {
        const struct line *line = &lines[i];
        size_t count = has_several_threads(line) ? line->kept : 0;
        EACH(sample, line->samples, count) {
            if (sample->is_store || !sample->stack)
                continue;
            uint64_t instruction = catalog_stack(survey->catalog, sample->stack)->instruction;
            bool is_new;
            struct map_entry *verdict = map_insert(&verdicts, instruction, 0, &is_new);
            if (is_new && verdicts.count <= INSTRUCTIONS_READ)
                verdict->number = code_stores_back(&reader, instruction);
            sample->is_store = verdict->number;
        }
    }
}
