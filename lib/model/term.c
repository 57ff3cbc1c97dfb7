#include "model/term.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/rows.h"
#include "linalg/matrix.h"

#include <math.h>
#include <string.h>

fammm_status fammm_term_copy(const fammm_term *term, size_t count, const int32_t *rows,
                             fammm_term *out, fammm_error *err)
{
    *out = *term;
    out->name = fammm_strdup(term->name);
    out->matrix = fammm_matrix_retain(term->matrix);
    out->labels = fammm_ids_retain(term->labels);
    out->column_names = fammm_strings_copy(term->q, (const char *const *)term->column_names);
    out->level = fammm_pick_rows(term->level, sizeof(int32_t), count, rows);
    out->column = fammm_pick_rows(term->column, term->width * sizeof(int32_t), count, rows);
    out->z = fammm_pick_rows(term->z, term->width * sizeof(double), count, rows);
    out->time = term->time ? fammm_pick_rows(term->time, sizeof(double), count, rows) : nullptr;
    if (!out->name || !out->column_names || !out->level || !out->column || !out->z ||
        (term->time && !out->time))
        return fammm_no_memory(err, "a copy of a term");
    return FAMMM_OK;
}

void fammm_term_release(fammm_term *term)
{
    fammm_free(term->name);
    fammm_free(term->level);
    fammm_matrix_free(term->matrix);
    fammm_ids_free(term->labels);
    fammm_strings_free(term->q, term->column_names);
    fammm_free(term->column);
    fammm_free(term->z);
    fammm_free(term->time);
    *term = (fammm_term){};
}

size_t fammm_term_tally(const fammm_term *term, size_t n, int32_t *tally)
{
    size_t used = 0;
    memset(tally, 0, term->n_levels * sizeof *tally);
    for (size_t i = 0; i < n; i++)
        used += tally[term->level[i]]++ == 0;
    return used;
}

void fammm_term_column_scales(const fammm_term *term, size_t n, double *scale)
{
    memset(scale, 0, term->q * sizeof *scale);
    for (size_t k = 0; k < n * term->width; k++)
        scale[term->column[k]] += term->z[k] * term->z[k];
    for (size_t a = 0; a < term->q; a++)
        scale[a] = scale[a] > 0.0 ? sqrt(scale[a] / (double)n) : 1.0;
}

double fammm_power_derivative(double x, double power, size_t order)
{
    double coefficient = 1.0;
    for (size_t i = 0; i < order; i++)
        coefficient *= power--;
    return coefficient == 0.0 || (x == 0.0 && power < 0.0) ? 0.0 : coefficient * pow(x, power);
}
