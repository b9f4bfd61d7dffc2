// A bounds-checked reader of untrusted little-endian bytes. A read past the end gives zeros and
// sets `overrun` for good, so a run of reads needs one check at its end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *bytes;
    size_t size, position;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    return (struct cursor){.bytes = bytes, .size = size};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return cursor->size - cursor->position;
}

// Steps over `size` bytes and returns the first, or NULL when there are fewer.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor) || !cursor->bytes) {
        cursor->overrun |= size > 0;
        cursor->position = cursor->size;
        return NULL;
    }
    cursor->position += size;
    return cursor->bytes + cursor->position - size;
}

static inline const uint8_t *cursor_take_items(struct cursor *cursor, uint64_t count, size_t size) {
    uint64_t total;
    return cursor_take(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

// A cursor over the next `size` bytes alone.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size) {
    const uint8_t *bytes = cursor_take(cursor, size);
    return (struct cursor){.bytes = bytes, .size = bytes ? size : 0, .overrun = cursor->overrun};
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t cursor_number(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_number(cursor, 8);
}

// A string that ends in a zero byte; "" and an overrun when none does.
static inline const char *cursor_string(struct cursor *cursor) {
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->bytes + cursor->position, left) : 0;
    const uint8_t *string = cursor_take(cursor, length + 1);
    return string ? (const char *)string : "";
}
