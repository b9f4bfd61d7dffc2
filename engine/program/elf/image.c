#include "program/elf/image.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    // A smaller file is read, not mapped, so that cutting it short cannot raise SIGBUS here.
    MAP_FROM_BYTES = 16 << 20,
    SEGMENT_LIMIT = 4096,
    BUILD_ID_LIMIT = 64,
    PERF_BUILD_ID_DIGITS = 40,
    HASH_BLOCK_BYTES = 1 << 16,
};

int open_regular_file(const char *path, struct stat *status) {
    if (stat(path, status))
        return -1;
    if (S_ISREG(status->st_mode)) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (descriptor < 0 || (!fstat(descriptor, status) && S_ISREG(status->st_mode)))
            return descriptor;
        close(descriptor);
    }
    errno = EINVAL;
    return -1;
}

uint64_t file_date(const struct timespec *time) {
    return (uint64_t)time->tv_sec * SECOND + (uint64_t)time->tv_nsec;
}

char *hex_string(const uint8_t *bytes, size_t size) {
    char *string = allocate(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(string + 2 * i, 3, "%02x", bytes[i]);
    return string;
}

bool build_ids_match(const char *recorded, const char *found) {
    if (!found)
        return false;
    size_t length = strlen(recorded), common = min_u64(length, strlen(found));
    if (strncmp(recorded, found, common) != 0)
        return false;
    if (found[common])
        return length == PERF_BUILD_ID_DIGITS;
    return !recorded[common + strspn(recorded + common, "0")];
}

static bool read_headers(struct image *image) {
    size_t count;
    if (!image->elf || !gelf_getehdr(image->elf, &image->header) ||
        image->header.e_ident[EI_DATA] != ELFDATA2LSB || elf_getphdrnum(image->elf, &count) ||
        count > SEGMENT_LIMIT)
        return false;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(image->elf, (int)i, &segment))
            return false;
        if (segment.p_type == PT_LOAD)
            ARRAY_PUSH(&image->segments, segment);
        else if (segment.p_type == PT_GNU_RELRO)
            image->relocated = segment;
        else if (segment.p_type == PT_TLS)
            image->thread_locals = segment;
    }
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &build_id);
    if (size > 0 && size <= BUILD_ID_LIMIT)
        image->build_id = hex_string(build_id, (size_t)size);
    return true;
}

struct image *image_adopt(int descriptor) {
    CLEANUP(image_cleanup) struct image *image = NEW(struct image);
    image->descriptor = descriptor;
    if (fstat(descriptor, &image->status))
        return NULL;
    elf_version(EV_CURRENT);
    bool is_large = image->status.st_size >= MAP_FROM_BYTES;
    image->elf = elf_begin(descriptor, is_large ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    // Where libelf could not map the file, it hands out a copy on the heap, which starts no page.
    char *bytes = is_large ? elf_rawfile(image->elf, NULL) : NULL;
    image->mapped = (uintptr_t)bytes % sysconf(_SC_PAGESIZE) ? NULL : bytes;
    return read_headers(image) ? TAKE(image) : NULL;
}

struct image *image_open(const char *path) {
    struct stat status;
    int descriptor = open_regular_file(path, &status);
    return descriptor < 0 ? NULL : image_adopt(descriptor);
}

struct image *image_of_bytes(void *bytes, size_t size) {
    CLEANUP(image_cleanup) struct image *image = NEW(struct image);
    image->descriptor = -1;
    image->status.st_size = (off_t)size;
    image->memory = bytes;
    elf_version(EV_CURRENT);
    image->elf = elf_memory(bytes, size);
    return read_headers(image) ? TAKE(image) : NULL;
}

struct image *image_of_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return image_of_bytes(memcpy(allocate(size, 1), header, size), size);
}

void image_destroy(struct image *image) {
    if (!image)
        return;
    elf_end(image->elf);
    close_pointed(&image->descriptor);
    ARRAY_FREE(&image->segments);
    free(image->memory);
    free(image->build_id);
    free(image);
}

bool image_has_changed(const struct image *image) {
    struct stat now;
    return !image->memory &&
           (fstat(image->descriptor, &now) || now.st_size != image->status.st_size ||
            file_date(&now.st_mtim) != file_date(&image->status.st_mtim));
}

void image_shed_pages(const struct image *image) {
    if (image && image->mapped)
        madvise(image->mapped, (size_t)image->status.st_size, MADV_DONTNEED);
}

char *image_identity(const struct image *image) {
    if (image->build_id)
        return copy_string(image->build_id);
    AUTO_FREE uint8_t *block = allocate(HASH_BLOCK_BYTES, 1);
    uint64_t hash = 0;
    ARRAY_EACH(segment, &image->segments) {
        for (uint64_t done = 0; segment->p_flags & PF_X && done < segment->p_filesz;) {
            size_t size = min_u64(HASH_BLOCK_BYTES, segment->p_filesz - done);
            if (!image_read(image, segment->p_vaddr + done, block, size))
                break;
            hash = hash_number(hash) ^ hash_bytes(block, size);
            done += size;
        }
    }
    return format_string("%016" PRIx64, hash);
}

const GElf_Phdr *image_segment(const struct image *image, uint64_t address) {
    ARRAY_EACH(segment, &image->segments)
        if (address - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

uint64_t image_code_shift(const struct image *image, uint64_t offset) {
    ARRAY_EACH(segment, &image->segments)
        if (segment->p_flags & PF_X && offset < segment->p_offset + segment->p_filesz)
            return segment->p_vaddr - segment->p_offset;
    return 0;
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size) {
    const GElf_Phdr *segment = image_segment(image, address);
    if (!segment)
        return false;
    uint64_t inside = address - segment->p_vaddr, offset = segment->p_offset + inside;
    uint64_t file_size = (uint64_t)image->status.st_size;
    if (inside > segment->p_filesz || size > segment->p_filesz - inside || offset > file_size ||
        size > file_size - offset)
        return false;
    if (image->memory)
        return memcpy(bytes, image->memory + offset, size);
    return pread(image->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header) {
    size_t names;
    GElf_Shdr own_header;
    header = header ?: &own_header;
    if (elf_getshdrstrndx(image->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(image->elf, names, header->sh_name);
        if (found && !strcmp(found, name))
            return section;
    }
    return NULL;
}

struct cursor section_bytes(Elf_Scn *section) {
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : (struct cursor){0};
}
