// Makes the channel, and tells the program where it is.
#include "base/text.h"
#include "collect/agent_link/heap_reader.h"
#include "collect/agent_link/library.h"
#include "collect/agent_link/outsiders.h"
#include "collect/agent_link/tasks.h"
#include "collect/agent_link/wait_slices.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <unistd.h>

static unsigned features_of(const struct agent_options *options) {
    return (options->sample_period ? FEATURE_SAMPLES : 0) |
           (options->sync != SYNC_OFF ? FEATURE_WAITS : 0) | (options->heap ? FEATURE_HEAP : 0);
}

static struct error *give_segment(int segment, uid_t user) {
    struct shmid_ds status;
    if (user == geteuid())
        return NULL;
    if (shmctl(segment, IPC_STAT, &status) == 0) {
        status.shm_perm.uid = user;
        if (shmctl(segment, IPC_SET, &status) == 0)
            return NULL;
    }
    return error_errno("cannot give the agent's shared memory to user %u", user);
}

static struct error *create_segment(struct agent_link *link, size_t size) {
    link->segment = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (link->segment < 0)
        return error_errno("cannot make %s of System V shared memory for the agent (see the "
                           "sysctls kernel.shmmax, shmall and shmmni)",
                           show_bytes(size).text);
    void *memory = shmat(link->segment, NULL, 0);
    struct error *error = NULL;
    if ((intptr_t)memory == -1)
        error = error_errno("cannot attach the agent's shared memory");
    else
        link->channel = memory;
    // Linux lets others attach a removed segment, and frees it with its last user: however the
    // recorder ends, nothing is left behind.
    shmctl(link->segment, IPC_RMID, NULL);
    return error ? error : give_segment(link->segment, link->options.user);
}

static void describe_channel(struct agent_link *link) {
    struct channel *channel = link->channel;
    if (getrandom(&link->cookie, sizeof link->cookie, GRND_NONBLOCK) < 0)
        link->cookie = hash_number(monotonic_now());
    channel->cookie = link->cookie;
    channel->version = CHANNEL_VERSION;
    channel->features = features_of(&link->options);
    channel->clock_offset = clock_offset;
    channel->date_at_zero = date_at_zero();
    channel->sample_period = link->options.sample_period;
    channel->epoch = link->origin = link->created_at = monotonic_now();
    channel->recorder = getpid();
    channel->paused = link->paused = link->options.paused;
    if (link->options.sync == SYNC_THRESHOLD)
        channel->wait_threshold = link->totals.sync_threshold = link->options.sync_threshold;
    if (link->options.sync == SYNC_CALIBRATE)
        channel->thin_below = link->totals.sync_threshold = calibrate_wait_threshold();
    link->waits.thin_below = channel->thin_below;
}

struct error *agent_link_create(const struct agent_options *options, struct agent_link **created) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = NEW(struct agent_link);
    link->options = *options;
    unsigned features = features_of(options);
    TRY(find_agent_library(options->user, &link->library));
    TRY(create_segment(link, segment_size(features)));
    describe_channel(link);
    char *segment = (char *)link->channel;
    if (features & FEATURE_WAITS)
        link->board = (struct wait_board *)(segment + wait_board_offset());
    if (features & FEATURE_HEAP)
        TRY(heap_reader_create((struct heap_log *)(segment + heap_log_offset(features)),
                               link->created_at, &link->heap));
    *created = TAKE(link);
    return NULL;
}

void agent_link_destroy(struct agent_link *link) {
    if (!link)
        return;
    if (link->channel)
        link->channel->closed = true;
    outsiders_destroy(link->outsiders);
    heap_reader_destroy(link->heap);
    if (link->channel)
        shmdt(link->channel);
    forget_processes(link);
    map_deinit(&link->waits.reported);
    batch_deinit(&link->arrived);
    batch_deinit(&link->outgoing);
    free(link->library);
    free(link);
}

static void prepend_to_variable(string_list *entries, const char *name, const char *value) {
    const char *old = getenv(name);
    ARRAY_PUSH(entries, old && *old ? format_string("%s=%s:%s", name, value, old)
                                    : format_string("%s=%s", name, value));
}

void agent_link_environment(const struct agent_link *link, string_list *entries) {
    ARRAY_PUSH(entries,
               format_string(CHANNEL_VARIABLE "=%d:%" PRIu64, link->segment, link->cookie));
    const char *library = link->library;
    if (strchr(library, ' ')) { // LD_PRELOAD splits at spaces; the search path does not
        library = file_name_of(link->library);
        AUTO_FREE char *folder = copy_substring(link->library, library - link->library);
        prepend_to_variable(entries, "LD_LIBRARY_PATH", folder);
    }
    prepend_to_variable(entries, "LD_PRELOAD", library);
    // Or a program built with AddressSanitizer refuses to start behind another library.
    prepend_to_variable(entries, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

void agent_link_begin(struct agent_link *link, uint32_t pid, uint64_t origin) {
    link->first_pid = pid;
    link->origin = origin;
    if (!link->options.follow)
        link->channel->only_pid = pid;
    link->outsiders = outsiders_watch(
        (struct outsider_search){pid, link->options.follow, link->options.user, link->segment,
                                 segment_size(features_of(&link->options))});
}

void agent_link_pause(struct agent_link *link, bool paused) {
    if (link->paused && !paused)
        link->resumed_at = monotonic_now();
    link->channel->paused = link->paused = paused;
}

struct agent_totals agent_link_totals(const struct agent_link *link) {
    const struct channel *channel = link->channel;
    struct agent_totals totals = link->totals;
    totals.images = channel->images;
    totals.lost_samples = channel->lost_samples;
    totals.lost_waits = channel->lost_waits;
    totals.paused_time = channel->paused_time;
    totals.threads_without_timer = channel->threads_without_timer;
    totals.heap_delay = channel->heap_delay;
    totals.heap_gaps = link->heap ? heap_reader_gaps(link->heap) : 0;
    return totals;
}

char *agent_link_outsiders(struct agent_link *link, bool *ran_alone) {
    return outsiders_describe(link->outsiders, ran_alone);
}
