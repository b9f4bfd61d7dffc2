// The C library, glibc above all, and what every process has: the loader and the vdso.
#include "program/process/space.h"

#include <ctype.h>

enum {
    ARENA_BYTES = 64 << 20, // glibc aligns the heap of each further arena to this
    ARENA_HEADER_LIMIT = 64,
};

static const struct lock_function lock_functions[] = {
    {"lll_lock_wait", WAIT_MUTEX},
    {"pthread_mutex_", WAIT_MUTEX},
    {"pthread_once", WAIT_MUTEX},
    {"pthread_rwlock_rdlock", WAIT_READ_LOCK},
    {"pthread_rwlock_timedrdlock", WAIT_READ_LOCK},
    {"pthread_rwlock_clockrdlock", WAIT_READ_LOCK},
    {"pthread_rwlock_", WAIT_WRITE_LOCK},
    {"new_sem_wait", WAIT_SEMAPHORE},
    {"sem_timedwait", WAIT_SEMAPHORE},
    {"sem_clockwait", WAIT_SEMAPHORE},
    {"pthread_barrier_wait", WAIT_BARRIER},
    {"pthread_cond_", WAIT_CONDITION},
    {"pthread_join", WAIT_JOIN},
    {"pthread_clockjoin", WAIT_JOIN},
    {"pthread_timedjoin", WAIT_JOIN},
    {0},
};

static const struct library_type types[] = {
    {"pthread_", TYPE_ONE_VALUE}, {"sem_t", TYPE_ONE_VALUE},  {"atomic_flag", TYPE_ONE_VALUE},
    {"__", TYPE_INTERNAL},        {"new_sem", TYPE_INTERNAL}, {0},
};

// Such as xmalloc, g_malloc0_n, PyMem_RawCalloc and sqlite3MallocZero, but not malloc_test.
static bool ends_like_allocator(const char *function) {
    static const char *const stems[] = {"malloc", "calloc",       "realloc",      "zalloc",
                                        "valloc", "memalign",     "strdup",       "strndup",
                                        "memdup", "alignedalloc", "reallocarray", "xpalloc"};
    static const char *const tails[] = {"",      "n",     "zero",    "raw",
                                        "rawnn", "array", "aligned", "ordie"};
    AUTO_FREE char *letters = copy_string(function);
    size_t length = 0;
    for (const unsigned char *next = (const unsigned char *)function; *next && *next != '<'; next++)
        if (isalpha(*next))
            letters[length++] = (char)tolower(*next);
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        letters[length] = '\0';
        if (!ends_with(letters, tails[i]))
            continue;
        AUTO_FREE char *head = copy_substring(letters, length - strlen(tails[i]));
        for (size_t j = 0; j < COUNT_OF(stems); j++)
            if (ends_with(head, stems[j]))
                return true;
    }
    return false;
}

static bool is_allocator(const char *function) {
    return STARTS_WITH_ANY(function, "_obstack_", "__libc_alloc_buffer") ||
           ends_like_allocator(function);
}

// In 32-bit words, as glibc lays them out on 64-bit machines.
enum {
    MUTEX_LOCK = 0,
    MUTEX_OWNER = 2,
    MUTEX_USERS = 3,
    MUTEX_KIND = 4,
    MUTEX_KIND_LIMIT = 1024,
    RWLOCK_PHASE_FUTEX = 2,
    RWLOCK_WRITERS_FUTEX = 3,
    RWLOCK_WRITER = 6,
};

// glibc's own locks are one bare word, so what follows it must look like the rest of a mutex.
static uint32_t lock_owner(enum wait_kind kind, const struct lock_copy *lock) {
    const uint32_t *words = lock->words;
    if (kind == WAIT_MUTEX)
        return words[MUTEX_LOCK] && words[MUTEX_USERS] && words[MUTEX_KIND] < MUTEX_KIND_LIMIT
                   ? words[MUTEX_OWNER]
                   : 0;
    size_t futex = lock->address % sizeof(uint64_t) ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX;
    return words[RWLOCK_WRITER - (lock->is_futex_word ? futex : 0)];
}

static bool runs_anywhere(struct space *space) {
    (void)space; // a static program has no file to know it by
    return true;
}

static bool is_arena(struct space *space, const struct mapping *mapping) {
    uint64_t arena; // such a heap starts with a pointer to just after the header of one
    uint64_t start = mapping->start & -(uint64_t)ARENA_BYTES;
    return mapping->end - start <= ARENA_BYTES && space_read(space, start, &arena, sizeof arena) &&
           arena % ARENA_BYTES && arena % ARENA_BYTES <= ARENA_HEADER_LIMIT;
}

const struct runtime libc_runtime = {
    .libraries = NAMES("libc.so", "libc-", "libpthread", "libgcc_s", "libatomic", "ld-linux",
                       "ld-musl", "["),
    .source_folders = NAMES("/usr/include/", "/usr/lib/", "/usr/local/include/"),
    .thread_starts = NAMES("start_thread"),
    .lock_functions = lock_functions,
    .lock_owner = lock_owner,
    .types = types,
    .is_allocator = is_allocator,
    .runs_in = runs_anywhere,
    .is_heap = is_arena,
};
