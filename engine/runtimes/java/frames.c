#include "runtimes/java/frames.h"

#include "program/elf/frames.h"
#include "store/facts.h"

enum {
    WORD = 8,
    REMEMBERED_LIMIT = 1 << 18,
    // Bytes below an interpreted frame's pointer.
    CALLERS_SP = 1 * WORD,
    METHOD = 3 * WORD,
    X86_BYTECODE = 8 * WORD,
    AARCH64_BYTECODE = 9 * WORD,
    X86_BYTECODE_REGISTER = 13,
    AARCH64_BYTECODE_REGISTER = 22,
};

static void deinit_map(void *map) {
    map_deinit(map);
}

static uint64_t *remembered(struct jvm *jvm, const struct attachment_kind *kind, uint64_t address,
                            uint64_t identity) {
    struct map *map = attach(&jvm->attachments, kind);
    if (map->count > REMEMBERED_LIMIT)
        map_deinit(map);
    return &map_insert(map, address, identity, NULL)->number;
}

static const struct attachment_kind instructions_kind = {sizeof(struct map), deinit_map};
static const struct attachment_kind epilogues_kind = {sizeof(struct map), deinit_map};

static struct blob *code_at(struct jvm *jvm, uint64_t address) {
    struct blob *blob = jvm ? blob_at(&jvm->code, address) : NULL;
    return blob && address >= blob->code ? blob : NULL;
}

// The interpreter and the stubs have data between their instructions, so they are not decoded.
bool java_find_code(struct space *space, uint64_t address, struct symbol *function) {
    const struct blob *blob = code_at(jvm_of(space), address);
    if (!blob || blob->kind != BLOB_METHOD || address >= blob->code_end)
        return false;
    *function = (struct symbol){blob->code, blob->code_end - blob->code};
    return true;
}

static uint64_t module_named(struct catalog *catalog, const char *path) {
    return catalog_intern_module(catalog, &(struct module_row){path});
}

static uint64_t method_frame(struct jvm *jvm, const struct java_method *method, uint64_t bytecode,
                             uint64_t caller) {
    struct catalog *catalog = jvm->catalog;
    struct function_row function = {module_named(catalog, JAVA_COMPILED), method->name};
    struct line_row line = {.number = method->source ? method_line(method, bytecode) : 0};
    if (line.number)
        line.source = catalog_intern_source(catalog, &(struct source_row){method->source});
    if (!strcmp(method->name, "java.lang.VirtualThread.run"))
        fact_add_blind_spot(
            catalog, "the locks of virtual threads",
            "A virtual thread that waits for a lock leaves its carrier, and is not seen.",
            "Record a run on platform threads.");
    return catalog_intern_frame(
        catalog,
        &(struct frame_row){catalog_intern_function(catalog, &function),
                            line.number ? catalog_intern_line(catalog, &line) : 0, caller});
}

static uint64_t compiled_frame(struct jvm *jvm, struct blob *blob, uint64_t address) {
    struct java_scope scopes[JAVA_INLINE_LIMIT];
    size_t count = blob_scopes(&jvm->code, blob, address, scopes);
    uint64_t frame = 0;
    for (size_t i = 0; i < count; i++) {
        const struct java_method *method = method_at(&jvm->metadata, scopes[i].method);
        if (!method)
            break;
        frame = method_frame(jvm, method, scopes[i].bytecode, frame);
    }
    return frame;
}

uint64_t java_name_code(struct space *space, uint64_t address) {
    struct jvm *jvm = jvm_of(space);
    struct blob *blob = code_at(jvm, address);
    if (!blob)
        return 0;
    uint64_t *id = remembered(jvm, &instructions_kind, address, blob->identity);
    if (*id)
        return *id;
    struct instruction_row row = {.address = address};
    if (blob->kind == BLOB_METHOD)
        row = (struct instruction_row){module_named(jvm->catalog, JAVA_COMPILED), address,
                                       compiled_frame(jvm, blob, address), blob->code,
                                       blob->code_end};
    if (!row.frame) {
        row.module = module_named(jvm->catalog, JAVA_STUBS);
        row.frame = plain_frame(jvm->catalog, row.module, blob->name, 0);
    }
    return *id = catalog_intern_instruction(jvm->catalog, &row);
}

static const struct java_method *
interpreted_method(struct jvm *jvm, const struct machine_state *state, uint64_t *frame) {
    uint64_t method;
    return state_register(state, jvm->space->program->architecture->fp, frame) &&
                   state_read_word(state, *frame - METHOD, &method)
               ? method_at(&jvm->metadata, method)
               : NULL;
}

const struct java_method *java_method_of(struct jvm *jvm, uint64_t address,
                                         const struct machine_state *state) {
    const struct blob *blob = code_at(jvm, address);
    if (!blob || blob->kind == BLOB_STUB)
        return NULL;
    return blob->kind == BLOB_METHOD ? method_at(&jvm->metadata, blob->method)
                                     : interpreted_method(jvm, state, &(uint64_t){0});
}

// A frame holds its place in the bytecodes as of its last call; the running one has it in a
// register.
uint64_t java_name_frame(struct space *space, uint64_t address, const struct machine_state *state) {
    const struct architecture *architecture = space->program->architecture;
    struct jvm *jvm = jvm_of(space);
    const struct blob *blob = code_at(jvm, address);
    uint64_t frame, place = 0;
    const struct java_method *method =
        blob && blob->kind == BLOB_INTERPRETER ? interpreted_method(jvm, state, &frame) : NULL;
    if (!method)
        return 0;
    bool is_arm = has_link_register(architecture);
    if (address == state->registers[architecture->pc])
        state_register(state, is_arm ? AARCH64_BYTECODE_REGISTER : X86_BYTECODE_REGISTER, &place);
    if (place - method->code >= method->code_size)
        state_read_word(state, frame - (is_arm ? AARCH64_BYTECODE : X86_BYTECODE), &place);
    uint64_t bytecode = min_u64(place - method->code, method->code_size);
    uint64_t *id =
        remembered(jvm, &instructions_kind, address, hash_number(method->identity) + bytecode);
    if (!*id) {
        struct instruction_row row = {module_named(jvm->catalog, JAVA_INTERPRETED), address,
                                      method_frame(jvm, method, bytecode, 0)};
        *id = catalog_intern_instruction(jvm->catalog, &row);
    }
    return *id;
}

static bool is_return_address(struct jvm *jvm, uint64_t address) {
    if (!jvm->call_stub_return)
        jvm->call_stub_return = vm_word(&jvm->vm, jvm->vm.at.call_stub_return);
    const struct mapping *mapping = space_find(jvm->space, address);
    struct blob *blob = mapping && mapping->executable && mapping_is_generated(mapping)
                            ? code_at(jvm, address)
                            : NULL;
    return blob && (address == jvm->call_stub_return || blob->kind == BLOB_INTERPRETER ||
                    (blob->kind == BLOB_METHOD && blob_calls_before(&jvm->code, blob, address)));
}

static enum step arrive(const struct architecture *architecture, struct machine_state *state,
                        uint64_t sp, uint64_t pc) {
    state->known &= UINT64_C(1) << architecture->fp; // a Java call keeps no other register
    state_set_register(state, architecture->sp, sp);
    state_set_register(state, architecture->pc, pc & architecture->code_mask);
    return STEP_CALLED;
}

// A frame ends with its caller's frame pointer and the return address. One that is being built or
// taken down may have only the latter.
static enum step leave_frame(struct jvm *jvm, struct machine_state *state, uint64_t size,
                             bool is_guess) {
    const struct architecture *architecture = jvm->space->program->architecture;
    uint64_t end = state->registers[architecture->sp] + size, back, fp;
    if (!state_read_word(state, end - WORD, &back) ||
        (is_guess && !is_return_address(jvm, back & architecture->code_mask)))
        return STEP_DECLINED;
    if (size > WORD && state_read_word(state, end - 2 * (uint64_t)WORD, &fp))
        state_set_register(state, architecture->fp, fp);
    return arrive(architecture, state, end, back);
}

static enum step leave_frameless(struct jvm *jvm, struct machine_state *state) {
    const struct architecture *architecture = jvm->space->program->architecture;
    uint64_t back;
    if (!has_link_register(architecture))
        return leave_frame(jvm, state, WORD, true);
    if (!state_register(state, architecture->return_register, &back) ||
        !is_return_address(jvm, back & architecture->code_mask))
        return STEP_DECLINED;
    return arrive(architecture, state, state->registers[architecture->sp], back);
}

// How much of its frame an x86-64 method has left, inside the code that ends it:
//     add rsp, N;  pop rbp;  cmp rsp, [r15 + poll];  ja safepoint;  ret
static uint64_t size_in_epilogue(struct jvm *jvm, const struct blob *blob, uint64_t address) {
    uint64_t *size = remembered(jvm, &epilogues_kind, address, blob->identity);
    if (*size)
        return *size;
    uint64_t code = vm_word(&jvm->vm, address);
    bool is_popped = (code & 0xff) == 0xc3 || (code & 0x3fffff) == 0x273b49 ||
                     ((code & 0xffff) == 0x870f && (code >> 48 & 0xff) == 0xc3);
    return *size = is_popped ? WORD : (code & 0xff) == 0x5d ? (uint64_t)2 * WORD : blob->frame_size;
}

// The interpreter may have moved the stack pointer of a compiled caller, and keeps what it was.
static enum step leave_interpreter(struct jvm *jvm, struct machine_state *state) {
    const struct architecture *architecture = jvm->space->program->architecture;
    uint64_t frame, sp, fp, back;
    if (!interpreted_method(jvm, state, &frame) ||
        !state_read_word(state, frame - CALLERS_SP, &sp) || !state_read_word(state, frame, &fp) ||
        !state_read_word(state, frame + WORD, &back))
        return STEP_FAILED;
    state_set_register(state, architecture->fp, fp);
    return arrive(architecture, state, sp, back);
}

enum step java_step(struct space *space, const struct mapping *mapping, uint64_t address,
                    struct machine_state *state) {
    const struct architecture *architecture = space->program->architecture;
    struct jvm *jvm = mapping_is_generated(mapping) ? jvm_of(space) : NULL;
    const struct blob *blob = code_at(jvm, address);
    if (!blob)
        return STEP_DECLINED;
    if (blob->kind == BLOB_INTERPRETER)
        return leave_interpreter(jvm, state);
    uint64_t size = blob->frame_size;
    if (!(state->known >> architecture->sp & 1))
        return STEP_FAILED;
    if (address != state->registers[architecture->pc]) // a call was made, so the frame is whole
        return size ? leave_frame(jvm, state, size, false) ?: STEP_FAILED : STEP_DECLINED;
    bool is_method = blob->kind == BLOB_METHOD, is_built = size && address >= blob->frame_ready;
    uint64_t likely = !is_built ? 0
                      : is_method && !has_link_register(architecture)
                          ? size_in_epilogue(jvm, blob, address)
                          : size;
    enum step step = likely ? leave_frame(jvm, state, likely, true) : STEP_DECLINED;
    step = step ?: leave_frameless(jvm, state);
    if (!is_method)
        return step; // a stub keeps a frame pointer, if it has a frame
    step = step ?: leave_frame(jvm, state, 2 * (uint64_t)WORD, true);
    return step ?: leave_frame(jvm, state, size, true) ?: STEP_FAILED;
}
