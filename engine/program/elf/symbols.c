#include "program/elf/symbols.h"

#include "base/text.h"
#include "program/elf/slots.h"

#include <libiberty/demangle.h>

enum {
    NESTING_LIMIT = 4,         // symbols stepped back over, to find one that encloses them
    MANGLED_NAME_LIMIT = 4096, // the demangler's stack grows with the name
    STUB_LIMIT = 32,
};

// Of malloc, __libc_malloc and __GI___libc_malloc, a programmer knows the first.
static int compare_names(const struct symbol *left, const struct symbol *right) {
    if (!left->name || !right->name)
        return 0;
    int order = THREE_WAY(!left->size, !right->size);
    order = order ?: THREE_WAY(strspn(left->name, "_"), strspn(right->name, "_"));
    order = order ?: THREE_WAY(left->is_local, right->is_local);
    // The shorter public name (free, not cfree); the longer internal one, as perf chooses.
    int by_length = THREE_WAY(strcspn(left->name, "@"), strcspn(right->name, "@"));
    order = order ?: left->name[0] == '_' ? -by_length : by_length;
    return order ?: strcmp(left->name, right->name);
}

void symbol_table_sort(symbol_table *table) {
    size_t ordered = 1, kept = 0;
    while (ordered < table->count && table->items[ordered - 1].start <= table->items[ordered].start)
        ordered++;
    if (ordered < table->count) // the kernel's and most unwind ranges come in order
        ARRAY_SORT(table, compare_numbers);
    ARRAY_EACH(symbol, table) {
        if (!kept || table->items[kept - 1].start != symbol->start)
            table->items[kept++] = *symbol;
        else if (compare_names(symbol, &table->items[kept - 1]) < 0)
            table->items[kept - 1] = *symbol;
    }
    table->count = kept;
}

const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address) {
    size_t low = ARRAY_COUNT_LEADING(symbol, table, symbol->start <= address);
    for (size_t back = 1; back <= low && back <= NESTING_LIMIT; back++)
        if (address - table->items[low - back].start < table->items[low - back].size)
            return &table->items[low - back];
    return NULL;
}

// A symbol that leaves its own section is damaged.
static bool lies_in_its_section(Elf *elf, const GElf_Sym *entry) {
    GElf_Shdr section;
    if (entry->st_shndx == SHN_XINDEX)
        return true;
    if (entry->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_ALLOC))
        return false;
    if (GELF_ST_TYPE(entry->st_info) == STT_TLS)
        return entry->st_size <= section.sh_size;
    uint64_t inside = entry->st_value - section.sh_addr;
    return inside < section.sh_size && entry->st_size <= section.sh_size - inside;
}

static symbol_table *table_for(struct symbols *symbols, const GElf_Sym *entry) {
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return &symbols->functions;
    case STT_OBJECT:
        return entry->st_size ? &symbols->variables : NULL;
    case STT_TLS:
        return entry->st_size ? &symbols->thread_locals : NULL;
    default:
        return NULL;
    }
}

static bool read_table(struct symbols *symbols, const struct image *image, const char *name) {
    GElf_Shdr header;
    Elf_Scn *section = image_section(image, name, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr names_header;
    if (!data || !gelf_getshdr(elf_getscn(image->elf, header.sh_link), &names_header) ||
        names_header.sh_type != SHT_STRTAB)
        return false;
    // Not through elf_strptr, which would bring every page of a huge table into memory.
    struct cursor names = section_bytes(elf_getscn(image->elf, header.sh_link));
    if (!names.size || names.bytes[names.size - 1])
        return false;
    bool found_any = false;
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        symbol_table *table = table_for(symbols, &entry);
        if (!table || !entry.st_name || entry.st_name >= names.size ||
            !lies_in_its_section(image->elf, &entry))
            continue;
        struct symbol symbol = {.start = entry.st_value,
                                .size = entry.st_size,
                                .name = (const char *)names.bytes + entry.st_name,
                                .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                                .is_indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC};

        if (table == &symbols->functions && image->header.e_machine == EM_ARM)
            symbol.start &= ~UINT64_C(1); // the Thumb bit
        if (!symbol.size) {               // assembly that does not say its size
            const struct symbol *range = symbol_table_find(&symbols->unwind_ranges, symbol.start);
            if (!range || range->start != symbol.start)
                continue;
            symbol.size = range->size;
        }
        ARRAY_PUSH(table, symbol);
        found_any = true;
    }
    return found_any;
}

// The slot that a stub jumps through: [endbr64] [bnd] jmp *slot(%rip).
static uint64_t x86_stub_slot(struct cursor stub, uint64_t address) {
    struct cursor ahead = stub;
    if (cursor_u32(&ahead) == 0xfa1e0ff3)
        stub = ahead;
    ahead = stub;
    if (cursor_u8(&ahead) == 0xf2)
        stub = ahead;
    if (cursor_u16(&stub) != 0x25ff)
        return 0;
    int32_t distance = (int32_t)cursor_u32(&stub);
    return address + stub.position + (uint64_t)distance;
}

// The same for: adrp x16, page; ldr x17, [x16, offset].
static uint64_t aarch64_stub_slot(struct cursor stub, uint64_t address) {
    uint32_t adrp = cursor_u32(&stub), load = cursor_u32(&stub);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages = (pages ^ 0x100000) - 0x100000;
    return ((address >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
}

static void read_stubs(struct symbols *symbols, const struct image *image, const char *name,
                       const struct slots *slots) {
    GElf_Shdr header;
    struct cursor code = section_bytes(image_section(image, name, &header));
    bool is_x86 = image->header.e_machine == EM_X86_64;
    if (!code.size || (!is_x86 && image->header.e_machine != EM_AARCH64))
        return;
    size_t step = !is_x86 ? 4 : header.sh_entsize == 8 ? 8 : 16;
    for (size_t offset = 0; offset < code.size; offset += step) {
        struct cursor stub =
            cursor_over(code.bytes + offset, min_u64(code.size - offset, STUB_LIMIT));
        uint64_t address = header.sh_addr + offset;
        uint64_t slot = is_x86 ? x86_stub_slot(stub, address) : aarch64_stub_slot(stub, address);
        const char *target = slot_name(slots, slot);
        if (target)
            ARRAY_PUSH(
                &symbols->functions,
                {.start = address, .size = is_x86 ? step : 16, .name = target, .is_stub = true});
    }
}

void symbols_load(struct symbols *symbols, const struct image *image, const struct image *debug) {
    read_unwind_ranges(image, &symbols->unwind_ranges);
    symbol_table_sort(&symbols->unwind_ranges);
    image_shed_pages(image);
    symbols->is_complete =
        read_table(symbols, image, ".symtab") || (debug && read_table(symbols, debug, ".symtab"));
    if (!symbols->is_complete ||
        (debug && debug->memory)) // MiniDebugInfo leaves out what is exported
        read_table(symbols, image, ".dynsym");
    CLEANUP(slots_deinit) struct slots slots;
    slots_init(&slots, image);
    read_stubs(symbols, image, ".plt", &slots);
    read_stubs(symbols, image, ".plt.sec", &slots);
    read_stubs(symbols, image, ".plt.got", &slots);
    image_shed_pages(image);
    image_shed_pages(debug);
}

void symbols_sort(struct symbols *symbols) {
    symbol_table_sort(&symbols->functions);
    symbol_table_sort(&symbols->variables);
    symbol_table_sort(&symbols->thread_locals);
}

void symbols_deinit(struct symbols *symbols) {
    ARRAY_FREE(&symbols->functions);
    ARRAY_FREE(&symbols->variables);
    ARRAY_FREE(&symbols->thread_locals);
    ARRAY_FREE(&symbols->unwind_ranges);
}

const struct symbol *symbols_find_code(const struct symbols *symbols, uint64_t address) {
    return symbol_table_find(&symbols->functions, address)
               ?: symbol_table_find(&symbols->unwind_ranges, address);
}

static bool is_clone_suffix(const char *suffix) {
    static const char *const words[] = {"cold",     "part", "isra",       "constprop",
                                        "lto_priv", "llvm", "localalias", "__uniq"};
    size_t length = strcspn(suffix, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (length == strlen(words[i]) && starts_with(suffix, words[i]))
            return true;
    return length && !suffix[strspn(suffix, "0123456789")];
}

char *readable_name(const char *name) {
    AUTO_FREE char *plain = copy_substring(name, strcspn(name, "@") ?: strlen(name));
    for (char *dot = plain; *dot && (dot = strchr(dot + 1, '.'));)
        if (is_clone_suffix(dot + 1))
            *dot = '\0';
    bool is_mangled = (starts_with(plain, "_Z") || starts_with(plain, "_R")) &&
                      strlen(plain) < MANGLED_NAME_LIMIT;
    return (is_mangled ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL) ?: TAKE(plain);
}
