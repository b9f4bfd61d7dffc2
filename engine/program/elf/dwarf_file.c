#include "program/elf/dwarf_file.h"

#include "program/elf/unpacking.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BUILD_ID_LIMIT = 64
};

// libdw before 0.189 reads past a last string that has no end.
static bool strings_end(const struct image *image, const char *section) {
    struct cursor strings = section_bytes(image_section(image, section, NULL));
    return !strings.size || !strings.bytes[strings.size - 1];
}

static bool begin(struct dwarf_file *file, const struct image *image, const char *added_string) {
    if (added_string || has_zstd_sections(image))
        image = file->unpacked = unpack_debug_sections(image, added_string);
    file->dwarf = image ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
    return file->dwarf && strings_end(image, ".debug_str") && strings_end(image, ".debug_line_str");
}

static void end(struct dwarf_file *file) {
    dwarf_end(file->dwarf);
    image_destroy(file->unpacked);
    file->dwarf = NULL;
    file->unpacked = NULL;
}

void dwarf_file_destroy(struct dwarf_file *file) {
    if (!file)
        return;
    end(file);
    dwarf_file_destroy(file->shared);
    image_destroy(file->shared_image);
    if (file->package.image)
        close_pointed(&file->extracted);
    package_deinit(&file->package);
    free(file->hint);
    free(file);
}

// False when there is one and it cannot be had.
static bool open_shared_file(struct dwarf_file *file, const struct image *image,
                             const struct debug_search *search) {
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id);
    if (size <= 0 || size > BUILD_ID_LIMIT)
        return !size;
    AUTO_FREE char *build_id = hex_string(id, (size_t)size);
    file->shared_image = find_shared_debug_file(search, image, name, build_id);
    file->shared = NEW(struct dwarf_file);
    if (file->shared_image && begin(file->shared, file->shared_image, NULL)) {
        dwarf_setalt(file->dwarf, file->shared->dwarf);
        return true;
    }
    free(file->hint);
    file->hint = format_string("its debug information needs the shared file %s, which is missing "
                               "or is another; put it in a folder of MOBJ_DEBUG_PATH",
                               file_name_of(name));
    return false;
}

// Steps to the next skeleton unit. `id` gets what it shares with its split unit.
static bool next_skeleton(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *top, uint64_t *id) {
    uint8_t type;
    while (!dwarf_get_units(dwarf, *unit, unit, NULL, &type, top, NULL))
        if (type == DW_UT_skeleton && !dwarf_cu_info(*unit, NULL, NULL, NULL, NULL, id, NULL, NULL))
            return true;
    return false;
}

static Dwarf_Attribute *split_file_name(Dwarf_Die *top, Dwarf_Attribute *name) {
    return dwarf_attr(top, DW_AT_dwo_name, name) ?: dwarf_attr(top, DW_AT_GNU_dwo_name, name);
}

// libdw before 0.191 reads only .dwo files, and later ones a package only beside its binary. So in
// a copy of the skeletons, every unit names one descriptor, which is given a .dwo when one is due.
static void redirect_skeletons(struct dwarf_file *file, const char *path) {
    struct cursor strings = debug_section_bytes(file->unpacked, ".debug_str");
    struct cursor offsets = debug_section_bytes(file->unpacked, ".debug_str_offsets");
    uint32_t redirected = (uint32_t)(strings.size - strlen(path) - 1);
    CLEANUP(map_deinit) struct map names = {0}; // by their offsets
    Dwarf_Die top;
    uint64_t id;
    for (Dwarf_CU *unit = NULL; strings.size && next_skeleton(file->dwarf, &unit, &top, &id);) {
        Dwarf_Attribute attribute;
        const char *name = dwarf_formstring(split_file_name(&top, &attribute));
        if (!name || !package_has(&file->package, id))
            continue;
        if (attribute.form == DW_FORM_strp)
            memcpy(attribute.valp, &redirected, sizeof redirected);
        else
            map_insert(&names, (uintptr_t)name - (uintptr_t)strings.bytes, 0, NULL);
    }
    // Each table of offsets starts with its length, and a version.
    while (names.count && cursor_left(&offsets) >= 2 * sizeof(uint32_t)) {
        uint64_t length = cursor_u32(&offsets);
        cursor_u32(&offsets);
        for (; length >= 2 * sizeof(uint32_t) && cursor_left(&offsets) >= sizeof(uint32_t);
             length -= sizeof(uint32_t)) {
            uint8_t *cell = (uint8_t *)offsets.bytes + offsets.position;
            if (map_find(&names, cursor_u32(&offsets), 0))
                memcpy(cell, &redirected, sizeof redirected);
        }
    }
}

static bool open_package(struct dwarf_file *file, const struct image *image,
                         const struct debug_search *search) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die top, split;
    uint64_t id;
    if (!next_skeleton(file->dwarf, &unit, &top, &id))
        return true;
    if (find_package(search, id, &file->package)) {
        file->extracted = memfd_create("dwo", MFD_CLOEXEC);
        AUTO_FREE char *path = format_string("/proc/self/fd/%d", file->extracted);
        end(file);
        if (!begin(file, image, path))
            return false;
        redirect_skeletons(file, path);
    } else if (dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr) {
        Dwarf_Attribute name;
        file->hint = format_string(
            "its types and inlined calls are split off into %s or %s.dwp, which are missing or of "
            "another build; put the .dwp beside it, or in a folder of MOBJ_DEBUG_PATH",
            file_name_of(dwarf_formstring(split_file_name(&top, &name)) ?: ".dwo files"),
            file_name_of(search->path));
    }
    return true;
}

struct dwarf_file *dwarf_file_create(const struct image *image, const struct debug_search *search) {
    struct dwarf_file *file = NEW(struct dwarf_file);
    if (!begin(file, image, NULL) || !open_package(file, image, search)) {
        dwarf_file_destroy(file);
        return NULL;
    }
    // Left to itself, libdw would take any file of that name for the shared one.
    if (!open_shared_file(file, image, search))
        end(file);
    return file;
}

void dwarf_file_follow_skeleton(struct dwarf_file *file, Dwarf_Die *top) {
    uint8_t type;
    uint64_t id;
    if (dwarf_cu_info(top->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) || type != DW_UT_skeleton)
        return;
    if (package_has(&file->package, id)) {
        AUTO_CLOSE int unit = memfd_create("dwo", MFD_CLOEXEC);
        if (package_extract(&file->package, id, unit))
            dup3(unit, file->extracted, O_CLOEXEC);
        map_remove(&file->package.rows, id, 0); // libdw keeps what it has opened
    }
    Dwarf_Die split;
    if (!dwarf_cu_info(top->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) && split.addr)
        *top = split;
}
