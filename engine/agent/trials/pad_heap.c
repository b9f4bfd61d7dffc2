// Preloaded by `mobj try pad-heap`: gives heap blocks cache lines of their own. The blocks still
// come from the program's allocator, so its free takes them back.
#include "agent/trials/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak backtrace // not in musl

enum {
    LINE_PAIR = 128,   // some CPUs fetch lines in pairs, and some have lines as long
    LARGE = 128 << 10, // from here on, clearing or copying a block costs more than its ends do
    OWN_FRAMES = 4,
    LOOKS = 200, // at the call chains of one caller and size, and then at one in so many
    SLOTS = 1 << 16,
};

#define CALLER() __builtin_return_address(0)
#define IS_PADDED(size) (!is_inside && wants(CALLER(), size))

static struct {
    void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
} next;

static struct way { uint64_t caller, site, least, most; } ways[PAD_WAYS_LIMIT];

static size_t way_count;
static bool pads_all, lists_chains;
static char log_path[PATH_MAX], own_path[PATH_MAX];
static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_inside;

// Older C libraries allocate while they look up, and get by when that fails.
static bool find_next(void) {
    if (next.malloc || is_inside)
        return next.malloc;
    is_inside = true;
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    is_inside = false;
    return true;
}

// Tells a call from others wherever its file was loaded: its place in a page, and its last bytes.
static uint64_t mark_of(const void *return_address) {
    uint32_t code;
    memcpy(&code, (const char *)return_address - sizeof code, sizeof code);
    return ((uintptr_t)return_address & 0xfff) << 32 | code;
}

static void append_to_log(const char *text, size_t length) {
    int saved = errno, file = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file >= 0) {
        (void)!write(file, text, length);
        close(file);
    }
    errno = saved;
}

struct chain {
    void *frames[OWN_FRAMES + PAD_CHAIN_LIMIT];
    int first, end;
};

static struct chain chain_from(const void *caller) {
    struct chain chain = {0};
    is_inside = true;
    chain.end = backtrace ? backtrace(chain.frames, OWN_FRAMES + PAD_CHAIN_LIMIT) : 0;
    is_inside = false;
    while (chain.first < chain.end && chain.frames[chain.first] != caller)
        chain.first++;
    return chain;
}

struct listing {
    const void *frame;
    size_t length;
    char text[4096];
};

static int list_frame(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct listing *listing = context;
    uintptr_t address = (uintptr_t)listing->frame - module->dlpi_addr;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        size_t room = sizeof listing->text - listing->length;
        int length =
            snprintf(listing->text + listing->length, room, "%" PRIx64 " %lx %s\n",
                     mark_of(listing->frame), address - segment->p_vaddr + segment->p_offset,
                     *module->dlpi_name ? module->dlpi_name : own_path);
        listing->length += (size_t)length < room ? (size_t)length : 0;
        return 1;
    }
    return 0;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static __attribute__((noinline)) void list_chain(const void *caller, size_t size) {
    static _Atomic uint32_t calls[SLOTS];
    static _Atomic uint64_t listed[SLOTS];
    int size_bits = 64 - __builtin_clzll(size | 1);
    uint64_t hash = mix((uintptr_t)caller, size < 4096 ? size : (uint64_t)size_bits);
    uint32_t call = atomic_fetch_add(&calls[hash % SLOTS], 1);
    if (call >= LOOKS && call % LOOKS)
        return;
    struct chain chain = chain_from(caller);
    for (int i = chain.first; i < chain.end; i++)
        hash = mix(hash, (uintptr_t)chain.frames[i]);
    if (atomic_exchange(&listed[hash % SLOTS], hash) == hash)
        return;
    struct listing listing;
    listing.length = (size_t)sprintf(listing.text, "= %zx\n", size);
    for (int i = chain.first; i < chain.end; i++) {
        listing.frame = chain.frames[i];
        dl_iterate_phdr(list_frame, &listing);
    }
    append_to_log(listing.text, listing.length);
}

// Only a call that came through a wrapper, with a size that the site asks for, is unwound.
static bool is_from_site(const void *caller, size_t size) {
    uint64_t mark = mark_of(caller);
    bool may_be = false;
    for (const struct way *way = ways; way < ways + way_count; way++) {
        if (way->site == mark)
            return true;
        may_be |= way->caller == mark && way->least <= size && size <= way->most;
    }
    if (!may_be)
        return false;
    struct chain chain = chain_from(caller);
    for (int i = chain.first; i < chain.end; i++)
        for (const struct way *way = ways; way < ways + way_count; way++)
            if (way->site == mark_of(chain.frames[i]))
                return true;
    return false;
}

static bool wants(const void *caller, size_t size) {
    if (lists_chains)
        list_chain(caller, size);
    return size < SIZE_MAX / 2 && (pads_all || (way_count && is_from_site(caller, size)));
}

static void *padded(size_t size) {
    static atomic_bool has_told;
    if (*log_path && !has_told && !atomic_exchange(&has_told, true))
        append_to_log("padded\n", strlen("padded\n"));
    void *block = NULL;
    if (next.posix_memalign(&block, LINE_PAIR, ((size ?: 1) + LINE_PAIR - 1) & -(size_t)LINE_PAIR))
        errno = ENOMEM;
    return block;
}

void *malloc(size_t size) {
    return !find_next() ? NULL : IS_PADDED(size) ? padded(size) : next.malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    size_t bytes;
    if (!find_next())
        return NULL;
    if (__builtin_mul_overflow(nmemb, size, &bytes) || bytes >= LARGE || !IS_PADDED(bytes))
        return next.calloc(nmemb, size);
    void *block = padded(bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void *realloc(void *ptr, size_t size) {
    if (!find_next())
        return NULL;
    if (!size || size >= LARGE || !IS_PADDED(size))
        return next.realloc(ptr, size);
    size_t held = ptr ? malloc_usable_size(ptr) : 0;
    if ((uintptr_t)ptr % LINE_PAIR == 0 && size <= (held & -(size_t)LINE_PAIR) && held < LARGE)
        return ptr;
    void *block = padded(size);
    if (block && ptr) {
        memcpy(block, ptr, held < size ? held : size);
        free(ptr);
    }
    return block;
}

static void read_ways(const char *text) {
    for (char *rest = (char *)text; *rest && way_count < PAD_WAYS_LIMIT; rest++) {
        struct way way;
        way.caller = read_number(rest, &rest, 16);
        way.site = read_number(rest, &rest, 16);
        way.least = read_number(rest, &rest, 16);
        way.most = read_number(rest, &rest, 16);
        if (*rest != ';')
            return;
        ways[way_count++] = way;
    }
}

__attribute__((constructor)) static void start(void) {
    const char *choice = getenv(PAD_VARIABLE);
    snprintf(log_path, sizeof log_path, "%s", getenv(TRIAL_LOG_VARIABLE) ?: "");
    find_next();
    if (choice && strcmp(choice, "all") == 0) {
        pads_all = true;
        return;
    }
    chain_from(NULL); // the first backtrace loads the unwinder
    if (choice)
        read_ways(choice);
    lists_chains = !choice && *log_path && readlink("/proc/self/exe", own_path, PATH_MAX - 1) > 0;
}
