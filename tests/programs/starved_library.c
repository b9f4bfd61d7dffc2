// Uses libmobj again and again, each time with malloc failing from a later call on.
// Usage: starved_library FILE STEP. Prints how many rounds failed before one went through.
#include "api/mobj.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static atomic_long allowed = 1L << 60;

void *malloc(size_t size) {
    return allowed-- > 0 ? __libc_malloc(size) : NULL;
}

void *calloc(size_t nmemb, size_t size) {
    return allowed-- > 0 ? __libc_calloc(nmemb, size) : NULL;
}

void *realloc(void *ptr, size_t size) {
    return allowed-- > 0 ? __libc_realloc(ptr, size) : NULL;
}

static int failed(mobj_error *error) {
    mobj_error_free(error);
    return error != NULL;
}

static int drain(struct ArrowArrayStream *stream) {
    struct ArrowSchema schema;
    int code = stream->get_schema(stream, &schema);
    if (!code)
        schema.release(&schema);
    for (struct ArrowArray batch;
         !code && !(code = stream->get_next(stream, &batch)) && batch.release;)
        batch.release(&batch);
    stream->release(stream);
    return code != 0;
}

// Goes on after a failure, as a careless host would.
static int use(const char *path) {
    mobj_experiment *experiment;
    struct ArrowArrayStream stream;
    char *json;
    int failures = failed(mobj_open(&path, 1, &experiment));
    failures += failed(mobj_define(experiment, "Bank", "VADDR >> 6 & 3"));
    failures += failed(mobj_report(experiment, "Vaddr,Bank,Function", NULL, "samples,i.cpu", NULL,
                                   0, &stream)) ||
                drain(&stream);
    failures += failed(mobj_events(experiment, "Thread,Vaddr", "IS_LOAD", "mem", NULL, &stream)) ||
                drain(&stream);
    failures += failed(mobj_diagnose(experiment, NULL, &json));
    free(json);
    mobj_close(experiment);
    return failures;
}

int main(int argc, char **argv) {
    enum {
        WENT_THROUGH = 40,
        FAILED
    };
    for (long round = 0; argc == 3; round++) {
        if (!fork()) {
            alarm(20);
            allowed = round * strtol(argv[2], NULL, 10);
            _exit(use(argv[1]) ? FAILED : WENT_THROUGH);
        }
        int status;
        wait(&status);
        if (!WIFEXITED(status) || WEXITSTATUS(status) != FAILED) {
            printf("%ld\n", round);
            return !WIFEXITED(status) || WEXITSTATUS(status) != WENT_THROUGH;
        }
    }
    return 2;
}
