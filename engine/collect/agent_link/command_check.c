#include "collect/agent_link/command_check.h"

#include "base/text.h"
#include "collect/agent_link/link.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifdef __x86_64__
#define HOST_MACHINE EM_X86_64
#else
#define HOST_MACHINE EM_AARCH64
#endif

enum {
    INTERPRETER_LIMIT = 5
}; // the kernel's

static char *find_in_path(const char *command) {
    if (strchr(command, '/'))
        return copy_string(command);
    const char *folder = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    for (;; folder++) {
        int length = (int)strcspn(folder, ":");
        AUTO_FREE char *path =
            format_string("%.*s%s%s", length, folder, length ? "/" : "", command);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return TAKE(path);
        folder += length;
        if (!*folder)
            return NULL;
    }
}

static const char *privilege_obstacle(const char *path, const struct stat *status, uid_t user) {
    struct statvfs mount;
    if (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID)
        return NULL;
    if (status->st_mode & S_ISUID && status->st_uid != user)
        return "is setuid";
    if (status->st_mode & S_ISGID && status->st_mode & S_IXGRP &&
        (user != geteuid() || status->st_gid != getegid()))
        return "is setgid";
    if (user != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static bool is_shared_library(Elf *elf, const GElf_Phdr *dynamic) {
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

static const char *linking_obstacle(Elf *elf) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != HOST_MACHINE)
        return "is built for another architecture";
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP)
            return NULL;
        if (segment.p_type == PT_DYNAMIC && is_shared_library(elf, &segment))
            return NULL; // the loader itself, run as a command
    }
    return "is statically linked";
}

static const char *elf_obstacle(int file) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    const char *obstacle = elf ? linking_obstacle(elf) : NULL;
    elf_end(elf);
    return obstacle;
}

const char *executable_obstacle(const char *path, uid_t user) {
    struct stat status;
    if (stat(path, &status))
        return NULL;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return privilege_obstacle(path, &status, user) ?: file >= 0 ? elf_obstacle(file) : NULL;
}

static struct error *check_file(const char *path, uid_t user, int depth) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || depth > INTERPRETER_LIMIT)
        return NULL;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    char start[256] = "";
    if (file >= 0 && read(file, start, sizeof start - 1) > 2 && starts_with(start, "#!")) {
        char *interpreter = start + 2 + strspn(start + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return check_file(interpreter, user, depth + 1);
    }
    const char *obstacle = executable_obstacle(path, user);
    if (!obstacle)
        return NULL;
    AUTO_FREE char *name = printable_copy(path);
    return error_new("%s %s, so mobj cannot preload its agent, which --source signal, --heap and "
                     "--sync need: use an ordinary dynamically linked build, or record without "
                     "them (mobj doctor says what --source clock needs here)",
                     name, obstacle);
}

struct error *agent_check_command(const char *command, uid_t user) {
    AUTO_FREE char *path = find_in_path(command);
    return path ? check_file(path, user, 0) : NULL;
}
