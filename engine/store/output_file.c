#include "store/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const side_files[] = {"-wal", "-shm", "-journal"};

// SQLite would take another file's log for this one's.
static void remove_side_files(const char *path) {
    for (size_t i = 0; i < COUNT_OF(side_files); i++) {
        AUTO_FREE char *side = format_string("%s%s", path, side_files[i]);
        unlink(side);
    }
}

static struct error *already_there(const char *path) {
    struct error *error =
        error_new("%s exists; choose another name with -o, or replace it with --force", path);
    error->system_code = EEXIST;
    return error;
}

// On a byte that SQLite does not lock, and of a kind that outlasts the closing of its descriptors.
static struct flock claim_lock(void) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
}

static struct error *refuse_if_claimed(const char *path) {
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct flock lock = claim_lock();
    if (file < 0 || fcntl(file, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK)
        return NULL;
    return error_new("%s is being recorded by another mobj; choose another name with -o, or end "
                     "that recording first",
                     path);
}

static int create_beside(const char *path, char **name) {
    *name = format_string("%s.tmp-XXXXXX", path);
    return mkostemp(*name, O_CLOEXEC);
}

static struct error *displace(struct output_file *file) {
    AUTO_FREE char *aside = NULL;
    AUTO_CLOSE int placeholder = create_beside(file->path, &aside);
    if (placeholder < 0 || rename(file->path, aside)) {
        struct error *error = error_errno("cannot replace %s", file->path);
        if (placeholder >= 0)
            unlink(aside);
        return error;
    }
    file->displaced = TAKE(aside);
    return NULL;
}

struct error *output_file_init(struct output_file *file, const struct writer_options *options) {
    *file = (struct output_file){
        .path = copy_string(options->path), .overwrite = options->overwrite, .claim = -1};
    struct stat status;
    bool exists = lstat(file->path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode) && (options->overwrite || !S_ISLNK(status.st_mode)))
        return error_new("%s is not a regular file; choose another name with -o", file->path);
    if (exists)
        TRY(refuse_if_claimed(file->path));
    if (exists && !options->overwrite)
        return already_there(file->path);

    AUTO_FREE char *working = NULL;
    AUTO_CLOSE int created = -1;
    if (options->mode == WRITER_LIVE) {
        if (exists)
            TRY(displace(file));
        working = copy_string(file->path);
        created = open(working, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    } else {
        created = create_beside(file->path, &working);
    }
    if (created < 0)
        return errno == EEXIST ? already_there(file->path)
                               : error_errno("cannot create %s", file->path);
    file->working = TAKE(working);
    remove_side_files(file->working);
    if (options->give_away && fchown(created, options->owner, options->group))
        return error_errno("cannot give %s to the calling user", file->path);
    struct flock lock = claim_lock();
    if (options->mode == WRITER_LIVE && fcntl(created, F_OFD_SETLK, &lock) == 0) {
        file->claim = created;
        created = -1;
    }
    return NULL;
}

struct error *output_file_settle(struct output_file *file) {
    if (file->displaced)
        unlink(file->displaced);
    free(TAKE(file->displaced));
    if (strcmp(file->working, file->path) == 0)
        return NULL;
    if (!file->overwrite && access(file->path, F_OK) == 0)
        return already_there(file->path);
    TRY(refuse_if_claimed(file->path));
    if (rename(file->working, file->path))
        return error_errno("cannot create %s", file->path);
    remove_side_files(file->path);
    free(file->working);
    file->working = copy_string(file->path);
    return NULL;
}

void output_file_remove(struct output_file *file) {
    if (file->working) {
        unlink(file->working);
        remove_side_files(file->working);
    }
    if (file->displaced)
        rename(file->displaced, file->path);
    free(TAKE(file->working));
    free(TAKE(file->displaced));
}

void output_file_deinit(struct output_file *file) {
    close_pointed(&file->claim);
    free(file->path);
    free(file->working);
    free(file->displaced);
}
