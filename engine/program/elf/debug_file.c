#include "program/elf/debug_file.h"

#include "base/same_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_STORE "/usr/lib/debug"

struct wanted {
    const struct image *binary; // which is not its own debug file
    const char *build_id;       // or NULL, and then:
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

static bool belongs(const struct wanted *wanted, const struct image *candidate) {
    const struct stat *own = &wanted->binary->status;
    if (same_file(&candidate->status, own))
        return false;
    if (wanted->build_id)
        return candidate->build_id && !strcmp(candidate->build_id, wanted->build_id);
    return checksum_of(candidate) == wanted->checksum;
}

PRINTF_LIKE(2, 3) static void try_path(struct wanted *wanted, const char *format, ...) {
    if (wanted->found)
        return;
    AUTO_FREE char *path = FORMATTED(format);
    CLEANUP(image_cleanup) struct image *candidate = image_open(path);
    if (candidate && belongs(wanted, candidate))
        wanted->found = TAKE(candidate);
}

static void try_build_id(struct wanted *wanted, const char *store) {
    if (wanted->build_id)
        try_path(wanted, "%s/.build-id/%.2s/%s.debug", store, wanted->build_id,
                 wanted->build_id + 2);
}

static struct image *found_or_downloaded(struct wanted *wanted, const struct debug_search *search) {
    if (!wanted->found && wanted->build_id) {
        AUTO_FREE char *path = download_debug_file(wanted->build_id, file_name_of(search->path),
                                                   search->wait, search->why_not);
        if (path)
            try_path(wanted, "%s", path);
    }
    return wanted->found;
}

static void list_stores(const struct debug_search *search, string_list *stores) {
    AUTO_FREE char *given = copy_string(getenv("MOBJ_DEBUG_PATH") ?: "");
    for (char *rest = given, *store; (store = strsep(&rest, ":"));)
        if (*store)
            ARRAY_PUSH(stores, copy_string(store));
    ARRAY_PUSH(stores, format_string("%s" SYSTEM_STORE, search->root));
    if (*search->root)
        ARRAY_PUSH(stores, copy_string(SYSTEM_STORE));
}

static char *folder_of(const char *path) {
    return copy_substring(path, (size_t)(file_name_of(path) - path));
}

struct image *find_debug_file(const struct debug_search *search, const struct image *image) {
    struct wanted wanted = {image, image->build_id};
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &wanted.checksum);
    AUTO_FREE char *folder = folder_of(search->path);
    CLEANUP(string_list_deinit) string_list stores = {0};
    list_stores(search, &stores);
    ARRAY_EACH(store, &stores) {
        try_build_id(&wanted, *store);
        if (link) {
            try_path(&wanted, "%s%s%s", *store, folder, link);
            try_path(&wanted, "%s/%s", *store, link);
        }
    }
    if (link) {
        try_path(&wanted, "%s%s%s", search->root, folder, link);
        try_path(&wanted, "%s%s.debug/%s", search->root, folder, link);
    }
    return found_or_downloaded(&wanted, search);
}

struct image *find_shared_debug_file(const struct debug_search *search, const struct image *debug,
                                     const char *name, const char *build_id) {
    struct wanted wanted = {debug, build_id};
    AUTO_FREE char *link = format_string("/proc/self/fd/%d", debug->descriptor);
    AUTO_FREE char *own_path = realpath(link, NULL);
    AUTO_FREE char *folder = folder_of(own_path ?: search->path);
    try_path(&wanted, "%s%s", name[0] == '/' ? search->root : folder, name);
    try_path(&wanted, "%s%s", folder, file_name_of(name));
    CLEANUP(string_list_deinit) string_list stores = {0};
    list_stores(search, &stores);
    ARRAY_EACH(store, &stores) { // a package may have been unpacked there, or only its debug folder
        try_build_id(&wanted, *store);
        try_path(&wanted, "%s/%s", *store, strstr(name, ".dwz/") ?: name);
        try_path(&wanted, "%s/%s", *store,
                 name + (starts_with(name, SYSTEM_STORE) ? strlen(SYSTEM_STORE) : 0));
        try_path(&wanted, "%s/%s", *store, name);
        try_path(&wanted, "%s/%s", *store, file_name_of(name));
    }
    return found_or_downloaded(&wanted, search);
}

static bool try_package(const char *folder, const char *binary, uint64_t unit,
                        struct package *package) {
    AUTO_FREE char *path = format_string("%s/%s.dwp", folder, binary);
    if (package_init(package, image_open(path)) && !package_has(package, unit))
        package_deinit(package);
    return package->image;
}

bool find_package(const struct debug_search *search, uint64_t unit, struct package *package) {
    CLEANUP(string_list_deinit) string_list stores = {0};
    list_stores(search, &stores);
    ARRAY_EACH(store, &stores)
        if (try_package(*store, search->path, unit, package) ||
            try_package(*store, file_name_of(search->path), unit, package))
            return true;
    return try_package(search->root, search->path, unit, package);
}
