#include "api/handle.h"

#include "base/recovery.h"

#include <errno.h>
#include <locale.h>

struct error no_memory_error = {
    ERROR_FAILURE, ENOMEM,
    "out of memory; open the experiment again, and narrow the filter or group by a coarser object"};

struct mobj_experiment *handle_create(void) {
    struct mobj_experiment *handle = calloc(1, sizeof *handle);
    if (handle) {
        handle->references = 1;
        pthread_mutex_init(&handle->lock, NULL);
    }
    return handle;
}

void handle_release(struct mobj_experiment *handle) {
    if (atomic_fetch_sub(&handle->references, 1) > 1)
        return;
    if (!handle->ran_out_of_memory) {
        analysis_destroy(handle->analysis);
        string_list_deinit(&handle->names);
    }
    pthread_mutex_destroy(&handle->lock);
    free(handle);
}

struct errand {
    struct mobj_experiment *handle;
    handle_work *work;
    void *context;
    struct error *error;
};

static void run_errand(void *context) {
    struct errand *errand = context;
    errand->error = errand->work(errand->handle, errand->context);
}

struct error *handle_run(struct mobj_experiment *handle, handle_work *work, void *context) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return &no_memory_error;
    locale_t hosts = uselocale(plain);
    struct errand errand = {handle, work, context, &no_memory_error};
    pthread_mutex_lock(&handle->lock);
    if (!handle->ran_out_of_memory)
        handle->ran_out_of_memory = !run_with_recovery(run_errand, &errand);
    pthread_mutex_unlock(&handle->lock);
    uselocale(hosts);
    freelocale(plain);
    return errand.error;
}

void handle_destroy_error(struct error *error) {
    if (error != &no_memory_error)
        error_destroy(error);
}

void handle_add_warnings(struct mobj_experiment *handle, json_t *answer) {
    string_list *warnings = analysis_warnings(handle->analysis);
    ARRAY_EACH(warning, warnings)
        json_array_append_new(json_object_get(answer, "notes"), json_string(*warning));
    string_list_deinit(warnings);
}

char *json_text(const json_t *json) {
    // Not json_dumps(): the host may have given jansson an allocator of its own.
    size_t flags = JSON_REAL_PRECISION(15), length = json_dumpb(json, NULL, 0, flags);
    char *text = allocate(length + 1, 1);
    if (!length || json_dumpb(json, text, length, flags) != length)
        out_of_memory();
    return text;
}
