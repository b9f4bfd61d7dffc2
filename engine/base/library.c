#include "base/library.h"

#include <dlfcn.h>
#include <fcntl.h>

struct error *library_load(const char *soname) {
    if (dlopen(soname, RTLD_LAZY | RTLD_GLOBAL))
        return NULL;
    AUTO_CLOSE int spare = open("/", O_PATH | O_CLOEXEC); // dlopen leaves no errno
    if (spare < 0)
        return error_errno("cannot load %s", soname);
    return error_new("%s; install the package that has %s", dlerror(), soname);
}

void *library_function(const char *name) {
    return dlsym(RTLD_DEFAULT, name);
}
