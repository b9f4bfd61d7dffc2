// One pass suffices: each worker starts with the smallest rows, and doubles their size whenever it
// runs out of rows. No worker needs larger rows than all the events together do.
#include "views/heatmap.h"

#include "base/key_index.h"
#include "expr/vector.h"
#include "labels/names.h"
#include "query/filter.h"
#include "query/run/scan.h"

#include <inttypes.h>
#include <string.h>

enum {
    HEAT_ADDRESS,
    HEAT_TIME,
    HEAT_COST,
    HEAT_COLUMN_COUNT
};

struct sheet {
    unsigned shift;
    ARRAY(struct heatmap_row) rows;
    struct key_index numbers; // of the rows, from 1, by `address >> shift`
};

struct heating {
    const struct heatmap_request *request;
    const struct heatmap *heatmap;
    struct sheet *sheets; // one for each worker
};

static uint64_t row_start(const struct sheet *sheet, uint64_t address) {
    return address >> sheet->shift << sheet->shift;
}

// Takes over the row's cells.
static void absorb_row(struct sheet *sheet, struct heatmap_row row, size_t columns) {
    row.start = row_start(sheet, row.start);
    size_t number = key_index_add(&sheet->numbers, row.start >> sheet->shift);
    if (number > sheet->rows.count) {
        ARRAY_PUSH(&sheet->rows, row);
        return;
    }
    struct heatmap_row *into = &sheet->rows.items[number - 1];
    into->lowest = min_u64(into->lowest, row.lowest);
    into->highest = max_u64(into->highest, row.highest);
    for (size_t column = 0; column < columns; column++)
        into->cells[column] += row.cells[column];
    free(row.cells);
}

static void double_rows(struct sheet *sheet, size_t columns) {
    size_t count = sheet->rows.count;
    sheet->shift++;
    sheet->rows.count = 0;
    key_index_deinit(&sheet->numbers);
    for (size_t row = 0; row < count; row++)
        absorb_row(sheet, sheet->rows.items[row], columns);
}

static void add_row(const struct heating *heating, struct sheet *sheet, struct heatmap_row row) {
    absorb_row(sheet, row, heating->heatmap->column_count);
    while (sheet->rows.count > heating->request->rows)
        double_rows(sheet, heating->heatmap->column_count);
}

static struct heatmap_row *row_for(const struct heating *heating, struct sheet *sheet,
                                   uint64_t address) {
    size_t number = key_index_find(&sheet->numbers, address >> sheet->shift);
    if (!number) {
        uint64_t *cells = allocate(heating->heatmap->column_count, sizeof *cells);
        add_row(heating, sheet, (struct heatmap_row){address, address, address, .cells = cells});
        number = key_index_find(&sheet->numbers, address >> sheet->shift);
    }
    return &sheet->rows.items[number - 1];
}

static struct error *heat_batch(void *context, unsigned worker, const struct scan_batch *batch) {
    const struct heating *heating = context;
    const struct heatmap *heatmap = heating->heatmap;
    const struct scan_column *columns = batch->columns;
    uint64_t span = heatmap->range.to - heatmap->range.from, width = heatmap->column_width;
    uint64_t from = heatmap->range.from, column = 0, column_start = 0, numbers[BATCH_ROWS];
    const uint64_t *addresses = columns[HEAT_ADDRESS].values, *times = columns[HEAT_TIME].values;
    const uint64_t *costs = columns[HEAT_COST].values;
    const uint8_t *has_address = columns[HEAT_ADDRESS].known;
    struct sheet *sheet = &heating->sheets[worker];
    size_t count = batch->rows;
    key_index_find_all(&sheet->numbers, addresses, sheet->shift, count, numbers);
    for (size_t index = 0; index < count; index++) {
        uint64_t address = addresses[index], time = times[index] - from, cost = costs[index];
        if (!cost || !has_address[index] || time >= span)
            continue;
        if (time - column_start >= width) {
            column = time / width;
            column_start = column * width;
        }
        struct heatmap_row *row = numbers[index] ? &sheet->rows.items[numbers[index] - 1]
                                                 : row_for(heating, sheet, address);
        if (!numbers[index]) // a new row may have merged the others
            key_index_find_all(&sheet->numbers, addresses + index, sheet->shift, count - index,
                               numbers + index);
        if (__builtin_expect(address < row->lowest || address > row->highest, 0)) {
            row->lowest = min_u64(row->lowest, address);
            row->highest = max_u64(row->highest, address);
        }
        row->cells[column] += cost;
    }
    return NULL;
}

static int by_start(const void *left, const void *right) {
    return THREE_WAY(((const struct heatmap_row *)left)->start,
                     ((const struct heatmap_row *)right)->start);
}

// Leaves every row with the heat map.
static void merge_sheets(const struct heating *heating, unsigned count, struct heatmap *heatmap) {
    struct sheet *whole = &heating->sheets[0];
    for (struct sheet *sheet = whole + 1; sheet < whole + count; sheet++) {
        while (whole->shift < sheet->shift)
            double_rows(whole, heatmap->column_count);
        ARRAY_EACH(row, &sheet->rows)
            add_row(heating, whole, *row);
        ARRAY_FREE(&sheet->rows);
        key_index_deinit(&sheet->numbers);
    }
    key_index_deinit(&whole->numbers);
    ARRAY_SORT(&whole->rows, by_start);
    ARRAY_EACH(row, &whole->rows)
        for (size_t column = 0; column < heatmap->column_count; column++)
            row->total += row->cells[column];
    heatmap->shift = whole->shift;
    heatmap->rows = whole->rows.items;
    heatmap->row_count = whole->rows.count;
}

static void label_rows(struct names *names, struct heatmap *heatmap) {
    for (size_t index = 0; index < heatmap->row_count; index++) {
        struct heatmap_row *row = &heatmap->rows[index];
        uint64_t size = row->highest - row->lowest + 1;
        row->label = size == 1 ? name_of_address(names, ANY_SPACE, row->lowest)
                               : name_of_range(names, ANY_SPACE, row->lowest, size);
    }
}

static char *narrowed_filter(const struct heatmap_request *request, const char *address) {
    AUTO_TEXT struct text clause = {0};
    if (request->low > 0 || request->high < UINT64_MAX)
        text_format(&clause, "%s >= %" PRIu64 " && %s <= %" PRIu64, address, request->low, address,
                    request->high);
    if (request->range.to)
        text_format(&clause, "%sTSTAMP >= %" PRIu64 " && TSTAMP < %" PRIu64,
                    clause.length ? " && " : "", request->range.from, request->range.to);
    if (!clause.length)
        return copy_string(request->filter ? request->filter : "");
    return filter_compose(request->filter, FILTER_AND, text_string(&clause));
}

static struct error *check_request(struct analysis *analysis,
                                   const struct heatmap_request *request) {
    if (request->rows < 2 || request->rows > HEATMAP_ROWS_LIMIT)
        return error_usage("a heat map has from 2 to %d rows", HEATMAP_ROWS_LIMIT);
    if (request->columns < 1 || request->columns > HEATMAP_COLUMNS_LIMIT)
        return error_usage("a heat map has from 1 to %d columns", HEATMAP_COLUMNS_LIMIT);
    if (request->high < request->low ||
        (request->range.to && request->range.to <= request->range.from))
        return error_usage("a heat map's addresses and times must end after they start");
    return request->filter && *request->filter ? analysis_check(analysis, request->filter) : NULL;
}

struct error *heatmap_run(struct analysis *analysis, const struct heatmap_request *request,
                          struct heatmap *heatmap) {
    *heatmap = (struct heatmap){0};
    TRY(check_request(analysis, request));
    AUTO_FREE char *cost = NULL;
    TRY(metric_expression(analysis, request->metric, &cost));

    heatmap->range = request->range.to ? request->range : recorded_time_range(analysis);
    heatmap->range.to = max_u64(heatmap->range.to, 1); // events without a time lie at 0
    uint64_t span = heatmap->range.to - heatmap->range.from;
    heatmap->column_width = (span - 1) / request->columns + 1;
    heatmap->column_count = (span - 1) / heatmap->column_width + 1;

    const char *columns[HEAT_COLUMN_COUNT] = {request->physical ? "PADDR" : "VADDR", "TSTAMP",
                                              cost};
    AUTO_FREE char *filter = narrowed_filter(request, columns[HEAT_ADDRESS]);
    unsigned workers = analysis_worker_count(analysis);
    AUTO_FREE struct sheet *sheets = allocate(workers, sizeof *sheets);
    for (unsigned worker = 0; worker < workers; worker++)
        sheets[worker].shift = request->least_shift;
    struct heating heating = {request, heatmap, sheets};
    struct error *error = scan_parallel(
        analysis, &(struct scan_request){filter, columns, COUNT_OF(columns)}, heat_batch, &heating);
    merge_sheets(&heating, workers, heatmap);
    if (error)
        heatmap_deinit(heatmap);
    else if (!request->physical)
        label_rows(analysis_names(analysis), heatmap);
    return error;
}

void heatmap_deinit(struct heatmap *heatmap) {
    for (size_t row = 0; row < heatmap->row_count; row++) {
        free(heatmap->rows[row].cells);
        free(heatmap->rows[row].label);
    }
    free(heatmap->rows);
    *heatmap = (struct heatmap){0};
}
