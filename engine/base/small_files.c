#include "base/small_files.h"

#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool procfs_read(char *buffer, size_t size, const char *path_format, ...) {
    char path[256];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, buffer, size - 1);
    buffer[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

int64_t procfs_number(const char *path, int64_t fallback) {
    char text[32], *end;
    procfs_read(text, sizeof text, "%s", path);
    int64_t number = strtoll(text, &end, 10);
    return end == text ? fallback : number;
}

char *procfs_field(const char *path, const char *name) {
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        if (!starts_with(line, name))
            continue;
        const char *rest = line + strlen(name);
        rest += strspn(rest, " \t");
        if (*rest != ':')
            continue;
        rest += 1 + strspn(rest + 1, " \t");
        return copy_substring(rest, strcspn(rest, "\n"));
    }
    return NULL;
}

void procfs_own_descriptors(number_list *descriptors) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    uint64_t number;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (parse_number(entry->d_name, &number) && (int)number != dirfd(folder))
            ARRAY_PUSH(descriptors, number);
    closedir(folder);
}
