// Allocation for small things, and scope guards.
//
// These calls never return NULL: they run the out-of-memory handler instead. An allocation whose
// size follows untrusted input or the number of groups must be checked by its caller.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointed)
#define AUTO_CLOSE CLEANUP(close_pointed)
#define AUTO_FCLOSE CLEANUP(fclose_pointed)

// Defines NAME_cleanup, for `CLEANUP(NAME_cleanup) struct NAME *x`, from NAME_destroy.
#define DEFINE_CLEANUP(name)                                                                       \
    __attribute__((unused)) static inline void name##_cleanup(struct name **pointed) {             \
        if (*pointed)                                                                              \
            name##_destroy(*pointed);                                                              \
    }

// Takes a pointer out of its scope guard.
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

#define NEW(type) ((type *)allocate(1, sizeof(type)))

// The handler must not return. Without one, running out of memory leaves for the caller of
// run_with_recovery(), or else aborts.
void set_out_of_memory_handler(void (*handler)(void));
_Noreturn void out_of_memory(void);

__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size); // zeroed
__attribute__((returns_nonnull)) void *reallocate(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *copy_string(const char *string);
__attribute__((returns_nonnull)) char *copy_substring(const char *string, size_t length);
__attribute__((returns_nonnull)) char *format_string(const char *format, ...) PRINTF_LIKE(1, 2);
__attribute__((returns_nonnull)) char *format_string_v(const char *format, va_list arguments)
    PRINTF_LIKE(1, 0);

// In a function whose last named parameter is `format`: its text, which the caller frees.
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *text_ = format_string_v(format, arguments_);                                         \
        va_end(arguments_);                                                                        \
        text_;                                                                                     \
    })

void free_pointed(void *pointer_to_pointer);
void close_pointed(const int *descriptor); // ignores a negative one
void fclose_pointed(FILE **file);
