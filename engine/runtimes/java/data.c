#include "runtimes/java/data.h"

#include "program/stack/machine_state.h"

enum {
    REMEMBERED_LIMIT = 1 << 16,
    NEAR_BYTES = 1024, // a register that points further below an address is no guess at its object
    AGREEMENT = 2,     // so many samples teach which field an instruction uses
};

struct lesson { // what one compiled instruction has been seen to access
    uint64_t type, field, offset;
    unsigned agreeing;
    bool varies;
};

struct known_block {
    uint64_t row;
    uint64_t lock_type, lock_field; // where it has been named as a lock
};

struct data_names {
    struct map lessons;    // by instruction and blob
    struct map blocks;     // by start and class
    struct map lock_words; // by the address that waits have -> its struct known_block
};

static void forget(void *contents) {
    struct data_names *names = contents;
    map_free_pointers(&names->lessons);
    map_free_pointers(&names->blocks);
    map_deinit(&names->lock_words);
}

static struct data_names *names_of(struct jvm *jvm) {
    static const struct attachment_kind kind = {sizeof(struct data_names), forget};
    struct data_names *names = attach(&jvm->attachments, &kind);
    if (names->lessons.count + names->blocks.count > REMEMBERED_LIMIT)
        forget(names);
    return names;
}

// Until Java code has run, the heap's bounds are not read.
bool java_is_heap(struct space *space, const struct mapping *mapping) {
    struct jvm *jvm = jvm_if_known(space);
    return jvm && jvm_has_heap(jvm) && heap_holds(&jvm->heap, mapping->start);
}

static uint64_t plain_type(struct catalog *catalog, const char *name, uint64_t size,
                           bool is_reference) {
    return catalog_intern_type(
        catalog, &(struct type_row){name, is_reference ? TYPE_POINTER : TYPE_SCALAR, size});
}

// Inherited fields are members like the class's own, since the machine mixes them.
static uint64_t class_type(struct jvm *jvm, const struct java_object *object) {
    struct java_class *class = object->statics_of ?: object->class;
    uint64_t *row = object->statics_of ? &class->statics_row : &class->row;
    if (*row)
        return *row;
    AUTO_ARRAY ARRAY(struct member_row) members = {0};
    uint64_t signature = 0, first = object->size;
    for (struct field_walk walk = {object}; next_field(&jvm->heap, &walk);) {
        const struct java_field *field = walk.field;
        ARRAY_PUSH(&members,
                   {.type = plain_type(jvm->catalog, field->type, field->size, field->is_reference),
                    field->name,
                    UINT64_C(8) * field->offset,
                    UINT64_C(8) * field->size});
        signature += hash_number(hash_bytes(field->name, strlen(field->name)) + field->offset);
        first = min_u64(first, field->offset);
    }
    uint64_t header = min_u64(first, jvm->heap.has_compact_headers  ? 8
                                     : jvm->heap.has_narrow_classes ? 12
                                                                    : 16);
    ARRAY_PUSH(
        &members,
        {.type = plain_type(jvm->catalog, "header", header, false), "<header>", 0, 8 * header});
    uint64_t last = catalog_last_id(jvm->catalog, TABLE_TYPES);
    *row =
        catalog_intern_type(jvm->catalog, &(struct type_row){class->name, TYPE_STRUCT, object->size,
                                                             .signature = signature});
    for (uint64_t offset = 0; *row > last && offset != NO_NUMBER;) { // in order of offset
        uint64_t next = NO_NUMBER;
        ARRAY_EACH(member, &members) {
            member->owner = *row;
            if (member->bit_offset == offset)
                catalog_intern_member(jvm->catalog, member);
            else if (member->bit_offset > offset)
                next = min_u64(next, member->bit_offset);
        }
        offset = next;
    }
    return *row;
}

static void set_field(struct catalog *catalog, uint64_t type, const char *suffix, uint64_t offset,
                      uint64_t size, struct datum_row *datum) {
    AUTO_FREE char *name = format_string("%s%s", catalog_type(catalog, type)->name, suffix);
    datum->type = type;
    datum->field = catalog_intern_field(catalog, &(struct field_row){name, type, offset, size});
}

// A field is named by the class that declares it. Returns whether the address is in one.
static bool name_field_of(struct jvm *jvm, const struct java_object *object, uint64_t offset,
                          struct datum_row *datum) {
    for (struct field_walk walk = {object}; next_field(&jvm->heap, &walk);) {
        if (offset - walk.field->offset >= walk.field->size)
            continue;
        struct java_object declaring = {.size = walk.class->size, .class = walk.class};
        AUTO_FREE char *suffix = format_string(".%s", walk.field->name);
        set_field(jvm->catalog, class_type(jvm, object->statics_of ? object : &declaring), suffix,
                  walk.field->offset, walk.field->size, datum);
        return true;
    }
    datum->type = class_type(jvm, object);
    if (offset < (jvm->heap.has_compact_headers ? 8 : 12))
        set_field(jvm->catalog, datum->type, ".<header>", 0, 8, datum);
    return false;
}

static struct known_block *block_at(struct data_names *names, uint64_t start, uint64_t owner,
                                    bool *is_new) {
    struct map_entry *entry = map_insert(&names->blocks, start, owner, is_new);
    return entry->pointer = entry->pointer ?: NEW(struct known_block);
}

// Most objects are sampled once, and their addresses soon hold others. Blocks name addresses for
// the whole run, so only an object that is met again gets one. Returns whether it named a field.
static bool name_object(struct jvm *jvm, const struct java_object *object, uint64_t address,
                        struct datum_row *datum, uint64_t *block) {
    const struct java_class *class = object->class;
    bool is_new, is_field = false;
    struct known_block *known = block_at(names_of(jvm), object->start, class->address, &is_new);
    struct block_row row = {jvm->space->id, object->start, object->size};
    if (class->element_size) {
        bool is_header = address - object->start < class->size;
        row.type = plain_type(jvm->catalog, class->name, class->element_size, false);
        row.start += class->size;
        row.size -= class->size;
        set_field(jvm->catalog, row.type, is_header ? "[].<header>" : "[]", 0, class->element_size,
                  datum);
        if (is_header)
            return false;
    } else {
        row.type = class_type(jvm, object);
        is_field = name_field_of(jvm, object, address - object->start, datum);
    }
    if (!is_new && !known->row)
        known->row = catalog_add_block(jvm->catalog, &row);
    *block = known->lock_type && catalog_block(jvm->catalog, known->row)->start != address
                 ? 0
                 : known->row;
    return is_field;
}

void java_name_lock(struct jvm *jvm, const char *name, uint64_t word, uint64_t size,
                    const struct java_object *object) {
    struct data_names *names = names_of(jvm);
    struct datum_row datum;
    set_field(jvm->catalog, plain_type(jvm->catalog, name, size, false), "", 0, size, &datum);
    struct known_block *known = object
                                    ? block_at(names, object->start, object->class->address, NULL)
                                    : block_at(names, word, datum.type, NULL);
    struct block_row row = {jvm->space->id, word, size, .type = datum.type};
    if (known->row)
        catalog_replace(jvm->catalog, TABLE_BLOCKS, known->row, &row);
    else
        known->row = catalog_add_block(jvm->catalog, &row);
    known->lock_type = datum.type;
    known->lock_field = datum.field;
    map_insert(&names->lock_words, word, 0, NULL)->pointer = known;
}

static size_t guess_starts(struct jvm *jvm, const struct data_clues *clues, uint64_t address,
                           uint64_t *guesses) {
    size_t count = 0;
    const struct user_state *user = &clues->user;
    if (clues->has_base && clues->base_register < REGISTER_LIMIT &&
        user->known >> clues->base_register & 1)
        guesses[count++] = user->registers[clues->base_register];
    if (clues->has_base && clues->displacement > 0)
        guesses[count++] = address - (uint64_t)clues->displacement;
    for (unsigned pass = 0; pass < 2; pass++) { // near ones first; the others may be large arrays
        for (unsigned number = 0; number < REGISTER_LIMIT; number++) {
            uint64_t value = user->known >> number & 1 ? user->registers[number] : 0;
            if (!heap_holds(&jvm->heap, value))
                value = value >> 32 ? 0 : heap_widen(&jvm->heap, (uint32_t)value);
            if (value && value <= address && (address - value >= NEAR_BYTES) == pass)
                guesses[count++] = value;
        }
    }
    return count;
}

// An instruction whose displacement is a field's offset uses that field of whatever object it gets.
static void learn(struct lesson *lesson, const struct data_clues *clues, bool is_field,
                  uint64_t offset, const struct datum_row *datum) {
    lesson->varies |= !is_field || !clues->has_base || (uint64_t)clues->displacement != offset ||
                      (lesson->agreeing && lesson->field != datum->field);
    *lesson =
        (struct lesson){datum->type, datum->field, offset, lesson->agreeing + 1, lesson->varies};
}

static struct lesson *lesson_for(struct jvm *jvm, uint64_t pc, uint64_t blob) {
    struct map_entry *entry = map_insert(&names_of(jvm)->lessons, pc, blob, NULL);
    return entry->pointer = entry->pointer ?: NEW(struct lesson);
}

static bool name_wait(struct jvm *jvm, uint64_t address, struct datum_row *datum, uint64_t *block) {
    const struct map_entry *entry = map_find(&names_of(jvm)->lock_words, address, 0);
    const struct known_block *known = entry ? entry->pointer : NULL;
    if (known) {
        datum->type = known->lock_type;
        datum->field = known->lock_field;
        *block = known->row;
    }
    return known;
}

// A sample is named some milliseconds after it was taken. The object is read only when no
// collection has come between; otherwise the instruction's earlier samples may tell the field.
bool java_name_data(struct thread *thread, const struct data_clues *clues,
                    const struct data_access *access, struct datum_row *datum, uint64_t *block) {
    struct jvm *jvm = jvm_if_known(thread_space(thread));
    if (!jvm || !jvm_has_heap(jvm))
        return false;
    if (!heap_holds(&jvm->heap, access->address) || clues->is_lock)
        return name_wait(jvm, access->address, datum, block) ||
               heap_holds(&jvm->heap, access->address);
    const struct mapping *code = space_find(jvm->space, access->pc);
    const struct blob *blob =
        code && mapping_is_generated(code) ? blob_at(&jvm->code, access->pc) : NULL;
    if (!blob || blob->kind != BLOB_METHOD)
        return true; // the collector's own accesses, say
    uint64_t identity = blob->identity, guesses[2 + REGISTER_LIMIT];
    size_t count = guess_starts(jvm, clues, access->address, guesses);
    struct java_object object;
    if (object_round(&jvm->heap, access->address, guesses, count, &object) &&
        jvm_heap_is_as_it_was(jvm, access->time)) {
        bool is_field = name_object(jvm, &object, access->address, datum, block);
        learn(lesson_for(jvm, access->pc, identity), clues, is_field,
              access->address - object.start, datum);
        return true;
    }
    const struct lesson *lesson = lesson_for(jvm, access->pc, identity);
    if (lesson->agreeing >= AGREEMENT && !lesson->varies) {
        datum->type = lesson->type;
        datum->field = lesson->field;
    }
    return true;
}
