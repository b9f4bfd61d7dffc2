// Turns text as editors and web pages leave it into plain UTF-8. Private to grammar/.
#pragma once

#include "base/text.h"

// Lines end in \n, and spaces and quotes are ASCII. Returns false for bytes that are not text.
bool plain_text(const char *bytes, size_t size, struct text *plain);
