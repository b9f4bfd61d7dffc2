// Java, on HotSpot. docs/runtimes.md says what is read, and how.
#include "runtimes/java/data.h"
#include "runtimes/java/frames.h"
#include "runtimes/java/locks.h"

#include <inttypes.h>

static const struct lock_function lock_functions[] = {
    {"jdk.internal.misc.Unsafe.park", WAIT_CONDITION},
    {"ObjectMonitor::", WAIT_MUTEX},
    {"java.util.concurrent.locks.", WAIT_MUTEX},
    {"java.util.concurrent.Semaphore", WAIT_SEMAPHORE},
    {0},
};

static bool is_allocator(const char *function) {
    return starts_with(function, "AllocateHeap");
}

static bool is_own_function(const char *function) {
    return STARTS_WITH_ANY(function, "java.", "javax.", "jdk.", "sun.");
}

static bool speaks_for(const struct code_names *code) {
    return !strcmp(code->module, JAVA_COMPILED) || !strcmp(code->module, JAVA_INTERPRETED);
}

static bool advise(const struct advice_request *request, struct text *advice) {
    switch (request->remedy) {
    case REMEDY_SEPARATE:
        text_format(advice,
                    "Give what each thread writes a cache line of its own. Mark the field or its "
                    "class @Contended (from jdk.internal.vm.annotation; it needs "
                    "-XX:-RestrictContended), or put %" PRIu64
                    " long fields between them in a chain of "
                    "subclasses, as the JVM reorders the fields of one class. In an array, use "
                    "elements %" PRIu64 " bytes apart. For a counter, use a LongAdder.",
                    request->line_size / 8, request->line_size);
        return true;
    case REMEDY_SHARED_COUNTER:
        text_add(advice,
                 "Padding will not help. If this is a counter, use a LongAdder, which keeps a "
                 "cell for each CPU and adds them up when it is read. Otherwise give each "
                 "thread its own copy, or update it less often.");
        return true;
    case REMEDY_BUSY_LOCK:
        text_add(advice,
                 "Hold the lock for less, or take it less often: move work out of the locked "
                 "block, or give each part of the data a lock of its own. A "
                 "ConcurrentHashMap or a LongAdder needs no lock of yours.");
        return true;
    default:
        return false;
    }
}

const struct runtime java_runtime = {
    .libraries = NAMES("libjvm.so", "libjava.so", "libjli.so", "libnio.so"),
    .helper_threads = NAMES(
        "CompileBroker::compiler_thread_loop", "ConcurrentGCThread::run", "WorkerThread::run",
        "GangWorker::", "VMThread::run", "WatcherThread::run",
        "ServiceThread::", "MonitorDeflationThread::", "NotificationThread::", "NMethodSweeper::",
        "signal_thread_entry", "java.lang.ref.Reference$ReferenceHandler.",
        "java.lang.ref.Finalizer$FinalizerThread.", "jdk.internal.ref.CleanerImpl.run"),
    .is_own_function = is_own_function,
    .lock_functions = lock_functions,
    .is_allocator = is_allocator,
    .speaks_for = speaks_for,
    .advise = advise,
    .runs_in = jvm_runs_in,
    .find_generated = java_find_code,
    .name_generated = java_name_code,
    .name_frame = java_name_frame,
    .step = java_step,
    .is_heap = java_is_heap,
    .name_data = java_name_data,
    .explain_sleep = java_explain_sleep,
};

static bool is_in_machine(const struct code_names *code) {
    return !strcmp(code->module, "libjvm.so");
}

static bool advise_on_machine(const struct advice_request *request, struct text *advice) {
    (void)request;
    text_add(advice, "This is the virtual machine's own data, not the program's. If the collector "
                     "uses it, allocate less or give it a larger heap (-Xmx).");
    return true;
}

const struct runtime hotspot_runtime = {
    .speaks_for = is_in_machine,
    .advise = advise_on_machine,
};
