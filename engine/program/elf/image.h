// One ELF file, opened for reading: its segments, its sections and its identity.
#pragma once

#include "base/array.h"
#include "base/cursor.h"

#include <gelf.h>
#include <sys/stat.h>

struct image {
    Elf *elf;
    int descriptor;  // -1 for one in memory, such as the vdso
    uint8_t *memory; // its bytes
    void *mapped;    // all of a large file, read-only; else NULL
    struct stat status;
    GElf_Ehdr header;
    ARRAY(GElf_Phdr) segments; // the loaded ones
    GElf_Phdr thread_locals;   // zeros when it has none
    GElf_Phdr relocated;       // what only the loader writes; zeros likewise
    char *build_id;            // in hex; NULL when it has none
};

// Opens a regular file, and never blocks on or disturbs anything else. -1 with errno on failure.
int open_regular_file(const char *path, struct stat *status);
uint64_t file_date(const struct timespec *time); // ns since 1970
char *hex_string(const uint8_t *bytes, size_t size);
// Compares build ids in hex, of which perf keeps 20 bytes, padded with zeros.
bool build_ids_match(const char *recorded, const char *found);

// These give NULL for what is not sound ELF. The first takes over the descriptor either way.
struct image *image_adopt(int descriptor);
struct image *image_open(const char *path);
struct image *image_of_bytes(void *bytes, size_t size); // takes them over likewise
struct image *image_of_vdso(void);                      // this process's own
void image_destroy(struct image *image);
DEFINE_CLEANUP(image)

// Whether the file was written to since it was opened, after which nothing more may be read.
bool image_has_changed(const struct image *image);
// Takes the pages of a large file out of this process until they are next read. Accepts NULL.
void image_shed_pages(const struct image *image);
// The build id, or else a hash of the code. The caller frees it.
char *image_identity(const struct image *image);

const GElf_Phdr *image_segment(const struct image *image, uint64_t address); // or NULL
// An address minus its offset in the file, for the code that is mapped from `offset` on.
uint64_t image_code_shift(const struct image *image, uint64_t offset);
bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

// NULL when there is no such section with contents. `header` may be NULL.
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);
struct cursor section_bytes(Elf_Scn *section); // empty for NULL
