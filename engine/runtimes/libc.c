// The C library, glibc above all, and what every process has: the loader and the vdso.
#include "program/process/space.h"

#include <ctype.h>
#include <unistd.h>

enum {
    ARENA_BYTES = 64 << 20, // glibc aligns the heap of each further arena to this
    ARENA_HEADER_LIMIT = 64,
    CHUNK_HEADER_BYTES = 16,
    CHUNK_ALIGNMENT = 16,
    SMALLEST_CHUNK = 32,
    CHUNKS_CHECKED =
        3, // after a block, so that data which looks like one header is not taken for it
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
    {"sem_wait", WAIT_SEMAPHORE},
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

enum chunk_flag { // in the low bits of a size
    PREVIOUS_IN_USE = 1,
    HAS_OWN_MAPPING = 2,
    CHUNK_FLAGS = 7,
};

struct chunk_header {
    uint64_t previous_size, size;
};

// The size of the chunk at an address in a heap, or 0.
static uint64_t heap_chunk_size(const struct mapping *heap, uint64_t chunk,
                                struct chunk_header header) {
    uint64_t size = header.size & ~(uint64_t)CHUNK_FLAGS;
    bool is_sound = size >= SMALLEST_CHUNK && size % CHUNK_ALIGNMENT == 0 &&
                    !(header.size & HAS_OWN_MAPPING) && size <= heap->end - chunk + ARENA_BYTES;
    return is_sound ? size : 0;
}

static bool starts_row_of_chunks(struct space *space, const struct mapping *heap, uint64_t chunk,
                                 struct chunk_header header) {
    for (unsigned checked = 0;; checked++) {
        uint64_t size = heap_chunk_size(heap, chunk, header);
        chunk += size;
        if (!size || checked == CHUNKS_CHECKED ||
            (checked && chunk % PAGE_BYTES == 0)) // the last ends a page
            return size;
        if (!space_read(space, chunk, &header, sizeof header) ||
            (!checked && !(header.size & PREVIOUS_IN_USE)))
            return false;
    }
}

static bool measure_block(struct space *space, uint64_t start, uint64_t *least, uint64_t *most) {
    uint64_t chunk = start - CHUNK_HEADER_BYTES;
    const struct mapping *mapping = space_find(space, chunk);
    struct chunk_header header;
    if (start % CHUNK_ALIGNMENT || !mapping || mapping->module ||
        !space_read(space, chunk, &header, sizeof header))
        return false;
    uint64_t size = header.size & ~(uint64_t)CHUNK_FLAGS;
    if ((header.size & CHUNK_FLAGS) == HAS_OWN_MAPPING) { // `previous_size` was skipped to align it
        *most = size - CHUNK_HEADER_BYTES;
        *least = *most - min_u64(*most, (uint64_t)getpagesize() + CHUNK_ALIGNMENT +
                                            (header.previous_size ? start & -start : 0));
        return size > CHUNK_HEADER_BYTES && (chunk - header.previous_size) % PAGE_BYTES == 0 &&
               (chunk + size) % PAGE_BYTES == 0 && space_find(space, chunk + size - 1);
    }
    *most = size - sizeof header.size; // a block runs on into the next one's `previous_size`
    *least = *most - min_u64(*most, size == SMALLEST_CHUNK ? *most : 2 * CHUNK_ALIGNMENT - 1);
    return starts_row_of_chunks(space, mapping, chunk, header);
}

const struct runtime libc_runtime = {
    .libraries = NAMES("libc.so", "libc-", "libpthread", "libgcc_s", "libatomic", "ld-linux",
                       "ld-musl", "["),
    .source_folders = NAMES("/usr/include/", "/usr/lib/", "/usr/local/include/"),
    .thread_starts = NAMES("start_thread"),
    .pass_throughs =
        NAMES("memset", "memcpy", "memmove", "strcpy", "strncpy", "__memset_chk", "__memcpy_chk"),
    .lock_functions = lock_functions,
    .lock_owner = lock_owner,
    .types = types,
    .is_allocator = is_allocator,
    .runs_in = runs_anywhere,
    .is_heap = is_arena,
    .measure_block = measure_block,
};
