#include "collect/queues/packing.h"

#include <string.h>

static size_t chain_size(const struct sighting *sighting) {
    return sighting->stack.chain_length * sizeof *sighting->stack.chain;
}

size_t packed_size(enum entry_kind kind, const void *payload) {
    const struct mapping_change *change = payload;
    const struct sighting *sighting = payload;
    switch (entry_traits[kind].form) {
    case PAYLOAD_PLAIN:
        return entry_traits[kind].plain_size;
    case PAYLOAD_MAPPING:
        return sizeof *change + strlen(change->report.path) + 1;
    case PAYLOAD_SIGHTING:
        return sizeof *sighting + chain_size(sighting) + sighting->stack.user.stack_size;
    default:
        return sizeof(uint64_t);
    }
}

static uint8_t *append(uint8_t *to, const void *bytes, size_t size) {
    return size ? mempcpy(to, bytes, size) : to;
}

void run_pack(struct run *run, enum entry_kind kind, uint64_t time, const void *payload) {
    const struct mapping_change *change = payload;
    const struct sighting *sighting = payload;
    size_t size = packed_size(kind, payload);
    uint8_t *to = run_append(run, kind, time, size);
    switch (entry_traits[kind].form) {
    case PAYLOAD_MAPPING:
        to = append(to, change, sizeof *change);
        append(to, change->report.path, size - sizeof *change);
        break;
    case PAYLOAD_SIGHTING:
        to = append(to, sighting, sizeof *sighting);
        to = append(to, sighting->stack.chain, chain_size(sighting));
        append(to, sighting->stack.user.stack, sighting->stack.user.stack_size);
        break;
    default:
        append(to, payload, size);
    }
}

static void unpack_mapping(struct mapping_change *change) {
    change->report.path = (const char *)(change + 1);
    change->report.build_id = NULL;
    change->report.build_id_size = 0;
}

static void unpack_sighting(struct sighting *sighting) {
    struct stack_sample *stack = &sighting->stack;
    const uint64_t *chain = (const uint64_t *)(sighting + 1);
    stack->chain = stack->chain_length ? chain : NULL;
    stack->user.registers = sighting->registers;
    stack->user.stack =
        stack->user.stack_size ? (const uint8_t *)(chain + stack->chain_length) : NULL;
    sighting->red_zone = sighting->reading_count = 0;
}

void *entry_unpack(struct entry *entry) {
    void *payload = entry->payload;
    if (entry_traits[entry->kind].form == PAYLOAD_MAPPING)
        unpack_mapping(payload);
    else if (entry_traits[entry->kind].form == PAYLOAD_SIGHTING)
        unpack_sighting(payload);
    return payload;
}
