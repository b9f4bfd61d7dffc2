// bin/mobj of the tarball, linked statically. It starts the real program with the loader and the
// libraries that lie beside it, so it needs nothing of the machine, and sets no variable that a
// profiled program would inherit.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char top[PATH_MAX], *loader, *libraries, *program;
    char **arguments = calloc(argc + 4, sizeof *arguments);
    if (!arguments || !realpath((const char *)getauxval(AT_EXECFN), top)) {
        perror("mobj: cannot find its own folder");
        return 1;
    }
    for (int level = 0; level < 2 && strrchr(top, '/'); level++)
        *strrchr(top, '/') = '\0';
    // The loader bears mobj's name, as the process will.
    if (asprintf(&loader, "%s/libexec/mobj", top) < 0 ||
        asprintf(&libraries, "%s/lib/bundled", top) < 0 ||
        asprintf(&program, "%s/libexec/mobj-program", top) < 0)
        return 1;
    if (strpbrk(top, ":;$")) {
        fprintf(stderr, "mobj: its path %s holds ':', ';' or '$'; move it to a plainer one\n", top);
        return 1;
    }
    arguments[0] = "mobj";
    arguments[1] = "--library-path";
    arguments[2] = libraries;
    arguments[3] = program;
    memcpy(arguments + 4, argv + 1, (argc - 1) * sizeof *argv);
    execv(loader, arguments);
    fprintf(stderr,
            "mobj: cannot run %s: %m; keep the unpacked folder whole, and link to bin/mobj\n",
            loader);
    return 1;
}
