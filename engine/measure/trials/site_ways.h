// Finds an allocation site in the call chains that the pad-heap library has listed.
#pragma once

#include "base/text.h"

// `site` is a function, FILE:LINE, or both as AllocSite names it. Writes the ways from it to the
// allocator as the library reads them; with none, the error names some sites. Changes `listing`.
MUST_CHECK struct error *find_site_ways(char *listing, const char *site, struct text *ways);
