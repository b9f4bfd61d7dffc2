#include "program/elf/unpacking.h"

#include <lzma.h>
#include <string.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older headers lack
    ALIGNMENT = 8,
    RATIO_LIMIT = 200, // of a section's size to its compressed size; real ones stay below 30
    BLOCK_BYTES = 1 << 14,
    XZ_MEMORY_LIMIT = 256 << 20,
};

static void end_section(struct elf_draft *draft) {
    static const char zeros[sizeof(Elf64_Ehdr)];
    if (!draft->sections.count) {
        text_append(&draft->bytes, zeros, sizeof(Elf64_Ehdr));
        text_append(&draft->names, zeros, 1);
        ARRAY_PUSH(&draft->sections, (Elf64_Shdr){0});
        return;
    }
    Elf64_Shdr *last = &draft->sections.items[draft->sections.count - 1];
    last->sh_size = draft->bytes.length - last->sh_offset;
    text_append(&draft->bytes, zeros, -draft->bytes.length % ALIGNMENT);
}

void draft_section(struct elf_draft *draft, const char *name) {
    end_section(draft);
    ARRAY_PUSH(&draft->sections, {.sh_name = (Elf64_Word)draft->names.length,
                                  .sh_type = SHT_PROGBITS,
                                  .sh_offset = draft->bytes.length,
                                  .sh_addralign = 1});
    text_append(&draft->names, name, strlen(name) + 1);
}

void draft_finish(struct elf_draft *draft, unsigned machine) {
    draft_section(draft, ".shstrtab");
    draft->sections.items[draft->sections.count - 1].sh_type = SHT_STRTAB;
    text_append(&draft->bytes, draft->names.bytes, draft->names.length);
    end_section(draft);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = (Elf64_Half)machine,
        .e_version = EV_CURRENT,
        .e_shoff = draft->bytes.length,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)draft->sections.count,
        .e_shstrndx = (Elf64_Half)(draft->sections.count - 1)};
    text_append(&draft->bytes, (const char *)draft->sections.items,
                draft->sections.count * sizeof(Elf64_Shdr));
    memcpy(draft->bytes.bytes, &header, sizeof header);
}

void draft_deinit(struct elf_draft *draft) {
    text_deinit(&draft->bytes);
    text_deinit(&draft->names);
    ARRAY_FREE(&draft->sections);
}

// Steps to the next section that libdw reads, and returns its name; NULL after the last.
static const char *next_debug_section(const struct image *image, Elf_Scn **section) {
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(image->elf, &names))
        return NULL;
    while ((*section = elf_nextscn(image->elf, *section))) {
        const char *name = gelf_getshdr(*section, &header) && header.sh_type != SHT_NOBITS
                               ? elf_strptr(image->elf, names, header.sh_name)
                               : NULL;
        if (name && STARTS_WITH_ANY(name, ".debug_", ".gnu_debugaltlink") &&
            !STARTS_WITH_ANY(name, ".debug_mac", ".debug_gnu_pub", ".debug_names"))
            return name;
    }
    return NULL;
}

static bool is_zstd(Elf_Scn *section) {
    GElf_Chdr header;
    return gelf_getchdr(section, &header) && header.ch_type == COMPRESSED_BY_ZSTD;
}

bool has_zstd_sections(const struct image *image) {
    for (Elf_Scn *section = NULL; next_debug_section(image, &section);)
        if (is_zstd(section))
            return true;
    return false;
}

static bool append_from_zstd(struct text *bytes, Elf *elf, Elf_Scn *section) {
    struct cursor packed = section_bytes(section);
    cursor_take(&packed, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
    GElf_Chdr header;
    if (packed.overrun || !gelf_getchdr(section, &header) ||
        header.ch_size / RATIO_LIMIT > packed.size + BLOCK_BYTES)
        return false;
    AUTO_FREE char *plain = allocate(header.ch_size + 1, 1);
    size_t size = ZSTD_decompress(plain, header.ch_size, packed.bytes + packed.position,
                                  cursor_left(&packed));
    text_append(bytes, plain, header.ch_size);
    return size == header.ch_size;
}

static struct cursor inflated_bytes(Elf_Scn *section) {
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) ||
        (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return (struct cursor){0};
    return section_bytes(section);
}

struct cursor debug_section_bytes(const struct image *image, const char *name) {
    return inflated_bytes(image_section(image, name, NULL));
}

struct image *unpack_debug_sections(const struct image *image, const char *string) {
    CLEANUP(draft_deinit) struct elf_draft draft = {0};
    Elf_Scn *section = NULL;
    for (const char *name; (name = next_debug_section(image, &section)) &&
                           draft.sections.count < SHN_LORESERVE - 2;) {
        draft_section(&draft, name);
        if (!is_zstd(section)) {
            struct cursor plain = inflated_bytes(section);
            text_append(&draft.bytes, plain.size ? (const char *)plain.bytes : "", plain.size);
        } else if (!append_from_zstd(&draft.bytes, image->elf, section)) {
            return NULL;
        }
        if (string && !strcmp(name, ".debug_str"))
            text_append(&draft.bytes, string, strlen(string) + 1);
    }
    draft_finish(&draft, image->header.e_machine);
    size_t size = draft.bytes.length;
    return image_of_bytes(text_take(&draft.bytes), size);
}

struct image *unpack_mini_debug_info(const struct image *image) {
    struct cursor packed = section_bytes(image_section(image, ".gnu_debugdata", NULL));
    CLEANUP(lzma_end) lzma_stream stream = {.next_in = packed.bytes, .avail_in = packed.size};
    if (!packed.size || lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0) != LZMA_OK)
        return NULL;
    AUTO_TEXT struct text plain = {0};
    lzma_ret state = LZMA_OK;
    while (state == LZMA_OK && plain.length / RATIO_LIMIT <= packed.size + BLOCK_BYTES) {
        uint8_t block[BLOCK_BYTES];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        state = lzma_code(&stream, LZMA_FINISH);
        text_append(&plain, (const char *)block, sizeof block - stream.avail_out);
        stream.next_out = NULL;
    }
    size_t size = plain.length;
    return state == LZMA_STREAM_END ? image_of_bytes(text_take(&plain), size) : NULL;
}
