#include "collect/output.h"

#include "base/array.h"
#include "base/text.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

static struct error *add_rank(struct text *name) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        const char *value = getenv(variables[index]);
        uint64_t rank;
        if (value && parse_number(value, &rank)) {
            text_format(name, "%" PRIu64, rank);
            return NULL;
        }
    }
    return error_usage(
        "%%r needs a rank, but none of OMPI_COMM_WORLD_RANK, PMIX_RANK, PMI_RANK, "
        "MV2_COMM_WORLD_RANK and SLURM_PROCID is set; run mobj under mpirun or srun");
}

struct error *output_expand(const char *pattern, uint32_t pid, char **name) {
    AUTO_TEXT struct text text = {0};
    struct utsname system;
    if (!*pattern || strcmp(pattern, "-") == 0)
        return error_usage("an experiment is a file, not a stream: give -o a file name");
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            text_append(&text, at, 1);
        else if (*at == 'p')
            text_format(&text, "%u", pid);
        else if (*at == 'h')
            text_add(&text, uname(&system) == 0 ? system.nodename : "localhost");
        else if (*at == 'r')
            TRY(add_rank(&text));
        else
            return error_usage("in the name %s, %% must start %%p (process id), %%h (host), "
                               "%%r (rank) or %%%%",
                               pattern);
    }
    *name = text_take(&text);
    return NULL;
}

static uint64_t highest_run_number(void) {
    glob_t runs;
    uint64_t highest = 0;
    if (glob("run.*.mobj", GLOB_NOSORT, NULL, &runs) != 0)
        return highest;
    for (size_t index = 0; index < runs.gl_pathc; index++) {
        char *rest;
        uint64_t number = strtoull(runs.gl_pathv[index] + strlen("run."), &rest, 10);
        if (strcmp(rest, ".mobj") == 0 && number < UINT32_MAX)
            highest = max_u64(highest, number);
    }
    globfree(&runs);
    return highest;
}

struct error *output_create(struct output *output, const char *pattern, uint32_t pid, bool force,
                            struct account owner) {
    struct writer_options options = {
        .mode = WRITER_LIVE, .give_away = owner.differs, .owner = owner.user, .group = owner.group};
    if (pattern) {
        TRY(output_expand(pattern, pid, &output->path));
        options.overwrite = force;
        options.path = output->path;
        return writer_create(&options, &output->writer);
    }
    for (uint64_t number = highest_run_number() + 1;; number++) {
        options.path = output->path = format_string("run.%" PRIu64 ".mobj", number);
        struct error *error = writer_create(&options, &output->writer);
        if (!error || error->system_code != EEXIST) // another recorder may have taken the name
            return error;
        error_destroy(error);
        free(TAKE(output->path));
    }
}

void output_deinit(struct output *output) {
    if (output->writer && !output->is_kept)
        writer_discard(output->writer);
    if (output->writer)
        writer_destroy(output->writer);
    free(output->path);
    *output = (struct output){0};
}
