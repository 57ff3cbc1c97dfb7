/* Predicted random effects: u = G Z'V^-1 (y - X beta), with the error variance
 *     diag(G - G Z'V^-1 Z G) + diag(B C B'),   B = G Z'V^-1 X,   C = Var(beta).
 * G = Sigma x K is only ever multiplied by, so a pedigree's matrix is never formed. */
#include "core/error.h"
#include "core/ids.h"
#include "core/print.h"
#include "fit/solution.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"
#include "model/multiply.h"
#include <fammm/predict.h>

#include <math.h>
#include <string.h>

/* Where the effects go. */
typedef struct listing {
    fammm_blup_fn *fn;
    void *user;
    fammm_arena text; /* the strings that the model does not hold */
} listing;

/* A term's effects are its levels by its columns, or its rows if it is over times. */
typedef struct term_effects {
    const fammm_term *term;
    const fammm_kernel *kernel;
    size_t count;
    double *estimate, *variance;
    double *product, *scratch;
} term_effects;

typedef struct predictor {
    const fammm_fit *fit;
    const fammm_cov *cov; /* the result's copy */
    fammm_solution solution;
    fammm_kernel *kernels;
    size_t n_terms;
    term_effects *terms;
    double *column, *ones; /* n each */
    fammm_workspace work;
    fammm_arena arena;
} predictor;

/* Over times, z is 1 outside the residual, so the effects are the term's part of each row. */
static fammm_status multiply_g_zt(predictor *self, const term_effects *effects, const double *x,
                                  double *out, fammm_error *err)
{
    const size_t n = self->cov->n;
    if (effects->term->time)
        return fammm_kernel_multiply(effects->term, effects->kernel, n, 1, x, out, err);
    return fammm_kernel_effects(&self->work, effects->term, effects->kernel, n, x, out, err);
}

/* The diagonal of G - G V^-1 G. V's blocks are independent, so one solve serves a row of each. */
static fammm_status variances_over_times(predictor *self, term_effects *effects, fammm_error *err)
{
    const size_t n = self->cov->n;
    int32_t *place = FAMMM_NEW(&self->arena, int32_t, n),
            *seen = FAMMM_NEW(&self->arena, int32_t, n);
    size_t n_blocks;
    if (self->arena.failed)
        return fammm_no_memory(err, "the predictions");
    FAMMM_TRY(fammm_cov_components(self->fit->cov, 0, nullptr, place, &n_blocks, err));
    for (size_t i = 0; i < n; i++)
        place[i] = seen[place[i]]++;
    for (size_t done = 0, k = 0; done < n; k++) {
        for (size_t i = 0; i < n; i++)
            self->ones[i] = (size_t)place[i] == k;
        FAMMM_TRY(multiply_g_zt(self, effects, self->ones, effects->scratch, err));
        memcpy(self->column, effects->scratch, n * sizeof *self->column);
        FAMMM_TRY(fammm_solver_solve_rows(self->solution.solver, 1, self->column, err));
        FAMMM_TRY(multiply_g_zt(self, effects, self->column, effects->product, err));
        for (size_t i = 0; i < n; i++) {
            effects->variance[i] += self->ones[i] * (effects->scratch[i] - effects->product[i]);
            done += (size_t)place[i] == k;
        }
    }
    return FAMMM_OK;
}

static fammm_status predict_term(predictor *self, size_t t, fammm_error *err)
{
    const fammm_cov *cov = self->cov;
    const fammm_term *term = &cov->terms[t];
    const size_t count = term->time ? cov->n : term->n_levels * term->q;
    double *block = FAMMM_NEW(&self->arena, double, 4 * count);
    if (!block)
        return fammm_no_memory(err, "the predictions");
    term_effects *effects = &self->terms[t];
    *effects = (term_effects){
        term, &self->kernels[t], count, block, block + count, block + 2 * count, block + 3 * count};
    FAMMM_TRY(multiply_g_zt(self, effects, self->solution.solved, effects->estimate, err));
    if (term->time)
        return variances_over_times(self, effects, err);
    return fammm_solver_conditional_variances(self->solution.solver, t, effects->variance, err);
}

/* With C = L L', add the squares of B L, a column at a time. */
static fammm_status allow_for_beta(predictor *self, fammm_error *err)
{
    const fammm_design *design = self->fit->design;
    const size_t n = design->n, p = design->p;
    double *l = FAMMM_NEW(&self->arena, double, (p * p));
    if (!l)
        return fammm_no_memory(err, "the predictions");
    memcpy(l, self->fit->beta_cov, p * p * sizeof *l);
    if (!fammm_cholesky(p, l, p))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                          "the fixed effects are too nearly collinear for prediction errors");
    for (size_t j = 0; j < p; j++) {
        fammm_gemm(false, false, n, 1, p - j, 1.0, design->x + j * n, n, l + j + j * p, p, 0.0,
                   self->column, n);
        FAMMM_TRY(fammm_solver_solve_rows(self->solution.solver, 1, self->column, err));
        for (term_effects *effects = self->terms; effects < self->terms + self->n_terms;
             effects++) {
            FAMMM_TRY(multiply_g_zt(self, effects, self->column, effects->product, err));
            for (size_t e = 0; e < effects->count; e++)
                effects->variance[e] += effects->product[e] * effects->product[e];
        }
    }
    return FAMMM_OK;
}

static const char *keep_number(listing *blups, double value)
{
    char text[FAMMM_NUMBER_ROOM];
    fammm_print_exact(text, value);
    return fammm_arena_format(&blups->text, "%s", text);
}

static const char *name_level(listing *blups, const fammm_term *term, size_t level)
{
    const fammm_ids *ids = term->matrix ? fammm_matrix_ids(term->matrix) : nullptr;
    ids = ids ? ids : term->labels;
    if (!ids)
        return keep_number(blups, (double)level);
    const char *id = fammm_ids_id(ids, level);
    return fammm_ids_repeat(ids)
               ? fammm_arena_format(&blups->text, "%s:%s", fammm_ids_family(ids, level), id)
               : id;
}

static fammm_status list_effect(listing *blups, const term_effects *effects, size_t e,
                                fammm_error *err)
{
    const fammm_term *term = effects->term;
    const size_t level = term->time ? (size_t)term->level[e] : e % term->n_levels;
    const fammm_blup effect = {.term = term->name,
                               .column = term->time ? keep_number(blups, term->time[e])
                                                    : term->column_names[e / term->n_levels],
                               .level = name_level(blups, term, level),
                               .index = level,
                               .estimate = effects->estimate[e],
                               .se = sqrt(fmax(effects->variance[e], 0.0))};
    if (blups->text.failed)
        return fammm_no_memory(err, "the predictions");
    if (blups->fn(&effect, blups->user))
        return fammm_fail(err, FAMMM_ERR_CANCELLED, "the predictions were cancelled");
    return FAMMM_OK;
}

static fammm_status list_term(predictor *self, const term_effects *effects, listing *blups,
                              fammm_error *err)
{
    const fammm_term *term = effects->term;
    if (term->time) {
        for (size_t i = 0; i < effects->count; i++)
            FAMMM_TRY(list_effect(blups, effects, i, err));
        return FAMMM_OK;
    }
    int32_t *rows = FAMMM_NEW(&self->arena, int32_t, term->n_levels);
    if (!rows)
        return fammm_no_memory(err, "the predictions");
    fammm_term_tally(term, self->cov->n, rows);
    for (size_t v = 0; v < term->n_levels; v++)
        for (size_t a = 0; a < term->q && (term->matrix || rows[v]); a++)
            FAMMM_TRY(list_effect(blups, effects, v + a * term->n_levels, err));
    return FAMMM_OK;
}

static fammm_status predict(predictor *self, listing *blups, fammm_error *err)
{
    const fammm_cov *cov = self->cov = self->fit->cov;
    self->n_terms = fammm_cov_random_count(cov);
    self->kernels = fammm_kernels_new(cov, cov->n_terms);
    self->terms = FAMMM_NEW(&self->arena, term_effects, self->n_terms);
    self->column = FAMMM_NEW(&self->arena, double, cov->n);
    self->ones = FAMMM_NEW(&self->arena, double, cov->n);
    if (!self->kernels || self->arena.failed)
        return fammm_no_memory(err, "the predictions");
    fammm_cov_kernels(cov, self->fit->theta, self->kernels);
    FAMMM_TRY(fammm_solution_start(self->fit, &self->solution, err));
    for (size_t t = 0; t < self->n_terms; t++)
        FAMMM_TRY(predict_term(self, t, err));
    FAMMM_TRY(allow_for_beta(self, err));
    for (size_t t = 0; t < self->n_terms; t++)
        FAMMM_TRY(list_term(self, &self->terms[t], blups, err));
    return FAMMM_OK;
}

fammm_status fammm_fit_blups(const fammm_fit *fit, fammm_blup_fn *fn, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(fit, fn);
    listing blups = {.fn = fn, .user = user};
    predictor self = {.fit = fit};
    const fammm_status status = predict(&self, &blups, err);
    fammm_solution_release(&self.solution);
    fammm_free(self.kernels);
    fammm_free(self.work.values);
    fammm_arena_release(&self.arena);
    fammm_arena_release(&blups.text);
    return status;
}
