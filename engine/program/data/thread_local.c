// Finds a thread's pointer and its blocks of thread-local variables, without stopping it.
#include "program/data/variables.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    POINTER_ATTEMPT_LIMIT = 1 << 12,
    CONTROL_BLOCK_BYTES = 1024, // the list of robust mutexes lies within these, in glibc's
    AARCH64_CONTROL_BLOCK_BYTES = 16,
    VECTOR_ENTRY_BYTES = 16,
};

// On x86-64, the first and third words of glibc's thread control block point to the block itself.
static uint64_t find_control_block(const uint8_t *bytes, size_t size, uint64_t address) {
    uint64_t words[3];
    for (size_t offset = -address % sizeof *words; offset + sizeof words <= size;
         offset += sizeof *words) {
        memcpy(words, bytes + offset, sizeof words);
        if (words[0] == address + offset && words[2] == words[0] && words[1] != words[0] &&
            words[1])
            return words[0];
    }
    return 0;
}

// glibc tells the kernel of each thread's list of robust mutexes, which lies in its control block.
static uint64_t look_up_pointer(struct thread *thread) {
    uint8_t before[CONTROL_BLOCK_BYTES];
    uint64_t list = 0;
    size_t size;
    if (syscall(SYS_get_robust_list, thread->tid, &list, &size) || list < sizeof before ||
        !space_read(thread_space(thread), list - sizeof before, before, sizeof before))
        return 0;
    return find_control_block(before, sizeof before, list - sizeof before);
}

void thread_find_pointer_above(struct thread *thread, const struct machine_state *state,
                               uint64_t stack_top) {
    const struct architecture *architecture = thread_space(thread)->program->architecture;
    uint64_t used = stack_top - state->stack_start;
    if (thread->pointer || thread->searched_above_stack || thread->tid == thread_pid(thread) ||
        architecture->elf_machine != EM_X86_64 || used >= state->stack_size)
        return;
    thread->searched_above_stack = true;
    thread->pointer = find_control_block(state->stack + used, state->stack_size - used, stack_top);
}

uint64_t thread_pointer(struct thread *thread) {
    struct space *space = thread_space(thread);
    const struct architecture *architecture = space->program->architecture;
    if (thread->pointer || thread->pointer_attempts > POINTER_ATTEMPT_LIMIT || !architecture ||
        architecture->elf_machine != EM_X86_64 || !space_is_running(space))
        return thread->pointer;
    unsigned attempt = ++thread->pointer_attempts;
    if (attempt & (attempt - 1)) // ever more seldom
        return 0;
    uint64_t pointer = look_up_pointer(thread);
    // After an exec that has not been reported yet, it would lie in another space.
    return thread->pointer = pointer && space_find(space, pointer) ? pointer : 0;
}

void thread_set_pointer(struct thread *thread, uint64_t pointer) {
    if (pointer != thread->pointer)
        thread->local_block_uses = 0;
    thread->pointer = pointer;
}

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
    if (!module->local_anchor) {
        module->local_anchor = NEW(struct local_anchor);
        if (module_is_intact(module))
            *module->local_anchor = find_anchor(module->image);
    }
    const struct local_anchor *anchor = module->local_anchor;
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
