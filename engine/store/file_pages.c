// The layout is that of SQLite's "Database File Format", under "B-tree Pages".
#include "store/file_pages.h"

#include "base/array.h"
#include "base/cursor.h"
#include "store/database.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    INTERIOR_PAGE = 5,
    LEAF_PAGE = 13,
    CELL_COUNT_AT = 3,
    LAST_CHILD_AT = 8,
    LEAF_CELLS_AT = 8,
    INTERIOR_CELLS_AT = 12,
    LINK_BYTES = 4, // a page's number, as at the start of each overflow page
    PAGES_AT_ONCE = 64,
};

struct file_pages {
    int descriptor;
    size_t page_size;
    uint32_t root; // of event_columns
};

// 0 on failure.
static int64_t ask_number(sqlite3 *database, const char *sql) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    bool has_row =
        !sqlite3_prepare_v2(database, sql, -1, &select, NULL) && sqlite3_step(select) == SQLITE_ROW;
    return has_row ? sqlite3_column_int64(select, 0) : 0;
}

struct file_pages *file_pages_open(const char *path, const struct stat *identity,
                                   sqlite3 *database) {
    if (!sqlite3_uri_boolean(sqlite3_db_filename(database, "main"), "immutable", false))
        return NULL;
    CLEANUP(file_pages_cleanup) struct file_pages *pages = NEW(struct file_pages);
    *pages = (struct file_pages){
        .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
        .page_size = ask_number(database, "PRAGMA page_size"),
        .root =
            ask_number(database, "SELECT rootpage FROM sqlite_schema WHERE name = 'event_columns'"),
    };
    struct stat status;
    bool is_usable = pages->descriptor >= 0 && pages->page_size && pages->root &&
                     !fstat(pages->descriptor, &status) && status.st_ino == identity->st_ino &&
                     status.st_dev == identity->st_dev;
    return is_usable ? TAKE(pages) : NULL;
}

void file_pages_destroy(struct file_pages *pages) {
    close_pointed(&pages->descriptor);
    free(pages);
}

void page_path_deinit(struct page_path *path) {
    for (size_t level = 0; level < PAGE_LEVELS; level++)
        free(path->bytes[level]);
    *path = (struct page_path){0};
}

static uint32_t big_endian(struct cursor *cursor, size_t size) {
    uint32_t number = 0;
    while (size--)
        number = number << 8 | cursor_u8(cursor);
    return number;
}

// Up to 56 bits, which no id or size here exceeds.
static uint64_t varint(struct cursor *cursor) {
    uint64_t number = 0;
    for (size_t i = 0; i < 8; i++) {
        uint8_t byte = cursor_u8(cursor);
        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return number;
    }
    cursor->overrun = true;
    return 0;
}

static struct cursor from_offset(struct cursor page, size_t offset) {
    cursor_split(&page, offset);
    return page;
}

static uint32_t number_at(struct cursor page, size_t offset, size_t size) {
    struct cursor at = from_offset(page, offset);
    return big_endian(&at, size);
}

static off_t page_start(const struct file_pages *pages, uint32_t number) {
    return ((off_t)number - 1) * (off_t)pages->page_size;
}

static bool load_page(const struct file_pages *pages, struct page_path *path, size_t level,
                      uint32_t number) {
    if (!path->bytes[level])
        path->bytes[level] = reallocate(NULL, pages->page_size, 1);
    if (path->numbers[level] != number) {
        ssize_t got = pread(pages->descriptor, path->bytes[level], pages->page_size,
                            page_start(pages, number));
        path->numbers[level] = got == (ssize_t)pages->page_size ? number : 0;
    }
    return path->numbers[level];
}

struct cell {
    uint64_t head; // an interior cell's child, or a leaf cell's size
    uint64_t id;
    struct cursor rest;
};

static struct cell cell_at(struct cursor page, size_t index) {
    bool is_leaf = page.bytes[0] == LEAF_PAGE;
    size_t pointer = (is_leaf ? LEAF_CELLS_AT : INTERIOR_CELLS_AT) + 2 * index;
    struct cell cell = {.rest = from_offset(page, number_at(page, pointer, 2))};
    cell.head = is_leaf ? varint(&cell.rest) : big_endian(&cell.rest, LINK_BYTES);
    cell.id = varint(&cell.rest);
    return cell;
}

static bool find_cell(const struct file_pages *pages, struct page_path *path, uint64_t id,
                      struct cell *cell) {
    uint32_t number = pages->root;
    for (size_t level = 0; level < PAGE_LEVELS && load_page(pages, path, level, number); level++) {
        struct cursor page = cursor_over(path->bytes[level], pages->page_size);
        size_t count = number_at(page, CELL_COUNT_AT, 2), low = 0;
        for (size_t high = count; low < high;) {
            size_t middle = (low + high) / 2;
            if (cell_at(page, middle).id < id)
                low = middle + 1;
            else
                high = middle;
        }
        *cell = cell_at(page, low);
        if (page.bytes[0] != INTERIOR_PAGE)
            return page.bytes[0] == LEAF_PAGE && low < count && cell->id == id;
        number = low < count ? cell->head : number_at(page, LAST_CHILD_AT, LINK_BYTES);
    }
    return false;
}

// How much of a record lies in its leaf.
static size_t local_size(size_t page_size, size_t record_size) {
    size_t most = page_size - 35, least = (page_size - 12) * 32 / 255 - 23;
    if (record_size <= most)
        return record_size;
    size_t even = least + (record_size - least) % (page_size - LINK_BYTES);
    return even <= most ? even : least;
}

// Overflow pages mostly follow one another, so a run of them is read on that guess, with their
// links set aside. The links then tell how far the guess held.
static bool read_overflow(const struct file_pages *pages, uint32_t number, uint8_t *bytes,
                          size_t size) {
    size_t content = pages->page_size - LINK_BYTES;
    for (size_t guess = PAGES_AT_ONCE; size;) {
        uint8_t links[PAGES_AT_ONCE][LINK_BYTES];
        struct iovec parts[2 * PAGES_AT_ONCE];
        size_t count = min_u64(guess, (size + content - 1) / content);
        for (size_t i = 0; i < count; i++) {
            parts[2 * i] = (struct iovec){links[i], LINK_BYTES};
            parts[2 * i + 1] =
                (struct iovec){bytes + i * content, min_u64(content, size - i * content)};
        }
        ssize_t got = preadv(pages->descriptor, parts, 2 * (int)count, page_start(pages, number));
        size_t held = 0;
        for (uint32_t first = number; held < count && number == first + held; held++) {
            size_t length = parts[2 * held + 1].iov_len;
            if (got < (ssize_t)(held * pages->page_size + LINK_BYTES + length))
                return false;
            number = number_at(cursor_over(links[held], LINK_BYTES), 0, LINK_BYTES);
            bytes += length;
            size -= length;
        }
        guess = min_u64(2 * held, PAGES_AT_ONCE);
    }
    return true;
}

bool file_pages_read(const struct file_pages *pages, struct page_path *path, int64_t id,
                     uint8_t *bytes, size_t size) {
    struct cell cell;
    if (!find_cell(pages, path, id, &cell))
        return false;
    // The record is a header, which starts with its own size, and then the bytes.
    size_t local = local_size(pages->page_size, cell.head);
    struct cursor record = cursor_split(&cell.rest, local);
    size_t header = number_at(record, 0, 1);
    if (cell.rest.overrun || header > local || cell.head != header + size)
        return false;
    memcpy(bytes, record.bytes + header, local - header);
    return read_overflow(pages, big_endian(&cell.rest, LINK_BYTES), bytes + (local - header),
                         cell.head - local);
}
