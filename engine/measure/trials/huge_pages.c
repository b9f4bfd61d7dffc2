#include "base/small_files.h"
#include "measure/trials/trial.h"

#include <string.h>

#define SETTING "/sys/kernel/mm/transparent_hugepage/enabled"

static bool setting_is(const char *choice) {
    char text[128];
    procfs_read(text, sizeof text, SETTING);
    return strstr(text, choice);
}

static struct error *prepare(struct trial *trial) {
    if (!setting_is("[madvise]") && !setting_is("[always]"))
        return error_new("this machine gives out no transparent huge pages; as root, run `echo "
                         "madvise > " SETTING "`");
    const char *tunables = getenv("GLIBC_TUNABLES") ?: "";
    ARRAY_PUSH(&trial->environment, format_string("GLIBC_TUNABLES=%s%sglibc.malloc.hugetlb=1",
                                                  tunables, *tunables ? ":" : ""));
    return trial_preload_own(trial, "huge-pages");
}

static uint64_t huge_bytes(const struct trial *trial, uint32_t pid) {
    (void)trial;
    AUTO_FREE char *path = format_string("/proc/%u/smaps_rollup", pid);
    AUTO_FREE char *kibibytes = procfs_field(path, "AnonHugePages");
    return kibibytes ? strtoull(kibibytes, NULL, 10) << 10 : 0;
}

static bool took_effect(struct trial *trial) {
    uint64_t before = trial->gauges[WITHOUT_TRIAL], after = trial->gauges[WITH_TRIAL];
    bool grew = after > before + before / 10;
    if (grew)
        text_format(&trial->effect, "%s lay in huge pages, against %s without the trial.",
                    show_bytes(after).text, before ? show_bytes(before).text : "nothing");
    else if (before)
        text_format(&trial->effect, "%s lies in huge pages without the trial too.",
                    show_bytes(before).text);
    else
        text_add(&trial->effect,
                 "No memory lay in huge pages. The program may have no block of several MiB, or "
                 "the machine none free; malloc asks for them from glibc 2.35 on.");
    return grew;
}

const struct trial_kind huge_pages_trial = {
    .name = "huge-pages",
    .prepare = prepare,
    .gauge = huge_bytes,
    .took_effect = took_effect,
};
