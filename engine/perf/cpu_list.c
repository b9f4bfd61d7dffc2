#include "perf/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>

static bool take_cpu(const char **text, unsigned long *cpu) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return true;
}

bool cpu_list_parse(const char *text, cpu_set_t *cpus) {
    CPU_ZERO(cpus);
    while (*text && *text != '\n') {
        unsigned long first, last;
        if (!take_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        text += *text == ',';
    }
    return true;
}
