// Any bytes as a .dwp, and as a file with compressed debug information.
#include "program/elf/package.h"
#include "program/elf/unpacking.h"

#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct image *image = image_of_bytes(memcpy(allocate(size + 1, 1), bytes, size), size);
    if (image)
        image_destroy(unpack_mini_debug_info(image));
    CLEANUP(package_deinit) struct package package;
    if (!package_init(&package, image))
        return 0;
    AUTO_CLOSE int file = memfd_create("unit", 0);
    package_extract(&package, map_next(&package.rows, NULL)->key, file);
    return 0;
}
