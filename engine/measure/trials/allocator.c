#include "measure/trials/trial.h"
#include "program/live_process.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

static bool defines_malloc(const char *path) {
    elf_version(EV_CURRENT);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool found = false;
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 0; !found && gelf_getsym(symbols, i, &symbol); i++)
            found = symbol.st_shndx != SHN_UNDEF &&
                    !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", "malloc");
    }
    elf_end(elf);
    return found;
}

// A name without a folder is left to the loader, which knows where to look.
static struct error *prepare(struct trial *trial) {
    AUTO_FREE char *path = realpath(trial->argument, NULL);
    if (!path && strchr(trial->argument, '/'))
        return error_errno("cannot open the allocator %s", trial->argument);
    if (path && !defines_malloc(path))
        return error_usage("%s is no shared library that defines malloc; name one such as "
                           "libjemalloc.so.2",
                           trial->argument);
    if (strpbrk(path ?: trial->argument, " :;$"))
        return error_usage("the loader cannot preload %s, since it holds a space, ':', ';' or "
                           "'$'; copy it to a plainer path",
                           path ?: trial->argument);
    trial_preload(trial, path ?: trial->argument);
    return NULL;
}

// A library's file is its name with more of its version, as in libtcmalloc.so.4.5.10.
static uint64_t is_loaded(const struct trial *trial, uint32_t pid) {
    AUTO_FREE char *path = realpath(trial->argument, NULL);
    const char *name = file_name_of(path ?: trial->argument);
    AUTO_FREE char *stem =
        copy_substring(name, (size_t)((strstr(name, ".so") ?: strchr(name, '\0')) - name));
    CLEANUP(maps_snapshot_deinit) struct maps_snapshot maps = {0};
    procfs_read_maps(pid, &maps);
    ARRAY_EACH(mapping, &maps.mappings)
        if (mapping->executable && starts_with(file_name_of(mapping->path), stem) &&
            defines_malloc(mapping->path))
            return 1;
    return 0;
}

static bool took_effect(struct trial *trial) {
    bool before = trial->gauges[WITHOUT_TRIAL], after = trial->gauges[WITH_TRIAL];
    if (before)
        text_format(&trial->effect, "The program loads %s without the trial too.", trial->argument);
    else if (after)
        text_format(&trial->effect, "The program loaded %s.", trial->argument);
    else
        text_format(
            &trial->effect,
            "No allocator named %s was seen loaded; install it, or give its path. " NOT_LOADED,
            trial->argument);
    return after && !before;
}

const struct trial_kind allocator_trial = {
    .name = "allocator",
    .argument = "LIBRARY",
    .needs_argument = true,
    .prepare = prepare,
    .gauge = is_loaded,
    .took_effect = took_effect,
};
