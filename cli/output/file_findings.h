// The findings of the open files. Each is judged alone, since a share of several runs describes
// none of them; and all are judged together, for what only the processes of one job show.
#pragma once

#include "output/findings.h"

struct judged {
    uint64_t experiment; // 0 for all the files together
    char *title;         // printable
    struct diagnosis diagnosis;
};

struct file_findings {
    const char *filter;
    char *range;                // a sentence on --during, or NULL
    ARRAY(struct judged) files; // those in which the filter keeps something; none for one file
    struct judged together;
    char *why_not_together;             // NULL unless `together` is empty for that reason
    struct judged only_together;        // borrows the findings of `together` that no file has alone
    ARRAY(const struct judged *) shown; // what a person gets to read in full
    bool has_index;                     // not every file is shown, so a table lists them
};

struct judging {
    struct diagnose_request request;
    bool together;    // and not each alone
    uint64_t typical; // the EXPID of a file that stands for all, or 0
};

// Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *file_findings_init(struct file_findings *found, struct analysis *analysis,
                                            const struct judging *judging);
void file_findings_deinit(struct file_findings *found);
#define AUTO_FILE_FINDINGS CLEANUP(file_findings_deinit)

// In any file alone, or in all together.
bool file_findings_have(const struct file_findings *found, const char *kind_or_any);
bool file_findings_leave_doubt(const struct file_findings *found);

// Fills a zeroed finding with one exhibit: a row for each finding of each file.
void file_findings_index(const struct file_findings *found, struct finding *holder);

void file_findings_print(FILE *out, const struct file_findings *found, struct findings_style style);

// Diagnoses the events that query->filter keeps, and prints query->limit findings.
MUST_CHECK struct error *findings_show(FILE *out, struct analysis *analysis,
                                       const struct query *query, enum output_format format);
