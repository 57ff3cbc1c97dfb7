/* Building a covariance structure from a host's arrays. */
#include "model/cov.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/rows.h"
#include "linalg/matrix.h"
#include "model/constraint.h"
#include "model/levels.h"

#include <math.h>
#include <string.h>

static const char RESIDUAL[] = "residual";

/* An intercept, with its levels still to be filled. */
static fammm_status term_start(size_t n, const char *name, fammm_term *term, fammm_error *err)
{
    *term = (fammm_term){.pattern = &fammm_pattern_us, .q = 1, .width = 1, .time_unit = 1.0};
    term->name = fammm_strdup(name);
    term->column_names = fammm_strings_copy(1, (const char *[]){"(Intercept)"});
    term->level = fammm_alloc(n, sizeof *term->level);
    term->column = fammm_alloc(n, sizeof *term->column);
    term->z = fammm_alloc(n, sizeof *term->z);
    if (!term->name || !term->column_names || !term->level || !term->column || !term->z)
        return fammm_no_memory(err, "a term");
    for (size_t i = 0; i < n; i++)
        term->z[i] = 1.0;
    return FAMMM_OK;
}

/* Check that every index is from 0 to limit - 1, and give the number of indices in use. */
static fammm_status check_indices(const char *term, const char *what, size_t n,
                                  const int64_t *index, size_t limit, size_t *count,
                                  fammm_error *err)
{
    *count = 0;
    for (size_t i = 0; i < n; i++) {
        if (index[i] < 0 || (size_t)index[i] >= limit)
            return fammm_fail(
                err, FAMMM_ERR_ARGUMENT,
                "observation %zu has %s %lld in the term '%s', but they run from 0 to %zu", i, what,
                (long long)index[i], term, limit - 1);
        if ((size_t)index[i] >= *count)
            *count = (size_t)index[i] + 1;
    }
    return FAMMM_OK;
}

static fammm_status check_finite(const char *term, size_t n, size_t q, const double *values,
                                 fammm_error *err)
{
    for (size_t i = 0; i < n * q; i++)
        if (!isfinite(values[i]))
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "observation %zu has the value %g in the term '%s'", i % n, values[i],
                              term);
    return FAMMM_OK;
}

static fammm_status count_levels(size_t n, const int64_t *level, const fammm_term *term,
                                 size_t *count, fammm_error *err)
{
    const size_t limit = term->matrix ? fammm_matrix_order(term->matrix) : fammm_most_levels(n);
    FAMMM_TRY(check_indices(term->name, "level", n, level, limit, count, err));
    if (term->matrix)
        *count = limit;
    return FAMMM_OK;
}

fammm_status fammm_cov_new(size_t n, fammm_cov **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    if (n == 0 || n > INT32_MAX)
        return fammm_fail(err, n ? FAMMM_ERR_LIMIT : FAMMM_ERR_ARGUMENT,
                          "a model has from 1 to %d observations, not %zu", INT32_MAX, n);
    fammm_cov *cov = fammm_alloc(1, sizeof *cov);
    fammm_term *terms = fammm_alloc(1, sizeof *terms);
    if (!cov || !terms) {
        fammm_free(cov);
        fammm_free(terms);
        return fammm_no_memory(err, "a covariance structure");
    }
    *cov = (fammm_cov){.n = n, .n_terms = 1, .terms = terms};
    fammm_status status = term_start(n, RESIDUAL, terms, err);
    if (status == FAMMM_OK) {
        terms->n_levels = n;
        for (size_t i = 0; i < n; i++)
            terms->level[i] = (int32_t)i;
        status = fammm_cov_lay_out(cov, err);
    }
    if (status == FAMMM_OK)
        *out = cov;
    else
        fammm_cov_free(cov);
    return status;
}

void fammm_cov_free(fammm_cov *cov)
{
    if (!cov)
        return;
    for (size_t t = 0; t < cov->n_terms; t++)
        fammm_term_release(&cov->terms[t]);
    fammm_free(cov->terms);
    fammm_strings_free(cov->n_theta, cov->parameter_names);
    fammm_strings_free(cov->n_constraints, cov->constraints);
    fammm_free(cov->is_proband);
    fammm_notes_release(&cov->notes);
    fammm_free(cov);
}

static fammm_status find_term(fammm_cov *cov, const char *name, fammm_term **out, fammm_error *err)
{
    for (size_t t = 0; t < cov->n_terms; t++) {
        *out = &cov->terms[t];
        if (strcmp((*out)->name, name) == 0)
            return FAMMM_OK;
    }
    return fammm_fail(err, FAMMM_ERR_MODEL, "there is no term '%s'", name);
}

fammm_status fammm_cov_add_term(fammm_cov *cov, const char *name, const int64_t *level,
                                const fammm_matrix *matrix, fammm_error *err)
{
    FAMMM_REQUIRE(cov, name, level);
    fammm_term *same, term;
    if (!*name)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a term needs a name");
    if (find_term(cov, name, &same, nullptr) == FAMMM_OK)
        return fammm_fail(err, FAMMM_ERR_MODEL, "there is already a term '%s'", name);
    fammm_term *terms = fammm_resize(cov->terms, cov->n_terms + 1, sizeof *terms);
    if (!terms)
        return fammm_no_memory(err, "a term");
    cov->terms = terms;

    fammm_status status = term_start(cov->n, name, &term, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_unfold(matrix, &term.matrix, err);
    term.labels = matrix ? fammm_ids_retain(fammm_matrix_ids(matrix)) : nullptr;
    if (status == FAMMM_OK)
        status = count_levels(cov->n, level, &term, &term.n_levels, err);
    if (status == FAMMM_OK) {
        for (size_t i = 0; i < cov->n; i++)
            term.level[i] = (int32_t)level[i];
        const size_t place = cov->residual;
        terms[cov->n_terms++] = terms[place];
        terms[place] = term;
        cov->residual++;
        status = fammm_cov_lay_out(cov, err);
        if (status == FAMMM_OK)
            return status;
        terms[--cov->residual] = terms[--cov->n_terms];
    }
    fammm_term_release(&term);
    return status;
}

fammm_status fammm_cov_set_levels(fammm_cov *cov, const char *term, const int64_t *level,
                                  const fammm_ids *labels, fammm_error *err)
{
    FAMMM_REQUIRE(cov, term);
    fammm_term *found;
    FAMMM_TRY(find_term(cov, term, &found, err));
    size_t n_levels = found->n_levels;
    if (level)
        FAMMM_TRY(count_levels(cov->n, level, found, &n_levels, err));
    const size_t count = fammm_ids_count(labels);
    if (labels && (count < n_levels || (found->matrix && count != n_levels)))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the term '%s' has %zu levels, but %zu labels",
                          term, n_levels, count);
    found->n_levels = n_levels;
    for (size_t i = 0; level && i < cov->n; i++)
        found->level[i] = (int32_t)level[i];
    if (labels || (level && !found->matrix)) {
        fammm_ids *old = found->labels;
        found->labels = fammm_ids_retain(labels);
        fammm_ids_free(old);
    }
    return FAMMM_OK;
}

/* The shape of a term: all that says what its columns are. */
static void release_shape(fammm_term *term)
{
    fammm_strings_free(term->q, term->column_names);
    fammm_free(term->column);
    fammm_free(term->z);
    fammm_free(term->time);
}

/* `term` with room for another shape; release_shape undoes it. */
static fammm_status shape_start(size_t n, const fammm_term *term, size_t q, size_t width,
                                const char *const *names, fammm_term *shaped, fammm_error *err)
{
    if (q == 0 || q > FAMMM_MAX_COLUMNS)
        return fammm_fail(err, q ? FAMMM_ERR_LIMIT : FAMMM_ERR_ARGUMENT,
                          "the term '%s' has %zu columns, but a term has from 1 to %d", term->name,
                          q, FAMMM_MAX_COLUMNS);
    *shaped = *term;
    shaped->pattern = term->time ? &fammm_pattern_us : term->pattern;
    shaped->time = nullptr;
    shaped->is_factor = false;
    shaped->q = q;
    shaped->width = width;
    shaped->column = fammm_alloc(n * width, sizeof *shaped->column);
    shaped->z = fammm_alloc(n * width, sizeof *shaped->z);
    shaped->column_names = fammm_alloc(q, sizeof *shaped->column_names);
    bool whole = shaped->column && shaped->z && shaped->column_names;
    for (size_t a = 0; whole && a < q; a++) {
        shaped->column_names[a] =
            names && names[a] ? fammm_strdup(names[a]) : fammm_format("z%zu", a + 1);
        whole = shaped->column_names[a];
    }
    if (!whole) {
        release_shape(shaped);
        return fammm_no_memory(err, "a term's columns");
    }
    for (size_t i = 0; i < n * width; i++)
        shaped->z[i] = 1.0;
    return FAMMM_OK;
}

/* Put the new shape in place, or keep the old one if that fails. */
static fammm_status reshape(fammm_cov *cov, fammm_term *term, fammm_term *shaped, fammm_error *err)
{
    fammm_term old = *term;
    *term = *shaped;
    const fammm_status status = fammm_cov_lay_out(cov, err);
    if (status != FAMMM_OK)
        *term = old;
    release_shape(status == FAMMM_OK ? &old : shaped);
    return status;
}

fammm_status fammm_cov_set_columns(fammm_cov *cov, const char *term, size_t q, const double *z,
                                   const char *const *names, fammm_error *err)
{
    FAMMM_REQUIRE(cov, term, z);
    fammm_term *found, shaped;
    FAMMM_TRY(find_term(cov, term, &found, err));
    FAMMM_TRY(check_finite(term, cov->n, q <= FAMMM_MAX_COLUMNS ? q : 0, z, err));
    FAMMM_TRY(shape_start(cov->n, found, q, q, names, &shaped, err));
    for (size_t i = 0; i < cov->n; i++) {
        for (size_t a = 0; a < q; a++) {
            shaped.column[a + i * q] = (int32_t)a;
            shaped.z[a + i * q] = z[i + a * cov->n];
        }
    }
    return reshape(cov, found, &shaped, err);
}

fammm_status fammm_cov_set_factor(fammm_cov *cov, const char *term, size_t q, const int64_t *column,
                                  const char *const *names, fammm_error *err)
{
    FAMMM_REQUIRE(cov, term, column);
    fammm_term *found, shaped;
    size_t used;
    FAMMM_TRY(find_term(cov, term, &found, err));
    FAMMM_TRY(check_indices(term, "column", cov->n, column, q, &used, err));
    FAMMM_TRY(shape_start(cov->n, found, q, 1, names, &shaped, err));
    shaped.is_factor = true;
    for (size_t i = 0; i < cov->n; i++)
        shaped.column[i] = (int32_t)column[i];
    return reshape(cov, found, &shaped, err);
}

static fammm_status set_times(fammm_cov *cov, fammm_term *found, const double *time,
                              fammm_error *err)
{
    fammm_term shaped;
    FAMMM_TRY(check_finite(found->name, cov->n, 1, time, err));
    FAMMM_TRY(shape_start(cov->n, found, 1, 1, (const char *[]){"(Intercept)"}, &shaped, err));
    shaped.pattern = &fammm_pattern_car1;
    shaped.time = fammm_duplicate(time, cov->n, sizeof *time);
    if (!shaped.time) {
        release_shape(&shaped);
        return fammm_no_memory(err, "a term's times");
    }
    return reshape(cov, found, &shaped, err);
}

fammm_status fammm_cov_set_pattern(fammm_cov *cov, const char *term, const char *pattern,
                                   const double *time, fammm_error *err)
{
    FAMMM_REQUIRE(cov, term, pattern);
    fammm_term *found;
    FAMMM_TRY(find_term(cov, term, &found, err));
    const fammm_pattern *old = found->pattern, *chosen = fammm_pattern_find(pattern);
    if (!chosen)
        return fammm_fail(err, FAMMM_ERR_MODEL, "the term '%s' is given the unknown pattern '%s'",
                          term, pattern);
    if (chosen == &fammm_pattern_car1 ? !time : time || found->time)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "the term '%s' cannot be %s: car1, and no other pattern, is over times",
                          term, pattern);
    if (time)
        return set_times(cov, found, time, err);
    found->pattern = chosen;
    const fammm_status status = fammm_cov_lay_out(cov, err);
    if (status != FAMMM_OK)
        found->pattern = old;
    return status;
}

fammm_status fammm_cov_constrain(fammm_cov *cov, const char *constraint, fammm_error *err)
{
    FAMMM_REQUIRE(cov, constraint);
    fammm_constraint parsed;
    FAMMM_TRY(fammm_constraint_parse(cov, constraint, &parsed, err));
    char **list = fammm_resize(cov->constraints, cov->n_constraints + 1, sizeof *list);
    if (!list)
        return fammm_no_memory(err, "a constraint");
    cov->constraints = list;
    list[cov->n_constraints] = fammm_strdup(constraint);
    if (!list[cov->n_constraints])
        return fammm_no_memory(err, "a constraint");
    cov->n_constraints++;
    return FAMMM_OK;
}

fammm_status fammm_cov_set_probands(fammm_cov *cov, const bool *is_proband, fammm_error *err)
{
    FAMMM_REQUIRE(cov);
    size_t count = 0;
    for (size_t i = 0; is_proband && i < cov->n; i++)
        count += is_proband[i];
    if (count == cov->n)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "every observation is a proband's, which leaves nothing to fit");
    bool *copy = count ? fammm_duplicate(is_proband, cov->n, sizeof *copy) : nullptr;
    if (count && !copy)
        return fammm_no_memory(err, "the probands");
    fammm_free(cov->is_proband);
    cov->is_proband = copy;
    return FAMMM_OK;
}

size_t fammm_cov_probands(const fammm_cov *cov, int32_t *rows)
{
    size_t count = 0;
    for (size_t i = 0; cov->is_proband && i < cov->n; i++) {
        if (rows && cov->is_proband[i])
            rows[count] = (int32_t)i;
        count += cov->is_proband[i];
    }
    return count;
}

fammm_status fammm_cov_copy(const fammm_cov *cov, size_t count, const int32_t *rows,
                            fammm_cov **out, fammm_error *err)
{
    *out = nullptr;
    fammm_cov *copy = fammm_alloc(1, sizeof *copy);
    if (!copy)
        return fammm_no_memory(err, "a copy of the covariance structure");
    *copy = *cov;
    copy->n = rows ? count : cov->n;
    copy->notes = (fammm_notes){};
    copy->terms = fammm_alloc(cov->n_terms, sizeof *copy->terms);
    copy->n_terms = copy->terms ? cov->n_terms : 0;
    copy->parameter_names =
        fammm_strings_copy(cov->n_theta, (const char *const *)cov->parameter_names);
    copy->constraints =
        fammm_strings_copy(cov->n_constraints, (const char *const *)cov->constraints);
    bool any_proband = false;
    for (size_t i = 0; cov->is_proband && i < copy->n; i++)
        any_proband |= cov->is_proband[rows ? (size_t)rows[i] : i];
    copy->is_proband =
        any_proband ? fammm_pick_rows(cov->is_proband, sizeof(bool), copy->n, rows) : nullptr;
    fammm_status status = copy->terms && copy->parameter_names && copy->constraints &&
                                  (copy->is_proband || !any_proband)
                              ? fammm_notes_extend(&copy->notes, &cov->notes, err)
                              : fammm_no_memory(err, "a copy of the covariance structure");
    for (size_t t = 0; status == FAMMM_OK && t < copy->n_terms; t++)
        status = fammm_term_copy(&cov->terms[t], copy->n, rows, &copy->terms[t], err);
    if (status == FAMMM_OK)
        *out = copy;
    else
        fammm_cov_free(copy);
    return status;
}
