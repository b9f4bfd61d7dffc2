// The rules on slow access, a file each. Each adds a finding for the walk, or none.
#pragma once

#include "diagnose/access/case.h"

MUST_CHECK struct error *judge_layout(const struct walk_case *subject);
MUST_CHECK struct error *judge_stride(const struct walk_case *subject);
MUST_CHECK struct error *judge_chase(const struct walk_case *subject);
MUST_CHECK struct error *judge_random_access(const struct walk_case *subject);
