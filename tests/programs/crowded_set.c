// Puts most samples on one cache set, without a conflict. Usage: crowded_set page-starts|stacks
#include "sample.h"

enum {
    PAGE = 4096,
    PAGES = 4096,
    THREADS = 16
};

_Alignas(PAGE) volatile char pages[PAGES][PAGE];

// Threads' stacks are aligned alike, so each one's hot line falls on the same set.
static void *count_on_stack(void *unused) {
    for (volatile long count = 0; count < 4000000;)
        __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    return unused;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "stacks") == 0) {
        run_workers(count_on_stack, THREADS);
        return 0;
    }
    for (double end = now() + 0.3; now() < end;)
        for (long page = 0; page < PAGES; page++)
            pages[page][0] = 1;
    return 0;
}
