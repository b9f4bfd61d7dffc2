// Fetches debug files from the debuginfod servers in DEBUGINFOD_URLS, into libdebuginfod's cache.
// The downloads belong to the process, and run on threads of their own.
#pragma once

enum download_wait {
    DOWNLOAD_NEVER,
    DOWNLOAD_BRIEFLY, // a recording cannot wait; what comes late is in the cache for the next
    DOWNLOAD_FULLY,
};

// Nothing is fetched before this call. `tell_line` gets lines of progress, on any thread.
void downloads_allow(void (*tell_line)(const char *line));
// Waits for those that are still under way.
void downloads_finish(void);

// The file's path, which the caller frees; or NULL. `why_not` then gets a cause and a remedy,
// unless no server was asked or none has the file. `name` is for the lines of progress.
char *download_debug_file(const char *build_id, const char *name, enum download_wait wait,
                          const char **why_not);
