// What a finding of false sharing that moves says.
#include "diagnose/code_places.h"
#include "diagnose/data_keys.h"
#include "diagnose/sharing/sharing.h"
#include "diagnose/words.h"

#include <inttypes.h>

void add_sweep_finding(struct survey *survey, const struct sweep *sweep) {
    const struct line *folded = &sweep->folded;
    struct group group = {{&false_sharing_kind, folded, sweep->conflicts}, .cost = folded->cost};
    struct finding *finding = survey_add_finding(
        survey, &false_sharing_kind, time_of_memory_cost(survey, folded->cost), sweep->clause);
    uint64_t middle = folded->samples[folded->kept / 2].address;
    struct line_bytes bytes = {folded, .virtual_address = middle - middle % sweep->period};
    line_bytes_of_samples(survey, &bytes);
    finding->address = ADDRESS_VALUE(sweep->start);
    finding->object = data_name(survey->catalog, sweep->data);
    finding->report_options = format_string(
        "--by 'VADDR%%%" PRIu64 ",Thread' --metrics mem,samples,stores", sweep->period);
    AUTO_FREE char *subject = finding_subject(finding, "array");
    AUTO_FREE char *place = code_phrase(survey->catalog, usual_stack_on(folded));
    text_format(
        &finding->summary,
        "%s go through %s of %s side by side%s%s, each on its own bytes of the same cache lines, "
        "and at least %zu write%s. So each line in turn moves between their CPUs, though no one "
        "line stands out. That is %.0f%% of the memory cost.",
        show_counted(bytes.threads, "thread").text,
        show_rough_bytes(sweep->end - sweep->start).text, subject, place ? ", in " : "",
        place ?: "", max_u64(sweep->conflicts.writers, 1), sweep->conflicts.writers > 1 ? "" : "s",
        100 * fraction((double)folded->cost, (double)survey->mem));
    text_format(&finding->advice,
                "Give each thread a contiguous block of the array, not every Nth element (in "
                "OpenMP, schedule(static) with no "
                "chunk size, or chunks of many times %" PRIu64
                " bytes). If the threads use different fields of each element, "
                "put those fields in separate arrays.",
                survey->line_size);
    add_sharing_values(survey, finding, &group, &bytes,
                       ((sweep->end - 1) / survey->line_size) - sweep->start / survey->line_size +
                           1);
    finding_add_value(finding, "period", COUNT_VALUE(sweep->period));
    line_bytes_exhibit(survey, &bytes, finding);
    ARRAY_FREE(&bytes.uses);
}
