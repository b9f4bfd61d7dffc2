// Addresses are looked up in a large binary tree as they come. The fix looks them up in order, so
// that each search follows the last one's path.
#include "workload.h"

#define SYMBOLS (1 << 20)

struct symbol {
    struct symbol *lower, *higher;
    uint64_t address;
};

static struct symbol *build_tree(uint64_t first, uint64_t end) {
    if (first == end)
        return NULL;
    struct symbol *symbol = allocate(1, sizeof *symbol);
    symbol->address = (first + end) / 2;
    symbol->lower = build_tree(first, symbol->address);
    symbol->higher = build_tree(symbol->address + 1, end);
    return symbol;
}

static const struct symbol *find_symbol(const struct symbol *symbol, uint64_t address) {
    while (symbol->address != address)
        symbol = address < symbol->address ? symbol->lower : symbol->higher;
    return symbol;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    const struct symbol *root = build_tree(0, SYMBOLS);
    uint64_t seed = 1;
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = (uintptr_t)find_symbol(
            root, (workload.fixed ? (uint64_t)done : next_random(&seed)) % SYMBOLS);
    return print_rate(done);
}
