// The agent's life in a process: attaching to the recorder, fork, and the end.
#include "agent/agent.h"

#include <signal.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static _Atomic unsigned features_before_attaching = FEATURE_UNSTARTED;
struct agent agent = {.features = &features_before_attaching};
__thread struct agent_thread this_thread;

static unsigned wanted_features;
static __thread uint64_t fork_time __attribute__((tls_model("initial-exec")));

static struct channel *attach_channel(void) {
    const char *value = getenv(CHANNEL_VARIABLE);
    if (!value)
        return NULL;
    char *rest;
    int segment = (int)strtol(value, &rest, 10);
    struct shmid_ds status;
    if (*rest != ':' || shmctl(segment, IPC_STAT, &status) ||
        status.shm_segsz < sizeof(struct channel))
        return NULL;
    struct channel *channel = shmat(segment, NULL, 0);
    if ((intptr_t)channel == -1)
        return NULL;
    if (channel->cookie != strtoull(rest + 1, NULL, 10) || channel->version != CHANNEL_VERSION ||
        status.shm_segsz < segment_size(channel->features)) {
        shmdt(channel);
        return NULL;
    }
    madvise(channel, status.shm_segsz, MADV_DONTDUMP);
    return channel;
}

// In another pid namespace, this process's ids would name other processes to the recorder.
static bool is_followed(const struct channel *channel) {
    struct stat status;
    if (channel->pid_namespace && stat("/proc/self/ns/pid", &status) == 0 &&
        status.st_ino != channel->pid_namespace)
        return false;
    return !channel->closed && (!channel->only_pid || channel->only_pid == (uint32_t)getpid());
}

// `parent_pid` is 0 after exec.
static void begin_process(uint32_t parent_pid, uint32_t parent_tid, uint64_t time) {
    agent.pid = getpid();
    adopt_thread();
    if (wanted_features & FEATURE_HEAP)
        log_begin(parent_pid, time);
    send_task(parent_pid ? AGENT_FORK : AGENT_EXEC, parent_pid, parent_tid);
    *agent.features = wanted_features;
    if (wanted_features & FEATURE_SAMPLES) {
        if (!parent_pid)
            send_maps();
        sampler_claim_signal();
        sampler_start_thread();
    }
}

static void before_fork(void) {
    if (!agent_features())
        return;
    adopt_thread();
    fork_time = log_fork();
}

static void after_fork_in_child(void) {
    KEEP_ERRNO;
    uint32_t parent_tid = this_thread.tid;
    uint64_t time = fork_time;
    fork_time = 0;
    *agent.features = 0;
    agent.sampled_since_maps = false;
    this_thread = (struct agent_thread){.stack_low = this_thread.stack_low,
                                        .stack_high = this_thread.stack_high};
    if (time && is_followed(agent.channel))
        begin_process(agent.pid, parent_tid, time);
}

static void attach(void) {
    struct channel *channel = attach_channel();
    if (!channel)
        return;
    long page = is_followed(channel)
                    ? syscall(SYS_mmap, NULL, SMALLEST_PAGE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : -1;
    if (page == -1) {
        shmdt(channel);
        return;
    }
    madvise((void *)page, SMALLEST_PAGE, MADV_WIPEONFORK);
    wanted_features = channel->features & (FEATURE_SAMPLES | FEATURE_WAITS | FEATURE_HEAP);
    agent.channel = channel;
    agent.board = (struct wait_board *)((char *)channel + wait_board_offset());
    agent.log = (struct heap_log *)((char *)channel + heap_log_offset(wanted_features));
    agent.features = (_Atomic unsigned *)page;
    channel->images++;
    threads_init();
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    begin_process(0, 0, monotonic_now());
}

// The process has one thread here, since pthread_create is among the wrappers that lead here.
unsigned agent_start(void) {
    KEEP_ERRNO;
    features_before_attaching = 0;
    if (!next.malloc)
        find_next_functions();
    if (environ)
        attach();
    else // libc has not started yet
        features_before_attaching = FEATURE_UNSTARTED;
    return *agent.features & ~FEATURE_UNSTARTED;
}

__attribute__((constructor)) static void start_at_load(void) {
    KEEP_ERRNO;
    if (agent_features() & FEATURE_HEAP)
        follow_operators();
    features_before_attaching = 0;
}

bool agent_is_closed(void) {
    if (!atomic_load_explicit(&agent.channel->closed, memory_order_relaxed))
        return false;
    *agent.features = 0;
    return true;
}

void check_recorder(void) {
    if (kill((pid_t)agent.channel->recorder, 0) && errno == ESRCH)
        agent.channel->closed = true;
}

// The recorder reads the mappings a little after the samples, which is too late for those that are
// about to go.
static void keep_mappings(void) {
    if (agent_features() & FEATURE_SAMPLES && agent.pid == (uint32_t)getpid() &&
        atomic_exchange(&agent.sampled_since_maps, false))
        send_maps();
}

__attribute__((destructor)) static void stop_at_exit(void) {
    keep_mappings();
}

EXPORT void _exit(int status) {
    keep_mappings();
    next._exit(status);
    __builtin_unreachable();
}

EXPORT int dlclose(void *handle) {
    keep_mappings();
    int result = next.dlclose(handle);
    if (agent_features() & FEATURE_HEAP)
        forget_frame_rules();
    return result;
}
