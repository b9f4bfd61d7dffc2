// Takes out of UTF-8 text what editors and web pages put in. Private to grammar/.
#pragma once

#include "base/text.h"

// Lines end in \n, and spaces and quotes are ASCII. Returns false for bytes that are not text.
bool plain_text(const char *bytes, size_t size, struct text *plain);
