#include "labels/labels.h"

#include "base/map.h"
#include "expr/shapes.h"

#include <string.h>

struct labeler {
    const struct experiment *experiment;
    struct names *names;
    struct shape shape;
    // For an object that a thread or a process decides: the first row with each key (subkey 0),
    // and the first with another name (1). Subkey 2 says that there are more names still.
    enum catalog_table owner_table;
    struct map owners;
};

enum key_style key_style_of(const struct shape *shape) {
    const struct token *token = shape->divisor == 1 ? shape->token : NULL;
    bool is_named_row = token && token->meaning == MEANS_ROW && token->table != TABLE_SPACES &&
                        token->table != TABLE_STACKS && token->table != TABLE_MAPPINGS &&
                        token->table != TABLE_BLOCKS;
    if (is_named_row || (token && token->meaning == MEANS_CONSTANT))
        return KEY_NAMED;
    return shape->is_hex ? KEY_HEX : KEY_DECIMAL;
}

// The table whose rows alone decide the object's key, or TABLE_COUNT.
static enum catalog_table owner_table_of(const struct shape *shape) {
    if (shape_is(shape, TOKEN_HOLDER_UID) || shape_is(shape, TOKEN_WAITER_UID))
        return TABLE_THREADS;
    enum catalog_table table = TABLE_COUNT;
    for (enum token_id token = 0; token < TOKEN_COUNT; token++) {
        if (!shape->uses[token] || token == TOKEN_EXPID)
            continue;
        if (token == TOKEN_TID || token == TOKEN_THRID || token == TOKEN_THREAD_UID)
            table = TABLE_THREADS;
        else if (token == TOKEN_PID || token == TOKEN_PROCESS_UID)
            table = table == TABLE_THREADS ? table : TABLE_PROCESSES;
        else
            return TABLE_COUNT;
    }
    return table;
}

static void give(struct token_values *given, enum token_id token, uint64_t value) {
    given->values[token] = value;
    given->known[token] = value != NO_NUMBER;
}

static const char *owner_name(const struct labeler *labeler, uint64_t id) {
    const struct catalog *catalog = experiment_catalog(labeler->experiment);
    return labeler->owner_table == TABLE_THREADS ? catalog_thread(catalog, id)->name
                                                 : catalog_process(catalog, id)->name;
}

static void add_owner(struct labeler *labeler, uint64_t key, uint64_t id) {
    for (uint64_t subkey = 0; subkey <= 2; subkey++) {
        bool added;
        struct map_entry *entry = map_insert(&labeler->owners, key, subkey, &added);
        if (added)
            entry->number = id;
        if (!strcmp(owner_name(labeler, entry->number), owner_name(labeler, id)))
            return;
    }
}

static void find_owners(struct labeler *labeler, const struct formula *formula) {
    const struct catalog *catalog = experiment_catalog(labeler->experiment);
    AUTO_FREE uint64_t *threads = thread_uids(catalog), *processes = process_uids(catalog);
    for (uint64_t id = 1; id <= catalog_last_id(catalog, labeler->owner_table); id++) {
        struct token_values given = {0};
        uint64_t process = id, key;
        if (labeler->owner_table == TABLE_THREADS) {
            const struct thread_row *thread = catalog_thread(catalog, id);
            give(&given, TOKEN_EXPID, thread->experiment);
            give(&given, TOKEN_TID, thread->tid);
            give(&given, TOKEN_THRID, thread->thrid);
            give(&given, TOKEN_THREAD_UID, threads[id]);
            give(&given, TOKEN_HOLDER_UID, threads[id]);
            give(&given, TOKEN_WAITER_UID, threads[id]);
            process = thread->process;
        }
        if (process) {
            give(&given, TOKEN_EXPID, catalog_process(catalog, process)->experiment);
            give(&given, TOKEN_PID, catalog_process(catalog, process)->pid);
            give(&given, TOKEN_PROCESS_UID, processes[process]);
        }
        if (*owner_name(labeler, id) && formula_evaluate(formula, &given, &key))
            add_owner(labeler, key, id);
    }
}

struct labeler *labeler_create(const struct experiment *experiment, struct names *names,
                               const struct formula *key) {
    struct labeler *labeler = NEW(struct labeler);
    labeler->experiment = experiment;
    labeler->names = names;
    labeler->shape = formula_shape(key);
    labeler->owner_table = owner_table_of(&labeler->shape);
    if (labeler->owner_table != TABLE_COUNT)
        find_owners(labeler, key);
    return labeler;
}

void labeler_destroy(struct labeler *labeler) {
    map_deinit(&labeler->owners);
    free(labeler);
}

uint64_t labeler_key_limit(const struct labeler *labeler) {
    const struct token *token = labeler->shape.token;
    if (key_style_of(&labeler->shape) != KEY_NAMED)
        return 0;
    if (token->meaning == MEANS_CONSTANT)
        return token->name_count;
    return catalog_last_id(experiment_catalog(labeler->experiment), token->table) + 1;
}

static char *owners_label(const struct labeler *labeler, uint64_t key) {
    struct text label = {0};
    const struct map_entry *entry;
    for (uint64_t subkey = 0; (entry = map_find(&labeler->owners, key, subkey)); subkey++) {
        text_add(&label, subkey ? " or " : "");
        text_add_printable(&label, subkey < 2 ? owner_name(labeler, entry->number) : "...");
    }
    return label.length ? text_take(&label) : NULL;
}

static char *address_label(const struct labeler *labeler, uint64_t key, struct space_range spaces) {
    if (shape_is(&labeler->shape, TOKEN_SOBJ))
        return name_of_lock(labeler->names, spaces, key);
    uint64_t start; // SQL's label() may be given any key
    if (__builtin_mul_overflow(key, labeler->shape.divisor, &start))
        return NULL;
    return name_of_range(labeler->names, spaces, start, labeler->shape.divisor);
}

static char *value_label(const struct labeler *labeler, const struct token *token, uint64_t key) {
    const struct experiment *experiment = labeler->experiment;
    switch (token->meaning) {
    case MEANS_ROW:
        return name_of_row(experiment_catalog(experiment), token->table, key);
    case MEANS_CONSTANT:
        return key < token->name_count ? copy_string(token->names[key].label) : NULL;
    case MEANS_EXPERIMENT:
        return key && key <= experiment_file_count(experiment)
                   ? printable_copy(experiment_path(experiment, key))
                   : NULL;
    case MEANS_DURATION:
        return copy_string(show_duration(key).text);
    case MEANS_BYTES:
        return key >= 1024 ? copy_string(show_bytes(key).text) : NULL;
    default:
        return NULL;
    }
}

char *label_of(const struct labeler *labeler, uint64_t key, struct space_range spaces) {
    if (labeler->owner_table != TABLE_COUNT)
        return owners_label(labeler, key);
    if (shape_is_virtual_address(&labeler->shape))
        return address_label(labeler, key, spaces);
    return labeler->shape.divisor == 1 ? value_label(labeler, labeler->shape.token, key) : NULL;
}

bool labeler_has_labels(const struct labeler *labeler) {
    if (labeler->owner_table != TABLE_COUNT || shape_is_virtual_address(&labeler->shape))
        return true;
    enum meaning meaning =
        labeler->shape.divisor == 1 ? labeler->shape.token->meaning : MEANS_NUMBER;
    return meaning == MEANS_ROW || meaning == MEANS_CONSTANT || meaning == MEANS_EXPERIMENT ||
           meaning == MEANS_DURATION || meaning == MEANS_BYTES;
}

const struct shape *labeler_shape(const struct labeler *labeler) {
    return &labeler->shape;
}
