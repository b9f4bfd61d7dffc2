#include "base/text_decoder.h"

#include "base/array.h"
#include "base/library.h"

#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

// Expands the name first: ICU's headers add its version to each.
#define ICU(function) LOADED(function)

enum {
    CHANCE = 10, // the confidence that ICU has in any encoding that the bytes do not rule out
    MOST_GROWTH = 3,
    LONGEST_CHARACTER = 4,
};

struct text_decoder {
    UConverter *from, *to; // NULL for a file that is UTF-8 already
    UChar pivot[1024], *pivot_start, *pivot_end;
};

// ICU's best match will not do, as it ranks English in UTF-8 as Latin-1.
static const char *encoding_of(const char *bytes, size_t size, UErrorCode *status) {
    UCharsetDetector *detector = ICU(ucsdet_open)(status);
    ICU(ucsdet_setText)(detector, bytes, (int32_t)min_u64(size, INT32_MAX), status);
    int32_t count = 0;
    const UCharsetMatch **matches = ICU(ucsdet_detectAll)(detector, &count, status);
    const char *encoding = "windows-1252";
    while (count--) // towards the best
        if (starts_with(ICU(ucsdet_getName)(matches[count], status), "UTF-") &&
            ICU(ucsdet_getConfidence)(matches[count], status) > CHANCE)
            encoding = ICU(ucsdet_getName)(matches[count], status);
    ICU(ucsdet_close)(detector);
    *status = *status == U_INVALID_CHAR_FOUND ? U_ZERO_ERROR : *status; // nothing matched
    return encoding;
}

struct error *text_decoder_create(const char *start, size_t size, struct text_decoder **out) {
    TRY(library_load("libicui18n.so." U_ICU_VERSION_SHORT));
    CLEANUP(text_decoder_cleanup) struct text_decoder *decoder = NEW(struct text_decoder);
    decoder->pivot_start = decoder->pivot_end = decoder->pivot;
    UErrorCode status = U_ZERO_ERROR;
    const char *encoding = encoding_of(start, size, &status);
    if (strcmp(encoding, "UTF-8") != 0) {
        decoder->from = ICU(ucnv_open)(encoding, &status);
        decoder->to = ICU(ucnv_open)("UTF-8", &status);
    }
    if (U_FAILURE(status))
        return error_new("ICU cannot read %s (%s); save the file as UTF-8", encoding,
                         ICU(u_errorName)(status));
    *out = TAKE(decoder);
    return NULL;
}

void text_decoder_destroy(struct text_decoder *decoder) {
    ICU(ucnv_close)(decoder->from);
    ICU(ucnv_close)(decoder->to);
    free(decoder);
}

void text_decoder_append(struct text_decoder *decoder, const char *bytes, size_t size,
                         struct text *utf8) {
    if (!decoder->from) {
        text_append(utf8, bytes, size);
        return;
    }
    size_t room = MOST_GROWTH * (size + LONGEST_CHARACTER);
    AUTO_FREE char *converted = allocate(room, 1);
    char *end = converted;
    UErrorCode status = U_ZERO_ERROR; // stays so: a broken character becomes U+FFFD
    ICU(ucnv_convertEx)
    (decoder->to, decoder->from, &end, converted + room, &bytes, bytes + size, decoder->pivot,
     &decoder->pivot_start, &decoder->pivot_end, decoder->pivot + COUNT_OF(decoder->pivot), false,
     false, &status);
    text_append(utf8, converted, (size_t)(end - converted));
}

struct error *text_decode(struct text *file) {
    CLEANUP(text_decoder_cleanup) struct text_decoder *decoder = NULL;
    TRY(text_decoder_create(text_string(file), file->length, &decoder));
    struct text utf8 = {0};
    text_decoder_append(decoder, text_string(file), file->length, &utf8);
    text_deinit(file);
    *file = utf8;
    return NULL;
}
