// Turns the bytes of a text file into UTF-8, with ICU. A file is Unicode where ICU takes it for
// that, in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark; any other is Windows-1252.
#pragma once

#include "base/text.h"

struct text_decoder;

// `start` is the first bytes of the file. They are not consumed.
MUST_CHECK struct error *text_decoder_create(const char *start, size_t size,
                                             struct text_decoder **out);
void text_decoder_destroy(struct text_decoder *decoder);
DEFINE_CLEANUP(text_decoder)

// Appends the text of the file's next bytes, which may end inside a character.
void text_decoder_append(struct text_decoder *decoder, const char *bytes, size_t size,
                         struct text *utf8);

// Replaces a whole file's bytes with their text.
MUST_CHECK struct error *text_decode(struct text *file);
