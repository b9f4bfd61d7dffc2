// Function bounds from .eh_frame, which stripping leaves in place. libdw walks the entries but does
// not give out their ranges.
#include "program/elf/symbols.h"

#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

// Only the fixed-size forms, which are all that linkers write here; any other overruns.
static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, size_t address_size) {
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return cursor_number(cursor, address_size);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

static uint8_t address_encoding(const Dwarf_CIE *common, size_t address_size) {
    if (common->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);
    for (const char *letter = common->augmentation + 1; *letter; letter++) {
        if (*letter == 'R') {
            uint8_t encoding = cursor_u8(&data);
            return data.overrun ? DW_EH_PE_omit : encoding;
        }
        if (*letter == 'L')
            cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data), address_size);
    }
    return DW_EH_PE_absptr;
}

void read_unwind_ranges(const struct image *image, symbol_table *ranges) {
    GElf_Shdr header;
    Elf_Scn *section = image_section(image, ".eh_frame", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return;
    size_t address_size = image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    CLEANUP(map_deinit) struct map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(image->header.e_ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_insert(&encodings, offset, 0, NULL)->number =
                address_encoding(&entry.cie, address_size);
            continue;
        }
        const struct map_entry *encoding = map_find(&encodings, entry.fde.CIE_pointer, 0);
        if (!encoding || entry.fde.end < entry.fde.start)
            continue;
        struct cursor fields = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
        struct symbol range = {.start = read_encoded(&fields, encoding->number, address_size)};
        range.size = read_encoded(&fields, encoding->number, address_size);
        if ((encoding->number & 0x70) == DW_EH_PE_pcrel)
            range.start += header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
        const GElf_Phdr *segment = image_segment(image, range.start);
        if (!fields.overrun && range.size && segment &&
            range.size <= segment->p_vaddr + segment->p_memsz - range.start)
            ARRAY_PUSH(ranges, range);
    }
}
