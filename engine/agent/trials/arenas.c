// Preloaded by `mobj try arenas`: sets how many arenas glibc's malloc may have, whatever the
// environment or the program itself says.
#include "agent/trials/protocol.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

int mallopt(int param, int val) {
    int (*next)(int, int) = dlsym(RTLD_NEXT, "mallopt");
    const char *arenas = getenv(ARENAS_VARIABLE);
    if (!next) // as in musl
        return 0;
    return next(param, param == M_ARENA_MAX && arenas ? (int)read_number(arenas, NULL, 10) : val);
}

__attribute__((constructor)) static void start(void) {
    if (getenv(ARENAS_VARIABLE))
        mallopt(M_ARENA_MAX, 0);
}
