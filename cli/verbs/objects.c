// mobj objects: the objects that are defined, or the tokens that they can be made of.
#include "output/definitions.h"
#include "reading.h"

static const struct option_spec objects_options[] = {
    {"tokens", NULL, "list the tokens and their constants instead"},
    {0},
};

static struct error *run_objects(struct call *call) {
    AUTO_READING struct reading reading = {0};
    TRY(call->operand_count ? reading_open(call, call->operands, call->operand_count, &reading)
                            : reading_open_definitions(call, &reading));
    if (call_has(call, "tokens"))
        tokens_print(stdout, reading.format);
    else
        objects_print(stdout, analysis_objects(reading.analysis), reading.format);
    return NULL;
}

const struct verb objects_verb = {
    .name = "objects",
    .synopsis = "[FILE...]",
    .summary = "list the objects, with where each is defined",
    .description =
        "With an experiment, the list also has the cache sets of the machine that recorded it.",
    .example = "mobj objects --machine ultrasparc-t1",
    .options = {objects_options, format_options, definition_options},
    .run = run_objects,
};
