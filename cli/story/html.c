// The report as one file: the story, and those of the page's own modules that draw it. An import
// map leads to them as data: URLs, so nothing is bundled and nothing is fetched.
#include "story/story.h"

#include "base/embedded.h"

#include <string.h>

extern const struct embedded_file page_files[];

#define FIRST_MODULE "story/report.js"

static const char *page_file(const char *name) {
    for (const struct embedded_file *file = page_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file->bytes;
    return "";
}

static void print_in_url(FILE *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte < ' ' || byte > '~' || strchr("\"#%<?\\", byte))
            fprintf(out, "%%%02x", byte);
        else
            fputc(byte, out);
    }
}

// The page's folders are one deep.
static char *resolve(const char *importer, const char *path, int length) {
    if (starts_with(path, "../"))
        return format_string("%.*s", length - 3, path + 3);
    return format_string("%.*s%.*s", (int)(file_name_of(importer) - importer), importer, length - 2,
                         path + 2);
}

static void want(string_list *modules, const char *name) {
    ARRAY_EACH(module, modules)
        if (strcmp(*module, name) == 0)
            return;
    ARRAY_PUSH(modules, copy_string(name));
}

// A data: URL has no folder to be relative to, so each import becomes a name in the map.
static void print_module(FILE *out, const char *name, string_list *modules) {
    const char *text = page_file(name);
    for (const char *import; (import = strstr(text, " from '."));) {
        const char *path = strchr(import, '.');
        size_t length = strcspn(path, "'");
        AUTO_FREE char *imported = resolve(name, path, (int)length);
        print_in_url(out, text, (size_t)(path - text));
        fputs(imported, out);
        want(modules, imported);
        text = path + length;
    }
    print_in_url(out, text, strlen(text));
}

static void print_import_map(FILE *out) {
    CLEANUP(string_list_deinit) string_list modules = {0};
    want(&modules, FIRST_MODULE);
    fputs("<script type=\"importmap\">{\"imports\": {", out);
    for (size_t i = 0; i < modules.count; i++) {
        fprintf(out, "%s\n\"%s\": \"data:text/javascript;charset=utf-8,", i ? "," : "",
                modules.items[i]);
        print_module(out, modules.items[i], &modules);
        fputc('"', out);
    }
    fputs("}}</script>\n", out);
}

// With no < in it, no name can end the element.
static void print_data(FILE *out, const json_t *report) {
    AUTO_FREE char *text = json_dumps(report, JSON_COMPACT);
    fputs("<script type=\"application/json\" id=\"data\">", out);
    for (const char *at = text; at && *at; at++)
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    fputs("</script>\n", out);
}

void report_print_html(FILE *out, const json_t *report) {
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>mobj report</title>\n<style>\n%s%s%s</style>\n",
            page_file("theme.css"), page_file("overview.css"), page_file("story/story.css"));
    print_import_map(out);
    print_data(out, report);
    fputs("<script type=\"module\">import '" FIRST_MODULE "';</script>\n"
          "<main id=\"report\">This report needs JavaScript. Save it, and open it in a browser."
          "</main>\n</html>\n",
          out);
}
