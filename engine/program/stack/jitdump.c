#include "program/stack/jitdump.h"

#include "base/array.h"
#include "base/cursor.h"
#include "base/text.h"

#include <string.h>

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_BYTES = 40,
    RECORD_HEADER_BYTES = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    LOAD_FIELD_BYTES = 40,
};

bool is_jitdump_path(const char *path) {
    return starts_with(file_name_of(path), "jit-") && ends_with(path, ".dump");
}

static struct cursor read_at(FILE *file, uint64_t offset, void *bytes, size_t size) {
    return cursor_over(bytes,
                       fseeko(file, (off_t)offset, SEEK_SET) ? 0 : fread(bytes, 1, size, file));
}

static bool skip_file_header(FILE *file, uint64_t *offset) {
    uint8_t bytes[FILE_HEADER_BYTES];
    struct cursor header = read_at(file, 0, bytes, sizeof bytes);
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); // the version, whose records so far are alike
    uint32_t size = cursor_u32(&header);
    if (magic == MAGIC && size >= FILE_HEADER_BYTES)
        *offset = size;
    return *offset;
}

static bool parse_record(uint32_t kind, struct cursor fields, struct dumped_code *code) {
    cursor_take(&fields, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid and an address
    code->moved_from = kind == CODE_MOVE ? cursor_u64(&fields) : 0;
    code->start = cursor_u64(&fields);
    code->size = cursor_u64(&fields);
    cursor_u64(&fields); // its index
    if (fields.overrun || code->start + code->size <= code->start)
        return false;
    size_t length = kind == CODE_LOAD ? min_u64(cursor_left(&fields), sizeof code->name - 1) : 0;
    memcpy(code->name, fields.bytes + fields.position, length);
    code->name[length] = '\0';
    return code->moved_from || *code->name;
}

bool jitdump_next(FILE *file, uint64_t size, uint64_t *offset, struct dumped_code *code) {
    if (!*offset && !skip_file_header(file, offset))
        return false;
    for (;;) {
        uint8_t bytes[LOAD_FIELD_BYTES + sizeof code->name];
        uint64_t start = *offset;
        struct cursor header = read_at(file, start, bytes, RECORD_HEADER_BYTES);
        uint32_t kind = cursor_u32(&header), length = cursor_u32(&header);
        if (header.overrun || length < RECORD_HEADER_BYTES || start + length > size)
            return false;
        *offset += length;
        size_t wanted = min_u64(length - RECORD_HEADER_BYTES, sizeof bytes);
        if ((kind == CODE_LOAD || kind == CODE_MOVE) &&
            parse_record(kind, read_at(file, start + RECORD_HEADER_BYTES, bytes, wanted), code))
            return true;
    }
}
