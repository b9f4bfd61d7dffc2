#include "program/elf/module.h"

#include "base/clock.h"
#include "base/text.h"
#include "program/elf/debug_file.h"
#include "program/elf/debug_info.h"
#include "program/elf/unpacking.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#define DELETED " (deleted)"
#define CHECK_PAUSE (5 * MILLISECOND)

enum {
    IDLE_MODULE_LIMIT = 24
};

static void drop_code(struct module *module) {
    for (struct map_entry *entry = NULL; (entry = map_next(&module->code, entry));)
        module->set->code_bytes -= entry->subkey;
    map_free_pointers(&module->code);
}

static void module_destroy(struct module *module) {
    drop_code(module);
    attachments_deinit(&module->attachments);
    map_deinit(&module->instructions);
    map_deinit(&module->functions);
    map_deinit(&module->sources);
    ARRAY_FREE(&module->unarchived);
    debug_info_destroy(module->debug_info);
    dwarf_file_destroy(module->dwarf_file);
    symbols_deinit(&module->symbols);
    image_destroy(module->debug_image);
    image_destroy(module->image);
    free(module->root);
    free(module->recorded_build_id);
    free(module->path);
    free(module);
}

void module_set_deinit(struct module_set *set) {
    ARRAY_EACH(module, &set->all)
        module_destroy(*module);
    ARRAY_FREE(&set->all);
    map_deinit(&set->current);
    map_free_pointers(&set->build_ids);
}

void module_set_drop_code(struct module_set *set) {
    ARRAY_EACH(module, &set->all)
        drop_code(*module);
}

static uint64_t hash_string(const char *string) {
    return hash_bytes(string, strlen(string));
}

void module_set_expect(struct module_set *set, const char *path, const uint8_t *build_id,
                       size_t size) {
    struct map_entry *entry = map_insert(&set->build_ids, hash_string(path), 0, NULL);
    free(entry->pointer);
    entry->pointer = size ? hex_string(build_id, size) : NULL;
}

const char *module_set_expected(const struct module_set *set, const char *path) {
    const struct map_entry *entry = map_find(&set->build_ids, hash_string(path), 0);
    return entry ? entry->pointer : NULL;
}

static int compare_last_use(const void *left_item, const void *right_item) {
    const struct module *const *left = left_item, *const *right = right_item;
    return THREE_WAY((*right)->last_used, (*left)->last_used);
}

void module_set_trim(struct module_set *set) {
    ARRAY_SORT(&set->all, compare_last_use);
    size_t kept = 0, idle = 0;
    ARRAY_EACH(item, &set->all) {
        struct module *module = *item;
        if (module->users || (set->archiving && module->unarchived.count) ||
            (module->image && ++idle <= IDLE_MODULE_LIMIT)) {
            set->all.items[kept++] = module;
            image_shed_pages(module->image);
            image_shed_pages(module->debug_image);
            continue;
        }
        const struct map_entry *entry = map_find(&set->current, module->key, module->inode);
        if (entry && entry->pointer == module)
            map_remove(&set->current, module->key, module->inode);
        set->closings += module->debug_info != NULL;
        module_destroy(module);
    }
    set->all.count = kept;
}

static bool can_serve(struct module *module, const struct mapping_report *report) {
    if (module->generation && report->generation && module->generation != report->generation)
        return false;
    // What failed for one live process may work for the next.
    return !module->set->live || !report->executable || module->state == MODULE_UNTRIED ||
           module->is_memory || module_is_intact(module);
}

struct module *module_acquire(struct module_set *set, const struct mapping_report *report) {
    size_t length = strlen(report->path) - (ends_with(report->path, DELETED) ? strlen(DELETED) : 0);
    uint64_t key = hash_bytes(report->path, length) ^ hash_number(report->device);
    if (report->build_id_size)
        key ^= hash_bytes(report->build_id, report->build_id_size);
    if (!strcmp(report->path, "[vdso]"))
        key += report->start >> 32 != 0; // a 32-bit process has another
    struct map_entry *entry = map_insert(&set->current, key, report->inode, NULL);
    struct module *module = entry->pointer;
    if (!module || !can_serve(module, report)) {
        entry->pointer = module = NEW(struct module);
        *module = (struct module){.set = set,
                                  .serial = ++set->serials,
                                  .key = key,
                                  .path = copy_substring(report->path, length),
                                  .device = report->device,
                                  .inode = report->inode,
                                  .generation = report->generation,
                                  .mapped_date = NO_NUMBER};
        if (report->build_id_size)
            module->recorded_build_id = hex_string(report->build_id, report->build_id_size);
        module->is_agent = !strcmp(file_name_of(module->path), "libmobj-agent.so");
        module->is_memory = STARTS_WITH_ANY(module->path, "/memfd:", "/dev/zero", "/SYSV",
                                            "/anon_hugepage", "[anon");
        ARRAY_PUSH(&set->all, module);
    }
    module_retain(module);
    return module;
}

void module_retain(struct module *module) {
    if (module)
        module->users++;
}

void module_release(struct module *module) {
    if (module && --module->users == 0)
        module->last_used = ++module->set->clock;
}

static const char *expected_build_id(const struct module *module) {
    return module->recorded_build_id ?: module_set_expected(module->set, module->path);
}

static enum module_state check_inode(const struct module *module, int descriptor,
                                     const struct stat *status) {
    if (!module->inode)
        return module->set->live ? MODULE_OPEN : MODULE_UNPROVEN;
    // Overlay file systems and btrfs give stat another device, and the former more inode bits.
    if ((uint32_t)status->st_ino != (uint32_t)module->inode)
        return MODULE_DIFFERENT;
    long generation = 0; // a new file often gets the inode of the one that it replaces
    bool has_generation = module->generation && !ioctl(descriptor, FS_IOC_GETVERSION, &generation);
    if (has_generation && (uint32_t)generation != (uint32_t)module->generation)
        return MODULE_DIFFERENT;
    if (min_u64(file_date(&status->st_mtim), file_date(&status->st_ctim)) > module->mapped_date)
        return MODULE_DIFFERENT;
    return module->set->live || has_generation || status->st_dev == module->device
               ? MODULE_OPEN
               : MODULE_UNPROVEN;
}

static enum module_state adopt(struct module *module, struct image *candidate) {
    CLEANUP(image_cleanup) struct image *image = candidate;
    const char *build_id = expected_build_id(module);
    if (!image || !image->segments.count)
        return MODULE_DAMAGED;
    if (build_id && !build_ids_match(build_id, image->build_id))
        return MODULE_DIFFERENT;
    module->image = TAKE(image);
    return MODULE_OPEN;
}

static enum module_state open_at(struct module *module, const char *path) {
    struct stat status;
    AUTO_CLOSE int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return errno == EACCES ? MODULE_FORBIDDEN : MODULE_MISSING;
    enum module_state state =
        expected_build_id(module) ? MODULE_OPEN : check_inode(module, descriptor, &status);
    if (state != MODULE_OPEN)
        return state;
    struct image *image = image_adopt(descriptor);
    descriptor = -1;
    return adopt(module, image);
}

static void open_by_name(struct module *module) {
    if (strcmp(module->path, "[vdso]") != 0)
        module->state = module->path[0] == '/' ? open_at(module, module->path) : MODULE_MISSING;
    else if (module->set->live || expected_build_id(module))
        module->state = adopt(module, image_of_vdso());
    else
        module->state = MODULE_UNPROVEN;
}

// The process can still reach a file that is in a container, or deleted.
static void open_through_process(struct module *module, uint32_t pid,
                                 const struct mapping_report *report) {
    AUTO_FREE char *root = format_string("/proc/%u/root", pid);
    AUTO_FREE char *contained = format_string("%s%s", root, module->path);
    AUTO_FREE char *executable = format_string("/proc/%u/exe", pid);
    AUTO_FREE char *mapped =
        format_string("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, report->start, report->end);
    if (open_at(module, contained) == MODULE_OPEN)
        module->root = TAKE(root);
    else if (open_at(module, mapped) != MODULE_OPEN && module->inode)
        open_at(module, executable);
    if (module->image)
        module->state = MODULE_OPEN;
}

void module_pin(struct module *module, uint32_t pid, const struct mapping_report *report,
                uint64_t date) {
    if (module->state != MODULE_UNTRIED)
        return;
    module->mapped_date = min_u64(module->mapped_date, date);
    if (!strcmp(module->path, "[vdso]") && report->start >> 32 == 0) {
        module->state = MODULE_MISSING;
    } else if (module->set->live) {
        open_by_name(module);
        if (!module->image && module->path[0] == '/')
            open_through_process(module, pid, report);
    }
}

const struct image *module_image(struct module *module) {
    if (module->state == MODULE_UNTRIED)
        open_by_name(module);
    return module->image;
}

bool module_is_intact(struct module *module) {
    if (module_image(module) && module->state == MODULE_OPEN &&
        (image_has_changed(module->image) ||
         (module->debug_image && image_has_changed(module->debug_image)))) {
        module->state = MODULE_DIFFERENT;
        module->row = 0;
    }
    return module->state == MODULE_OPEN;
}

bool module_seems_intact(struct module *module) {
    bool is_mapped = (module->image && module->image->mapped) ||
                     (module->debug_image && module->debug_image->mapped);
    uint64_t now = monotonic_now();
    if (!is_mapped && now < module->next_check)
        return module->state == MODULE_OPEN;
    module->next_check = now + CHECK_PAUSE;
    return module_is_intact(module);
}

static bool has_dwarf(const struct image *image) {
    return image && (image_section(image, ".debug_info", NULL) ||
                     image_section(image, ".zdebug_info", NULL));
}

static struct debug_search search_for(struct module *module) {
    return (struct debug_search){module->root ?: "", module->path, module->set->downloads,
                                 &module->why_not_downloaded};
}

const struct symbols *module_symbols(struct module *module) {
    if (!module->has_symbols && module_is_intact(module)) {
        struct debug_search search = search_for(module);
        if (!has_dwarf(module->image))
            module->debug_image =
                find_debug_file(&search, module->image) ?: unpack_mini_debug_info(module->image);
        symbols_load(&module->symbols, module->image, module->debug_image);
        module->has_symbols = true;
        for (runtime_table runtime = module->set->runtimes; *runtime; runtime++)
            if ((*runtime)->add_symbols)
                (*runtime)->add_symbols(module);
        symbols_sort(&module->symbols);
    }
    return module->state == MODULE_OPEN ? &module->symbols : NULL;
}

struct debug_info *module_debug_info(struct module *module) {
    if (!module_symbols(module))
        return NULL;
    if (module->tried_debug_info)
        return module->debug_info;
    const struct image *image = module->debug_image ?: module->image;
    struct debug_search search = search_for(module);
    if (has_dwarf(image) && module_is_intact(module))
        module->dwarf_file = dwarf_file_create(image, &search);
    if (module->dwarf_file && module->dwarf_file->dwarf)
        module->debug_info = debug_info_create(module->dwarf_file);
    module->tried_debug_info = true;
    return module->debug_info;
}

static const char *hint_for_open(struct module *module) {
    if (module->path[0] == '[')
        return "";
    const GElf_Ehdr *header = &module->image->header;
    if (header->e_shnum && !image_section(module->image, ".text", NULL))
        return "its section table is damaged; rebuild or reinstall it";
    bool has_info = module_debug_info(module);
    if (module->why_not_downloaded)
        return module->why_not_downloaded;
    if (module->dwarf_file && module->dwarf_file->hint)
        return module->dwarf_file->hint;
    if (!has_info && module->debug_image && module->debug_image->memory)
        return "it names only its functions (MiniDebugInfo); for lines, types and fields, install "
               "its debug symbols or set DEBUGINFOD_URLS";
    if (!module->symbols.is_complete)
        return image_section(module->image, ".gnu_debuglink", NULL)
                   ? "it is stripped; install its debug symbols, or set MOBJ_DEBUG_PATH or "
                     "DEBUGINFOD_URLS"
                   : "it is stripped; install its debug symbols, or build it with -g and do not "
                     "strip it";
    if (has_info)
        return "";
    if (!has_dwarf(module->image) && !module->debug_image &&
        image_section(module->image, ".gnu_debuglink", NULL))
        return "its debug information is in a file that was not found; install its debug symbols, "
               "or set MOBJ_DEBUG_PATH or DEBUGINFOD_URLS";
    return has_dwarf(module->debug_image ?: module->image)
               ? "its debug information is damaged or of an unknown kind; rebuild it with -g"
               : "it has no debug information; build it with -g for lines, types and fields";
}

uint64_t module_row(struct module *module) {
    static const char *const hints[] = {
        [MODULE_MISSING] = "it was deleted, or is not on this machine; keep it in place while "
                           "recording or importing",
        [MODULE_FORBIDDEN] = "it may not be read; make it readable, or run as root",
        [MODULE_DIFFERENT] = "the file here is not the one that ran; record again, or put the "
                             "original back and import again",
        [MODULE_UNPROVEN] = "the recording has no build id to check it by; record with "
                            "perf record --buildid-mmap",
        [MODULE_DAMAGED] = "it is damaged or is not an ELF file; rebuild or reinstall it",
    };
    if (module->row)
        return module->row;
    const char *hint = module_symbols(module) ? hint_for_open(module) : hints[module->state];
    AUTO_FREE char *identity = module->state == MODULE_OPEN ? image_identity(module->image) : NULL;
    struct module_row row = {module->path, identity ?: expected_build_id(module), hint};
    return module->row = catalog_intern_module(module->set->catalog, &row);
}
