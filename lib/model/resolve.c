/* From the structure that was asked for to the one that is fitted to a design. */
#include "core/alloc.h"
#include "core/error.h"
#include "model/constraint.h"
#include "model/design.h"
#include "model/occasions.h"

#include <math.h>

/* A level and time, or column, that two rows share; its group is -1 if there is none. */
static fammm_status find_repeat(size_t n, const fammm_term *term, fammm_occasion *repeat,
                                fammm_error *err)
{
    bool ascending = true;
    for (size_t i = 1; ascending && i < n; i++)
        ascending = term->level[i] > term->level[i - 1];
    *repeat = (fammm_occasion){.group = -1};
    if (ascending)
        return FAMMM_OK;
    fammm_occasion *all = fammm_alloc(n, sizeof *all);
    if (!all)
        return fammm_no_memory(err, "checking a term's levels");
    for (size_t i = 0; i < n; i++)
        all[i] = (fammm_occasion){term->level[i], (int32_t)i,
                                  term->time ? term->time[i] : term->column[i]};
    const fammm_occasion *found = fammm_occasions_sort(n, all);
    if (found)
        *repeat = *found;
    fammm_free(all);
    return FAMMM_OK;
}

/* Two rows with one and the same residual would make V singular whatever the parameters. */
static fammm_status check_residual(const fammm_cov *cov, fammm_error *err)
{
    const fammm_term *term = &cov->terms[cov->residual];
    fammm_occasion repeat;
    if (term->width > 1)
        return FAMMM_OK;
    FAMMM_TRY(find_repeat(cov->n, term, &repeat, err));
    if (repeat.group < 0)
        return FAMMM_OK;
    if (term->labels)
        fammm_error_set(err, "'%s' has two rows at ", fammm_ids_id(term->labels, repeat.group));
    else
        fammm_error_set(err, "group %d has two rows at ", repeat.group);
    if (term->time)
        fammm_error_append(err, "the time %g", repeat.when);
    else
        fammm_error_append(err, "%s", term->column_names[(size_t)repeat.when]);
    fammm_error_append(err, ", which the residual's pattern would make identical: drop one, or use "
                            "the pattern as a random term");
    return FAMMM_ERR_DATA;
}

static fammm_status check_size(const fammm_cov *cov, const fammm_design *design, fammm_error *err)
{
    if (cov->n != design->n)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "the design has %zu observations, but the covariance structure has %zu",
                          design->n, cov->n);
    if (cov->n_theta > FAMMM_MAX_PARAMETERS)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "the model has %zu variance parameters; the limit is %d", cov->n_theta,
                          FAMMM_MAX_PARAMETERS);
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (term->count == 1 && term->pattern->scales != FAMMM_SCALES_VARIANCE)
            return fammm_fail(
                err, FAMMM_ERR_NOT_IDENTIFIABLE,
                "the term '%s' has only the column %s: too few visits to estimate the pattern %s",
                term->name, term->column_names[0], term->pattern->name);
    }
    return FAMMM_OK;
}

static fammm_status weigh(fammm_cov *cov, const fammm_design *design, fammm_error *err)
{
    for (size_t t = 0; t < cov->n_terms; t++) {
        double mean_gap;
        if (cov->terms[t].time)
            FAMMM_TRY(fammm_term_measure_gaps(&cov->terms[t], cov->n, &cov->terms[t].time_unit,
                                              &mean_gap, err));
    }
    fammm_term *residual = &cov->terms[cov->residual];
    const bool weighted = design->weights && design->family == FAMMM_GAUSSIAN;
    for (size_t i = 0; weighted && i < cov->n * residual->width; i++)
        residual->z[i] /= sqrt(design->weights[i / residual->width]);
    cov->resolved = true;
    return check_residual(cov, err);
}

static bool has_own_levels(size_t n, const fammm_term *term)
{
    for (size_t i = 0; i < n; i++)
        if (term->level[i] != (int32_t)i)
            return false;
    return true;
}

static fammm_status drop_residual(fammm_cov *cov, fammm_error *err)
{
    fammm_term_release(&cov->terms[cov->residual]);
    cov->n_terms--;
    cov->residual = FAMMM_NONE;
    return fammm_cov_lay_out(cov, err);
}

static fammm_status is_constrained(const fammm_cov *cov, const fammm_term *term, bool *out,
                                   fammm_error *err)
{
    for (size_t c = 0; c < cov->n_constraints; c++) {
        fammm_constraint constraint;
        FAMMM_TRY(fammm_constraint_parse(cov, cov->constraints[c], &constraint, err));
        *out |= fammm_cov_owner(cov, constraint.parameter) == term ||
                (constraint.other != FAMMM_NONE && fammm_cov_owner(cov, constraint.other) == term);
    }
    return FAMMM_OK;
}

/* Whether adding any such residual to the term only gives the term at other parameters. */
static fammm_status hides_residual(const fammm_cov *cov, const fammm_term *term, bool *out,
                                   fammm_error *err)
{
    const fammm_term *residual = &cov->terms[cov->residual];
    const bool free_diagonal = term->pattern->scales == FAMMM_SCALES_VARIANCE ||
                               (term->pattern->scales == FAMMM_SCALES_DEVIATION && term->q == 2);
    *out = false;
    if (term->matrix || !term->is_factor || residual->width > 1 ||
        !has_own_levels(cov->n, residual) || !(term->pattern->holds_identity || term->q == 2))
        return FAMMM_OK;
    /* Rows of one column, or all rows if the term has one variance, must have equal residuals. */
    size_t example[FAMMM_MAX_COLUMNS] = {}; /* row + 1 */
    for (size_t i = 0; i < cov->n; i++) {
        size_t *seen = &example[free_diagonal ? term->column[i] : 0];
        *seen = *seen ? *seen : i + 1;
        if (residual->z[i] != residual->z[*seen - 1] ||
            residual->column[i] != residual->column[*seen - 1])
            return FAMMM_OK;
    }
    bool constrained = false;
    fammm_occasion repeat;
    FAMMM_TRY(is_constrained(cov, term, &constrained, err));
    FAMMM_TRY(is_constrained(cov, residual, &constrained, err));
    FAMMM_TRY(find_repeat(cov->n, term, &repeat, err));
    *out = !constrained && repeat.group < 0;
    return FAMMM_OK;
}

static fammm_status merge_hidden_residual(fammm_cov *cov, fammm_error *err)
{
    for (size_t t = 0; t < cov->residual; t++) {
        bool hides;
        FAMMM_TRY(hides_residual(cov, &cov->terms[t], &hides, err));
        if (!hides)
            continue;
        const fammm_term pattern = cov->terms[t];
        for (size_t later = t + 1; later < cov->residual; later++)
            cov->terms[later - 1] = cov->terms[later];
        cov->terms[cov->residual - 1] = pattern;
        FAMMM_TRY(drop_residual(cov, err));
        cov->residual = cov->n_terms - 1;
        return fammm_notes_add(&cov->notes, err,
                               "the %s pattern of '%s' and the independent residual cannot be told "
                               "apart, so the equivalent identifiable model was fitted: '%s' is "
                               "their sum, and its variance and correlation include the residual",
                               pattern.pattern->name, pattern.name, pattern.name);
    }
    return FAMMM_OK;
}

static fammm_status suit_family(fammm_cov *cov, const fammm_design *design, fammm_error *err)
{
    if (design->family == FAMMM_GAUSSIAN)
        return merge_hidden_residual(cov, err);
    const fammm_term *residual = &cov->terms[cov->residual];
    if (residual->count > 1 || !has_own_levels(cov->n, residual))
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "a binomial or Poisson trait has no residual to give a pattern: add the "
                          "pattern to the formula as a random term");
    if (cov->is_proband)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "conditioning on probands needs a Gaussian trait");
    return drop_residual(cov, err);
}

static fammm_status prepare(const fammm_cov *cov, const fammm_design *design, bool reshape,
                            fammm_cov **out, fammm_error *err)
{
    *out = nullptr;
    FAMMM_TRY(check_size(cov, design, err));
    FAMMM_TRY(fammm_cov_copy(cov, 0, nullptr, out, err));
    if (cov->resolved)
        return FAMMM_OK;
    fammm_status status = weigh(*out, design, err);
    if (status == FAMMM_OK && reshape)
        status = suit_family(*out, design, err);
    if (status != FAMMM_OK) {
        fammm_cov_free(*out);
        *out = nullptr;
    }
    return status;
}

fammm_status fammm_cov_weigh(const fammm_cov *cov, const fammm_design *design, fammm_cov **out,
                             fammm_error *err)
{
    return prepare(cov, design, false, out, err);
}

fammm_status fammm_cov_resolve(const fammm_cov *cov, const fammm_design *design, fammm_cov **out,
                               fammm_error *err)
{
    return prepare(cov, design, true, out, err);
}
