// What the rules on slow access share: a walk under judgement, and the parts of its finding.
#pragma once

#include "diagnose/access/caches.h"
#include "diagnose/access/walks.h"
#include "diagnose/words.h"
#include "isa/isa.h"

#define SMALL_PAGE 4096
#define HUGE_PAGE (UINT64_C(1) << 20) // and up

struct walk_case {
    struct survey *survey;
    const struct caches *caches;
    const struct walk *walk;
    struct isa_neighbours neighbours; // of its costliest instruction, which is always one of them
};

// Adds a finding with its code and its figures, and begins its summary with `The loop in f at
// a.c:7`. It is good until the next finding is added.
MUST_CHECK struct error *begin_walk_finding(const struct walk_case *subject,
                                            const struct finding_kind *kind,
                                            struct finding **finding);
// `1.2 GiB of heap memory`, or the like with the data's name.
void add_data_phrase(struct text *text, const struct walk_case *subject);
// Appends to the advice, and names the trial, where the pages are small and could be huge.
void advise_huge_pages(const struct walk_case *subject, struct finding *finding);

// Whether its accesses leave what a core's caches hold, again and again.
bool is_scattered(const struct walk_case *subject);
// The share of each line fetched that a strided loop uses; `used` gets the bytes of each step.
double part_of_lines_used(const struct walk_case *subject, uint64_t *used);
// The name of the struct that the data is made of, or NULL. The caller frees it.
char *struct_name(const struct walk_case *subject);
