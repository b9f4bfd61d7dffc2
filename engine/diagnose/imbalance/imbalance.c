// Imbalance: one thread, or one row of an object, takes far more than its share.
#include "diagnose/imbalance/barriers.h"
#include "diagnose/imbalance/rows.h"

struct error *find_imbalance(struct survey *survey) {
    const struct diagnose_request *request = survey->request;
    TRY(find_barrier_imbalance(survey));
    for (size_t i = 0; i < request->balance_count; i++)
        TRY(find_crowded_rows(survey, request->balance[i]));
    return request->balance_count ? NULL : find_crowded_cache_set(survey);
}
