#include "base/library.h"

#include <dlfcn.h>

struct error *library_load(const char *soname) {
    if (dlopen(soname, RTLD_LAZY | RTLD_GLOBAL))
        return NULL;
    return error_new("%s; install the package that has %s", dlerror(), soname);
}

void *library_function(const char *name) {
    return dlsym(RTLD_DEFAULT, name);
}
