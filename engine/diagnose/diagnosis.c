#include "diagnose/diagnosis.h"

void diagnosis_deinit(struct diagnosis *diagnosis) {
    ARRAY_EACH(finding, &diagnosis->findings)
        finding_deinit(finding);
    ARRAY_FREE(&diagnosis->findings);
    ARRAY_EACH(part, &diagnosis->breakdown)
        free(part->filter);
    ARRAY_FREE(&diagnosis->breakdown);
    ARRAY_EACH(spot, &diagnosis->hot) {
        free(spot->data);
        free(spot->function);
        free(spot->source);
        free(spot->call);
        free(spot->filter);
    }
    ARRAY_FREE(&diagnosis->hot);
    ARRAY_EACH(unjudged, &diagnosis->unjudged) {
        free(unjudged->what);
        free(unjudged->why);
        free(unjudged->remedy);
    }
    ARRAY_FREE(&diagnosis->unjudged);
    string_list_deinit(&diagnosis->notes);
    free(diagnosis->filter);
    free(diagnosis->command);
}
