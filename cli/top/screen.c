#include "top/screen.h"

#include "base/clock.h"
#include "base/templates.h"
#include "query/notes.h"

#include <curses.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

enum {
    KEY_WAIT_MILLISECONDS = 250,
    TYPED_LIMIT = 1024,
    TABLE_HEAD_LINES = 2, // the headings and the total
    NOTES_SHOWN = 2,
};

struct screen {
    FILE *terminal;
    SCREEN *curses;
};

struct error *screen_open(struct screen **out) {
    AUTO_FCLOSE FILE *terminal = fopen("/dev/tty", "r+e");
    if (!terminal)
        return error_usage(
            "top needs a terminal; in a script, use `mobj record` and `mobj report`");
    setlocale(LC_CTYPE, "");
    SCREEN *curses = newterm(NULL, terminal, terminal);
    if (!curses)
        return error_new("this kind of terminal is not known; set TERM, such as to xterm");
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    endwin(); // until the first drawing, so that what goes wrong before it can be read
    *out = NEW(struct screen);
    **out = (struct screen){TAKE(terminal), curses};
    return NULL;
}

void screen_destroy(struct screen *screen) {
    if (!isendwin())
        endwin();
    delscreen(screen->curses);
    fclose(screen->terminal);
    free(screen);
}

// Cuts the text at the screen's edge. What the locale cannot show becomes a question mark.
static void PRINTF_LIKE(3, 4) draw_line(int line, int attributes, const char *format, ...) {
    AUTO_FREE char *text = FORMATTED(format);
    AUTO_FREE char *printable = printable_copy(text);
    if (move(line, 0) == ERR)
        return;
    attrset(attributes);
    int column = 0;
    for (const char *at = printable; *at;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, at, strlen(at), &(mbstate_t){0});
        bool is_valid = size <= strlen(at) && wcwidth(character) >= 0;
        column += is_valid ? wcwidth(character) : 1;
        if (column > COLS)
            break;
        addnstr(is_valid ? at : "?", is_valid ? (int)size : 1);
        at += is_valid ? size : 1;
    }
    while (attributes & A_REVERSE && column++ < COLS)
        addch(' ');
    attrset(A_NORMAL);
}

static void draw_title(const struct watch *watch, const char *state) {
    AUTO_TEXT struct text title = {0};
    text_format(&title, "mobj top: %s, %s", state, show_duration(watch_end(watch)).text);
    if (watch->shows_all || watch_end(watch) <= watch->window)
        text_add(&title, "; showing all that is kept");
    else
        text_format(&title, "; showing the last %s", show_duration(watch->window).text);
    if (watch->is_paused)
        text_add(&title, "; paused");
    else if (watch_is_live(watch) && watch->table_pace.interval >= 2 * SECOND)
        text_format(&title, ", every %.0f s", (double)watch->table_pace.interval / SECOND);
    draw_line(0, A_BOLD, "%s", text_string(&title));
    const char *filter_text = watch_question(watch)->filter;
    draw_line(1, A_NORMAL, "Filter: %s", *filter_text ? filter_text : "none");
}

static void draw_findings(const struct watch *watch, int line) {
    const struct diagnosis *diagnosis = &watch->diagnosis;
    if (!watch->is_diagnosed)
        return;
    AUTO_TEXT struct text verdict = {0};
    if (diagnosis->findings.count)
        text_format(&verdict, "%zu finding%s", diagnosis->findings.count,
                    diagnosis->findings.count > 1 ? "s" : "");
    else
        text_add(&verdict,
                 diagnosis->has_enough_samples ? "No findings" : "Too few samples to tell");
    text_format(&verdict, " at %s", show_duration(watch->diagnosed_at).text);
    ARRAY_EACH(unjudged, &diagnosis->unjudged)
        text_format(&verdict, "%s %s (%.0f%%)",
                    unjudged == diagnosis->unjudged.items ? "; not judged:" : ",", unjudged->what,
                    100 * unjudged->share);
    draw_line(line++, A_NORMAL, "%s", text_string(&verdict));
    for (size_t i = 0; i < min_u64(diagnosis->findings.count, FINDINGS_SHOWN); i++) {
        const struct finding *finding = &diagnosis->findings.items[i];
        AUTO_FREE char *object = abridge_templates(finding->object ?: "");
        draw_line(line++, A_BOLD, "%zu. %5.1f%%  %s%s%s", i + 1, 100 * finding->share,
                  finding->kind->heading, *object ? ": " : "", object);
    }
}

// On the lines from `line` up to `end`, scrolled so that the selection shows.
static void draw_table(const struct watch *watch, int line, int end) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        out_of_memory();
    table_print_grid(memory, &watch->table, false);
    fclose(memory);
    long room = end - line - TABLE_HEAD_LINES, selected = (long)watch->selected;
    long first = selected >= room ? selected - room + 1 : 0, row = -TABLE_HEAD_LINES;
    for (char *rest = text, *cells; line < end && (cells = strsep(&rest, "\n")) && *cells; row++)
        if (row < 0 || row >= first)
            draw_line(line++,
                      row == selected            ? A_REVERSE
                      : row == -TABLE_HEAD_LINES ? A_BOLD
                                                 : A_NORMAL,
                      "%s", cells);
    if (!watch->table.row_count && line < end)
        draw_line(line, A_NORMAL, "(no event of this time adds to these metrics)");
}

// Returns its first line. That the file is incomplete and short is no news here.
static int draw_notes(const struct watch *watch, int end) {
    const string_list *notes = &watch->table.notes;
    int line = end;
    for (size_t i = notes->count; i-- && end - line < NOTES_SHOWN;) // the last are of lost events
        if (!strstr(notes->items[i], NOTE_INCOMPLETE) && !strstr(notes->items[i], NOTE_KEPT_LAST))
            draw_line(--line, A_DIM, "%s", notes->items[i]);
    return line;
}

void screen_draw(const struct watch *watch, const char *state, const char *help) {
    enum {
        FINDINGS_LINE = 2,
        ROOMY = 16
    };
    erase();
    draw_title(watch, state);
    draw_findings(watch, FINDINGS_LINE);
    bool is_roomy = LINES >= ROOMY;
    int findings = is_roomy ? FINDINGS_SHOWN + 1
                            : (int)min_u64(watch->diagnosis.findings.count, FINDINGS_SHOWN);
    draw_table(watch, FINDINGS_LINE + 1 + findings,
               is_roomy ? draw_notes(watch, LINES - 1) : LINES - 1);
    draw_line(LINES - 1, A_REVERSE, "%s", watch->message ?: help);
    refresh();
}

int screen_key(void) {
    timeout(KEY_WAIT_MILLISECONDS);
    int key = getch();
    return key == ERR ? NO_KEY : key;
}

char *screen_prompt(const char *prompt) {
    char typed[TYPED_LIMIT + 1] = "";
    move(LINES - 1, 0);
    clrtoeol();
    addstr(prompt);
    timeout(-1);
    echo();
    curs_set(1);
    int outcome = getnstr(typed, TYPED_LIMIT);
    curs_set(0);
    noecho();
    return outcome == OK ? copy_string(typed) : NULL;
}
