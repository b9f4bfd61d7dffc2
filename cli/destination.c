#include "destination.h"

#include "base/same_file.h"
#include "base/text.h"
#include "importing.h"
#include "temporary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// An experiment is an SQLite database.
static bool is_recording(const char *path) {
    char start[16] = "";
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return is_perf_data(path) || (file >= 0 && read(file, start, sizeof start - 1) > 0 &&
                                  starts_with(start, "SQLite format 3"));
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_working_file(struct destination *destination, mode_t mode) {
    destination->target = realpath(destination->name, NULL) ?: copy_string(destination->name);
    const char *file_name = file_name_of(destination->target);
    destination->working = format_string("%.*s.mobj-XXXXXX", (int)(file_name - destination->target),
                                         destination->target);
    int file = mkostemp(destination->working, O_CLOEXEC);
    if (file < 0)
        return NULL;
    remove_at_exit(destination->working);
    fchmod(file, mode);
    return fdopen(file, "w");
}

struct error *destination_open(struct destination *destination, const char *name) {
    *destination = (struct destination){stdout, name};
    struct stat status, of_stdout;
    bool exists = name && !stat(name, &status);
    if (!name || strcmp(name, "-") == 0)
        return NULL;
    bool is_file = !exists || S_ISREG(status.st_mode);
    if (exists && is_file && is_recording(name))
        return error_usage("%s is a recording, which would be lost; give -o another name", name);
    if (exists && !fstat(STDOUT_FILENO, &of_stdout) && same_file(&status, &of_stdout))
        return NULL;
    if (exists && access(name, W_OK))
        return error_errno("cannot write %s", name);
    destination->out =
        is_file ? open_working_file(destination, exists ? status.st_mode & 0777 : usual_mode())
                : fopen(name, "we");
    return destination->out ? NULL : error_errno("cannot write %s", name);
}

struct error *destination_finish(struct destination *destination) {
    if (destination->out == stdout) // which main() checks
        return NULL;
    bool failed = ferror(destination->out);
    if (fclose(TAKE(destination->out)) || failed ||
        (destination->working && rename(destination->working, destination->target)))
        return error_errno("cannot write %s", destination->name);
    return NULL;
}

void destination_deinit(struct destination *destination) {
    if (destination->out != stdout)
        fclose_pointed(&destination->out);
    free(destination->working);
    free(destination->target);
}
