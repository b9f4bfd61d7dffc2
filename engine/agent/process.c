// The agent's life in a process: attaching to the recorder, fork, and the end.
#include "agent/agent.h"

#include <sys/shm.h>

typedef void fork_handler(void);

// glibc has the first, to which a program's own copy of pthread_atfork leads, and musl the second.
__attribute__((weak)) int __register_atfork(fork_handler *before, fork_handler *in_parent,
                                            fork_handler *in_child, void *module);
#pragma weak pthread_atfork

static _Atomic unsigned features_before_attaching = FEATURE_UNSTARTED;
struct agent agent = {.features = &features_before_attaching};
__thread struct agent_thread this_thread;

static unsigned wanted_features;
static __thread uint64_t fork_time;

// Not strtoul, which newer headers rename to a function that older libraries lack.
static uint64_t read_decimal(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (**text - '0');
    return number;
}

static bool is_followed(const struct channel *channel) {
    return !channel->closed && (!channel->only_pid || channel->only_pid == KERNEL(getpid));
}

static struct channel *attach_channel(void) {
    const char *value = getenv(CHANNEL_VARIABLE);
    uint64_t segment = value ? read_decimal(&value) : 0;
    struct shmid_ds status = {0};
    if (!value || *value++ != ':' || KERNEL(shmctl, segment, IPC_STAT, &status) ||
        status.shm_segsz < sizeof(struct channel))
        return NULL;
    long address = KERNEL(shmat, segment, NULL, 0);
    if (address < 0)
        return NULL;
    struct channel *channel = (struct channel *)address;
    // In another pid namespace the segment's creator has another id or none, and this process's ids
    // would name other processes to the recorder.
    if (channel->cookie != read_decimal(&value) || channel->version != CHANNEL_VERSION ||
        status.shm_segsz < segment_size(channel->features) ||
        (uint32_t)status.shm_cpid != channel->recorder || !is_followed(channel)) {
        KERNEL(shmdt, channel);
        return NULL;
    }
    KERNEL(madvise, channel, status.shm_segsz, MADV_DONTDUMP);
    return channel;
}

// `parent_pid` is 0 after exec.
static void begin_process(uint32_t parent_pid, uint32_t parent_tid, uint64_t time) {
    agent.pid = KERNEL(getpid);
    adopt_thread();
    if (wanted_features & FEATURE_HEAP)
        log_begin(parent_pid, time);
    send_task(parent_pid ? AGENT_FORK : AGENT_EXEC, parent_pid, parent_tid);
    *agent.features = wanted_features;
    if (wanted_features & FEATURE_SAMPLES) {
        if (!parent_pid)
            send_maps();
        sampler_init();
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
    agent.forked_among_threads |= agent.has_started_threads;
    this_thread = (struct agent_thread){.stack_low = this_thread.stack_low,
                                        .stack_high = this_thread.stack_high,
                                        .signal_stack = this_thread.signal_stack};
    // A parent has no id in the pid namespace that it made for its children.
    if (!time || !is_followed(agent.channel) || KERNEL(getppid) == 0)
        return;
    forget_used_items();
    align_clock();
    begin_process(agent.pid, parent_tid, time);
}

static void attach(void) {
    struct channel *channel = attach_channel();
    if (!channel)
        return;
    long page = KERNEL(mmap, NULL, SMALLEST_PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0) {
        KERNEL(shmdt, channel);
        return;
    }
    KERNEL(madvise, page, SMALLEST_PAGE, MADV_WIPEONFORK);
    agent.page_size = getpagesize();
    wanted_features = channel->features & (FEATURE_SAMPLES | FEATURE_WAITS | FEATURE_HEAP);
    agent.channel = channel;
    agent.board = (struct wait_board *)((char *)channel + wait_board_offset());
    agent.log = (struct heap_log *)((char *)channel + heap_log_offset(wanted_features));
    agent.features = (_Atomic unsigned *)page;
    channel->images++;
    agent.asks_kernel_for_time = !is_libcs_own(next.clock_gettime); // which may fake the time
    address_space_init(wanted_features);
    align_clock();
    threads_init();
    if (next.is_glibc)
        __register_atfork(before_fork, NULL, after_fork_in_child, NULL);
    else
        pthread_atfork(before_fork, NULL, after_fork_in_child);
    begin_process(0, 0, agent_now());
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
    if (KERNEL(kill, agent.channel->recorder, 0) == -ESRCH)
        agent.channel->closed = true;
}

// The recorder reads the mappings a little after the samples, which is too late for those that are
// about to go.
static void keep_mappings(void) {
    if (agent_features() & FEATURE_SAMPLES && is_own_process() &&
        atomic_exchange(&agent.sampled_since_maps, false))
        send_maps();
}

void withdraw(void) {
    KEEP_ERRNO;
    keep_mappings();
    adopt_thread();
    send_task(AGENT_WITHDRAW, 0, 0);
    if (enter_allocator()) { // its blocks will be freed unseen
        log_begin(0, agent_now());
        leave_allocator();
    }
    *agent.features = 0;
    agent.has_withdrawn = true;
    for (struct signal_stack *stack = first_signal_stack(); stack; stack = stack->next)
        stop_timer(stack);
    char *channel = getenv(CHANNEL_VARIABLE);
    if (channel && *channel) // a filter lasts across exec
        *channel = CHANNEL_WITHDRAWN;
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
