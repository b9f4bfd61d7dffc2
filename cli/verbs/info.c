#include "output/info.h"
#include "reading.h"

static struct error *run_info(struct call *call) {
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    return info_show(stdout, reading.analysis, &reading.files, reading.format);
}

const struct verb info_verb = {
    .name = "info",
    .synopsis = "[FILE...] [options]",
    .summary = "say what was recorded, and how far its addresses can be trusted",
    .description = "Says what was recorded and on which machine, what was lost, how each address "
                   "was obtained, and why the other samples have none.",
    .example = "mobj info run.1.mobj",
    .options = {format_options, definition_options},
    .run = run_info,
};
