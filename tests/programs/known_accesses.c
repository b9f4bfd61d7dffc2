// known_accesses SECONDS: runs five loops whose accesses are the same in every round and run.
//
// Built with -DCHECK, it instead reads "LINE ADDRESS" pairs, runs one round, and prints the pairs
// for which that source line (0 for any) never touches that address. Only a small part of each
// table is touched, so an address that is nearly right is still caught.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define ARENA 0x2000000000
#define LOOP __attribute__((noinline)) uint64_t

enum {
    TABLE_BITS = 23,
    NODES = 1 << 16,
    BUCKETS = 1 << 16,
    STEPS = 1 << 17
};

struct node {
    uint64_t before[3];
    struct node *next;
    uint64_t key, after[11];
};

struct particle {
    uint32_t unused, hits;
    uint64_t gap[8];
    struct particle *partner;
    uint16_t charge;
};

static struct arena {
    volatile uint64_t decoy;
    uint64_t table[1 << TABLE_BITS];
    struct node list[NODES], entries[NODES], *buckets[BUCKETS];
    struct particle particles[NODES];
} * arena;

#ifdef CHECK
static struct claim { uint64_t address, line, touched; } claims[1 << 18];
static size_t claim_count;

static int compare_claims(const void *left, const void *right) {
    const struct claim *a = left, *b = right;
    return a->address != b->address ? (a->address > b->address ? 1 : -1) : (int)(a->line - b->line);
}

static void *touch(const volatile void *address, int line) {
    for (int any = 0; any < 2; any++) {
        struct claim wanted = {(uintptr_t)address, any ? 0 : line};
        struct claim *claim = bsearch(&wanted, claims, claim_count, sizeof wanted, compare_claims);
        if (claim)
            claim->touched = 1;
    }
    return (void *)address;
}
#define AT(place) (*(__typeof__(&(place)))touch(&(place), __LINE__))
#else
#define AT(place) (place)
#endif

#define NEXT_RANDOM(x) ((x)*6364136223846793005u + 1442695040888963407u)
#define BUCKET_OF(key) ((key)*0x9e3779b97f4a7c15u >> 48)

LOOP walk_list(struct arena *data) {
    uint64_t length = 0;
    for (struct node *node = data->list; node; node = AT(node->next))
        length++;
    return length;
}

LOOP gather(struct arena *data) {
    uint64_t sum = 0, x = 1;
    for (int i = 0; i < STEPS; i++) {
        x = NEXT_RANDOM(x + sum % 2);
        sum += AT(data->table[x >> (64 - TABLE_BITS)]) + AT(data->decoy);
    }
    return sum;
}

LOOP look_up(struct arena *data) {
    uint64_t found = 0, x = 1;
    for (int i = 0; i < STEPS; i++) {
        x = NEXT_RANDOM(x);
        uint64_t key = x >> 47;
        struct node *entry = AT(data->buckets[BUCKET_OF(key)]);
        while (entry && AT(entry->key) != key)
            entry = AT(entry->next);
        found += entry != NULL;
    }
    return found;
}

LOOP update_fields(struct arena *data) {
    uint64_t charge = 0, x = 1;
    for (int i = 0; i < STEPS; i++) {
        x = NEXT_RANDOM(x);
        struct particle *particle = AT(data->particles[x >> 48].partner);
        charge += AT(particle->charge);
        AT(particle->hits)++;
    }
    return charge;
}

// In a position-independent program, its table of labels lies in a writable segment.
LOOP interpret(struct arena *data) {
    static void *const handlers[] = {&&charge, &&count, &&done};
    static volatile uint8_t code[] = {0, 1, 2};
    uint64_t sum = 0, x = 1, steps = 0;
    goto *handlers[code[0]];
charge:
    x = NEXT_RANDOM(x + sum % 2);
    sum += AT(data->table[x >> (64 - TABLE_BITS)]);
    goto *handlers[code[1]];
count:
    x = NEXT_RANDOM(x + sum % 2);
    sum ^= AT(data->table[x >> (64 - TABLE_BITS)]);
    goto *handlers[code[++steps / (STEPS / 2) * 2]];
done:
    return sum;
}

static void fill_arena(void) {
    arena = mmap((void *)ARENA, sizeof *arena, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (arena != (void *)ARENA)
        exit(1);
    // This generator has full period, so the list holds every node.
    for (uint64_t i = 0, at = 0; i < NODES; i++) {
        uint64_t next = NEXT_RANDOM(at) % NODES;
        arena->list[at].next = next ? &arena->list[next] : NULL;
        arena->particles[at].partner = &arena->particles[next];
        struct node **bucket = &arena->buckets[BUCKET_OF(2 * at)];
        arena->entries[i] = (struct node){.key = 2 * at, .next = *bucket};
        *bucket = &arena->entries[i];
        at = next;
    }
}

int main(int argc, char **argv) {
    uint64_t (*volatile loops[])(struct arena *) = {walk_list, gather, look_up, update_fields,
                                                    interpret};
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
    fill_arena();
#ifdef CHECK
    while (claim_count < sizeof claims / sizeof *claims &&
           scanf("%" SCNu64 " %" SCNu64, &claims[claim_count].line, &claims[claim_count].address) ==
               2)
        claim_count++;
    qsort(claims, claim_count, sizeof *claims, compare_claims);
#endif
    for (int i = 0; i < 5; i++) {
        clock_t end = clock() + (clock_t)(seconds / 5 * CLOCKS_PER_SEC);
        do
            loops[i](arena);
        while (clock() < end);
    }
#ifdef CHECK
    for (size_t i = 0; i < claim_count; i++)
        if (!claims[i].touched)
            printf("%" PRIu64 " %" PRIu64 "\n", claims[i].line, claims[i].address);
#endif
    return 0;
}
