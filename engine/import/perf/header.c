#include "import/perf/header.h"

#include <inttypes.h>

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"

enum {
    PIPE_HEADER_SIZE = 16,
    FEATURELESS_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = FEATURELESS_HEADER_SIZE + PERF_FEATURE_COUNT / 8,
    ATTRS_PLACE = 24,
    DATA_PLACE = 40,
    EVENT_TYPE_SIZE = 72,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[PERF_DATA_MAGIC_SIZE];
    uint64_t size, attr_entry_size;
    struct section attrs, data, event_types;
    uint8_t features[PERF_FEATURE_COUNT / 8];
};

static bool has_magic(const void *bytes, size_t size, const char *magic) {
    return size >= PERF_DATA_MAGIC_SIZE && !memcmp(bytes, magic, PERF_DATA_MAGIC_SIZE);
}

bool perf_data_recognize(const void *bytes, size_t size) {
    return has_magic(bytes, size, MAGIC) || has_magic(bytes, size, SWAPPED_MAGIC) ||
           has_magic(bytes, size, FIRST_MAGIC);
}

static struct error *check_magic(struct cursor bytes) {
    if (has_magic(bytes.bytes, bytes.size, MAGIC))
        return NULL;
    if (!perf_data_recognize(bytes.bytes, bytes.size))
        return error_new("not a perf.data file");
    return error_new("mobj does not read a perf.data %s; write the samples as CSV with `perf "
                     "script` and import that",
                     has_magic(bytes.bytes, bytes.size, FIRST_MAGIC) ? "from before Linux 3.3"
                                                                     : "from a big-endian machine");
}

static struct error *ends_in_header(uint64_t offset) {
    return error_new("cut off at offset %" PRIu64 ", inside its header, so no record can be read; "
                     "copy or record it again",
                     offset);
}

static struct section take_section(struct cursor *bytes) {
    struct section section = {.offset = cursor_u64(bytes)};
    section.size = cursor_u64(bytes);
    return section;
}

// `place` is where the file describes the section.
static struct error *read_section(const struct perf_input *input, struct section section,
                                  uint64_t place, struct text *bytes) {
    if (section.size && !perf_input_holds(input, section.offset, section.size))
        return perf_damaged(place, "its list of events lies past its end, at %" PRIu64,
                            input->size);
    return perf_input_read_at(input, section.offset, section.size, bytes);
}

static struct error *read_events(const struct perf_input *input, const struct file_header *file,
                                 struct perf_events *events) {
    uint64_t entry_size = file->attr_entry_size;
    if (entry_size < sizeof(struct section) || !file->attrs.size || file->attrs.size % entry_size)
        return perf_damaged(ATTRS_PLACE, "%" PRIu64 " bytes are no list of events of %" PRIu64,
                            file->attrs.size, entry_size);
    AUTO_TEXT struct text table = {0}, ids = {0};
    TRY(read_section(input, file->attrs, ATTRS_PLACE, &table));
    uint64_t id_bytes = 0;
    for (struct cursor entries = cursor_over(table.bytes, table.length); cursor_left(&entries);) {
        uint64_t offset = file->attrs.offset + entries.position;
        struct cursor attr = cursor_split(&entries, entry_size - sizeof(struct section));
        TRY(read_section(input, take_section(&entries), offset + attr.size, &ids));
        id_bytes += ids.length;
        if (id_bytes > input->size)
            return perf_damaged(offset + attr.size, "the lists of event ids overlap");
        TRY(perf_events_add(events, attr, cursor_over(ids.bytes, ids.length), offset));
    }
    return NULL;
}

static struct error *read_event_types(const struct perf_input *input, struct section section,
                                      struct perf_events *events) {
    AUTO_TEXT struct text table = {0};
    section.size = min_u64(section.size, PERF_EVENTS_LIMIT * EVENT_TYPE_SIZE);
    TRY(read_section(input, section, offsetof(struct file_header, event_types), &table));
    struct cursor entries = cursor_over(table.bytes, table.length);
    while (cursor_left(&entries) >= EVENT_TYPE_SIZE)
        perf_events_name_by_config(events, cursor_split(&entries, EVENT_TYPE_SIZE));
    return NULL;
}

// A table of their sections follows the data.
static struct error *read_features(const struct perf_input *input, const struct file_header *file,
                                   struct perf_features *features, struct perf_header *header) {
    AUTO_TEXT struct text bytes = {0};
    uint64_t place = header->data_end;
    for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
        if (!(file->features[feature / 8] >> feature % 8 & 1))
            continue;
        if (!perf_input_holds(input, place, sizeof(struct section))) {
            header->lacks_features = true;
            break;
        }
        TRY(perf_input_read_at(input, place, sizeof(struct section), &bytes));
        place += sizeof(struct section);
        struct cursor entry = cursor_over(bytes.bytes, bytes.length);
        struct section section = take_section(&entry);
        if (!perf_input_holds(input, section.offset, section.size)) {
            header->lacks_features = true;
        } else if (perf_feature_is_used(feature)) {
            TRY(perf_input_read_at(input, section.offset, section.size, &bytes));
            TRY(perf_features_read(features, feature, cursor_over(bytes.bytes, bytes.length),
                                   section.offset));
        }
    }
    return NULL;
}

static struct error *read_file_header(struct perf_input *input, const struct file_header *file,
                                      struct perf_features *features, struct perf_header *header) {
    TRY(perf_input_make_file(input));
    if (file->data.offset < file->size || file->data.size >= UINT64_MAX - file->data.offset)
        return perf_damaged(DATA_PLACE, "the place of the records is impossible");
    if (file->data.offset > input->size)
        return ends_in_header(input->size);
    TRY(read_events(input, file, features->events));
    TRY(read_event_types(input, file->event_types, features->events));
    header->is_unfinished = !file->data.size;
    if (!header->is_unfinished) {
        header->data_end = file->data.offset + file->data.size;
        TRY(read_features(input, file, features, header));
    }
    perf_input_seek(input, file->data.offset);
    return NULL;
}

struct error *perf_header_read(struct perf_input *input, struct perf_features *features,
                               struct perf_header *header) {
    *header = (struct perf_header){.data_end = UINT64_MAX};
    struct cursor bytes;
    struct file_header file = {0};
    TRY(perf_input_peek(input, FILE_HEADER_SIZE, &bytes));
    TRY(check_magic(bytes));
    cursor_take(&bytes, PERF_DATA_MAGIC_SIZE);
    uint64_t size = cursor_u64(&bytes);
    if (bytes.overrun)
        return ends_in_header(bytes.size);
    if (size == PIPE_HEADER_SIZE)
        return perf_input_skip(input, size);
    if (size != FEATURELESS_HEADER_SIZE && size != FILE_HEADER_SIZE)
        return perf_damaged(PERF_DATA_MAGIC_SIZE, "no header has %" PRIu64 " bytes", size);
    if (bytes.size < size)
        return ends_in_header(bytes.size);
    memcpy(&file, bytes.bytes, size);
    return read_file_header(input, &file, features, header);
}
