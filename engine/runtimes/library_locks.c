#include "runtimes/library_locks.h"

#include "base/templates.h"
#include "base/text.h"
#include "program/runtime.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_INITIALS = 2
};

static const struct library_lock locks[] = {
    {" malloc free cfree calloc realloc reallocarray memalign aligned_alloc posix_memalign valloc "
     "strdup strndup operator ",
     "malloc's arena",
     "Allow more arenas: take away any MALLOC_ARENA_MAX or mallopt(M_ARENA_MAX), and free each "
     "block in the thread that allocated it. Or use blocks again, or preload an allocator with a "
     "larger cache for each thread, such as jemalloc, mimalloc or tcmalloc.",
     "arenas"},
    {" rand random srand srandom ", "the state of the random numbers",
     "Give each thread a generator of its own, such as rand_r or random_r."},
    {" localtime localtime_r gmtime gmtime_r ctime ctime_r mktime timegm timelocal tzset strftime "
     "strftime_l ",
     "the time zone",
     "The _r forms take it too. Convert once a second and keep the result, or work the date out "
     "from an offset that you read once."},
    {" printf fprintf vprintf vfprintf printf_chk fprintf_chk vfprintf_chk puts fputs putc fputc "
     "putchar fwrite fread fgets getc fgetc getchar getline getdelim fscanf fflush fseek ftell "
     "flockfile ",
     "a stdio stream",
     "Format into a buffer of the thread's own and write it in large pieces, or give each thread a "
     "stream of its own."},
    {" fopen fopen64 fdopen fclose fmemopen open_memstream popen ", "the list of open streams",
     "Keep streams open, or use open, read and close, which need no such list."},
    {" syslog vsyslog syslog_chk ", "the connection to the system log",
     "Log less, or queue the messages for one thread to send."},
    {" dlopen dlclose dlsym dladdr dl_iterate_phdr backtrace ", "the loader's list of libraries",
     "Look each symbol up once, and keep the address."},
    {" cxa_throw cxa_rethrow Unwind_RaiseException Unwind_Resume Unwind_Backtrace ",
     "the tables that unwind the stack",
     "Throw less often. Since glibc 2.35 with GCC 12, a throw takes no lock."},
    {" getaddrinfo getnameinfo gethostbyname gethostbyname_r getpwnam getpwuid getpwnam_r "
     "getpwuid_r getgrgid_r ",
     "the name service", "Look each name up once, and keep the answer."},
    {" setlocale newlocale iconv_open iconv_close std::locale::locale ", "the locales",
     "Make each locale, converter or stream once in each thread, and keep it."},
};

const char *public_name_of(const char *function) {
    static const char *const prefixes[] = {"__GI_", "__libc_", "_IO_new_", "_IO_", "__isoc99_"};
    const char *name = function;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        name += starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    const char *bare = name + strspn(name, "_");
    static const char *const tuned[] = {"memset", "memcpy", "memmove", "memcmp", "strlen"};
    for (size_t i = 0; i < COUNT_OF(tuned); i++) // as in __memset_avx2_unaligned
        if (starts_with(bare, tuned[i]) && bare[strlen(tuned[i])] == '_')
            return tuned[i];
    bool is_internal = starts_with(bare, "cxa_") || starts_with(bare, "Unwind_");
    return !is_internal && library_lock_in(bare) ? bare : name;
}

const struct library_lock *library_lock_in(const char *function) {
    function += strspn(function, "_");
    AUTO_FREE char *name = copy_substring(function, strcspn(function, " ("));
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        if (is_among(name, locks[i].calls))
            return &locks[i];
    return NULL;
}

// Takes the next word of a name in snake_case or CamelCase, in lower case. `LWLock` is two.
static char *take_word(const char **at) {
    *at += strspn(*at, "_");
    const unsigned char *start = (const unsigned char *)*at, *end = start + (*start != 0);
    while (*end && *end != '_' && !(isupper(*end) && (!isupper(end[-1]) || islower(end[1]))))
        end++;
    char *word = copy_substring(*at, (size_t)(end - start));
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *at = (const char *)end;
    return word;
}

static bool has_any(const char *name, const char *const *parts) {
    while (*parts && !strcasestr(name, *parts))
        parts++;
    return *parts;
}

// A first word may be the library's, as in uv_mutex_lock and LWLockAcquire, but not run_lock's.
bool only_takes_lock(const char *function) {
    static const char verbs[] =
        " lock unlock locker acquire guard rdlock wrlock rlock wlock spinlock ";
    static const char nouns[] =
        " mutex mtx mu cond condvar cv var sem sema semaphore rw rwlock latch futex spin ";
    static const char verbs_with_a_noun[] = " wait enter leave release ";
    static const char others[] = " read write shared exclusive scoped auto timed try slow slowpath "
                                 "contended internal impl inner raw loop thread pthread ";
    if (!has_any(function, NAMES("lock", "mutex", "mtx", "cond", "sem", "latch", "futex")))
        return false;
    AUTO_FREE char *stripped = strip_templates(function);
    const char *name = stripped;
    for (const char *mark; (mark = strpbrk(name, ":.~"));)
        name = mark + 1;
    bool has_verb = false, has_weak_verb = false, has_noun = false, has_long_prefix = false;
    for (size_t index = 0; name[strspn(name, "_")]; index++) {
        AUTO_FREE char *word = take_word(&name);
        if (is_among(word, verbs))
            has_verb = true;
        else if (is_among(word, nouns))
            has_noun = true;
        else if (is_among(word, verbs_with_a_noun))
            has_weak_verb = true;
        else if (!is_among(word, others) && (index || is_among(word, " do hold with test use ")))
            return false;
        else if (!is_among(word, others))
            has_long_prefix = strlen(word) > LONGEST_INITIALS;
    }
    if (has_long_prefix && !has_noun)
        return false;
    return has_verb ||
           (has_weak_verb && (has_noun || has_any(stripped, NAMES("mutex", "cond", "semaphore"))));
}

enum condition_call condition_call_of(const char *function) {
    const char *call = strstr(function, "pthread_cond_");
    return !call                       ? NO_CONDITION_CALL
           : strstr(call, "wait")      ? CONDITION_WAIT
           : strstr(call, "signal")    ? CONDITION_SIGNAL
           : strstr(call, "broadcast") ? CONDITION_BROADCAST
                                       : NO_CONDITION_CALL;
}
