#include "importing.h"
#include "verb.h"

#include "base/text.h"

static struct error *run_import(struct call *call) {
    if (call->operand_count != 1)
        return error_usage("import takes one input, such as `mobj import perf.data -o run.mobj`");
    const char *output = call_value(call, "output");
    if (!output)
        return error_usage("name the experiment to write with -o FILE");
    struct import_result result;
    TRY(import_file(call->operands[0], output, call_has(call, "force"), &result));
    say("imported %s samples, %s with an address, into %s", show_count(result.samples).text,
        show_count(result.with_address).text, output);
    AUTO_TEXT struct text word = {0};
    text_add_shell_word(&word, output);
    say("next: mobj report %s --by %s", word.bytes, result.with_address ? "VA_Line" : "Thread");
    return NULL;
}

static const struct option_spec options[] = {
    {"output", "FILE", "the experiment to write", 'o'},
    {"force", NULL, "replace the file if it exists", 'f'},
    {0},
};

const struct verb import_verb = {
    .name = "import",
    .synopsis = "INPUT -o FILE",
    .summary = "make an experiment from a perf.data, CSV or TSV file",
    .description = "Makes an experiment from a perf.data, CSV or TSV file, told apart by their "
                   "content. The input - is stdin. CSV columns go by their header: time, addr, "
                   "paddr, cpu, tid, pid, ip, weight, op, size, or any numeric token.",
    .example = "mobj import perf.data -o mem.mobj\nmobj import samples.csv -o samples.mobj",
    .options = {options},
    .run = run_import,
};
