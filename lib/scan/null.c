#include "scan/null.h"

#include "core/error.h"
#include "core/rows.h"
#include "fit/spike.h"
#include "linalg/dense.h"
#include "varcomp/ols.h"

#include <math.h>
#include <string.h>

static constexpr int SMALL_SAMPLE = 1000;

/* The model while it is being changed. */
typedef struct draft {
    const fammm_fit *fit;
    size_t n;
    int32_t *rows, *sample; /* of the n rows whose people have genotypes */
    fammm_design *design;   /* NULL until something changes */
    fammm_cov *cov;
    fammm_arena arena;
} draft;

static const char *person_name(const fammm_design *design, size_t row)
{
    return fammm_ids_id(design->people, (size_t)design->person[row]);
}

/* Each row's sample, or FAMMM_ABSENT. */
static fammm_status find_samples(draft *self, const fammm_genotypes *genotypes, fammm_error *err)
{
    const fammm_design *design = self->fit->design;
    const fammm_ids *samples = fammm_genotypes_samples(genotypes);
    const size_t n_samples = fammm_genotypes_sample_count(genotypes);
    const char *name = fammm_genotypes_name(genotypes);
    int64_t *position = nullptr;
    if (design->people && samples) {
        position = FAMMM_NEW(&self->arena, int64_t, fammm_ids_count(design->people));
        if (!position)
            return fammm_no_memory(err, "matching people");
        FAMMM_TRY(fammm_ids_match(design->people, samples, name, position, err));
    } else if (design->people) {
        return fammm_fail(err, FAMMM_ERR_DATA, "the model's people have IDs, but %s has none",
                          name);
    } else if (samples && !design->person && design->table_row) {
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "the model's table had no column 'id' to match with %s: name the column "
                          "of people with the ID option",
                          name);
    } else if (!design->person && design->n != n_samples) {
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "the model does not say whose its %zu rows are, and %s has %zu samples",
                          design->n, name, n_samples);
    }
    for (size_t i = 0; i < design->n; i++) {
        const int64_t person = design->person ? design->person[i] : (int64_t)i;
        if (!position && person >= (int64_t)n_samples)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "row %zu belongs to sample %zu, but %s has only %zu samples", i,
                              (size_t)person, name, n_samples);
        self->sample[i] = (int32_t)(position ? position[person] : person);
    }
    return FAMMM_OK;
}

static fammm_status keep_genotyped(draft *self, const char *source, fammm_notes *notes,
                                   fammm_error *err)
{
    const fammm_design *design = self->fit->design;
    bool *lost =
        FAMMM_NEW(&self->arena, bool, design->people ? fammm_ids_count(design->people) : 0);
    if (!lost)
        return fammm_no_memory(err, "matching people");
    size_t n_lost = 0, example = 0;
    for (size_t i = 0; i < design->n; i++) {
        if (self->sample[i] >= 0) {
            self->sample[self->n] = self->sample[i];
            self->rows[self->n++] = (int32_t)i;
        } else if (!lost[design->person[i]]) {
            lost[design->person[i]] = true;
            example = n_lost++ ? example : i;
        }
    }
    if (n_lost == 0)
        return FAMMM_OK;
    if (self->n == 0)
        return fammm_fail(err, FAMMM_ERR_DATA, "none of the model's people, such as %s, is in %s",
                          person_name(design, example), source);
    return fammm_notes_add(notes, err,
                           "people not in %s were dropped, and the model refitted: %zu with %zu "
                           "rows, such as %s",
                           source, n_lost, design->n - self->n, person_name(design, example));
}

static fammm_status start_changing(draft *self, fammm_error *err)
{
    if (self->design)
        return FAMMM_OK;
    FAMMM_TRY(fammm_design_copy(self->fit->design, self->n, self->rows, &self->design, err));
    return fammm_cov_copy(self->fit->cov, self->n, self->rows, &self->cov, err);
}

static fammm_status find_modifier(const fammm_design *design, const char *name, const double **out,
                                  fammm_error *err)
{
    for (size_t j = 0; j < design->n_modifiers + design->p; j++) {
        const bool is_modifier = j < design->n_modifiers;
        const size_t k = is_modifier ? j : j - design->n_modifiers;
        *out = (is_modifier ? design->modifiers : design->x) + k * design->n;
        if (strcmp(name, (is_modifier ? design->modifier_names : design->names)[k]) == 0)
            return FAMMM_OK;
    }
    fammm_error_set(err, "the fit has no column '%s' to test an interaction with; it has", name);
    for (size_t j = 0; j < design->n_modifiers; j++)
        fammm_error_append(err, " %s", design->modifier_names[j]);
    for (size_t j = 0; !design->n_modifiers && j < design->p; j++)
        fammm_error_append(err, " %s", design->names[j]);
    fammm_error_append(
        err, "; to keep a further column in a saved fit, set the modifier option to %s", name);
    return FAMMM_ERR_MODEL;
}

/* False if the values are all the same. */
static bool centre(size_t n, double *values)
{
    double sum = 0.0;
    bool varies = false;
    for (size_t i = 0; i < n; i++) {
        sum += values[i];
        varies |= values[i] != values[0];
    }
    for (size_t i = 0; i < n; i++)
        values[i] -= sum / (double)n;
    return varies;
}

/* Without the modifier's own effect, the interaction would depend on which allele is counted. */
static fammm_status add_modifier(draft *self, const char *name, fammm_null *null, fammm_error *err)
{
    const double *column;
    FAMMM_TRY(find_modifier(self->fit->design, name, &column, err));
    null->m = 2;
    null->modifier = fammm_pick_rows(column, sizeof *column, self->n, self->rows);
    if (!null->modifier)
        return fammm_no_memory(err, "the null model");
    bool in_model = false;
    FAMMM_TRY(fammm_design_spans(self->fit->design, column, &in_model, err));
    if (!in_model) {
        FAMMM_TRY(start_changing(self, err));
        FAMMM_TRY(fammm_design_add_column(self->design, name, null->modifier, err));
        FAMMM_TRY(fammm_notes_add(&null->notes, err,
                                  "%s was added to the fixed effects, to test interactions with it",
                                  name));
    }
    if (!centre(self->n, null->modifier))
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "%s is the same in every row, so nothing can interact with it", name);
    return FAMMM_OK;
}

static fammm_status add_conditions(draft *self, const fammm_null_changes *changes,
                                   const fammm_null *null, fammm_error *err)
{
    fammm_carriers carriers = fammm_carriers_room(&null->cohort, &self->arena);
    double *dosage = FAMMM_NEW(&self->arena, double, null->cohort.n);
    double *column = FAMMM_NEW(&self->arena, double, self->n);
    if (self->arena.failed)
        return fammm_no_memory(err, "the variants to condition on");
    FAMMM_TRY(start_changing(self, err));
    for (size_t v = 0; v < changes->n_conditions; v++) {
        const char *marker = changes->conditions[v].marker;
        fammm_carriers_find(&null->cohort, &changes->conditions[v], &carriers);
        if (carriers.untestable)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "cannot condition on %s: among the analysed people it is %s", marker,
                              carriers.untestable);
        fammm_carriers_expand(&carriers, null->cohort.n, dosage);
        for (size_t i = 0; i < self->n; i++)
            column[i] = dosage[null->person[i]];
        FAMMM_TRY(fammm_design_add_column(self->design, marker, column, err));
    }
    return FAMMM_OK;
}

static fammm_status refit(const draft *self, const fammm_null_changes *changes, fammm_null *null,
                          fammm_error *err)
{
    fammm_fit_options options = self->fit->options;
    if (changes->needs_ml && options.method == FAMMM_METHOD_REML)
        options.method = FAMMM_METHOD_ML;
    if (options.max_iterations < fammm_fit_defaults().max_iterations)
        options.max_iterations = fammm_fit_defaults().max_iterations;
    /* Without a start, a small sample gets several, as the same model would by itself. */
    options.start = self->n < SMALL_SAMPLE ? nullptr : self->fit->theta;
    options.progress = changes->progress;
    options.user = changes->user;
    FAMMM_TRY(fammm_fit_new(self->design ? self->design : self->fit->design,
                            self->design ? self->cov : self->fit->cov, &options, &null->refit,
                            err));
    null->fit = null->refit;
    const fammm_notes *notes = &null->fit->notes;
    for (size_t i = 0; i < notes->count; i++)
        if (!fammm_notes_have(&self->fit->notes, notes->text[i]))
            FAMMM_TRY(fammm_notes_add(&null->notes, err, "after refitting: %s", notes->text[i]));
    return FAMMM_OK;
}

/* Leaves `null` as it is if the fit has no centred matrix. */
static fammm_status refit_uncentred(const fammm_fit *fit, const fammm_null_changes *changes,
                                    fammm_null *null, fammm_error *err)
{
    draft again = {.fit = fit, .n = fit->design->n, .design = fit->design};
    fammm_status status = fammm_uncentre(fit, &again.cov, err);
    if (status == FAMMM_OK && again.cov) {
        fammm_fit *earlier = null->refit;
        status = refit(&again, changes, null, err);
        fammm_fit_free(earlier);
    }
    fammm_cov_free(again.cov);
    return status;
}

static fammm_status require_convergence(const fammm_null *null, fammm_error *err)
{
    if (null->fit->converged)
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                      "the null model has not converged, so no variant can be tested with it");
}

static fammm_status adapt(draft *self, const fammm_genotypes *genotypes,
                          const fammm_null_changes *changes, fammm_null *null, fammm_error *err)
{
    const fammm_fit *fit = self->fit;
    self->rows = FAMMM_NEW(&self->arena, int32_t, fit->design->n);
    self->sample = FAMMM_NEW(&self->arena, int32_t, fit->design->n);
    null->person = fammm_alloc(fit->design->n, sizeof *null->person);
    if (self->arena.failed || !null->person)
        return fammm_no_memory(err, "matching people");
    FAMMM_TRY(find_samples(self, genotypes, err));
    FAMMM_TRY(keep_genotyped(self, fammm_genotypes_name(genotypes), &null->notes, err));
    FAMMM_TRY(fammm_cohort_start(fammm_genotypes_sample_count(genotypes), self->n, self->sample,
                                 &null->cohort, err));
    for (size_t i = 0; i < self->n; i++)
        null->person[i] = null->cohort.person[self->sample[i]];
    if (self->n < fit->design->n)
        FAMMM_TRY(start_changing(self, err));
    if (changes->interaction)
        FAMMM_TRY(add_modifier(self, changes->interaction, null, err));
    if (changes->n_conditions)
        FAMMM_TRY(add_conditions(self, changes, null, err));
    if (self->design || (changes->needs_ml && fit->options.method == FAMMM_METHOD_REML))
        FAMMM_TRY(refit(self, changes, null, err));
    bool is_near;
    FAMMM_TRY(fammm_is_near_singular(null->fit, &is_near, err));
    if (is_near)
        FAMMM_TRY(refit_uncentred(null->fit, changes, null, err));
    return require_convergence(null, err);
}

/* With (X'V^-1 X)^-1 = R R', data = [X R, y - X beta]. */
static fammm_status whiten(fammm_null *null, fammm_likelihood *likelihood, fammm_error *err)
{
    const size_t size = likelihood->plan->size, p = likelihood->p;
    likelihood->diagonal = null->fit->working_variance;
    FAMMM_TRY(
        likelihood->objective.value(&likelihood->objective, null->fit->theta, &null->loglik, err));
    double *root = likelihood->beta_cov;
    if (!fammm_cholesky_root(p, root))
        return fammm_fail(err, FAMMM_ERR_NUMERICAL, "the fixed effects are numerically collinear");
    null->data = fammm_duplicate(likelihood->data, size * (p + 1), sizeof *null->data);
    if (!null->data)
        return fammm_no_memory(err, "the null model");
    fammm_gemm(false, false, size, p, p, 1.0, likelihood->data, size, root, p, 0.0, null->data,
               size);
    fammm_gemm(false, false, size, 1, p, -1.0, likelihood->data, size, likelihood->beta, p, 1.0,
               null->data + size * p, size);
    return FAMMM_OK;
}

static fammm_status load(fammm_null *null, fammm_error *err)
{
    const fammm_fit *fit = null->fit;
    const fammm_design working = fammm_fit_working_design(fit);
    fammm_ols ols;
    fammm_likelihood *likelihood = nullptr;
    fammm_status status = fammm_ols_start(&working, &ols, err);
    if (status == FAMMM_OK)
        status = fammm_ols_spans(&ols, nullptr, &null->cohort.may_shift, err);
    if (status == FAMMM_OK)
        status = fammm_likelihood_new(fit->plan, ols.p, false, &likelihood, err);
    if (status == FAMMM_OK)
        status = fammm_plan_enter(fit->plan, ols.p + 1, ols.columns, likelihood->data, err);
    if (status == FAMMM_OK) {
        null->residual = fammm_duplicate(ols.columns + ols.n * ols.p, ols.n, sizeof *ols.columns);
        status = null->residual ? FAMMM_OK : fammm_no_memory(err, "the null model");
    }
    fammm_ols_release(&ols);
    if (status == FAMMM_OK)
        status = whiten(null, likelihood, err);
    fammm_likelihood_free(likelihood);
    return status;
}

fammm_status fammm_null_start(const fammm_fit *fit, const fammm_genotypes *genotypes,
                              const fammm_null_changes *changes, fammm_null *out, fammm_error *err)
{
    *out = (fammm_null){.fit = fit, .m = 1};
    draft self = {.fit = fit};
    const fammm_status status = adapt(&self, genotypes, changes, out, err);
    fammm_design_free(self.design);
    fammm_cov_free(self.cov);
    fammm_arena_release(&self.arena);
    return status == FAMMM_OK ? load(out, err) : status;
}

fammm_status fammm_null_uncentre(const fammm_null *null, fammm_null *out, fammm_error *err)
{
    const fammm_cohort *cohort = &null->cohort;
    const size_t n = null->fit->design->n;
    *out = (fammm_null){.m = null->m};
    FAMMM_TRY(refit_uncentred(null->fit, &(fammm_null_changes){}, out, err));
    if (!out->fit)
        return FAMMM_OK;
    FAMMM_TRY(require_convergence(out, err));
    FAMMM_TRY(fammm_cohort_start(cohort->n_samples, cohort->n, cohort->sample, &out->cohort, err));
    out->person = fammm_duplicate(null->person, n, sizeof *out->person);
    if (null->modifier)
        out->modifier = fammm_duplicate(null->modifier, n, sizeof *out->modifier);
    if (!out->person || !out->modifier != !null->modifier)
        return fammm_no_memory(err, "the null model");
    return load(out, err);
}

void fammm_null_release(fammm_null *null)
{
    fammm_fit_free(null->refit);
    fammm_cohort_release(&null->cohort);
    fammm_free(null->person);
    fammm_free(null->modifier);
    fammm_free(null->data);
    fammm_free(null->residual);
    fammm_notes_release(&null->notes);
    *null = (fammm_null){};
}

void fammm_null_columns(const fammm_null *null, const fammm_carriers *carriers, size_t m,
                        double *scratch, double *rows)
{
    const size_t n = null->fit->design->n;
    fammm_carriers_expand(carriers, null->cohort.n, scratch);
    for (size_t i = 0; i < n; i++)
        rows[i] = scratch[null->person[i]];
    for (size_t i = 0; m == 2 && i < n; i++)
        rows[n + i] = rows[i] * null->modifier[i];
}

fammm_status fammm_null_likelihood(const fammm_null *null, size_t m, fammm_likelihood **out,
                                   fammm_error *err)
{
    const fammm_fit *fit = null->fit;
    const size_t size = fit->plan->size, p = fit->design->p;
    FAMMM_TRY(fammm_likelihood_new(fit->plan, p + m, fammm_null_is_restricted(null), out, err));
    (*out)->diagonal = fit->working_variance;
    memcpy((*out)->data, null->data, size * p * sizeof *null->data);
    memcpy((*out)->data + size * (p + m), null->data + size * p, size * sizeof *null->data);
    return FAMMM_OK;
}

fammm_status fammm_null_solver(const fammm_null *null, const fammm_plan *plan,
                               const double *diagonal, fammm_solver **out, fammm_error *err)
{
    double logdet;
    FAMMM_TRY(fammm_solver_new(plan, out, err));
    return fammm_solver_factor(*out, null->fit->theta, diagonal, &logdet, err);
}
