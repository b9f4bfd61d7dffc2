#include "diagnose/proposals.h"

enum {
    NAMES_SHOWN = 6
};

char *hot_members_phrase(const struct struct_usage *usage) {
    size_t count = 0, shown = 0;
    ARRAY_EACH(use, &usage->members)
        count += use->is_hot;
    AUTO_TEXT struct text phrase = {0};
    ARRAY_EACH(use, &usage->members)
        if (use->is_hot && shown++ < NAMES_SHOWN)
            text_format(&phrase, "%s`%s`",
                        shown == 1       ? ""
                        : shown == count ? " and "
                                         : ", ",
                        use->member->name);
    if (count > NAMES_SHOWN)
        text_format(&phrase, " and %zu more", count - NAMES_SHOWN);
    return printable_copy(text_string(&phrase));
}

void exhibit_hot_members(struct finding *finding, const struct struct_usage *usage) {
    static const char *const columns[] = {"offset", "size", "field", "samples", NULL};
    finding_begin_exhibit(finding, "fields", "The hot fields", columns);
    ARRAY_EACH(use, &usage->members)
        if (use->is_hot)
            FINDING_ADD_ROW(finding, ID_VALUE(member_start(use->member)),
                            ID_VALUE(member_end(use->member) - member_start(use->member)),
                            text_value(printable_copy(use->member->name)),
                            COUNT_VALUE(use->samples));
}

void attach_proposal(struct finding *finding, const struct proposal *proposal) {
    finding_add_value(finding, "proposed_layout",
                      (struct value){AS_CODE, .text = copy_string(proposal->definition.bytes)});
    finding_add_value(finding, "instances", COUNT_VALUE(proposal->instances));
    finding_add_value(finding, "lines_before", COUNT_VALUE(proposal->lines_before));
    finding_add_value(finding, "lines_after", COUNT_VALUE(proposal->lines_after));
    finding_add_value(finding, "size_before", COUNT_VALUE(proposal->size_before));
    finding_add_value(finding, "size_after", COUNT_VALUE(proposal->size_after));
    static const char *const columns[] = {"field", "size", "old_offset", "offset", NULL};
    finding_begin_exhibit(finding, "proposed_fields", NULL, columns);
    ARRAY_EACH(member, &proposal->hot)
        FINDING_ADD_ROW(finding, text_value(printable_copy(member->name)), ID_VALUE(member->size),
                        ID_VALUE(member->old_offset), ID_VALUE(member->offset));
}
