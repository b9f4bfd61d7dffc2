// Lines are read with a system call for each byte. The fix reads through stdio.
#include "workload.h"

static FILE *input;

static int next_byte(void) {
    unsigned char byte;
    if (workload.fixed)
        return getc_unlocked(input);
    return read(fileno(input), &byte, 1) == 1 ? byte : EOF;
}

static uint64_t hash_line(void) {
    uint64_t hash = 0;
    int byte;
    while ((byte = next_byte()) != '\n' && byte != EOF)
        hash = compute(hash + byte, 4);
    if (byte == EOF)
        fseek(input, 0, SEEK_SET);
    return hash;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    input = tmpfile();
    require(input != NULL, "tmpfile");
    for (int i = 0; i < 10000; i++)
        fprintf(input, "%d,sensor %d,%d\n", i, i % 17, i * 31);
    require(!fflush(input) && !fseek(input, 0, SEEK_SET), "input");
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = hash_line();
    return print_rate(done);
}
