#include "collect/queues/packing.h"

#include <string.h>

static void pack_mapping(struct run *run, uint64_t time, const struct mapping_change *change) {
    size_t path_size = strlen(change->report.path) + 1;
    struct mapping_change *packed =
        run_append(run, ENTRY_MAPPING, time, sizeof *packed + path_size);
    *packed = *change;
    packed->report.path = memcpy(packed + 1, change->report.path, path_size);
    packed->report.build_id = NULL;
    packed->report.build_id_size = 0;
}

static bool holds(const struct block *block, const void *bytes) {
    return block && (uintptr_t)bytes - (uintptr_t)block->bytes < block->size;
}

static void pack_sighting(struct run *run, enum entry_kind kind, uint64_t time,
                          const struct sighting *sighting, struct block *lender) {
    const struct stack_sample *stack = &sighting->stack;
    bool borrows = stack->user.stack_size && holds(lender, stack->user.stack);
    size_t chain_size = stack->chain_length * sizeof *stack->chain;
    size_t stack_size = borrows ? 0 : stack->user.stack_size;
    struct sighting *packed = run_append(run, kind, time, sizeof *packed + chain_size + stack_size);
    uint8_t *rest = (uint8_t *)(packed + 1);
    prefetch_bytes(rest + chain_size + stack_size, sizeof *packed); // for the next one
    *packed = *sighting;
    packed->red_zone = packed->reading_count = 0;
    packed->stack.user.registers = packed->registers;
    packed->stack.chain = chain_size ? memcpy(rest, stack->chain, chain_size) : NULL;
    if (borrows)
        entry_of_payload(packed)->lender = block_share(lender);
    else
        packed->stack.user.stack =
            stack_size ? memcpy(rest + chain_size, stack->user.stack, stack_size) : NULL;
}

void run_pack(struct run *run, enum entry_kind kind, uint64_t time, const void *payload,
              struct block *lender) {
    size_t size = entry_traits[kind].plain_size ?: sizeof(uint64_t);
    if (entry_traits[kind].form == PAYLOAD_MAPPING)
        pack_mapping(run, time, payload);
    else if (entry_traits[kind].form == PAYLOAD_SIGHTING)
        pack_sighting(run, kind, time, payload, lender);
    else
        memcpy(run_append(run, kind, time, size), payload, size);
}
