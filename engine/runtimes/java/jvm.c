#include "runtimes/java/jvm.h"

#include "base/clock.h"
#include "store/facts.h"

#include <errno.h>

static const struct mapping *find_library(const struct space *space) {
    ARRAY_EACH(mapping, &space->mappings)
        if (mapping->executable && mapping->module &&
            !strcmp(file_name_of(mapping->module->path), "libjvm.so"))
            return mapping;
    return NULL;
}

bool jvm_runs_in(struct space *space) {
    return find_library(space);
}

static bool read_memory(void *space, uint64_t address, void *bytes, size_t size) {
    return space_read(space, address, bytes, size);
}

static uint64_t find_symbol(void *space, const char *name) {
    const struct mapping *library = find_library(space);
    const struct symbols *symbols = library ? module_symbols(library->module) : NULL;
    if (symbols)
        ARRAY_EACH(symbol, &symbols->variables)
            if (!strcmp(symbol->name, name))
                return symbol->start + mapping_bias(library);
    return 0;
}

static void jvm_deinit(void *contents) {
    struct jvm *jvm = contents;
    attachments_deinit(&jvm->attachments);
    code_cache_deinit(&jvm->code);
    metadata_deinit(&jvm->metadata);
}

static const struct attachment_kind jvm_kind = {sizeof(struct jvm), jvm_deinit};

static void tell_why_unread(const struct jvm *jvm) {
    static const char what[] = "Java's locks and data";
    struct space *space = jvm->space;
    uint8_t byte;
    errno = 0;
    if (!space->program->live) {
        fact_add_blind_spot(jvm->catalog, what, "A virtual machine can be read only while it runs.",
                            "Record it with mobj record.");
    } else if (space_read(space, find_library(space)->start, &byte, 1)) {
        AUTO_FREE char *remedy = format_string("Run the program on HotSpot, in OpenJDK %d to %d.",
                                               OLDEST_JAVA, NEWEST_JAVA);
        fact_add_blind_spot(jvm->catalog, what,
                            "mobj does not know this virtual machine's structures.", remedy);
    } else if (errno == EPERM) { // and not one that has just ended
        fact_add_blind_spot(jvm->catalog, what, "mobj may not read the virtual machine's memory.",
                            "Record as root, or let mobj record start the program.");
    }
}

struct jvm *jvm_if_known(struct space *space) {
    struct jvm *jvm = find_attached(&space->attachments, &jvm_kind);
    if (!jvm || !jvm->is_readable)
        return NULL;
    jvm->metadata.now = monotonic_now();
    return jvm;
}

struct jvm *jvm_of(struct space *space) {
    struct jvm *jvm = attach(&space->attachments, &jvm_kind);
    if (!jvm->was_tried) {
        *jvm = (struct jvm){space,
                            space->program->catalog,
                            .was_tried = true,
                            .vm = {space, read_memory},
                            .metadata = {&jvm->vm},
                            .code = {&jvm->metadata},
                            .heap = {&jvm->metadata},
                            .origin = fact_number(space->program->catalog, 0, FACT_START, 0)};
        fact_set_number(jvm->catalog, FACT_COLLECTED_HEAP, 1);
        jvm->is_readable = space_is_running(space) && vm_read_tables(&jvm->vm, find_symbol);
        if (!jvm->is_readable)
            tell_why_unread(jvm);
    }
    metadata_trim(&jvm->metadata);
    return jvm_if_known(space);
}

bool jvm_has_heap(struct jvm *jvm) {
    bool was_told = jvm->heap.moves_concurrently, is_ready = heap_is_ready(&jvm->heap);
    if (jvm->heap.moves_concurrently && !was_told)
        fact_add_blind_spot(jvm->catalog, "Java's data",
                            "ZGC and Shenandoah move objects while the program runs, so no class "
                            "or field is named.",
                            "Record a run with -XX:+UseG1GC.");
    return is_ready;
}

bool jvm_heap_is_as_it_was(struct jvm *jvm, uint64_t time) {
    return time != NO_NUMBER && heap_is_as_it_was(&jvm->heap, jvm->origin + time, monotonic_now());
}
