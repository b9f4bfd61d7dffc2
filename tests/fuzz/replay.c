// Runs a fuzz target once on each file that is named, for builds without libFuzzer.
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        AUTO_TEXT struct text file = {0};
        CLEANUP(error_cleanup) struct error *error = text_read_file(&file, argv[i], 1 << 24);
        if (error) {
            fprintf(stderr, "%s\n", error->message);
            return 1;
        }
        // A copy of the exact size lets ASan see a read past the end.
        AUTO_FREE uint8_t *input = memcpy(allocate(file.length, 1), file.bytes, file.length);
        LLVMFuzzerTestOneInput(input, file.length);
    }
    return argc < 2;
}
