/* Reading sets: a table of markers, or BED intervals. */
#include <fammm/sets.h>

#include "core/alloc.h"
#include "core/cell.h"
#include "io/rows.h"

#include <inttypes.h>
#include <math.h>

static const char *const SET[] = {"set",       "set_id", "set_name", "gene", "gene_id",
                                  "gene_name", "group",  "region",   "name", nullptr};
static const char *const MARKER[] = {"marker",     "marker_id", "snp", "snp_id", "variant",
                                     "variant_id", "rsid",      "id",  nullptr};
static const char *const WEIGHT[] = {"weight", "weights", nullptr};
static const char *const CHROMOSOME[] = {"chrom", "chromosome", "chr", nullptr};
static const char *const START[] = {"chromStart", "start", nullptr};
static const char *const END[] = {"chromEnd", "end", "stop", nullptr};

/* Each is a field, or -1. Without a marker the rows are intervals. */
typedef struct columns {
    int64_t set, marker, weight, chromosome, start, end;
} columns;

static bool is_number(const fammm_rows *rows, size_t field)
{
    double value;
    return field < rows->width && fammm_cell_number(rows->field[field], &value);
}

/* This leaves the file at its first row of data. */
static fammm_status find_columns(fammm_rows *rows, columns *out, fammm_error *err)
{
    *out = (columns){fammm_rows_find(rows, SET),    fammm_rows_find(rows, MARKER),
                     fammm_rows_find(rows, WEIGHT), fammm_rows_find(rows, CHROMOSOME),
                     fammm_rows_find(rows, START),  fammm_rows_find(rows, END)};
    if (out->set >= 0 && out->marker >= 0)
        return fammm_rows_next(rows, err);
    if (out->chromosome >= 0 && out->start >= 0 && out->end >= 0) {
        out->set = out->set >= 0 ? out->set : out->marker;
        out->marker = -1;
        return fammm_rows_next(rows, err);
    }
    if (is_number(rows, 1) && is_number(rows, 2))
        *out = (columns){rows->width > 3 ? 3 : -1, -1, -1, 0, 1, 2};
    else if (out->set < 0 && out->marker < 0 &&
             (rows->width == 2 || (rows->width == 3 && is_number(rows, 2))))
        *out = (columns){0, 1, rows->width == 3 ? 2 : -1, -1, -1, -1};
    else
        return fammm_rows_fail(
            rows, err, FAMMM_ERR_FORMAT,
            "sets need the columns 'set' and 'marker', and optionally 'weight'; or BED "
            "intervals: chromosome, start, end and name");
    return FAMMM_OK;
}

static fammm_status add_marker(const fammm_rows *rows, const columns *at, fammm_sets *sets,
                               fammm_error *err)
{
    double weight = NAN;
    fammm_error cause;
    if (at->weight >= 0)
        FAMMM_TRY(fammm_rows_number(rows, (size_t)at->weight, &weight, err));
    const char *marker = rows->field[at->marker];
    if (!*rows->field[at->set] || !*marker || fammm_same_word(marker, "."))
        return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "the set or the marker has no name");
    const fammm_status status =
        fammm_sets_add_marker(sets, rows->field[at->set], marker, weight, &cause);
    return status == FAMMM_OK ? FAMMM_OK : fammm_rows_fail(rows, err, status, "%s", cause.message);
}

static fammm_status read_position(const fammm_rows *rows, int64_t field, int64_t *position,
                                  fammm_error *err)
{
    double value;
    FAMMM_TRY(fammm_rows_number(rows, (size_t)field, &value, err));
    if (value < 0.0 || value > 1e15 || value != floor(value))
        return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "'%s' is not a position",
                               rows->field[field]);
    *position = (int64_t)value;
    return FAMMM_OK;
}

/* BED counts from 0 and leaves the end out. An interval without a name is named by its positions.
 */
static fammm_status add_interval(const fammm_rows *rows, const columns *at, fammm_sets *sets,
                                 fammm_error *err)
{
    int64_t start, end;
    fammm_error cause;
    FAMMM_TRY(read_position(rows, at->start, &start, err));
    FAMMM_TRY(read_position(rows, at->end, &end, err));
    const char *chromosome = rows->field[at->chromosome],
               *name = at->set >= 0 ? rows->field[at->set] : "";
    char *place = nullptr;
    if (!*name || fammm_same_word(name, ".")) {
        name = place = fammm_format("%s:%" PRId64 "-%" PRId64, chromosome, start + 1, end);
        if (!place)
            return fammm_no_memory(err, "the sets");
    }
    const fammm_status status =
        fammm_sets_add_region(sets, name, chromosome, start + 1, end, &cause);
    fammm_free(place);
    return status == FAMMM_OK ? FAMMM_OK : fammm_rows_fail(rows, err, status, "%s", cause.message);
}

static fammm_status read_rows(fammm_rows *rows, fammm_sets *sets, fammm_error *err)
{
    columns at;
    FAMMM_TRY(find_columns(rows, &at, err));
    if (!rows->field)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has a header but no sets", rows->path);
    while (rows->field) {
        FAMMM_TRY(at.marker >= 0 ? add_marker(rows, &at, sets, err)
                                 : add_interval(rows, &at, sets, err));
        FAMMM_TRY(fammm_rows_next(rows, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_sets_read(const char *path, fammm_sets **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    fammm_rows *rows = nullptr;
    fammm_status status = fammm_sets_new(out, err);
    if (status == FAMMM_OK)
        status = fammm_rows_open(path, 2, &rows, err);
    if (status == FAMMM_OK)
        status = read_rows(rows, *out, err);
    fammm_rows_free(rows);
    if (status != FAMMM_OK) {
        fammm_sets_free(*out);
        *out = nullptr;
    }
    return status;
}
