#include "collect/host/pages.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/small_files.h"
#include "base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/kernel-page-flags.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CACHED_PAGES = 4096,
    OPEN_PAGEMAPS = 64
};

#define TRUSTED_FOR (100 * MILLISECOND)
#define PAGE_IS_PRESENT_BIT (UINT64_C(1) << 63)
#define FRAME_MASK ((UINT64_C(1) << 55) - 1)

// PAGEMAP_SCAN (Linux 6.7), which older headers lack. It tells a huge page without privilege.
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, required, any_of, returned;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)
#define CATEGORY_HUGE (UINT64_C(1) << 6)

struct page {
    uint64_t space, number, read_at;
    uint64_t frame, size; // 0 when unknown
    int node;             // negative when unknown
};

struct pagemap {
    uint64_t space;
    int descriptor;
};

struct pages {
    uint64_t base_size, huge_size;
    bool has_one_node, has_other_huge_sizes, can_scan;
    int frame_flags; // /proc/kpageflags, or -1
    struct pagemap pagemaps[OPEN_PAGEMAPS];
    struct page cache[CACHED_PAGES];
};

static bool has_pool_of_other_size(uint64_t huge_size) {
    glob_t pools;
    if (glob("/sys/kernel/mm/hugepages/hugepages-*kB/nr_hugepages", 0, NULL, &pools) != 0)
        return false;
    bool found = false;
    for (size_t index = 0; index < pools.gl_pathc; index++) {
        const char *path = pools.gl_pathv[index];
        uint64_t size = 1024 * strtoull(strrchr(path, '-') + 1, NULL, 10);
        found |= size != huge_size && procfs_number(path, 0) > 0;
    }
    globfree(&pools);
    return found;
}

struct pages *pages_create(void) {
    struct pages *pages = NEW(struct pages);
    char nodes[64];
    pages->base_size = (uint64_t)getpagesize();
    pages->huge_size = pages->base_size * (pages->base_size / 8); // what one page table maps
    pages->has_one_node = !procfs_read(nodes, sizeof nodes, "/sys/devices/system/node/online") ||
                          strcmp(nodes, "0\n") == 0;
    pages->has_other_huge_sizes = has_pool_of_other_size(pages->huge_size);
    pages->frame_flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int own = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    pages->can_scan =
        ioctl(own, SCAN_PAGEMAP, &(struct scan_request){.size = sizeof(struct scan_request)}) >= 0;
    for (size_t index = 0; index < OPEN_PAGEMAPS; index++)
        pages->pagemaps[index].descriptor = -1;
    return pages;
}

void pages_destroy(struct pages *pages) {
    if (!pages)
        return;
    for (size_t index = 0; index < OPEN_PAGEMAPS; index++)
        close_pointed(&pages->pagemaps[index].descriptor);
    close_pointed(&pages->frame_flags);
    free(pages);
}

// 0 when it cannot be read.
static uint64_t read_word(int descriptor, uint64_t index) {
    uint64_t word;
    bool whole = pread(descriptor, &word, sizeof word, (off_t)(index * sizeof word)) == sizeof word;
    return whole ? word : 0;
}

static int pagemap_of(struct pages *pages, uint64_t space, uint32_t tid) {
    struct pagemap *slot = &pages->pagemaps[space % OPEN_PAGEMAPS];
    if (slot->space != space || slot->descriptor < 0) {
        close_pointed(&slot->descriptor);
        char path[32];
        snprintf(path, sizeof path, "/proc/%u/pagemap", tid);
        *slot = (struct pagemap){space, open(path, O_RDONLY | O_CLOEXEC)};
    }
    return slot->descriptor;
}

// The page size that smaps gives the mapping, which is the base size but for hugetlbfs.
static uint64_t mapping_page_size(uint32_t tid, uint64_t address) {
    AUTO_FREE char *path = format_string("/proc/%u/smaps", tid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool inside = false;
    while (file && getline(&line, &capacity, file) > 0) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            inside = start <= address && address < strtoull(rest + 1, NULL, 16);
        else if (inside && starts_with(line, "KernelPageSize:"))
            return 1024 * strtoull(strchr(line, ':') + 1, NULL, 10);
    }
    return 0;
}

// False when it cannot be told.
static bool tell_if_huge(const struct pages *pages, int pagemap, const struct page *page,
                         bool *is_huge) {
    uint64_t per_huge = pages->huge_size / pages->base_size;
    if (page->frame && !pages->has_other_huge_sizes && (page->frame ^ page->number) % per_huge) {
        *is_huge = false; // a huge page is aligned alike in both address spaces
        return true;
    }
    if (pages->can_scan) {
        struct scan_region region;
        struct scan_request request = {.size = sizeof request,
                                       .start = page->number * pages->base_size,
                                       .end = (page->number + 1) * pages->base_size,
                                       .regions = (uintptr_t)&region,
                                       .region_count = 1,
                                       .required = CATEGORY_HUGE,
                                       .returned = CATEGORY_HUGE};
        int found = ioctl(pagemap, SCAN_PAGEMAP, &request);
        *is_huge = found > 0;
        return found >= 0;
    }
    if (!page->frame || pages->frame_flags < 0)
        return false;
    *is_huge = read_word(pages->frame_flags, page->frame) & (1u << KPF_HUGE | 1u << KPF_THP);
    return true;
}

static uint64_t size_of(const struct pages *pages, int pagemap, uint32_t tid,
                        const struct page *page) {
    bool is_huge;
    if (!tell_if_huge(pages, pagemap, page, &is_huge))
        return 0;
    if (!is_huge)
        return pages->base_size;
    if (!pages->has_other_huge_sizes)
        return pages->huge_size;
    uint64_t size = mapping_page_size(tid, page->number * pages->base_size);
    return size == pages->base_size ? pages->huge_size : size;
}

static int node_of(const struct pages *pages, uint32_t tid, uint64_t address) {
    int node = 0;
    if (pages->has_one_node)
        return node;
    // With no nodes to move to, move_pages only says where the page is.
    return syscall(SYS_move_pages, tid, 1UL, &address, NULL, &node, 0) == 0 ? node : -1;
}

static bool look_up(struct pages *pages, uint32_t tid, struct page *page) {
    int pagemap = pagemap_of(pages, page->space, tid);
    uint64_t entry = read_word(pagemap, page->number);
    if (!(entry & PAGE_IS_PRESENT_BIT))
        return false;
    page->frame = entry & FRAME_MASK;
    page->size = size_of(pages, pagemap, tid, page);
    page->node = node_of(pages, tid, page->number * pages->base_size);
    return true;
}

static void set_if_unknown(struct event *event, enum column column, bool known, uint64_t value) {
    if (known && !event_has(event, column))
        event_set(event, column, value);
}

void pages_describe(struct pages *pages, uint32_t pid, uint32_t tid, uint64_t now,
                    struct event *event) {
    uint64_t address = event->values[COLUMN_VADDR];
    struct page wanted = {.space = event_get(event, COLUMN_SPACE, 0),
                          .number = address / pages->base_size,
                          .read_at = now};
    struct page *page = &pages->cache[(hash_number(wanted.space) + wanted.number) % CACHED_PAGES];
    bool is_cached = page->space == wanted.space && page->number == wanted.number;
    uint64_t time = event_get(event, COLUMN_TSTAMP, now);
    if (!is_cached || time > page->read_at + TRUSTED_FOR / 2) {
        if (tid && (look_up(pages, tid, &wanted) || (tid != pid && look_up(pages, pid, &wanted))))
            *page = wanted;
        else if (!is_cached || time > page->read_at + TRUSTED_FOR)
            return;
    }
    set_if_unknown(event, COLUMN_PADDR, page->frame,
                   page->frame * pages->base_size + address % pages->base_size);
    set_if_unknown(event, COLUMN_PAGESIZE, page->size, page->size);
    set_if_unknown(event, COLUMN_PAGE_NODE, page->node >= 0, (uint64_t)page->node);
}

bool pages_frames_are_visible(void) {
    AUTO_CLOSE int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t own_page = (uintptr_t)__builtin_frame_address(0) / (uint64_t)getpagesize();
    return read_word(pagemap, own_page) & FRAME_MASK;
}
