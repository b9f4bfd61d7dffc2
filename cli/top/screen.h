// Top's terminal, by way of ncurses.
#pragma once

#include "top/watch.h"

enum {
    FINDINGS_SHOWN = 3,
    NO_KEY = -1,
};

struct screen;

// It is the controlling terminal, so stdin and stdout may be the command's. It shows nothing yet.
MUST_CHECK struct error *screen_open(struct screen **out);
void screen_destroy(struct screen *screen); // leaves the terminal as it was
DEFINE_CLEANUP(screen)

// `state` says what the recording is doing, and `help` is the last line where there is no message.
void screen_draw(const struct watch *watch, const char *state, const char *help);
// A character or a KEY_ of curses.h, or NO_KEY after a short wait or a signal.
int screen_key(void);
// A line that the user types, which the caller frees; NULL if a signal cuts it short.
char *screen_prompt(const char *prompt);
