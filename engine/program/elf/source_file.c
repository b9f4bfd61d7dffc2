#include "program/elf/source_file.h"

#include "base/map.h"
#include "program/elf/image.h"

#include <strings.h>
#include <unistd.h>

enum {
    SOURCE_LIMIT = 32 << 20
};

char *source_path(const char *folder, const char *name) {
    // libdw has put a relative folder, such as a distribution's "./malloc", before the name
    // already.
    bool is_whole = name[0] == '/' || !folder || (folder[0] != '/' && starts_with(name, folder));
    char *path = is_whole ? copy_string(name) : format_string("%s/%s", folder, name);
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    // A ".." can be taken out only by asking the file system, as it may follow a link.
    char *resolved = path[0] == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
    if (!resolved)
        return path;
    free(path);
    return resolved;
}

static bool has_source_name(const char *path) {
    static const char *const endings[] = {
        "c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",  "hpp", "hxx",   "h++", "tcc", "ipp",
        "tpp", "inl", "inc", "def", "s",   "asm", "rs",  "go",  "zig",   "d",   "m",   "mm",
        "f",   "for", "f77", "f90", "f95", "f03", "f08", "adb", "ads",   "y",   "l",   "yy",
        "ll",  "cu",  "cuh", "pyx", "ml",  "hs",  "nim", "pas", "swift", "cppm"};
    const char *dot = strrchr(file_name_of(path), '.');
    if (!dot)
        return strstr(path, "/include/c++/"); // <vector> and its like
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (!strcasecmp(dot + 1, endings[i]))
            return true;
    return false;
}

struct error *source_read(const char *path, struct text *text, uint64_t *modified) {
    if (path[0] != '/')
        return error_new("the binary does not say in which folder it lies");
    AUTO_FREE char *target = realpath(path, NULL);
    if (!target)
        return error_errno("it cannot be found");
    if (!has_source_name(target))
        return error_new("it is not named like a source file, so it is not read");
    struct stat status = {0};
    AUTO_CLOSE int descriptor = open_regular_file(target, &status);
    if (descriptor < 0)
        return S_ISREG(status.st_mode) ? error_errno("it cannot be opened")
                                       : error_new("it is not a regular file, so it is not read");
    if (status.st_size > SOURCE_LIMIT)
        return error_new("it is larger than %s", show_bytes(SOURCE_LIMIT).text);
    size_t size = (size_t)status.st_size;
    AUTO_FREE char *bytes = allocate(size + 1, 1);
    if (read(descriptor, bytes, size) != (ssize_t)size || memchr(bytes, '\0', size))
        return error_new("it cannot be read as text");
    text_append(text, bytes, size);
    *modified = file_date(&status.st_mtim);
    return NULL;
}

uint64_t source_hash(const char *path, uint64_t built) {
    AUTO_TEXT struct text text = {0};
    uint64_t modified = 0;
    CLEANUP(error_cleanup) struct error *error = source_read(path, &text, &modified);
    return error || modified > built ? 0 : hash_bytes(text_string(&text), text.length);
}
