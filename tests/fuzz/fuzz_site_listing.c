// Any text as the call chains that the pad-heap trial's library lists from inside a program.
#include "measure/trials/site_ways.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_TEXT struct text listing = {0}, ways = {0};
    for (size_t i = 0; i < size; i++) // so that it names no file of this machine but `true`
        if (data[i] == '/')
            text_add(&listing, "/bin/true\n");
        else
            text_append(&listing, data[i] == '.' ? "_" : (const char *)data + i, 1);
    AUTO_FREE char *text = text_take(&listing);
    error_destroy(find_site_ways(text, "true+0x2400", &ways));
    return 0;
}
