// Names code and data from a damaged ELF file, as an import would.
#include "program/code.h"
#include "program/data/data.h"
#include "program/process/space.h"
#include "runtimes/runtimes.h"

#include <sys/mman.h>
#include <unistd.h>

#define BASE UINT64_C(0x10000000)

static void name_code(struct thread *thread, uint64_t pc) {
    uint64_t stack[32], registers[33];
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        stack[i] = pc + i;
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        registers[i] = 0x9000;
    registers[8] = pc;
    struct heap_block block = {0x9000, 48, pc, &pc, 1};
    struct data_clues clues = {
        &block, {registers, UINT32_MAX, (uint8_t *)stack, sizeof stack}, true};
    struct event event = {0};
    struct code code;
    event_set(&event, COLUMN_VADDR, 0x9008);
    space_code(thread_space(thread), pc, &code);
    thread_name_stack(thread, &(struct stack_sample){.user = clues.user}, &event);
    thread_name_data(thread, &clues, &event);
}

static void name_everything(struct thread *thread) {
    struct mapping mapping = *space_find(thread_space(thread), BASE);
    const struct symbols *symbols = module_symbols(mapping.module);
    if (!symbols)
        return;
    uint64_t bias = mapping_bias(&mapping);
    ARRAY_EACH(function, &symbols->functions)
        for (uint64_t offset = 0; offset < min_u64(function->size, 256); offset += 5)
            name_code(thread, bias + function->start + offset);
    ARRAY_EACH(variable, &symbols->variables) {
        for (uint64_t offset = 0; offset < min_u64(variable->size, 64); offset += 4) {
            struct event event = {0};
            event_set(&event, COLUMN_VADDR, bias + variable->start + offset);
            thread_name_data(thread, NULL, &event);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    struct stat status;
    if (write(descriptor, bytes, size) != (ssize_t)size || fstat(descriptor, &status))
        return 0;
    AUTO_FREE char *path = format_string("/proc/self/fd/%d", descriptor);
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    CLEANUP(program_cleanup)
    struct program *program = program_create(
        &(struct program_options){catalog, .architecture = "x86_64", .runtimes = runtimes});
    struct mapping_report report = {.start = BASE,
                                    .end = 2 * BASE,
                                    .device = status.st_dev,
                                    .inode = status.st_ino,
                                    .executable = true,
                                    .path = path};
    program_map(program, 1, &report, 0);
    name_everything(program_thread(program, 1, 1, 0));
    return 0;
}
