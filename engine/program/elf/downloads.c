#include "program/elf/downloads.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define BRIEF_WAITS (2 * SECOND) // in all
#define PROGRESS_PAUSE (2 * SECOND)

enum {
    SILENT_SECONDS =
        15, // after which a server is given up, unless DEBUGINFOD_TIMEOUT says otherwise
    UNDER_WAY_LIMIT = 16,
};

struct download {
    char *build_id, *name;
    pthread_t thread;
    bool is_joined;
    long received;
    uint64_t last_news, last_told;
    char *path;
    const char *why_not;
};

static struct {
    void (*tell)(const char *line);
    pthread_mutex_t lock; // of all but `has_timed_out`
    ARRAY(struct download *) all;
    uint64_t waited;
    atomic_bool has_timed_out;
} downloads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *const timed_out = "the debuginfod server did not answer in time; try again, "
                                     "raise DEBUGINFOD_TIMEOUT, or install its debug symbols";

PRINTF_LIKE(1, 2) static void tell(const char *format, ...) {
    AUTO_FREE char *line = FORMATTED(format);
    downloads.tell(line);
}

static uint64_t silence_limit(void) {
    uint64_t seconds;
    if (!parse_number(getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "", &seconds))
        seconds = SILENT_SECONDS;
    return seconds && seconds < UINT32_MAX ? seconds * SECOND : UINT64_MAX;
}

// It is also called while the cache is being cleaned, when there is no URL. Not 0 gives up.
static int note_progress(debuginfod_client *client, long received, long size) {
    struct download *download = LOADED(debuginfod_get_user_data)(client);
    uint64_t now = monotonic_now();
    bool is_flowing = LOADED(debuginfod_get_url)(client) && size > 0 && received > 0;
    if (is_flowing && received > download->received) {
        download->received = received;
        download->last_news = now;
    }
    if (now - download->last_told >= PROGRESS_PAUSE) {
        download->last_told = now;
        if (is_flowing)
            tell("downloading debug information for %s: %s of %s", download->name,
                 show_bytes((uint64_t)received).text, show_bytes((uint64_t)size).text);
        else
            tell("waiting for debug information for %s from " DEBUGINFOD_URLS_ENV_VAR,
                 download->name);
    }
    return now - download->last_news > silence_limit();
}

static void *fetch(void *argument) {
    struct download *download = argument;
    debuginfod_client *client = LOADED(debuginfod_begin)();
    if (!client)
        return NULL;
    download->last_news = download->last_told = monotonic_now();
    LOADED(debuginfod_set_user_data)(client, download);
    LOADED(debuginfod_set_progressfn)(client, note_progress);
    AUTO_CLOSE int file = LOADED(debuginfod_find_debuginfo)(
        client, (const unsigned char *)download->build_id, 0, &download->path);
    bool was_asked = LOADED(debuginfod_get_url)(client);
    LOADED(debuginfod_end)(client);
    if (file >= 0 && was_asked)
        tell("downloaded debug information for %s", download->name);
    if (file >= 0)
        return NULL;
    if (file == -ETIME || monotonic_now() - download->last_news > silence_limit()) {
        download->why_not = timed_out;
        if (!atomic_exchange(&downloads.has_timed_out, true))
            tell("gave up on " DEBUGINFOD_URLS_ENV_VAR ", which does not answer");
    } else if (file != -ENOENT) {
        download->why_not = "it could not be fetched from the debuginfod server; check "
                            "DEBUGINFOD_URLS, or install its debug symbols";
    }
    return NULL;
}

// False when it is still under way after so many ns.
static bool join(struct download *download, uint64_t patience) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t end = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec + patience;
    struct timespec deadline = {(time_t)(end / SECOND), (long)(end % SECOND)};
    if (!download->is_joined)
        download->is_joined =
            !(patience == UINT64_MAX ? pthread_join(download->thread, NULL)
                                     : pthread_timedjoin_np(download->thread, NULL, &deadline));
    return download->is_joined;
}

static void destroy(struct download *download) {
    free(download->build_id);
    free(download->name);
    free(download->path);
    free(download);
}

static struct download *find_or_start(const char *build_id, const char *name) {
    size_t under_way = 0;
    ARRAY_EACH(known, &downloads.all) {
        if (!strcmp((*known)->build_id, build_id))
            return *known;
        under_way += !join(*known, 0);
    }
    if (under_way == UNDER_WAY_LIMIT || downloads.has_timed_out)
        return NULL;
    struct download *download = NEW(struct download);
    download->build_id = copy_string(build_id);
    download->name = printable_copy(name);
    if (pthread_create(&download->thread, NULL, fetch, download)) {
        destroy(download);
        return NULL;
    }
    ARRAY_PUSH(&downloads.all, download);
    return download;
}

static char *await(struct download *download, enum download_wait wait, const char **why_not) {
    uint64_t began = monotonic_now();
    // Even the last patience is enough for a file in the cache.
    uint64_t patience =
        max_u64(BRIEF_WAITS - min_u64(BRIEF_WAITS, downloads.waited), 20 * MILLISECOND);
    bool is_done = download && join(download, wait == DOWNLOAD_FULLY ? UINT64_MAX : patience);
    downloads.waited += monotonic_now() - began;
    if (is_done && download->path)
        return copy_string(download->path);
    *why_not = is_done                   ? download->why_not
               : downloads.has_timed_out ? timed_out
                                         : "its debug information had not come from the debuginfod "
                                           "server yet; record again to use it";
    return NULL;
}

char *download_debug_file(const char *build_id, const char *name, enum download_wait wait,
                          const char **why_not) {
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
    if (wait == DOWNLOAD_NEVER || !downloads.tell || !servers[strspn(servers, " ")] ||
        name[0] == '[')
        return NULL;
    CLEANUP(error_cleanup) struct error *missing = library_load(DEBUGINFOD_SONAME);
    if (missing) {
        *why_not = "DEBUGINFOD_URLS cannot be used without " DEBUGINFOD_SONAME
                   "; install that, or its debug symbols";
        return NULL;
    }
    pthread_mutex_lock(&downloads.lock);
    char *path = await(find_or_start(build_id, name), wait, why_not);
    pthread_mutex_unlock(&downloads.lock);
    return path;
}

void downloads_allow(void (*tell_line)(const char *line)) {
    downloads.tell = tell_line;
}

void downloads_finish(void) {
    ARRAY_EACH(download, &downloads.all) {
        if (!join(*download, 0))
            tell(
                "fetching debug information for %s, for the next recording; Ctrl-C loses only that",
                (*download)->name);
        join(*download, UINT64_MAX);
        destroy(*download);
    }
    ARRAY_FREE(&downloads.all);
}
