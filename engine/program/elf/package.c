// The format is in section 7.3.5 of DWARF 5. Version 2 is GNU's, for DWARF 4.
#include "program/elf/package.h"

#include "program/elf/unpacking.h"

#include <string.h>
#include <unistd.h>

enum {
    GNU_VERSION = 2,
    STANDARD_VERSION = 5,
    COLUMN_LIMIT = 8,
    STRING_OFFSETS = 6,        // the column's number, in both versions
    STRING_OFFSETS_HEADER = 8, // in the standard version
    CELL = sizeof(uint32_t),
};

static const char *section_name(unsigned version, uint32_t column) {
    static const char *const gnu[COLUMN_LIMIT + 1] = {[1] = ".debug_info.dwo",
                                                      [3] = ".debug_abbrev.dwo",
                                                      [4] = ".debug_line.dwo",
                                                      [5] = ".debug_loc.dwo",
                                                      [6] = ".debug_str_offsets.dwo"};
    static const char *const standard[COLUMN_LIMIT + 1] = {
        [1] = ".debug_info.dwo",     [3] = ".debug_abbrev.dwo",      [4] = ".debug_line.dwo",
        [5] = ".debug_loclists.dwo", [6] = ".debug_str_offsets.dwo", [8] = ".debug_rnglists.dwo"};
    return column > COLUMN_LIMIT ? NULL : version == GNU_VERSION ? gnu[column] : standard[column];
}

static struct cursor take_table(struct cursor *index, uint64_t size) {
    const uint8_t *bytes = cursor_take(index, size);
    return index->overrun ? (struct cursor){0} : cursor_over(bytes, size);
}

static bool read_index(struct package *package) {
    struct cursor index = debug_section_bytes(package->image, ".debug_cu_index");
    package->version = cursor_u32(&index);
    package->column_count = cursor_u32(&index);
    uint64_t units = cursor_u32(&index), slots = cursor_u32(&index);
    if ((package->version != GNU_VERSION && package->version != STANDARD_VERSION) ||
        package->column_count > COLUMN_LIMIT)
        return false;
    struct cursor ids = take_table(&index, slots * sizeof(uint64_t)),
                  rows = take_table(&index, slots * CELL);
    package->columns = take_table(&index, (uint64_t)package->column_count * CELL);
    package->offsets = take_table(&index, units * package->column_count * CELL);
    package->sizes = take_table(&index, units * package->column_count * CELL);
    while (!index.overrun && slots--) {
        uint64_t id = cursor_u64(&ids), row = cursor_u32(&rows);
        if (row && row <= units)
            map_insert(&package->rows, id, 0, NULL)->number = row - 1;
    }
    return package->rows.count;
}

bool package_init(struct package *package, struct image *image) {
    *package = (struct package){.image = image};
    if (image && has_zstd_sections(image)) {
        package->image = unpack_debug_sections(image, NULL);
        image_destroy(image);
    }
    if (package->image && read_index(package))
        return true;
    package_deinit(package);
    return false;
}

void package_deinit(struct package *package) {
    image_destroy(package->image);
    map_deinit(&package->rows);
    *package = (struct package){0};
}

bool package_has(const struct package *package, uint64_t unit) {
    return map_find(&package->rows, unit, 0);
}

// All units share one table of strings, which may be huge, so a unit gets only its own.
static bool add_strings(const struct package *package, struct cursor offsets,
                        struct elf_draft *draft) {
    struct cursor all = debug_section_bytes(package->image, ".debug_str.dwo");
    if (!all.size || all.bytes[all.size - 1])
        return false;
    struct cursor header =
        take_table(&offsets, package->version == GNU_VERSION ? 0 : STRING_OFFSETS_HEADER);
    text_append(&draft->bytes, header.size ? (const char *)header.bytes : "", header.size);
    AUTO_TEXT struct text own = {0};
    while (!offsets.overrun && cursor_left(&offsets) >= CELL) {
        uint32_t offset = cursor_u32(&offsets), moved = (uint32_t)own.length;
        if (offset >= all.size || own.length > 2 * all.size)
            return false;
        text_append(&draft->bytes, (const char *)&moved, sizeof moved);
        text_append(&own, (const char *)all.bytes + offset,
                    strlen((const char *)all.bytes + offset) + 1);
    }
    draft_section(draft, ".debug_str.dwo");
    text_append(&draft->bytes, text_string(&own), own.length);
    return true;
}

bool package_extract(const struct package *package, uint64_t unit, int file) {
    const struct map_entry *row = map_find(&package->rows, unit, 0);
    if (!row || image_has_changed(package->image))
        return false;
    struct cursor columns = package->columns, offsets = package->offsets, sizes = package->sizes;
    cursor_take(&offsets, row->number * package->column_count * CELL);
    cursor_take(&sizes, row->number * package->column_count * CELL);
    CLEANUP(draft_deinit) struct elf_draft draft = {0};
    while (cursor_left(&columns)) {
        uint32_t column = cursor_u32(&columns), offset = cursor_u32(&offsets),
                 size = cursor_u32(&sizes);
        const char *name = section_name(package->version, column);
        if (!name || !size)
            continue;
        struct cursor section = debug_section_bytes(package->image, name);
        cursor_take(&section, offset);
        struct cursor part = take_table(&section, size);
        draft_section(&draft, name);
        if (!part.size || (column == STRING_OFFSETS && !add_strings(package, part, &draft)))
            return false;
        if (column != STRING_OFFSETS)
            text_append(&draft.bytes, (const char *)part.bytes, part.size);
    }
    draft_finish(&draft, package->image->header.e_machine);
    return write(file, draft.bytes.bytes, draft.bytes.length) == (ssize_t)draft.bytes.length;
}
