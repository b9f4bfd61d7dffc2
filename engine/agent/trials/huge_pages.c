// Preloaded by `mobj try huge-pages`: asks for huge pages for static arrays, and for the anonymous
// mappings of the program and of its allocator. glibc's malloc has a setting of its own.
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORTH_ASKING (2 << 20)

static void ask_for_huge_pages(uintptr_t start, size_t size) {
    uintptr_t skipped = -start & ((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
    int saved = errno;
    if (size >= WORTH_ASKING)
        syscall(SYS_madvise, start + skipped, size - skipped, MADV_HUGEPAGE);
    errno = saved;
}

// An allocator calls this while it starts, when looking up the next mmap could call it again.
void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    void *start = (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
    if (start != MAP_FAILED && flags & MAP_ANONYMOUS && !(flags & (MAP_STACK | MAP_GROWSDOWN)))
        ask_for_huge_pages((uintptr_t)start, len);
    return start;
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

// The trial is what the program would do with huge pages, so it is not asked.
int madvise(void *addr, size_t len, int advice) {
    return (int)syscall(SYS_madvise, addr, len, advice == MADV_NOHUGEPAGE ? MADV_HUGEPAGE : advice);
}

static int advise_static_data(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_memsz > segment->p_filesz)
            ask_for_huge_pages(module->dlpi_addr + segment->p_vaddr + segment->p_filesz,
                               segment->p_memsz - segment->p_filesz);
    return 0;
}

__attribute__((constructor)) static void start(void) {
    dl_iterate_phdr(advise_static_data, NULL);
}
