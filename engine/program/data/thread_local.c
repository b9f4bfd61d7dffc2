#include "program/data/thread_local.h"

enum {
    AARCH64_CONTROL_BLOCK_BYTES = 16,
    VECTOR_ENTRY_BYTES = 16,
};

// How to find a module's block: the loader leaves the answer in the module's offset table.
struct local_anchor {
    enum {
        ANCHOR_NONE,
        ANCHOR_PROGRAM, // the program's own block lies next to the thread pointer
        ANCHOR_OFFSET,  // the slot holds a variable's distance from the thread pointer
        ANCHOR_NUMBER,  // the slot holds the module's index in the thread's vector of blocks
    } kind;
    uint64_t slot, variable_offset;
};

static bool is_program(const struct image *image) {
    if (image->header.e_type == ET_EXEC)
        return true;
    Elf_Scn *section = image_section(image, ".dynamic", NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_FLAGS_1)
            return entry.d_un.d_val & DF_1_PIE;
    return false;
}

static struct local_anchor find_anchor(const struct image *image) {
    struct local_anchor anchor = {.kind = is_program(image) ? ANCHOR_PROGRAM : ANCHOR_NONE};
    GElf_Shdr header;
    Elf_Scn *section = image_section(image, ".rela.dyn", &header);
    if (anchor.kind || !section)
        return anchor;
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        bool is_offset = type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL;
        bool is_number = type == R_X86_64_DTPMOD64 || type == R_AARCH64_TLS_DTPMOD;
        GElf_Sym symbol = {0};
        if ((!is_offset && !is_number) ||
            (index && (!gelf_getsym(symbols, (int)index, &symbol) || symbol.st_shndx == SHN_UNDEF)))
            continue;
        anchor = (struct local_anchor){is_offset ? ANCHOR_OFFSET : ANCHOR_NUMBER,
                                       relocation.r_offset, symbol.st_value + relocation.r_addend};
        if (!index) // better than a named variable, which another module may override
            break;
    }
    return anchor;
}

static uint64_t program_block(const struct image *image, uint64_t pointer) {
    const GElf_Phdr *segment = &image->thread_locals;
    uint64_t mask = max_u64(segment->p_align, 1) - 1;
    if (image->header.e_machine == EM_AARCH64)
        return pointer + ((AARCH64_CONTROL_BLOCK_BYTES + mask) & ~mask);
    return pointer - segment->p_memsz - (-(segment->p_vaddr + segment->p_memsz) & mask);
}

static uint64_t numbered_block(struct thread *thread, const struct image *image, uint64_t number) {
    struct space *space = thread_space(thread);
    uint64_t vector, length, block;
    uint64_t holder = thread->pointer + (image->header.e_machine == EM_X86_64 ? sizeof vector : 0);
    if (!number || !space_read(space, holder, &vector, sizeof vector) ||
        !space_read(space, vector - VECTOR_ENTRY_BYTES, &length, sizeof length) ||
        number > length ||
        !space_read(space, vector + number * VECTOR_ENTRY_BYTES, &block, sizeof block))
        return 0;
    return block == UINT64_MAX ? 0 : block; // not allocated yet
}

uint64_t thread_local_block(struct thread *thread, const struct mapping *mapping) {
    struct module *module = mapping->module;
    static const struct attachment_kind anchor_kind = {sizeof(struct local_anchor)};
    struct local_anchor *anchor = find_attached(&module->attachments, &anchor_kind);
    if (!anchor) {
        anchor = attach(&module->attachments, &anchor_kind);
        if (module_is_intact(module))
            *anchor = find_anchor(module->image);
    }
    if (anchor->kind == ANCHOR_PROGRAM)
        return program_block(module->image, thread->pointer);
    uint64_t slot;
    if (anchor->kind == ANCHOR_NONE ||
        !space_read(thread_space(thread), anchor->slot + mapping_bias(mapping), &slot, sizeof slot))
        return 0;
    if (anchor->kind == ANCHOR_NUMBER)
        return numbered_block(thread, module->image, slot);
    return slot ? thread->pointer + slot - anchor->variable_offset : 0;
}
