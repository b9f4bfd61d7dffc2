#include "perf/tracepoint.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FORMAT_LIMIT = 1 << 20
};

static int open_events_in(int folder, const char *path) {
    return openat(folder, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// No other process sees such a mount, and it goes with the last descriptor into it.
static int open_events_detached(void) {
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    AUTO_CLOSE int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return mount < 0 ? -1 : open_events_in(mount, "events");
}

static struct error *open_events(int *events) {
    *events = open_events_in(AT_FDCWD, "/sys/kernel/tracing/events");
    if (*events < 0)
        *events = open_events_detached();
    if (*events >= 0)
        return NULL;
    if (errno == ENODEV)
        return error_new("this kernel has no tracepoints; use one built with CONFIG_FTRACE");
    return error_new("tracefs cannot be read; %s",
                     geteuid() ? "run mobj under sudo" : "mount it on /sys/kernel/tracing");
}

// A field's line is like "\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;".
static bool find_field(const char *format, const char *name, struct tracepoint_field *field) {
    AUTO_FREE char *lead = format_string(" %s;\toffset:", name);
    const char *found = strstr(format, lead);
    if (!found)
        return false;
    char *rest;
    uint64_t offset = strtoull(found + strlen(lead), &rest, 10);
    uint64_t size =
        starts_with(rest, ";\tsize:") ? strtoull(rest + strlen(";\tsize:"), NULL, 10) : 0;
    *field = (struct tracepoint_field){(uint32_t)offset, (uint32_t)size};
    return offset <= UINT16_MAX && size && size <= sizeof(uint64_t);
}

struct error *tracepoint_parse(const char *format, const char *const *fields,
                               struct tracepoint *out) {
    const char *id = strstr(format, "\nID: ");
    *out = (struct tracepoint){.id = id ? strtoull(id + strlen("\nID: "), NULL, 10) : 0};
    if (!out->id)
        return error_new("its format gives no id");
    for (size_t index = 0; index < TRACEPOINT_FIELDS && fields[index]; index++)
        if (!find_field(format, fields[index], &out->fields[index]))
            return error_new("it has no number called %s in this kernel", fields[index]);
    return NULL;
}

struct error *tracepoint_find(const char *name, const char *const *fields, struct tracepoint *out) {
    AUTO_CLOSE int events = -1;
    TRY(open_events(&events));
    AUTO_FREE char *path = format_string("%s/format", name);
    AUTO_CLOSE int file = openat(events, path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        return error_new("this kernel has no tracepoint %s; use a newer one", name);
    if (file < 0)
        return error_errno("cannot read the tracepoint %s (run mobj under sudo)", name);
    AUTO_TEXT struct text format = {0};
    TRY(text_read_descriptor(&format, file, path, FORMAT_LIMIT));
    return error_prefix(tracepoint_parse(text_string(&format), fields, out), "the tracepoint %s",
                        name);
}

bool tracepoint_read(struct tracepoint_field field, const void *raw, size_t raw_size,
                     uint64_t *value) {
    *value = 0;
    if (!field.size || field.offset + field.size > raw_size)
        return false;
    memcpy(value, (const char *)raw + field.offset, field.size);
    return true;
}
