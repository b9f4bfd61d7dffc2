// Like agent_heap.c, for operator new: use_X only ever touches blocks from make_X.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <new>
#include <vector>

#define APART __attribute__((noinline, noclone, no_icf))

struct plain {
    long words[8];
};

struct alignas(128) wide {
    long words[8];
};

#define SITE(name, type, make, word, unmake)                                                       \
    extern "C" APART type *make_##name() {                                                         \
        type *volatile block = make;                                                               \
        return block;                                                                              \
    }                                                                                              \
    extern "C" APART void use_##name(long *target) {                                               \
        for (int i = 0; i < 20000; i++)                                                            \
            __atomic_fetch_add(target, 1, __ATOMIC_SEQ_CST);                                       \
    }                                                                                              \
    static void run_##name() {                                                                     \
        type *block = make_##name();                                                               \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)                          \
            use_##name(&(word));                                                                   \
        unmake block;                                                                              \
    }

SITE(single, plain, new plain, block->words[1], delete)
SITE(array, plain, new plain[1], block->words[1], delete[])
SITE(nothrow, plain, new (std::nothrow) plain, block->words[1], delete)
SITE(aligned, wide, new wide, block->words[1], delete)
SITE(vector, std::vector<long>, new std::vector<long>(100), (*block)[50], delete)

int main() {
    try {
        volatile size_t huge = PTRDIFF_MAX / 2;
        char *volatile block = new char[huge];
        delete[] block;
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
    run_single();
    run_array();
    run_nothrow();
    run_aligned();
    run_vector();
}
