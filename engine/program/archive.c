#include "program/archive.h"

#include "program/elf/source_file.h"
#include "program/process/space.h"

#include <inttypes.h>

enum {
    CODE_LIMIT = 16 << 20 // of one function
};

static char *source_attachment(const struct source_row *source) {
    return format_string("source:%s:%016" PRIx64, source->path, source->hash);
}

static char *code_attachment(const struct catalog *catalog, const struct instruction_row *row) {
    return format_string("code:%s:%" PRIx64, catalog_module(catalog, row->module)->build_id,
                         row->code_start);
}

static bool read_code(const struct image *image, const struct instruction_row *row,
                      struct text *bytes) {
    uint64_t size = row->code_end - row->code_start;
    if (size > CODE_LIMIT)
        return false;
    AUTO_FREE char *code = allocate(size + 1, 1);
    if (!image_read(image, row->code_start, code, size))
        return false;
    text_append(bytes, code, size);
    return true;
}

static struct error *read_matching_source(const struct source_row *source, struct text *text) {
    AUTO_TEXT struct text found = {0};
    uint64_t modified;
    TRY(source_read(source->path, &found, &modified));
    if (!source->hash)
        return error_new("when it was recorded, it was missing or newer than the binary, so it "
                         "may not be what was compiled; rebuild and record again");
    if (hash_bytes(text_string(&found), found.length) != source->hash)
        return error_new("it has changed since it was recorded, so it no longer matches; "
                         "record with --archive to keep a copy");
    text_append(text, text_string(&found), found.length);
    return NULL;
}

static struct error *archive_code(struct module *module, struct writer *writer) {
    const struct catalog *catalog = module->set->catalog;
    CLEANUP(map_deinit) struct map done = {0};
    ARRAY_EACH(id, &module->unarchived) {
        const struct instruction_row *row = catalog_instruction(catalog, *id);
        AUTO_TEXT struct text bytes = {0};
        bool added;
        map_insert(&done, row->code_start, 0, &added);
        if (!added || !read_code(module->image, row, &bytes) || !module_is_intact(module))
            continue;
        AUTO_FREE char *name = code_attachment(catalog, row);
        TRY(writer_attach(writer, name, bytes.bytes, bytes.length));
    }
    module->unarchived.count = 0;
    return NULL;
}

struct error *program_archive(struct program *program, struct writer *writer) {
    program->modules.archiving = true;
    ARRAY_EACH(module, &program->modules.all)
        TRY(archive_code(*module, writer));
    while (program->archived_sources < catalog_last_id(program->catalog, TABLE_SOURCES)) {
        const struct source_row *source =
            catalog_source(program->catalog, ++program->archived_sources);
        if (!source->hash)
            continue;
        AUTO_TEXT struct text text = {0};
        CLEANUP(error_cleanup) struct error *changed = read_matching_source(source, &text);
        AUTO_FREE char *name = source_attachment(source);
        if (!changed)
            TRY(writer_attach(writer, name, text_string(&text), text.length));
    }
    return NULL;
}

struct error *recorded_source(struct experiment *experiment, uint64_t source, struct text *text) {
    const struct source_row *row = catalog_source(experiment_catalog(experiment), source);
    AUTO_FREE char *name = source_attachment(row);
    bool found;
    TRY(experiment_attachment(experiment, name, text, &found));
    if (found)
        return NULL;
    AUTO_FREE char *path = printable_copy(row->path);
    return error_prefix(read_matching_source(row, text), "%s", path);
}

static struct error *read_matching_code(const struct module_row *module,
                                        const struct instruction_row *row, struct text *bytes) {
    if (row->code_end <= row->code_start)
        return error_new("the bounds of this function are not known");
    if (!*module->build_id)
        return error_new("the code of the kernel and of JIT compilers is not kept");
    CLEANUP(image_cleanup)
    struct image *image =
        strcmp(module->path, "[vdso]") == 0 ? image_of_vdso() : image_open(module->path);
    if (!image)
        return error_new("it is gone or cannot be read; record with --archive to keep its code");
    AUTO_FREE char *identity = image_identity(image);
    if (strcmp(identity, module->build_id) != 0 || !read_code(image, row, bytes))
        return error_new("it has changed since it was recorded, so it no longer matches; "
                         "record with --archive to keep its code");
    return NULL;
}

struct error *recorded_code(struct experiment *experiment, uint64_t instruction,
                            struct text *bytes) {
    const struct catalog *catalog = experiment_catalog(experiment);
    const struct instruction_row *row = catalog_instruction(catalog, instruction);
    const struct module_row *module = catalog_module(catalog, row->module);
    AUTO_FREE char *name = code_attachment(catalog, row);
    bool found;
    TRY(experiment_attachment(experiment, name, bytes, &found));
    AUTO_FREE char *path = printable_copy(module->path);
    if (!found)
        return error_prefix(read_matching_code(module, row, bytes), "%s", path);
    if (bytes->length != row->code_end - row->code_start)
        return error_new("%s: the archived code is damaged; record again", path);
    return NULL;
}
