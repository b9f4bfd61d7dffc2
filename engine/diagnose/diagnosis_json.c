#include "diagnose/diagnosis_json.h"

#include "views/json.h"

static json_t *value_to_json(const struct value *value) {
    switch (value->form) {
    case AS_NOTHING:
        return json_null();
    case AS_TEXT:
        return json_name(value->text);
    case AS_CODE:
        return json_string(value->text);
    case AS_ADDRESS:
        return json_address(value->number);
    case AS_SHARE:
        return json_real(value->share);
    case AS_TRUTH:
        return json_boolean(value->number);
    default:
        return json_count(value->number);
    }
}

static json_t *exhibit_to_json(const struct exhibit *exhibit) {
    json_t *rows = json_array(), *row = NULL;
    for (size_t i = 0; i < exhibit->cells.count; i++) {
        if (i % exhibit->column_count == 0)
            json_array_append_new(rows, row = json_object());
        json_object_set_new(row, exhibit->columns[i % exhibit->column_count],
                            value_to_json(&exhibit->cells.items[i]));
    }
    return rows;
}

json_t *finding_to_json(const struct finding *finding) {
    json_t *evidence = json_object();
    ARRAY_EACH(named, &finding->values)
        json_object_set_new(evidence, named->name, value_to_json(&named->value));
    ARRAY_EACH(exhibit, &finding->exhibits)
        json_object_set_new(evidence, exhibit->name, exhibit_to_json(exhibit));
    return json_pack("{ss ss sf so so so so so so so}", "kind", finding->kind->name, "heading",
                     finding->kind->heading, "share", finding->share, "address",
                     value_to_json(&finding->address), "object", json_name(finding->object),
                     "filter", json_string(finding->filter) ?: json_name(finding->filter),
                     "summary", json_name(text_string(&finding->summary)), "advice",
                     json_name(text_string(&finding->advice)), "trial", json_name(finding->trial),
                     "evidence", evidence);
}

static json_t *filter_to_json(const char *filter) {
    return json_string(filter) ?: json_name(filter);
}

static json_t *unjudged_to_json(const struct diagnosis *diagnosis) {
    json_t *list = json_array();
    ARRAY_EACH(unjudged, &diagnosis->unjudged)
        json_array_append_new(list,
                              json_pack("{so sf so so}", "what", json_name(unjudged->what), "share",
                                        unjudged->share, "why", json_name(unjudged->why), "remedy",
                                        json_name(unjudged->remedy)));
    return list;
}

static void add_overview(const struct diagnosis *diagnosis, json_t *json) {
    json_t *breakdown = json_array(), *hot = json_array();
    ARRAY_EACH(part, &diagnosis->breakdown)
        json_array_append_new(breakdown,
                              json_pack("{ss sf so}", "name", part->name, "share", part->share,
                                        "filter", filter_to_json(part->filter)));
    ARRAY_EACH(spot, &diagnosis->hot)
        json_array_append_new(
            hot, json_pack("{so so so so so sf so}", "data", json_name(spot->data), "function",
                           json_name(spot->function), "source", json_name(spot->source), "pattern",
                           json_name(spot->pattern), "syscall", json_name(spot->call), "share",
                           spot->share, "filter", filter_to_json(spot->filter)));
    json_object_set_new(json, "breakdown", breakdown);
    json_object_set_new(json, "thread_time", json_count((uint64_t)diagnosis->thread_time));
    json_object_set_new(json, "hot", hot);
    json_object_set_new(json, "unjudged", unjudged_to_json(diagnosis));
}

json_t *diagnosis_to_json(const struct diagnosis *diagnosis, size_t count) {
    json_t *findings = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(findings, finding_to_json(&diagnosis->findings.items[i]));
    json_t *json = json_pack("{so so ss so so sb so}", "findings", findings, "filter",
                             json_name(diagnosis->filter), "share_of", diagnosis->basis, "samples",
                             json_count(diagnosis->samples), "with_address",
                             json_count(diagnosis->with_address), "enough_samples",
                             diagnosis->has_enough_samples, "notes", json_names(&diagnosis->notes));
    add_overview(diagnosis, json);
    return json;
}
