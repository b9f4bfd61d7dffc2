#include "agent/next.h"

#pragma weak dlvsym
#pragma weak gnu_get_libc_version

struct next_functions next;

// x86-64 keeps an older condition variable with another layout, which dlsym gave before glibc 2.36.
static void *current_version(void *found, const char *name) {
#ifdef __x86_64__
    if (next.is_glibc && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    (void)name;
    return found;
}

void find_next_functions(void) {
    next.is_glibc = gnu_get_libc_version != NULL;
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
    EACH_NEXT(FIND)
#undef FIND
    next.pthread_cond_wait = current_version(next.pthread_cond_wait, "pthread_cond_wait");
    next.pthread_cond_timedwait =
        current_version(next.pthread_cond_timedwait, "pthread_cond_timedwait");
    next.pthread_cond_signal = current_version(next.pthread_cond_signal, "pthread_cond_signal");
    next.pthread_cond_broadcast =
        current_version(next.pthread_cond_broadcast, "pthread_cond_broadcast");
    forget_lookup_errors();
}

void forget_lookup_errors(void) {
    while (dlerror())
        continue;
}

const void *module_of(const void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

bool is_libcs_own(const void *function) {
    return module_of(function) == module_of(next.getauxval);
}
