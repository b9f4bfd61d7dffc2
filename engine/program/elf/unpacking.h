// Makes ELF files in memory, of debug information that libdw cannot read where it lies.
#pragma once

#include "base/text.h"
#include "program/elf/image.h"

struct elf_draft { // a zeroed one is empty
    struct text bytes, names;
    ARRAY(Elf64_Shdr) sections;
};

// Begins a section: what is appended to `bytes` from now on is its contents.
void draft_section(struct elf_draft *draft, const char *name);
void draft_finish(struct elf_draft *draft, unsigned machine); // leaves the whole file in `bytes`
void draft_deinit(struct elf_draft *draft);

// libelf knows zlib, but zstd only in late versions and some builds.
bool has_zstd_sections(const struct image *image);
// A writable copy of the debug sections, none compressed, with `string` (which may be NULL) added
// at the end of .debug_str. NULL when one is damaged.
struct image *unpack_debug_sections(const struct image *image, const char *string);
// A section's contents, inflated if need be; empty when it has none.
struct cursor debug_section_bytes(const struct image *image, const char *name);
// The symbols of MiniDebugInfo, which are an ELF file inside .gnu_debugdata; or NULL.
struct image *unpack_mini_debug_info(const struct image *image);
