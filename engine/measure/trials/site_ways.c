#include "measure/trials/site_ways.h"

#include "agent/trials/protocol.h"
#include "base/array.h"
#include "base/map.h"
#include "program/stack/stack.h"
#include "runtimes/runtimes.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PAGE = 1 << 16, // no machine's is larger
    SITES_NAMED = 8,
};

struct way {
    uint64_t caller, site, least, most;
};

struct search {
    const char *site;
    struct catalog *catalog;
    struct program *program;
    struct map verdicts; // by mark and offset: whether that call is the site
    ARRAY(struct way) ways;
    string_list others; // a few sites that there are
};

// The names come from the file alone, which is mapped for the purpose into a made-up process.
static uint64_t instruction_at(struct search *search, const char *path, uint64_t offset) {
    struct stat status;
    if (stat(path, &status) != 0 || offset > (uint64_t)status.st_size)
        return 0;
    uint32_t pid = (uint32_t)search->verdicts.count;
    uint64_t base = UINT64_C(1) << 40, page = (offset - 1) & -(uint64_t)4096;
    struct thread *thread = program_thread(search->program, pid, pid, 0);
    program_map(search->program, pid,
                &(struct mapping_report){base + page, base + page + PAGE, page, status.st_dev,
                                         status.st_ino, .executable = true, .path = path},
                0);
    struct event event = {0};
    uint64_t address = base + offset;
    thread_name_stack(
        thread,
        &(struct stack_sample){.chain = &address, .chain_length = 1, .starts_at_return = true},
        &event);
    return catalog_stack(search->catalog, event_get(&event, COLUMN_STACK, 0))->instruction;
}

static void remember_site(struct search *search, const char *name) {
    ARRAY_EACH(other, &search->others)
        if (strcmp(*other, name) == 0)
            return;
    if (search->others.count < SITES_NAMED)
        ARRAY_PUSH(&search->others, copy_string(name));
}

static bool is_site(struct search *search, uint64_t instruction) {
    const struct catalog *catalog = search->catalog;
    const struct instruction_row *call = catalog_instruction(catalog, instruction);
    const char *module = catalog_module(catalog, call->module)->path;
    for (uint64_t id = call->frame; id; id = catalog_frame(catalog, id)->inlined_into) {
        const struct frame_row *frame = catalog_frame(catalog, id);
        const struct line_row *line = catalog_line(catalog, frame->line);
        const char *function = catalog_function(catalog, frame->function)->name;
        const char *source = catalog_source(catalog, line->source)->path;
        AUTO_FREE char *place =
            frame->line ? format_string("%s:%" PRIu64, file_name_of(source), line->number)
                        : format_string("%s+0x%" PRIx64, file_name_of(module), call->address + 1);
        AUTO_FREE char *whole = format_string("%s (%s)", function, place);
        if (!strcmp(search->site, function) || !strcmp(search->site, place) ||
            !strcmp(search->site, whole))
            return true;
        if (!starts_with(module, "/lib") && !starts_with(module, "/usr/lib") &&
            !starts_with(source, "/usr/include"))
            remember_site(search, whole);
    }
    return false;
}

// The listing has one size for each power of two from 4 KiB on.
static void add_way(struct search *search, uint64_t caller, uint64_t site, uint64_t size) {
    uint64_t least = size < 4096 ? size : size / 2, most = size < 4096 ? size : 2 * size;
    ARRAY_EACH(way, &search->ways)
        if (way->caller == caller && way->site == site) {
            *way = (struct way){caller, site, min_u64(way->least, least), max_u64(way->most, most)};
            return;
        }
    ARRAY_PUSH(&search->ways, (struct way){caller, site, least, most});
}

static void read_listing(struct search *search, char *listing) {
    uint64_t size = 0, caller = 0;
    for (char *line; (line = strsep(&listing, "\n"));) {
        if (*line == '=') {
            size = strtoull(line + 1, NULL, 16);
            caller = 0;
            continue;
        }
        uint64_t mark = strtoull(line, &line, 16), offset = strtoull(line, &line, 16);
        if (*line != ' ' || !offset)
            continue;
        caller = caller ?: mark;
        bool is_new;
        struct map_entry *verdict = map_insert(&search->verdicts, mark, offset, &is_new);
        if (is_new)
            verdict->number = is_site(search, instruction_at(search, line + 1, offset));
        if (verdict->number)
            add_way(search, caller, mark, size);
    }
}

static struct error *write_ways(const struct search *search, struct text *ways) {
    if (search->ways.count > PAD_WAYS_LIMIT)
        return error_usage("%s allocates by more than %d calls; name one line as FILE:LINE, or use "
                           "pad-heap alone",
                           search->site, PAD_WAYS_LIMIT);
    ARRAY_EACH(way, &search->ways)
        text_format(ways, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 ";", way->caller,
                    way->site, way->least, way->most);
    if (search->ways.count)
        return NULL;
    AUTO_TEXT struct text others = {0};
    ARRAY_EACH(other, &search->others)
        text_format(&others, "%s%s", others.length ? ", " : "; some that did: ", *other);
    return error_new("no site named '%s' called malloc%s", search->site,
                     others.length ? text_string(&others)
                                   : ", nor did any other; is the program static?");
}

struct error *find_site_ways(char *listing, const char *site, struct text *ways) {
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    CLEANUP(program_cleanup)
    struct program *program =
        program_create(&(struct program_options){.catalog = catalog, .runtimes = runtimes});
    struct search search = {site, catalog, program};
    read_listing(&search, listing);
    struct error *error = write_ways(&search, ways);
    map_deinit(&search.verdicts);
    ARRAY_FREE(&search.ways);
    string_list_deinit(&search.others);
    return error;
}
