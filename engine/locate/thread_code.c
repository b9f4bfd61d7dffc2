#include "locate/thread_code.h"

#include "program/code.h"

static bool function_at(void *space, uint64_t address, struct isa_function *function) {
    struct code code;
    if (!space_code(space, address, &code) || !code.is_function)
        return false;
    *function = (struct isa_function){.start = code.start,
                                      .size = code.end - code.start,
                                      .bytes = code.bytes,
                                      .file = code.identity,
                                      .file_address = code.link_start};
    return true;
}

static size_t read_constant(void *space, uint64_t address, void *bytes, size_t size) {
    while (size && !space_read_constant(space, address, bytes, size))
        size /= 2;
    return size;
}

static bool read_data(void *space, uint64_t address, void *bytes, size_t size) {
    return space_holds(space, address) && space_read(space, address, bytes, size);
}

struct isa_code thread_code(const struct thread *thread) {
    return (struct isa_code){thread_space(thread), function_at, read_constant, read_data};
}
