#include "diagnose/diagnosis.h"

void diagnosis_deinit(struct diagnosis *diagnosis) {
    ARRAY_EACH(finding, &diagnosis->findings)
        finding_deinit(finding);
    ARRAY_FREE(&diagnosis->findings);
    ARRAY_EACH(unjudged, &diagnosis->unjudged) {
        free(unjudged->what);
        free(unjudged->why);
        free(unjudged->remedy);
    }
    ARRAY_FREE(&diagnosis->unjudged);
    string_list_deinit(&diagnosis->notes);
    free(diagnosis->filter);
}
