#include "perf/spe.h"

#include "base/array.h"

#define TOP_BYTE (UINT64_C(0xff) << 56)
#define HIT(level, bit) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, bit) | PERF_MEM_S(LVLNUM, level))
#define PEER ((uint64_t)2 << PERF_MEM_SNOOPX_SHIFT) // newer than the oldest kernel headers

enum packet {
    PACKET_OTHER, // well formed, and of no use here
    PACKET_BAD,
    PACKET_END,
    PACKET_TIME, // it ends an operation too
    PACKET_PC,
    PACKET_ADDRESS,
    PACKET_PHYSICAL_ADDRESS,
    PACKET_LATENCY,
    PACKET_EVENTS,
    PACKET_SOURCE,
    PACKET_CONTEXT,
    PACKET_ACCESS, // the type of a load or store
};

enum { // bits of the events packet
    EVENT_L1_ACCESS = 1 << 2,
    EVENT_L1_REFILL = 1 << 3,
    EVENT_TLB_ACCESS = 1 << 4,
    EVENT_TLB_WALK = 1 << 5,
    EVENT_LAST_CACHE_ACCESS = 1 << 8,
    EVENT_LAST_CACHE_MISS = 1 << 9,
    EVENT_REMOTE = 1 << 10,
};

// The first that matches a header decides. Bits 4 and 5 of a header give its payload's size.
static const struct {
    uint8_t mask, value;
    enum packet packet;
} headers[] = {
    {0xff, 0x71, PACKET_TIME},
    {0xcf, 0x42, PACKET_EVENTS},
    {0xcf, 0x43, PACKET_SOURCE},
    {0xfc, 0x64, PACKET_CONTEXT},
    {0xff, 0x49, PACKET_ACCESS},
    {0xfc, 0x48, PACKET_OTHER}, // another type of operation
    {0xff, 0xb0, PACKET_PC},
    {0xff, 0xb2, PACKET_ADDRESS},
    {0xff, 0xb3, PACKET_PHYSICAL_ADDRESS},
    {0xf8, 0xb0, PACKET_OTHER}, // another address
    {0xff, 0x98, PACKET_LATENCY},
    {0xf8, 0x98, PACKET_OTHER}, // another count
};

static const uint64_t arms_sources[] = {
    [0x0] = HIT(L1, L1) | PERF_MEM_S(SNOOP, NONE),
    [0x8] = HIT(L2, L2) | PERF_MEM_S(SNOOP, NONE),
    [0x9] = HIT(L2, L2) | PEER, // another core
    [0xa] = HIT(L3, L3) | PEER, // this cluster
    [0xb] = HIT(L3, L3) | PERF_MEM_S(SNOOP, HIT),
    [0xc] = HIT(L3, L3) | PEER, // another cluster
    [0xd] = PERF_MEM_S(REMOTE, REMOTE) | PEER,
    [0xe] = HIT(RAM, LOC_RAM) | PERF_MEM_S(SNOOP, NONE),
};

static enum packet packet_of(uint8_t header) {
    for (size_t index = 0; index < COUNT_OF(headers); index++)
        if ((header & headers[index].mask) == headers[index].value)
            return headers[index].packet;
    return PACKET_BAD;
}

static uint8_t take_byte(struct cursor *bytes) {
    const uint8_t *byte = cursor_take(bytes, 1);
    return byte ? *byte : 0;
}

// A header of two bytes has the high bits of an address's or a count's index in its first.
static enum packet take_packet(struct spe_decoder *decoder, struct cursor *bytes,
                               uint64_t *payload) {
    uint8_t first = take_byte(bytes);
    if (first <= 1)
        return first ? PACKET_END : PACKET_OTHER;
    bool is_long = (first & 0xfc) == 0x20;
    uint8_t header = is_long ? take_byte(bytes) : first;
    if (is_long && !header && !bytes->overrun) {
        decoder->padding = -(decoder->position + 2) & ((2u << (first & 0xf)) - 1);
        return PACKET_OTHER;
    }
    enum packet packet = packet_of(header);
    if (packet == PACKET_BAD || (is_long && header < 0x80))
        return PACKET_BAD;
    size_t size = 1u << (header >> 4 & 3);
    const uint8_t *value = cursor_take(bytes, size);
    if (value)
        memcpy(payload, value, size);
    return is_long && first & 3 ? PACKET_OTHER : packet;
}

static bool saw(const struct spe_decoder *decoder, enum packet packet) {
    return decoder->seen >> packet & 1;
}

static uint64_t level_by_events(uint64_t events) {
    if (events & (EVENT_LAST_CACHE_ACCESS | EVENT_LAST_CACHE_MISS))
        return events & EVENT_LAST_CACHE_MISS ? HIT(RAM, LOC_RAM) : HIT(L3, L3);
    if (events & EVENT_L1_REFILL)
        return PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1);
    return events & EVENT_L1_ACCESS ? HIT(L1, L1) : 0;
}

static uint64_t data_source_of(const struct spe_decoder *decoder) {
    uint64_t events = saw(decoder, PACKET_EVENTS) ? decoder->events : 0;
    bool is_store = decoder->operation & 1;
    bool is_extended = (decoder->operation & 0xe2) == 2; // it then tells atomic and exclusive ones
    uint64_t word = is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);
    if (is_extended && decoder->operation & 0xc)
        word |= PERF_MEM_S(LOCK, LOCKED);
    if (is_extended && decoder->operation & 0x4) // one that returns a value counts as a load
        word |= PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE);
    if (events & (EVENT_TLB_ACCESS | EVENT_TLB_WALK))
        word |= events & EVENT_TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT);
    if (decoder->processor.has_arms_sources && is_store) // these cores tell nothing true of it
        return word;
    if (!decoder->processor.has_arms_sources || !saw(decoder, PACKET_SOURCE))
        return word | level_by_events(events) |
               (events & EVENT_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0);
    return word | (decoder->source < COUNT_OF(arms_sources) ? arms_sources[decoder->source] : 0);
}

// An address's top byte holds a tag or the exception level. Bit 55 says which half it lies in.
static uint64_t whole_address(uint64_t payload) {
    return payload >> 55 & 1 ? payload | TOP_BYTE : payload & ~TOP_BYTE;
}

static struct spe_sample sample_of(const struct spe_decoder *decoder, uint64_t time) {
    bool in_kernel = decoder->pc >> 61 & 3;
    uint16_t mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    return (struct spe_sample){
        .header = {PERF_RECORD_SAMPLE, mode | PERF_RECORD_MISC_EXACT_IP, sizeof(struct spe_sample)},
        .ip = whole_address(decoder->pc),
        .pid = UINT32_MAX,
        .tid = saw(decoder, PACKET_CONTEXT) ? (uint32_t)decoder->context : UINT32_MAX,
        .time = time,
        .address = saw(decoder, PACKET_ADDRESS) ? whole_address(decoder->address) : 0,
        .weight = saw(decoder, PACKET_LATENCY) ? decoder->latency : 0,
        .data_source = data_source_of(decoder),
        .physical_address =
            saw(decoder, PACKET_PHYSICAL_ADDRESS) ? decoder->physical_address & ~TOP_BYTE : 0};
}

static void keep(struct spe_decoder *decoder, enum packet packet, uint64_t payload) {
    uint64_t *const places[] = {[PACKET_PC] = &decoder->pc,
                                [PACKET_ADDRESS] = &decoder->address,
                                [PACKET_PHYSICAL_ADDRESS] = &decoder->physical_address,
                                [PACKET_LATENCY] = &decoder->latency,
                                [PACKET_EVENTS] = &decoder->events,
                                [PACKET_SOURCE] = &decoder->source,
                                [PACKET_CONTEXT] = &decoder->context,
                                [PACKET_ACCESS] = &decoder->operation};
    if (packet < COUNT_OF(places) && places[packet])
        *places[packet] = payload;
    decoder->seen |= 1u << packet;
    decoder->bad_bytes += packet == PACKET_BAD;
}

bool spe_next(struct spe_decoder *decoder, struct cursor *bytes, struct spe_sample *sample) {
    while (cursor_left(bytes)) {
        struct cursor rest = *bytes;
        uint64_t payload = 0, padding = min_u64(decoder->padding, cursor_left(bytes));
        decoder->padding -= padding;
        cursor_take(&rest, padding);
        enum packet packet = padding ? PACKET_OTHER : take_packet(decoder, &rest, &payload);
        if (rest.overrun)
            return false;
        decoder->position += rest.position - bytes->position;
        *bytes = rest;
        keep(decoder, packet, payload);
        if (packet != PACKET_END && packet != PACKET_TIME)
            continue;
        bool is_wanted =
            saw(decoder, PACKET_PC) && saw(decoder, PACKET_ACCESS) && !saw(decoder, PACKET_BAD);
        if (is_wanted)
            *sample = sample_of(decoder, payload);
        decoder->seen = 0;
        if (is_wanted)
            return true;
    }
    return false;
}
