#include "base/memory.h"

#include "base/recovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void (*out_of_memory_handler)(void);

void set_out_of_memory_handler(void (*handler)(void)) {
    out_of_memory_handler = handler;
}

_Noreturn void out_of_memory(void) {
    if (out_of_memory_handler)
        out_of_memory_handler();
    recover();
    abort();
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *old, size_t count, size_t size) {
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *copy_string(const char *string) {
    return checked(strdup(string));
}

char *copy_substring(const char *string, size_t length) {
    return checked(strndup(string, length));
}

char *format_string_v(const char *format, va_list arguments) {
    char *string;
    if (vasprintf(&string, format, arguments) < 0)
        out_of_memory();
    return string;
}

char *format_string(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = format_string_v(format, arguments);
    va_end(arguments);
    return string;
}

void free_pointed(void *pointer_to_pointer) {
    void *pointer;
    memcpy(&pointer, pointer_to_pointer, sizeof pointer);
    free(pointer);
}

void close_pointed(const int *descriptor) {
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    errno = saved;
}

void fclose_pointed(FILE **file) {
    if (*file)
        fclose(*file);
}
