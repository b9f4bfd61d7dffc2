// Prints why the machine does not offer what the argument names, or nothing if it does.
#include "../support/offers.h"

#include <stdio.h>

int main(int argc, char **argv) {
    const char *reason = why_not_offered(argv[argc - 1]);
    return reason && fputs(reason, stdout) < 0;
}
