// What the higher layers and the runtimes remember of a module, an address space or the program.
// The owner frees it without knowing what it is, so includes need not point upwards.
#pragma once

#include "base/array.h"

struct attachment_kind { // a constant, whose address is the key
    size_t size;
    void (*deinit)(void *contents); // may be NULL
};

struct attachment {
    const struct attachment_kind *kind;
    void *contents;
};

typedef ARRAY(struct attachment) attachment_list;

// NULL until `attach` has made it.
static inline void *find_attached(const attachment_list *list, const struct attachment_kind *kind) {
    ARRAY_EACH(attachment, list)
        if (attachment->kind == kind)
            return attachment->contents;
    return NULL;
}

// Zeroed at the first call. It never moves.
static inline void *attach(attachment_list *list, const struct attachment_kind *kind) {
    void *contents = find_attached(list, kind);
    if (!contents)
        ARRAY_PUSH(list, {kind, contents = allocate(1, kind->size)});
    return contents;
}

static inline void attachments_deinit(attachment_list *list) {
    ARRAY_EACH(attachment, list) {
        if (attachment->kind->deinit)
            attachment->kind->deinit(attachment->contents);
        free(attachment->contents);
    }
    ARRAY_FREE(list);
}
