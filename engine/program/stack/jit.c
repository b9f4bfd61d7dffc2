#include "program/stack/jit.h"

#include "base/clock.h"
#include "program/elf/frames.h"
#include "program/live_process.h"
#include "program/stack/jitdump.h"
#include "store/facts.h"

#include <sys/utsname.h>
#include <unistd.h>

#define READ_PAUSE (20 * MILLISECOND)
#define JIT_MODULE "[jit]"

enum {
    MAP_FILE_LIMIT = 256 << 20
};

struct jit {
    char *path, *contained_path; // NULL when no file may be trusted
    FILE *file;
    off_t consumed;
    FILE *dump;
    uint64_t dump_consumed, dump_sought; // the second is the space's `code_changes` then
    uint64_t next_read;
    symbol_table symbols; // in order, never overlapping
    string_list names;
    struct map instructions; // by address and name, since code is replaced
    number_list unnamed;     // instructions
    bool has_news;           // for them
};

static void jit_deinit(void *contents) {
    struct jit *jit = contents;
    fclose_pointed(&jit->file);
    fclose_pointed(&jit->dump);
    ARRAY_FREE(&jit->symbols);
    ARRAY_FREE(&jit->unnamed);
    string_list_deinit(&jit->names);
    map_deinit(&jit->instructions);
    free(jit->path);
    free(jit->contained_path);
}

static const struct attachment_kind jit_kind = {sizeof(struct jit), jit_deinit};

static bool ran_here(const struct program *program) {
    const char *host = fact_text(program->catalog, 0, FACT_HOST);
    struct utsname machine;
    return program->live || (host && !uname(&machine) && !strcmp(host, machine.nodename));
}

static struct jit *jit_of(struct space *space) {
    struct jit *jit = find_attached(&space->attachments, &jit_kind);
    if (jit)
        return jit;
    jit = attach(&space->attachments, &jit_kind);
    if (ran_here(space->program))
        jit->path = format_string("/tmp/perf-%u.map", space->pid);
    if (space->program->live)
        jit->contained_path = format_string("/proc/%u/root/tmp/perf-%u.map", space->pid,
                                            procfs_inner_pid(space->pid));
    return jit;
}

static FILE *open_map(const struct space *space, const char *path) {
    struct stat status;
    if (!path || lstat(path, &status) || !S_ISREG(status.st_mode))
        return NULL;
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return NULL;
    // An older file was left by an earlier process with this id.
    uint64_t started = space->program->live ? procfs_start_date(space->pid) : 0;
    if (!started && space->program->live && space->started)
        started = program_date(space->program, space->started);
    bool is_stale = started != NO_NUMBER && file_date(&status.st_mtim) + SECOND < started;
    FILE *file = is_stale ? NULL : fdopen(descriptor, "r");
    if (!file)
        close(descriptor);
    return file;
}

// A later line replaces the earlier ones that it overlaps.
static void add_symbol(symbol_table *table, struct symbol symbol) {
    size_t first = ARRAY_COUNT_LEADING(old, table, old->start + old->size <= symbol.start);
    size_t after = first;
    while (after < table->count && table->items[after].start < symbol.start + symbol.size)
        after++;
    ARRAY_RESERVE(table, table->count + 1);
    memmove(table->items + first + 1, table->items + after, (table->count - after) * sizeof symbol);
    table->items[first] = symbol;
    table->count += 1 - (after - first);
}

static void add_named(struct jit *jit, struct symbol symbol, const char *name, size_t length) {
    ARRAY_PUSH(&jit->names, copy_substring(name, length));
    symbol.name = jit->names.items[jit->names.count - 1];
    add_symbol(&jit->symbols, symbol);
    jit->has_news = true;
}

static void parse_line(struct jit *jit, char *line) {
    struct symbol symbol = {.start = strtoull(line, &line, 16)};
    symbol.size = strtoull(line, &line, 16);
    size_t gap = strspn(line, " \t"), length = strcspn(line + gap, "\r\n");
    if (!gap || !length || symbol.start + symbol.size <= symbol.start)
        return;
    add_named(jit, symbol, line + gap, length);
}

// A compiler announces its dump by mapping it as code. Only that very file is believed.
static FILE *open_dump(const struct space *space) {
    ARRAY_EACH(mapping, &space->mappings) {
        const struct module *module = mapping->module;
        if (!mapping->executable || !module || !is_jitdump_path(module->path))
            continue;
        AUTO_FREE char *contained = format_string("/proc/%u/root%s", space->pid, module->path);
        FILE *file = (space->program->live ? open_map(space, contained) : NULL)
                         ?: open_map(space, module->path);
        struct stat status;
        if (file && !fstat(fileno(file), &status) &&
            (!module->inode || (uint32_t)status.st_ino == (uint32_t)module->inode))
            return file;
        fclose_pointed(&file);
    }
    return NULL;
}

static void read_dump(struct space *space, struct jit *jit) {
    if (!jit->dump && jit->path && jit->dump_sought != space->code_changes)
        jit->dump = open_dump(space);
    jit->dump_sought = space->code_changes;
    struct stat status;
    struct dumped_code code;
    if (!jit->dump || fstat(fileno(jit->dump), &status))
        return;
    while (jitdump_next(jit->dump, (uint64_t)status.st_size, &jit->dump_consumed, &code)) {
        const struct symbol *old =
            code.moved_from ? symbol_table_find(&jit->symbols, code.moved_from) : NULL;
        const char *name = old ? old->name : code.name;
        if (*name)
            add_named(jit, (struct symbol){code.start, code.size}, name, strlen(name));
    }
}

static void read_news(struct space *space, struct jit *jit) {
    jit->next_read = monotonic_now() + READ_PAUSE;
    read_dump(space, jit);
    if (!jit->file)
        jit->file = open_map(space, jit->contained_path) ?: open_map(space, jit->path);
    struct stat status;
    if (!jit->file || fstat(fileno(jit->file), &status) || status.st_size == jit->consumed ||
        status.st_size > MAP_FILE_LIMIT)
        return;
    if (status.st_size < jit->consumed) // written afresh
        jit->consumed = 0;
    fseeko(jit->file, jit->consumed, SEEK_SET);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length;
         (length = getline(&line, &capacity, jit->file)) > 0 && line[length - 1] == '\n';
         jit->consumed += length)
        parse_line(jit, line);
}

const struct symbol *jit_find(struct space *space, uint64_t address) {
    struct jit *jit = jit_of(space);
    if (monotonic_now() >= jit->next_read)
        read_news(space, jit);
    return symbol_table_find(&jit->symbols, address);
}

static struct instruction_row describe(struct catalog *catalog, const struct symbol *symbol,
                                       uint64_t address) {
    struct module_row module = {.path = JIT_MODULE};
    if (!symbol)
        module.hint =
            "generated code is named from /tmp/perf-PID.map or a jitdump; run node with "
            "--perf-basic-prof or python with -X perf; for java, run `jcmd PID Compiler.perfmap`";
    struct instruction_row row = {.module = catalog_intern_module(catalog, &module),
                                  .address = address};
    row.frame = plain_frame(catalog, row.module, symbol ? symbol->name : NULL, address);
    if (symbol) {
        row.code_start = symbol->start;
        row.code_end = symbol->start + symbol->size;
    }
    return row;
}

uint64_t jit_instruction(struct space *space, uint64_t address) {
    const struct symbol *symbol = jit_find(space, address);
    struct jit *jit = jit_of(space);
    struct map_entry *entry =
        map_insert(&jit->instructions, address, symbol ? (uintptr_t)symbol->name : 0, NULL);
    if (entry->number)
        return entry->number;
    struct catalog *catalog = space->program->catalog;
    struct instruction_row row = describe(catalog, symbol, address);
    entry->number = catalog_add_instruction(catalog, &row);
    if (!symbol)
        ARRAY_PUSH(&jit->unnamed, entry->number);
    return entry->number;
}

void jit_name_late(struct space *space) {
    struct jit *jit = find_attached(&space->attachments, &jit_kind);
    if (!jit || !jit->unnamed.count)
        return;
    read_news(space, jit);
    if (!jit->has_news)
        return;
    jit->has_news = false;
    struct catalog *catalog = space->program->catalog;
    size_t kept = 0;
    ARRAY_EACH(id, &jit->unnamed) {
        uint64_t address = catalog_instruction(catalog, *id)->address;
        const struct symbol *symbol = symbol_table_find(&jit->symbols, address);
        if (symbol) {
            struct instruction_row row = describe(catalog, symbol, address);
            catalog_replace(catalog, TABLE_INSTRUCTIONS, *id, &row);
        } else {
            jit->unnamed.items[kept++] = *id;
        }
    }
    jit->unnamed.count = kept;
}
