#include "diagnose/spin/awaited.h"

#include "runtimes/library_locks.h"
#include "runtimes/runtimes.h"
#include "views/code_reader.h"
#include "views/costs.h"

#include <string.h>

static enum awaited told_by_code(const struct survey *survey, uint64_t instruction) {
    AUTO_CODE_READER struct code_reader reader =
        code_reader_open(analysis_experiment(survey->analysis));
    return code_awaits(&reader, instruction);
}

enum awaited awaited_at(const struct survey *survey, uint64_t stack, const char *data) {
    const struct catalog *catalog = survey->catalog;
    if (data && strcasestr(data, "barrier"))
        return AWAITED_BARRIER;
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        const struct instruction_row *instruction =
            catalog_instruction(catalog, frame->instruction);
        const char *function = catalog_function(catalog, frame->function)->name;
        if (instruction->address >> 63)
            continue;
        if (strcasestr(function, "barrier"))
            return AWAITED_BARRIER;
        if (only_takes_lock(function))
            return AWAITED_LOCK;
        bool is_outermost =
            frame->function == catalog_outermost_frame(catalog, frame->instruction)->function;
        if (is_outermost && !is_runtime_library(catalog_module(catalog, instruction->module)->path))
            return told_by_code(survey, frame->instruction);
    }
    return AWAITED_UNKNOWN;
}
