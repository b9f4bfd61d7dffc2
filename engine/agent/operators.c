// Follows operator new and delete when another allocator, such as jemalloc, has its own, which do
// not pass through malloc.
//
// Exporting them would be simpler, but would put the agent before the operators of every library
// that a C program loads privately, with no next definition to call. So they are redirected at
// load, and only in a process that has such an allocator.
#include "agent/agent.h"

#include <link.h>
#include <string.h>

#ifdef __x86_64__
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#else
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#endif

// clang-format off
#define EACH_NEW(X, prefix)                                                                        \
    X(prefix##m) X(prefix##mRKSt9nothrow_t)                                                        \
    X(prefix##mSt11align_val_t) X(prefix##mSt11align_val_tRKSt9nothrow_t)
#define EACH_DELETE(X, prefix)                                                                     \
    X(prefix##Pv) X(prefix##Pvm) X(prefix##PvRKSt9nothrow_t) X(prefix##PvSt11align_val_t)          \
    X(prefix##PvmSt11align_val_t) X(prefix##PvSt11align_val_tRKSt9nothrow_t)
#define EACH_OPERATOR(NEW, DELETE)                                                                 \
    EACH_NEW(NEW, _Znw) EACH_NEW(NEW, _Zna) EACH_DELETE(DELETE, _Zdl) EACH_DELETE(DELETE, _Zda)
// clang-format on

// No operator has more than three arguments, and all are words.
typedef void *new_operator(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_operator(void *block, uintptr_t second, uintptr_t third);

// The allocator is not entered for the call, which may throw.
static inline void *follow_new(new_operator *real, size_t size, uintptr_t second, uintptr_t third,
                               uint64_t caller) {
    this_thread.last_block = NULL;
    void *block = real(size, second, third);
    if (block && block != this_thread.last_block && enter_allocator()) {
        log_block(LOG_ALLOCATE, block, size, caller);
        leave_allocator();
    }
    return block;
}

static inline void follow_delete(delete_operator *real, void *block, uintptr_t second,
                                 uintptr_t third) {
    bool entered = block && enter_allocator();
    if (entered)
        log_free(block);
    real(block, second, third);
    if (entered)
        leave_allocator();
}

#define DEFINE_NEW(name)                                                                           \
    static void *real##name;                                                                       \
    static void *follow##name(size_t size, uintptr_t second, uintptr_t third) {                    \
        return follow_new(real##name, size, second, third, CALLER());                              \
    }
#define DEFINE_DELETE(name)                                                                        \
    static void *real##name;                                                                       \
    static void follow##name(void *block, uintptr_t second, uintptr_t third) {                     \
        follow_delete(real##name, block, second, third);                                           \
    }
EACH_OPERATOR(DEFINE_NEW, DEFINE_DELETE)

static const struct redirection {
    const char *name;
    void **real, *wrapper;
} redirections[] = {
#define LIST(name) {#name, &real##name, follow##name},
    EACH_OPERATOR(LIST, LIST)};

#define EACH_REDIRECTION(each)                                                                     \
    for (const struct redirection *each = redirections;                                            \
         each < redirections + sizeof redirections / sizeof *redirections; each++)

// Writes a word of a module's tables, and leaves their page as protected as it was.
static void patch(const struct dl_phdr_info *module, uintptr_t *word, uintptr_t value) {
    uintptr_t page_size = agent.page_size, page = (uintptr_t)word & -page_size;
    int protection = 0;
    bool sealed = false;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        if (part->p_type == PT_LOAD && (uintptr_t)word - start < part->p_memsz)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                         (part->p_flags & PF_X ? PROT_EXEC : 0);
        if (part->p_type == PT_GNU_RELRO)
            sealed = page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!protection || mprotect((void *)page, page_size, protection | PROT_WRITE))
        return;
    *word = value;
    mprotect((void *)page, page_size, sealed ? PROT_READ : protection);
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

// The loader relocates these only where the dynamic section is writable.
static const void *dynamic_table(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(module, tag);
    return (void *)(value < module->dlpi_addr ? module->dlpi_addr + value : value);
}

static void redirect_table(const struct dl_phdr_info *module, ElfW(Sxword) tag,
                           ElfW(Sxword) size_tag) {
    const ElfW(Rela) *table = dynamic_table(module, tag);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t i = 0, count = dynamic_value(module, size_tag) / sizeof *table; i < count; i++) {
        if (!IS_IMPORT(ELF64_R_TYPE(table[i].r_info)))
            continue;
        const char *name = names + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        uintptr_t *slot = (uintptr_t *)(module->dlpi_addr + table[i].r_offset);
        EACH_REDIRECTION(each) {
            if (*each->real && *slot == (uintptr_t)*each->real && strcmp(name, each->name) == 0)
                patch(module, slot, (uintptr_t)each->wrapper);
        }
    }
}

// A GNU hash table has no count of symbols, so the operators are looked up in it.
static ElfW(Sym) * find_definition(const struct dl_phdr_info *module, const char *name) {
    if (!dynamic_value(module, DT_GNU_HASH))
        return NULL;
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uint64_t filter[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count - table->first_symbol;
    ElfW(Sym) *symbols = (ElfW(Sym) *)dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i = hashes[i] & 1 ? 0 : i + 1)
        if (strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}

// A definition's value steers all that is bound from now on, lazily or by dlopen; imports that are
// bound already are changed where they lie.
static int redirect_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    EACH_REDIRECTION(each) {
        ElfW(Sym) *symbol = *each->real ? find_definition(module, each->name) : NULL;
        if (symbol && module->dlpi_addr + symbol->st_value == (uintptr_t)*each->real)
            patch(module, &symbol->st_value, (uintptr_t)each->wrapper - module->dlpi_addr);
    }
    redirect_table(module, DT_JMPREL, DT_PLTRELSZ);
    redirect_table(module, DT_RELA, DT_RELASZ);
    return 0;
}

void follow_operators(void) {
    if (is_libcs_own(next.malloc))
        return;
    const void *allocator = module_of(next.malloc);
    EACH_REDIRECTION(each) {
        void *real = dlsym(RTLD_DEFAULT, each->name);
        *each->real = module_of(real) == allocator ? real : NULL;
    }
    forget_lookup_errors();
    dl_iterate_phdr(redirect_module, NULL);
}
