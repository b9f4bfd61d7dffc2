#include "output/output.h"

#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    DEFAULT_WIDTH = 100,
    BAR_CELLS = 16
};

const char *const format_names[] = {"text", "csv", "json", NULL};

bool wants_colour(FILE *out) {
    const char *off = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(off && *off) && terminal && strcmp(terminal, "dumb") != 0;
}

size_t terminal_width(FILE *out) {
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col >= 20 ? size.ws_col
                                                                           : DEFAULT_WIDTH;
}

size_t display_width(const char *printable) {
    static locale_t utf8;
    size_t ascii = 0, width = 0, length = strlen(printable);
    while (ascii < length && (unsigned char)printable[ascii] < 0x80)
        ascii++;
    if (ascii == length)
        return length;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    mbstate_t state = {0};
    for (size_t at = 0; at < length;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, printable + at, length - at, &state);
        bool valid = size <= length - at;
        width += valid && wcwidth(character) >= 0 ? (size_t)wcwidth(character) : 1;
        at += valid ? size : 1;
        state = (mbstate_t){0};
    }
    uselocale(before);
    return width;
}

static bool wants_unicode(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

void text_add_bar(struct text *text, double share) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = wants_unicode();
    int length =
        share > 0 ? (int)((share < 1 ? share : 1) * BAR_CELLS * 8 + (unicode ? 0.5 : 4)) : 0;
    for (int cell = 0; cell < length / 8; cell++)
        text_add(text, unicode ? "█" : "#");
    text_add(text, unicode ? eighths[length % 8] : "");
}

struct shown show_percent(uint64_t part, uint64_t total) {
    struct shown shown = {0};
    if (total)
        snprintf(shown.text, sizeof shown.text, "%.1f%%", 100.0 * (double)part / (double)total);
    return shown;
}

void print_wrapped(FILE *out, const char *text, size_t indent, size_t width) {
    size_t column = indent;
    while (*text) {
        size_t word = strcspn(text, " \n");
        if (column > indent && column + 1 + word > width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%.*s", column > indent ? " " : "", (int)word, text);
        text += word;
        if (*text == '\n' && text[1]) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    fputc('\n', out);
}

void print_code(FILE *out, const char *lines, size_t indent) {
    fputc('\n', out);
    for (const char *end; *lines; lines = end + (*end != '\0')) {
        end = strchrnul(lines, '\n');
        fprintf(out, "%*s%.*s\n", (int)indent, "", (int)(end - lines), lines);
    }
    fputc('\n', out);
}

void json_print(FILE *out, json_t *value) {
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(value);
}
