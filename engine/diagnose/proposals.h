// Private to diagnose/: a struct's hot members and its better definition, as parts of a finding.
#pragma once

#include "diagnose/finding.h"
#include "views/packing/proposal.h"

// "`mass` and `speed`". The caller frees it.
char *hot_members_phrase(const struct struct_usage *usage);
void exhibit_hot_members(struct finding *finding, const struct struct_usage *usage);
// Adds the values `proposed_layout`, `instances`, `lines_before` and `lines_after`.
void attach_proposal(struct finding *finding, const struct proposal *proposal);
