#include "diagnose/sharing/uses.h"

#include "diagnose/locations.h"
#include "labels/names.h"
#include "views/costs.h"

#include <ctype.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FAIR_PART 0.02 // of a line's samples, for a use of some bytes to count
#define SOME 0.1       // of a line's samples, in the functions that tell its use
#define MUCH 0.33

enum {
    FRAMES_READ = 4, // from the leaf, with the inlined ones
    SAMPLES_READ = 32,
};

struct evidence {
    const struct survey *survey;
    const struct line_bytes *bytes;
    const struct finding *finding;
    const struct byte_use *hottest;
    char *field; // of the hottest bytes; or NULL
};

// Whether one of the words stands in the name on its own, as in ref_count or refCount.
static bool has_word(const char *name, const char *const *words) {
    for (; name && *words; words++)
        for (const char *at = name; (at = strcasestr(at, *words)); at++) {
            unsigned char before = at > name ? at[-1] : 0, after = at[strlen(*words)];
            if ((!isalpha(before) || (islower(before) && isupper((unsigned char)*at))) &&
                !islower(after))
                return true;
        }
    return false;
}

static bool stack_has_word(const struct catalog *catalog, uint64_t stack,
                           const char *const *words) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    for (size_t i = 0; i < frames.count && i < FRAMES_READ; i++) {
        const char *name = catalog_function(catalog, frames.items[i].function)->name;
        // A function's parameters say nothing of what it does.
        const char *parameters = strstr(name, ").") ? NULL : strrchr(name, '(');
        AUTO_FREE char *own =
            copy_substring(name, parameters ? (size_t)(parameters - name) : strlen(name));
        if (has_word(own, words))
            return true;
    }
    return false;
}

static double part_running_in(const struct evidence *evidence, const char *const *words) {
    const struct line *line = evidence->bytes->line;
    size_t read = 0, matching = 0;
    for (size_t i = 0; i < line->kept; i += 1 + line->kept / SAMPLES_READ, read++)
        matching += stack_has_word(evidence->survey->catalog, line->samples[i].stack, words);
    return fraction((double)matching, (double)read);
}

static const char *last_member(const char *field) {
    const char *end = field ? strstr(field, " (") ?: strchr(field, '\0') : NULL;
    while (end && end > field && end[-1] != '.')
        end--;
    return end;
}

static bool is_truly_shared(const struct evidence *evidence) {
    return evidence->finding->kind == &true_sharing_kind;
}

static bool is_reference_count(const struct evidence *evidence) {
    return is_truly_shared(evidence) &&
           (has_word(last_member(evidence->field),
                     WORDS("ref", "refs", "refcount", "refcnt", "nref", "nrefs", "references",
                           "use_count", "shared_owners", "strong")) ||
            MUCH < part_running_in(evidence,
                                   WORDS("Sp_counted_base", "shared_count", "shared_weak_count",
                                         "alloc::sync::Arc", "add_ref", "addref", "unref", "incref",
                                         "decref", "retain", "intrusive_ptr_release")));
}

// Readers and writers may release a lock by one function, so only how they take it tells.
static bool is_read_lock(const struct evidence *evidence) {
    if (!is_truly_shared(evidence))
        return false;
    double reading =
        part_running_in(evidence, WORDS("rdlock", "tryrdlock", "lock_shared", "read_lock", "RLock",
                                        "RUnlock", "RwLock::read", "RwLock<T>::read"));
    return reading > MUCH ||
           (reading > SOME &&
            !part_running_in(evidence, WORDS("wrlock", "trywrlock", "write_lock", "RwLock::write",
                                             "RwLock<T>::write")));
}

static bool counts(const struct line_bytes *bytes, const struct byte_use *use) {
    return use->writes || (double)use->samples >= FAIR_PART * (double)bytes->samples;
}

// The one thread that writes those bytes; 0 for none or several.
static uint64_t sole_writer(const struct line_bytes *bytes, unsigned offset) {
    uint64_t writer = 0;
    ARRAY_EACH(use, &bytes->uses) {
        if (use->offset != offset || !use->is_written)
            continue;
        if (writer && writer != use->thread)
            return 0;
        writer = use->thread;
    }
    return writer;
}

static bool is_named_as_index(const struct evidence *evidence, unsigned offset) {
    AUTO_FREE char *field = name_of_address(analysis_names(evidence->survey->analysis),
                                            ONE_SPACE(evidence->bytes->space),
                                            evidence->bytes->virtual_address + offset);
    return has_word(field, WORDS("head", "tail", "read_index", "write_index", "readIndex",
                                 "writeIndex", "read_pos", "write_pos"));
}

// Two threads each write a word of their own, and read the other's.
static bool is_queue(const struct evidence *evidence) {
    const struct line_bytes *bytes = evidence->bytes;
    uint64_t reader = 0;
    ARRAY_EACH(use, &bytes->uses) {
        uint64_t writer = sole_writer(bytes, use->offset);
        if (!counts(bytes, use) || !writer || writer == use->thread)
            continue;
        bool reader_writes_too = false;
        ARRAY_EACH(own, &bytes->uses)
            reader_writes_too |= own->is_written && sole_writer(bytes, own->offset) == use->thread;
        if (reader_writes_too &&
            ((reader && reader != use->thread) || is_named_as_index(evidence, use->offset)))
            return true;
        reader = reader_writes_too ? use->thread : reader;
    }
    return false;
}

static bool is_counter(const struct evidence *evidence) {
    return is_truly_shared(evidence) && evidence->hottest->is_written &&
           !sole_writer(evidence->bytes, evidence->hottest->offset) &&
           has_word(evidence->field,
                    WORDS("count", "counts", "counter", "counters", "cnt", "total", "totals", "sum",
                          "hits", "misses", "tally", "tallies", "stats"));
}

static const struct {
    const char *name;
    bool (*applies)(const struct evidence *evidence);
    const char *sentence, *advice;
} uses[] = {
    {"reference-count", is_reference_count,
     "These bytes are a reference count, which each copy of a shared pointer raises and lowers.",
     "Copy the pointer less often: pass it by reference, or pass a plain pointer while an owner "
     "keeps the object alive, and take one copy for each thread outside its loop. Padding will "
     "not help."},
    {"read-lock", is_read_lock,
     "These bytes are a read-write lock. Its readers do not wait for one another, but each writes "
     "to its count of readers.",
     "Read without the shared lock: publish an immutable copy through one pointer (RCU), use a "
     "sequence lock, or give each thread a lock of its own, all of which a writer takes. Or "
     "do more under each read lock. Padding will not help."},
    {"queue", is_queue,
     "These are a queue's indices: each side writes its own, and reads the other's for every item.",
     "Put each index on a cache line of its own, and let each side keep a private copy of the "
     "other's index, read again only when the queue looks full or empty. Padding alone gains "
     "little. Passing items in batches helps too."},
    {"counter", is_counter, "These bytes are a counter that all of them add to.",
     "Give each thread a counter of its own, on a cache line of its own, and add them up when the "
     "sum is read. Or count in a local variable, and add that now and then. Padding alone will "
     "not help."},
};

bool advise_by_use(const struct survey *survey, const struct line_bytes *bytes,
                   struct finding *finding) {
    struct evidence evidence = {survey, bytes, finding, bytes->uses.items};
    if (!evidence.hottest)
        return false;
    ARRAY_EACH(use, &bytes->uses)
        evidence.hottest = use->cost > evidence.hottest->cost ? use : evidence.hottest;
    AUTO_FREE char *field =
        name_of_address(analysis_names(survey->analysis), ONE_SPACE(bytes->space),
                        bytes->virtual_address + evidence.hottest->offset);
    evidence.field = field;
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!uses[i].applies(&evidence))
            continue;
        text_format(&finding->summary, " %s", uses[i].sentence);
        text_add(&finding->advice, uses[i].advice);
        finding_add_value(finding, "use", text_value(copy_string(uses[i].name)));
        return true;
    }
    return false;
}

struct error *offer_padding(const struct survey *survey, const struct line *line,
                            const char *clause, struct finding *finding) {
    const struct catalog *catalog = survey->catalog;
    if (!survey_has(survey, COLUMN_DATUM) || !memory_is_private(survey, line->memory))
        return NULL;
    uint64_t site = catalog_block(catalog, line->samples[0].block)->site;
    bool is_one_block = line->samples[0].block;
    for (size_t i = 1; i < line->kept; i++) {
        is_one_block &= line->samples[i].block == line->samples[0].block;
        site = catalog_block(catalog, line->samples[i].block)->site == site ? site : 0;
    }
    AUTO_TABLE struct table regions = {0};
    TRY(survey_ask(survey, (struct question){clause, {"REGION", "KNOWN(DOBJ)"}, "events", 1},
                   &regions));
    if (is_one_block || !regions.row_count || key_or_zero(&regions, 0, 1))
        return NULL;
    uint64_t kind = catalog_region(catalog, key_or_zero(&regions, 0, 0))->kind;
    if (kind == REGION_HEAP || site)
        finding->trial = site ? format_string("pad-heap=%s", catalog_site(catalog, site)->name)
                              : copy_string("pad-heap");
    return NULL;
}
