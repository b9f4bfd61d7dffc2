// Files that must not outlive mobj, even when a signal ends it.
#pragma once

// Removes the path at exit, if it is still there.
void remove_at_exit(const char *path);

// A path, in a private folder, that is removed at exit; NULL with errno set on failure.
const char *temporary_path(const char *name);
