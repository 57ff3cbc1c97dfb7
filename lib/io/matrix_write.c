/* Writing a matrix row by row, so that an implied one is never formed. */
#include "core/alloc.h"
#include "core/bytes.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/print.h"
#include "core/simd.h"
#include "io/matrix_formats.h"
#include "io/output.h"
#include "io/path.h"
#include "linalg/matrix.h"

#include <string.h>

typedef struct writer writer;
/* Gets the non-zeros of a row up to its diagonal. Output errors are sticky, so it may report only
 * that of its last write. */
typedef fammm_status row_fn(const writer *w, size_t row, size_t count, const int32_t *index,
                            const double *value, fammm_error *err);

struct writer {
    const fammm_ids *ids;
    fammm_output *output;
    row_fn *write_row;
    fammm_progress_fn *progress;
    void *user;
};

static void write_cells(fammm_output *output, const char *first, const char *second)
{
    fammm_output_leading_cell(output, first);
    (void)fammm_output_cell(output, second, nullptr);
}

static fammm_status write_pair_row(const writer *w, size_t row, size_t count, const int32_t *index,
                                   const double *value, fammm_error *err)
{
    const bool with_families = fammm_ids_repeat(w->ids);
    for (size_t k = 0; k < count; k++) {
        char number[FAMMM_NUMBER_ROOM + 1] = "\t";
        char *end = fammm_print_exact(number + 1, value[k]);
        *end++ = with_families ? '\t' : '\n';
        write_cells(w->output, fammm_ids_id(w->ids, row), fammm_ids_id(w->ids, index[k]));
        FAMMM_TRY(fammm_output_write(w->output, number, (size_t)(end - number), err));
        if (with_families) {
            write_cells(w->output, fammm_ids_family(w->ids, row),
                        fammm_ids_family(w->ids, index[k]));
            FAMMM_TRY(fammm_output_text(w->output, "\n", err));
        }
    }
    return FAMMM_OK;
}

static fammm_status write_sparse_row(const writer *w, size_t row, size_t count,
                                     const int32_t *index, const double *value, fammm_error *err)
{
    for (size_t k = 0; k < count; k++) {
        char line[3 * FAMMM_NUMBER_ROOM];
        char *end = fammm_print_integer(line, (int64_t)row);
        *end++ = '\t';
        end = fammm_print_integer(end, index[k]);
        *end++ = '\t';
        end = fammm_print_exact(end, value[k]);
        *end++ = '\n';
        FAMMM_TRY(fammm_output_write(w->output, line, (size_t)(end - line), err));
    }
    return FAMMM_OK;
}

FAMMM_INLINE void store_float(unsigned char *bytes, double value)
{
    const float entry = (float)value;
    uint32_t bits;
    memcpy(&bits, &entry, sizeof bits);
    fammm_store(bytes, bits, sizeof bits);
}

static fammm_status write_binary_row(const writer *w, size_t row, size_t count,
                                     const int32_t *index, const double *value, fammm_error *err)
{
    constexpr int CHUNK = 1024;
    for (size_t first = 0, k = 0; first <= row; first += CHUNK) {
        const size_t length = row + 1 - first < CHUNK ? row + 1 - first : CHUNK;
        unsigned char bytes[CHUNK][4] = {};
        for (size_t i = 0; count > row && i < length; i++)
            store_float(bytes[i], value[first + i]);
        for (; count <= row && k < count && (size_t)index[k] < first + length; k++)
            store_float(bytes[index[k] - first], value[k]);
        FAMMM_TRY(fammm_output_write(w->output, bytes, 4 * length, err));
    }
    return FAMMM_OK;
}

/* A diagonal of zero is written too, since a list of pairs must have one. */
static fammm_status take_column(size_t row, size_t count, const int32_t *index, const double *value,
                                void *context, fammm_error *err)
{
    const writer *w = context;
    size_t left = count < row + 1 ? count : row + 1;
    while (left > 0 && (size_t)index[left - 1] > row)
        left--;
    if (w->progress && row % 64 == 0 && w->progress(row, fammm_ids_count(w->ids), w->user))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "writing the matrix was cancelled");
    FAMMM_TRY(w->write_row(w, row, left, index, value, err));
    if (w->write_row == write_binary_row || (left && (size_t)index[left - 1] == row))
        return FAMMM_OK;
    return w->write_row(w, row, 1, &(int32_t){(int32_t)row}, &(double){0.0}, err);
}

/* Somebody without a family is their own, as is the custom. */
static fammm_status write_gcta_ids(const fammm_ids *ids, fammm_output *output, fammm_error *err)
{
    for (size_t i = 0; i < fammm_ids_count(ids); i++) {
        const char *id = fammm_ids_id(ids, i), *family = fammm_ids_family(ids, i);
        const char *const fields[] = {family && *family ? family : id, id};
        for (size_t f = 0; f < 2; f++) {
            if (!*fields[f] || strpbrk(fields[f], " \t\r\n"))
                return fammm_fail(err, FAMMM_ERR_DATA,
                                  "GCTA's formats cannot hold the ID '%s', which has a space",
                                  fields[f]);
            (void)fammm_output_text(output, fields[f], err);
            FAMMM_TRY(fammm_output_text(output, f ? "\n" : "\t", err));
        }
    }
    return FAMMM_OK;
}

static fammm_status start_gcta(const writer *w, fammm_error *err)
{
    fammm_output *list;
    FAMMM_TRY(fammm_output_add_sibling(w->output, ".id", &list, err));
    return write_gcta_ids(w->ids, list, err);
}

static fammm_status start_pairs(const writer *w, fammm_error *err)
{
    return fammm_output_text(
        w->output, fammm_ids_repeat(w->ids) ? "id1\tid2\tvalue\tfam1\tfam2\n" : "id1\tid2\tvalue\n",
        err);
}

fammm_status fammm_matrix_write(const fammm_matrix *matrix, fammm_output *output,
                                fammm_progress_fn *progress, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(matrix, output);
    writer w = {fammm_matrix_ids(matrix), output, write_pair_row, progress, user};
    if (!w.ids)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "writing needs a matrix with IDs");
    const char *name = fammm_output_format_name(output);
    if (fammm_path_ends_with(name, ".grm.bin") && !fammm_output_is_compressed(output))
        w.write_row = write_binary_row;
    else if (fammm_path_ends_with(name, ".grm.sp"))
        w.write_row = write_sparse_row;
    else if (!fammm_names_matrix_table(name))
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "cannot write the matrix in the format that its name stands for: use "
                          ".grm.bin, .grm.sp, .grm.sp.gz or .tsv");
    FAMMM_TRY(w.write_row == write_pair_row ? start_pairs(&w, err) : start_gcta(&w, err));
    return fammm_matrix_tops(matrix, take_column, &w, err);
}
