/* Matrix files that go by position, as GCTA, PLINK and GEMMA write them. */
#include "core/alloc.h"
#include "core/cell.h"
#include "io/binary.h"
#include "io/lines.h"
#include "io/matrix_formats.h"
#include "io/path.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* Rows were stored as columns, so a file's lower triangle is the upper one here. The other is left
 * zero by a triangular file, and by PLINK's "square0". */
static void complete_triangle(size_t n, double *a)
{
    for (size_t j = 0; j < n; j++)
        for (size_t i = j + 1; i < n; i++)
            if (a[i + j * n] != 0.0)
                return;
    fammm_mirror_upper(n, a, n);
}

static double little_endian_real(const unsigned char *bytes, size_t size)
{
    const uint64_t bits = fammm_load(bytes, size);
    const uint32_t half = (uint32_t)bits;
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &half, sizeof narrow);
    return size == sizeof narrow ? narrow : wide;
}

static fammm_status read_reals(fammm_binary *file, size_t size, bool is_square,
                               fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t n = fammm_ids_count(draft->ids);
    FAMMM_TRY(fammm_draft_start_square(file->path, draft, err));
    for (size_t i = 0, offset = 0; i < n; i++) {
        const size_t count = is_square ? n : i + 1;
        double *row = draft->square + i * n;
        FAMMM_TRY(fammm_binary_read(file, offset, size * count, row, err));
        offset += size * count;
        for (size_t j = count; j-- > 0;) /* backwards, since floats widen in place */
            row[j] = size == 4 ? little_endian_real((unsigned char *)row + 4 * j, 4)
                               : little_endian_real((unsigned char *)row + 8 * j, 8);
    }
    complete_triangle(n, draft->square);
    return FAMMM_OK;
}

/* Only the size tells floats from doubles and a triangle from a square; GCTA has the first kind. */
static fammm_status read_by_size(fammm_binary *file, fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t n = fammm_ids_count(draft->ids);
    const char *path = file->path;
    const size_t bytes = (size_t)file->size, kinds = fammm_path_ends_with(path, ".rel.bin") ? 4 : 1;
    for (size_t kind = 0; kind < kinds; kind++) {
        const size_t size = kind % 2 ? 8 : 4, count = kind / 2 ? n * n : n * (n + 1) / 2;
        if (bytes % size == 0 && bytes / size == count)
            return read_reals(file, size, kind / 2, draft, err);
    }
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%s has %zu bytes, but a triangle of floats for its %zu IDs has %zu: it is "
                      "truncated, or the IDs are another matrix's",
                      path, bytes, n, 2 * n * (n + 1));
}

fammm_status fammm_read_binary_rows(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_binary file = {};
    fammm_status status = fammm_binary_open(path, &file, err);
    if (status == FAMMM_OK)
        status = read_by_size(&file, draft, err);
    fammm_binary_close(&file);
    return status;
}

static fammm_status parse_entry(const fammm_lines *lines, const char *text, double *value,
                                fammm_error *err)
{
    if (fammm_cell_number(text, value))
        return FAMMM_OK;
    return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT, "'%.40s' is not a finite number", text);
}

static fammm_status read_rows(fammm_lines *lines, char **field, fammm_matrix_draft *draft,
                              fammm_error *err)
{
    const char *path = fammm_lines_path(lines);
    const size_t n = fammm_ids_count(draft->ids);
    bool is_square = false;
    FAMMM_TRY(fammm_draft_start_square(path, draft, err));
    for (size_t i = 0; i <= n; i++) {
        size_t count;
        FAMMM_TRY(fammm_lines_fields(lines, n + 1, field, &count, err));
        is_square |= i == 0 && count > 1;
        if ((i < n) != (count > 0))
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has %s rows than its %zu IDs", path,
                              count ? "more" : "fewer", n);
        if (count && count != (is_square ? n : i + 1))
            return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT,
                                    "%zu values are expected, as the matrix has %zu IDs",
                                    is_square ? n : i + 1, n);
        for (size_t j = 0; j < count; j++)
            FAMMM_TRY(parse_entry(lines, field[j], &draft->square[j + i * n], err));
    }
    complete_triangle(n, draft->square);
    return FAMMM_OK;
}

fammm_status fammm_read_text_rows(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_lines *lines;
    FAMMM_TRY(fammm_lines_open(path, &lines, err));
    char **field = fammm_alloc(fammm_ids_count(draft->ids) + 1, sizeof *field);
    const fammm_status status =
        field ? read_rows(lines, field, draft, err) : fammm_no_memory(err, "a row of a matrix");
    fammm_free(field);
    fammm_lines_free(lines);
    return status;
}

static fammm_status parse_index(const fammm_lines *lines, const char *text, int base, size_t n,
                                int32_t *index, fammm_error *err)
{
    double value;
    FAMMM_TRY(parse_entry(lines, text, &value, err));
    value -= base;
    if (value < 0 || value >= (double)n || value != floor(value))
        return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT,
                                "'%.40s' is not the number of one of the %zu IDs, counted "
                                "from %d",
                                text, n, base);
    *index = (int32_t)value;
    return FAMMM_OK;
}

static fammm_status read_pairs(fammm_lines *lines, int base, size_t value_field,
                               fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t n = fammm_ids_count(draft->ids);
    for (;;) {
        char *field[4];
        size_t count;
        fammm_pair p;
        FAMMM_TRY(fammm_lines_fields(lines, 4, field, &count, err));
        if (!count)
            return FAMMM_OK;
        if (count <= value_field)
            return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT, "%zu fields are expected",
                                    value_field + 1);
        FAMMM_TRY(parse_index(lines, field[0], base, n, &p.row, err));
        FAMMM_TRY(parse_index(lines, field[1], base, n, &p.column, err));
        FAMMM_TRY(parse_entry(lines, field[value_field], &p.value, err));
        FAMMM_TRY(fammm_pairs_add(&draft->pairs, p.row, p.column, p.value, err));
    }
}

fammm_status fammm_read_indexed_pairs(const char *path, int base, size_t value_field,
                                      fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_lines *lines;
    FAMMM_TRY(fammm_lines_open(path, &lines, err));
    const fammm_status status = read_pairs(lines, base, value_field, draft, err);
    fammm_lines_free(lines);
    return status;
}

fammm_status fammm_read_grm_sparse(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    return fammm_read_indexed_pairs(path, 0, 2, draft, err);
}

fammm_status fammm_read_grm_list(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    return fammm_read_indexed_pairs(path, 1, 3, draft, err);
}
