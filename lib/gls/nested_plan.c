/* Finding a top term, within whose levels all the others stay. */
#include "gls/nested.h"

#include "core/alloc.h"
#include "core/error.h"

/* The rows in a typical row's level, up to which a dense block costs no more. */
static constexpr double SMALL_LEVEL = 24.0;

/* Of the terms that could be on top, the one with the largest levels; or FAMMM_NONE. */
static size_t widest_term(const fammm_cov *cov, int32_t *tally)
{
    size_t found = FAMMM_NONE;
    double most = SMALL_LEVEL * (double)cov->n;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (term->matrix || term->time || term->q > FAMMM_WIDEST_TOP || t == cov->residual)
            continue;
        size_t pairs = 0;
        fammm_term_tally(term, cov->n, tally);
        for (size_t l = 0; l < term->n_levels; l++)
            pairs += (size_t)tally[l] * (size_t)tally[l];
        if ((double)pairs > most) {
            most = (double)pairs;
            found = t;
        }
    }
    return found;
}

/* Whether each of the rest's components lies within a level. If they are single rows, the plain
 * back end is linear already. `label` and `level` have room for n. */
static fammm_status check_nesting(const fammm_cov *cov, fammm_nested_plan *plan, int32_t *label,
                                  int32_t *level, bool *is_nested, fammm_error *err)
{
    const int32_t *own = cov->terms[plan->top].level;
    size_t count;
    FAMMM_TRY(fammm_cov_components(&plan->rest, 0, nullptr, label, &count, err));
    for (size_t i = 0; i < cov->n; i++)
        level[label[i]] = own[i];
    *is_nested = count < cov->n;
    for (size_t i = 0; i < cov->n && *is_nested; i++)
        *is_nested = level[label[i]] == own[i];
    return FAMMM_OK;
}

static void leave_out_top(const fammm_cov *cov, fammm_term *terms, fammm_nested_plan *plan)
{
    plan->rest = *cov;
    plan->rest.terms = terms;
    plan->rest.n_terms = 0;
    plan->rest.is_proband = nullptr;
    plan->rest.residual -= cov->residual != FAMMM_NONE && cov->residual > plan->top;
    for (size_t t = 0; t < cov->n_terms; t++)
        if (t != plan->top)
            terms[plan->rest.n_terms++] = cov->terms[t];
}

/* Sets `top` and `rest`, whose terms the caller frees. */
static fammm_status split(const fammm_cov *cov, fammm_nested_plan *plan, bool *is_possible,
                          fammm_error *err)
{
    size_t length = 2 * cov->n;
    for (size_t t = 0; t < cov->n_terms; t++)
        length = cov->terms[t].n_levels > length ? cov->terms[t].n_levels : length;
    int32_t *work = fammm_alloc_aligned(length, sizeof *work);
    plan->rest.terms = fammm_alloc(cov->n_terms, sizeof *plan->rest.terms);
    fammm_status status = work && plan->rest.terms ? FAMMM_OK : fammm_no_memory(err, "the plan");
    plan->top = status == FAMMM_OK ? widest_term(cov, work) : FAMMM_NONE;
    *is_possible = false;
    if (plan->top != FAMMM_NONE) {
        leave_out_top(cov, plan->rest.terms, plan);
        status = check_nesting(cov, plan, work, work + cov->n, is_possible, err);
    }
    fammm_free(work);
    return status;
}

/* The rest may have a top term of its own. */
static fammm_status estimate_whole(const fammm_nested_plan *plan, double q, bool with_diagonal,
                                   fammm_cost *out, fammm_error *err)
{
    fammm_cost deeper = {};
    FAMMM_TRY(fammm_blocks_ops.estimate(&plan->rest, with_diagonal, out, err));
    FAMMM_TRY(fammm_nested_ops.estimate(&plan->rest, with_diagonal, &deeper, err));
    if (deeper.is_possible && deeper.iteration < out->iteration)
        *out = deeper;
    const double n = (double)plan->rest.n;
    out->setup += 30e-9 * n;
    out->iteration += q * (2.0 * out->column + 20e-9 * n);
    out->column += 3e-9 * q * n;
    out->bytes += 32.0 * q * n;
    return FAMMM_OK;
}

fammm_status fammm_nested_estimate(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                                   fammm_error *err)
{
    fammm_nested_plan plan = {};
    fammm_status status = split(cov, &plan, &out->is_possible, err);
    if (status == FAMMM_OK && out->is_possible)
        status = estimate_whole(&plan, (double)cov->terms[plan.top].q, with_diagonal, out, err);
    fammm_free(plan.rest.terms);
    return status;
}

fammm_status fammm_nested_plan_new(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                                   fammm_error *err)
{
    fammm_nested_plan *plan = fammm_alloc(1, sizeof *plan);
    *out = (fammm_plan *)plan;
    if (!plan)
        return fammm_no_memory(err, "the plan");
    bool is_possible;
    FAMMM_TRY(split(cov, plan, &is_possible, err));
    if (!is_possible)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "no term's levels hold all the other terms");
    const fammm_term *top = &cov->terms[plan->top];
    plan->with_diagonal = with_diagonal;
    plan->z = fammm_alloc(cov->n * top->q, sizeof *plan->z);
    if (!plan->z)
        return fammm_no_memory(err, "the plan");
    for (size_t i = 0; i < cov->n; i++)
        for (size_t w = i * top->width; w < (i + 1) * top->width; w++)
            plan->z[i + top->column[w] * cov->n] = top->z[w];
    return fammm_plan_new_blockwise(&plan->rest, with_diagonal, &plan->inner, err);
}

void fammm_nested_plan_free(fammm_plan *base)
{
    fammm_nested_plan *plan = (fammm_nested_plan *)base;
    fammm_plan_free(plan->inner);
    fammm_free(plan->rest.terms);
    fammm_free(plan->z);
    fammm_free(plan);
}
