/* Drawing a study's trait from a formula and named true values. */
#include "core/blanks.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/number.h"
#include "model/design.h"
#include "model/formula/frame.h"
#include "sim/study.h"

#include <fammm/sampler.h>
#include <math.h>
#include <string.h>

typedef struct trait {
    char *name;
    fammm_design *design;
    fammm_cov *cov;
    fammm_sampler *sampler;
    fammm_arena arena;
    size_t count; /* the coefficients, and then the parameters */
    const char **names;
    double *values;
    bool *is_set;
} trait;

static fammm_status set_value(trait *t, const char *text, fammm_error *err)
{
    const char *sign = text ? strrchr(text, '=') : nullptr;
    double value;
    const char *end = sign ? fammm_number_scan(fammm_skip_blanks(sign + 1), '.', &value) : nullptr;
    if (!end || *fammm_skip_blanks(end))
        return fammm_fail(err, FAMMM_ERR_MODEL, "a true value is written 'NAME = NUMBER', not '%s'",
                          text ? text : "");
    for (size_t k = 0; k < t->count; k++) {
        if (fammm_skip_name(text, t->names[k]) != sign)
            continue;
        if (t->is_set[k])
            return fammm_fail(err, FAMMM_ERR_MODEL, "%s is given two true values", t->names[k]);
        t->is_set[k] = true;
        t->values[k] = value;
        return FAMMM_OK;
    }
    fammm_error_set(err, "'%s' names nothing in the model, which has", text);
    for (size_t k = 0; k < t->count; k++)
        fammm_error_append(err, "%s %s", k ? "," : "", t->names[k]);
    return FAMMM_ERR_MODEL;
}

/* A binomial or Poisson trait has no residual, whose parameters come last. */
static fammm_status list_values(trait *t, fammm_error *err)
{
    const size_t p = t->design->p, all = p + fammm_cov_inspect(t->cov).n_parameters;
    t->names = FAMMM_NEW(&t->arena, const char *, all);
    t->values = FAMMM_NEW(&t->arena, double, all);
    t->is_set = FAMMM_NEW(&t->arena, bool, all);
    if (t->arena.failed)
        return fammm_no_memory(err, "a simulated trait");
    for (size_t k = 0; k < all; k++) {
        t->names[k] =
            k < p ? t->design->names[k] : fammm_cov_inspect(t->cov).parameter_names[k - p];
        t->values[k] = k >= p && strncmp(t->names[k], "var(", 4) == 0;
    }
    t->count = all;
    if (t->design->family != FAMMM_GAUSSIAN && strcmp(t->names[all - 1], "var(residual)") == 0)
        t->count--;
    return FAMMM_OK;
}

static fammm_status build(const fammm_study *study, const char *formula,
                          const fammm_formula_options *options, trait *t, fammm_error *err)
{
    formula = fammm_skip_blanks(formula);
    const size_t length = strcspn(formula, " \t~()+*");
    const char *right = fammm_skip_blanks(formula + length);
    if (!length || *right != '~')
        return fammm_fail(
            err, FAMMM_ERR_MODEL,
            "a model to simulate from starts with the trait's name and '~', unlike '%s'", formula);
    t->name = fammm_format("%.*s", (int)length, formula);
    if (!t->name)
        return fammm_no_memory(err, "a simulated trait");
    fammm_formula_options own = options ? *options : (fammm_formula_options){}; /* owns nothing */
    char family[] = "fam", *column = family;
    if (!own.pedigree)
        own.pedigree = study->pedigree;
    if (!own.text[FAMMM_FORMULA_FAMILY_ID].count && fammm_ids_repeat(study->pedigree->ids))
        own.text[FAMMM_FORMULA_FAMILY_ID] = (fammm_notes){.count = 1, .text = &column};
    FAMMM_TRY(fammm_formula_build(study->table, right, &own, &t->design, &t->cov, err));
    return list_values(t, err);
}

static fammm_status draw(fammm_study *study, trait *t, fammm_error *err)
{
    const size_t n = t->design->n, rows = fammm_table_inspect(study->table).rows;
    double *y = FAMMM_NEW(&t->arena, double, n), *column = FAMMM_NEW(&t->arena, double, rows);
    double *offset = FAMMM_NEW(&t->arena, double, n);
    if (t->arena.failed)
        return fammm_no_memory(err, "a simulated trait");
    for (size_t i = 0; i < n; i++)
        offset[i] = study->genetic[study->person[fammm_design_table_row(t->design, i)]] +
                    fammm_design_offset(t->design, i);
    FAMMM_TRY(fammm_design_set_offset(t->design, offset, err));
    FAMMM_TRY(fammm_sampler_new(t->design, t->cov, t->values, t->values + t->design->p, &t->sampler,
                                err));
    FAMMM_TRY(fammm_sampler_draw(t->sampler, study->seed, study->n_traits, y, err));
    for (size_t row = 0; row < rows; row++)
        column[row] = NAN;
    for (size_t i = 0; i < n; i++)
        column[fammm_design_table_row(t->design, i)] = y[i];
    for (size_t k = 0; k < t->count; k++)
        FAMMM_TRY(fammm_study_add_truth(study, t->name, t->names[k], t->values[k], err));
    return fammm_table_add_numbers(study->table, t->name, column, err);
}

fammm_status fammm_study_add_trait(fammm_study *study, const char *formula,
                                   const fammm_formula_options *options, size_t count,
                                   const char *const *values, fammm_error *err)
{
    FAMMM_REQUIRE(study, formula);
    if (count)
        FAMMM_REQUIRE(values);
    const size_t truths = study->n_truths;
    trait t = {};
    fammm_status status = build(study, formula, options, &t, err);
    for (size_t k = 0; status == FAMMM_OK && k < count; k++)
        status = set_value(&t, values[k], err);
    if (status == FAMMM_OK)
        status = draw(study, &t, err);
    if (status == FAMMM_OK)
        study->n_traits++;
    else
        fammm_study_drop_truths(study, truths);
    fammm_sampler_free(t.sampler);
    fammm_cov_free(t.cov);
    fammm_design_free(t.design);
    fammm_arena_release(&t.arena);
    fammm_free(t.name);
    return status;
}
