#include "store/snapshot.h"

#include "store/database.h"

static struct error *copy_pages(const char *from, const char *to) {
    AUTO_DATABASE sqlite3 *source = NULL;
    AUTO_DATABASE sqlite3 *target = NULL;
    TRY(database_open_experiment(from, &source));
    if (sqlite3_open_v2(to, &target, SQLITE_OPEN_READWRITE, NULL))
        return database_error(target);
    sqlite3_backup *backup = sqlite3_backup_init(target, "main", source, "main");
    if (!backup)
        return database_error(target);
    int outcome = sqlite3_backup_step(backup, -1); // in one step, and so of one commit
    sqlite3_backup_finish(backup);
    if (outcome != SQLITE_DONE)
        return error_new("%s", sqlite3_errstr(outcome));
    return database_run(target, "PRAGMA journal_mode = DELETE");
}

struct error *snapshot_write(const char *experiment, const struct writer_options *copy) {
    CLEANUP(output_file_deinit) struct output_file file;
    struct error *error = output_file_init(&file, copy)
        ?: error_prefix(copy_pages(experiment, file.working), "cannot write %s", copy->path)
        ?: output_file_settle(&file);
    if (error)
        output_file_remove(&file);
    return error;
}
