#include "program/elf/debug_file.h"

#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

struct search {
    const struct image *image;
    const char *link; // or NULL
    GElf_Word checksum;
    struct image *found;
};

static uint32_t checksum_of(const struct image *image) {
    uint8_t block[1 << 14];
    uLong checksum = 0;
    off_t offset = 0;
    for (ssize_t size; (size = pread(image->descriptor, block, sizeof block, offset)) > 0;
         offset += size)
        checksum = crc32(checksum, block, (uInt)size);
    return (uint32_t)checksum;
}

static bool belongs(const struct search *search, const struct image *candidate) {
    const struct image *image = search->image;
    if (candidate->status.st_ino == image->status.st_ino &&
        candidate->status.st_dev == image->status.st_dev)
        return false;
    if (image->build_id)
        return candidate->build_id && !strcmp(candidate->build_id, image->build_id);
    return checksum_of(candidate) == search->checksum;
}

PRINTF_LIKE(2, 3) static void try_path(struct search *search, const char *format, ...) {
    if (search->found)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = format_string_v(format, arguments);
    va_end(arguments);
    CLEANUP(image_cleanup) struct image *candidate = image_open(path);
    if (candidate && belongs(search, candidate))
        search->found = TAKE(candidate);
}

static void try_store(struct search *search, const char *store, const char *folder) {
    const char *build_id = search->image->build_id;
    if (build_id)
        try_path(search, "%s/.build-id/%.2s/%s.debug", store, build_id, build_id + 2);
    if (search->link) {
        try_path(search, "%s%s%s", store, folder, search->link);
        try_path(search, "%s/%s", store, search->link);
    }
}

struct image *find_debug_file(const struct image *image, const char *root, const char *path) {
    struct search search = {.image = image};
    search.link = dwelf_elf_gnu_debuglink(image->elf, &search.checksum);
    AUTO_FREE char *folder = copy_substring(path, (size_t)(file_name_of(path) - path));
    AUTO_FREE char *stores = copy_string(getenv("MOBJ_DEBUG_PATH") ?: "");
    for (char *rest = stores, *store; (store = strsep(&rest, ":"));)
        if (*store)
            try_store(&search, store, folder);
    AUTO_FREE char *system_store = format_string("%s/usr/lib/debug", root);
    try_store(&search, system_store, folder);
    if (*root)
        try_store(&search, "/usr/lib/debug", folder);
    if (search.link) {
        try_path(&search, "%s%s%s", root, folder, search.link);
        try_path(&search, "%s%s.debug/%s", root, folder, search.link);
    }
    return search.found;
}
