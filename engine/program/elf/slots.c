#include "program/elf/slots.h"

static bool is_slot(const struct slots *slots, uint64_t address) {
    for (size_t i = 0; i < COUNT_OF(slots->tables); i++)
        if (address - slots->tables[i].sh_addr < slots->tables[i].sh_size)
            return true;
    return false;
}

static bool is_relative(uint64_t type) {
    return type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE || type == R_AARCH64_RELATIVE ||
           type == R_AARCH64_IRELATIVE;
}

static void read_relocations(struct slots *slots, const char *name) {
    Elf *elf = slots->image->elf;
    GElf_Shdr header, table_header;
    Elf_Scn *section = image_section(slots->image, name, &header);
    Elf_Scn *table = section ? elf_getscn(elf, header.sh_link) : NULL;
    if (!table || !gelf_getshdr(table, &table_header))
        return;
    Elf_Data *relocations = elf_getdata(section, NULL), *entries = elf_getdata(table, NULL);
    GElf_Rela relocation;
    GElf_Sym entry;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (!is_slot(slots, relocation.r_offset))
            continue;
        map_insert(&slots->addresses, relocation.r_offset, 0, NULL)->number =
            is_relative(GELF_R_TYPE(relocation.r_info)) ? (uint64_t)relocation.r_addend : 0;
        if (GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(entries, (int)GELF_R_SYM(relocation.r_info), &entry))
            map_insert(&slots->names, relocation.r_offset, 0, NULL)->pointer =
                elf_strptr(elf, table_header.sh_link, entry.st_name);
    }
}

void slots_init(struct slots *slots, const struct image *image) {
    static const char *const names[] = {".got", ".got.plt"};
    *slots = (struct slots){image};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!image_section(image, names[i], &slots->tables[i]))
            slots->tables[i].sh_size = 0;
    read_relocations(slots, ".rela.plt");
    read_relocations(slots, ".rela.dyn");
}

void slots_deinit(struct slots *slots) {
    map_deinit(&slots->names);
    map_deinit(&slots->addresses);
}

const char *slot_name(const struct slots *slots, uint64_t slot) {
    const struct map_entry *entry = map_find(&slots->names, slot, 0);
    return entry ? entry->pointer : NULL;
}

uint64_t slot_address(const struct slots *slots, uint64_t slot) {
    const struct map_entry *entry = map_find(&slots->addresses, slot, 0);
    if (entry)
        return entry->number;
    uint64_t address; // the linker filled it in, or packed its relocation
    return is_slot(slots, slot) && image_read(slots->image, slot, &address, sizeof address)
               ? address
               : 0;
}
