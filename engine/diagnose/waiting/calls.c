#include "diagnose/waiting/calls.h"

#include "base/templates.h"
#include "diagnose/code_places.h"
#include "runtimes/runtimes.h"

#include <ctype.h>
#include <string.h>

enum {
    PURPOSE_DEPTH = 12 // frames
};

static const char *const io_calls[] = {"fsync", "fdatasync", "msync",     "pwrite",         "pread",
                                       "flock", "fcntl",     "fallocate", "sync_file_range"};
static const char *const waking_calls[] = {"futex", "sem_post", "lll_lock_wake"};

static const char *const lock_words[] = {"lock",  "lwlock",  "rwlock", "flock",
                                         "mutex", "acquire", "semop",  "semtimedop"};
static const char *const idle_words[] = {"idle", "park", "steal", "join", "barrier", "rayon"};
static const char *const taking_words[] = {"take", "recv", "receive", "pop", "dequeue"};

static bool has_part(const char *name, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

static const char *name_of(const struct catalog *catalog, const struct stack_frame *frame) {
    return catalog_function(catalog, frame->function)->name;
}

// Whether a frame below the user's code has such a name.
static bool calls_library(const struct catalog *catalog, uint64_t stack,
                          bool (*matches)(const char *name)) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        if (matches(name_of(catalog, frame)))
            return true;
        if (is_own_frame(catalog, frame))
            break;
    }
    return false;
}

static bool is_io_call(const char *name) {
    name += strspn(name, "_");
    for (const char *prefix = name; prefix; prefix = strchr(prefix + 1, '_'))
        for (size_t i = 0; i < COUNT_OF(io_calls); i++)
            if (starts_with(prefix + (*prefix == '_'), io_calls[i]))
                return true;
    return false;
}

bool sleeps_in_io(const struct catalog *catalog, uint64_t stack) {
    return calls_library(catalog, stack, is_io_call);
}

static bool is_sync_call(const char *name) {
    return wait_kind_of_function(name) != WAIT_FUTEX ||
           has_part(name, waking_calls, COUNT_OF(waking_calls));
}

bool is_in_sync_call(const struct catalog *catalog, uint64_t stack) {
    return calls_library(catalog, stack, is_sync_call);
}

static bool is_listed(const char *word, size_t length, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && !strncasecmp(word, words[i], length))
            return true;
    return false;
}

// Words are parted by punctuation, and where a capital follows a small letter.
static enum purpose purpose_of_name(const char *name) {
    enum purpose purpose = PURPOSE_UNSAID;
    for (const unsigned char *word = (const unsigned char *)name, *end; *word; word = end) {
        for (end = word + 1;
             isalpha(*word) && isalpha(*end) && !(isupper(*end) && islower(end[-1]));)
            end++;
        if (is_listed((const char *)word, end - word, idle_words, COUNT_OF(idle_words)))
            return PURPOSE_IDLING;
        if (is_listed((const char *)word, end - word, lock_words, COUNT_OF(lock_words)))
            purpose = PURPOSE_LOCK;
        else if (!purpose &&
                 is_listed((const char *)word, end - word, taking_words, COUNT_OF(taking_words)))
            purpose = PURPOSE_TAKING;
    }
    return purpose;
}

enum purpose purpose_of_sleep(const struct catalog *catalog, uint64_t stack, uint64_t *function) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    enum purpose purpose = PURPOSE_UNSAID;
    for (size_t i = 0; i < frames.count && i < PURPOSE_DEPTH; i++) {
        AUTO_FREE char *name = strip_templates(name_of(catalog, &frames.items[i]));
        name[strcspn(name, "(")] = '\0'; // a condition's wait has a lock among its parameters
        enum purpose said = purpose_of_name(name);
        if (said != PURPOSE_UNSAID) {
            purpose = said;
            *function = frames.items[i].function;
        }
    }
    return purpose;
}
