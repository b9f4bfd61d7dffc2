#include "diagnose/excerpt.h"

#include <inttypes.h>
#include <math.h>

enum {
    SAMPLES_WANTED = 2000000,
    STRETCHES = 32, // of time, since the file is read by chunks that are in order of time
};

#define MOST_UNEVEN 0.2 // between the excerpt's part of the time and its part of the samples

struct error *choose_excerpt(struct survey *survey) {
    uint64_t parts = survey->diagnosis->samples / SAMPLES_WANTED;
    uint64_t slot = (survey->range.to - survey->range.from) / STRETCHES;
    survey->excerpt_scale = 1;
    if (parts < 2 || slot < parts)
        return NULL;
    AUTO_TEXT struct text clause = {0};
    for (uint64_t i = 0; i < STRETCHES; i++) {
        uint64_t start =
            survey->range.from + i * slot + hash_number(i + 1) % parts * (slot / parts);
        text_format(&clause, "%sTSTAMP >= %" PRIu64 " && TSTAMP < %" PRIu64, i ? " || " : "", start,
                    start + slot / parts);
    }
    AUTO_TABLE struct table kept = {0};
    TRY(survey_ask(survey, (struct question){clause.bytes, .metrics = "samples"}, &kept));
    double scale = fraction((double)survey->diagnosis->samples, (double)total(&kept, 0));
    if (fabs(scale / (double)parts - 1) <= MOST_UNEVEN) {
        survey->excerpt = text_take(&clause);
        survey->excerpt_scale = scale;
    }
    return NULL;
}

char *excerpt_clause(const struct survey *survey, const char *clause) {
    if (!survey->excerpt)
        return clause ? copy_string(clause) : NULL;
    return format_string("(%s) && (%s)", survey->excerpt, clause ?: "TRUE");
}

struct error *excerpt_ask(const struct survey *survey, struct question question,
                          struct table *table) {
    AUTO_FREE char *clause = excerpt_clause(survey, question.clause);
    question.clause = clause;
    TRY(survey_ask(survey, question, table));
    for (size_t metric = 0; survey->excerpt && metric < table->metric_count; metric++)
        for (size_t row = 0;
             table->metrics[metric].form == METRIC_ADDITIVE && row <= table->row_count; row++) {
            uint64_t *count = row < table->row_count ? &table->rows[row].values[metric].count
                                                     : &table->metrics[metric].total.count;
            *count = (uint64_t)fmin((double)*count * survey->excerpt_scale, 0x1p63);
        }
    return NULL;
}
