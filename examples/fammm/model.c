#include "model.h"

#include "relatedness.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The words of each choice are in the order of the library's enumeration. */
const option MODEL_OPTIONS[] = {
    {.name = "--data",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, data),
     .value = "FILE",
     .help = "The table of observations, one row for each visit"},
    {.name = "--model",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, formula),
     .value = "FORMULA",
     .help = "As in lme4, with gr() for a known matrix: 'y ~ age + sex + (1 | gr(id, cov = A)) + "
             "(1 | hhid)'"},
    {.name = "--pedigree",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, pedigree),
     .value = "FILE",
     .help = "Provides the matrices A (twice the kinship), D (dominance) and X (X-linked)"},
    {.name = "--matrix",
     .kind = OPTION_LIST,
     .offset = offsetof(model_arguments, matrices),
     .value = "NAME=FILE",
     .help = "Provides any other matrix: a GRM, IBD sharing"},
    {.name = "--covariates",
     .kind = OPTION_LIST,
     .offset = offsetof(model_arguments, covariates),
     .value = "FILE",
     .help = "More columns, joined to the data by ID"},
    {.name = "--residual",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, residual),
     .value = "TERM",
     .help = "Replaces the independent residual: 'diag(0 + sex)', 'ar1(0 + visit | id)'"},
    {.name = "--constrain",
     .kind = OPTION_LIST,
     .offset = offsetof(model_arguments, constraints),
     .value = "TEXT",
     .help = "Set a parameter to a number or to another: 'cor(id.A,sexF,sexM) = 1'"},
    {.name = "--weights",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, weights),
     .value = "COLUMN",
     .help = "Divides the residual variance, or counts a binomial's trials"},
    {.name = "--family",
     .kind = OPTION_CHOICE,
     .offset = offsetof(model_arguments, family),
     .value = "gaussian|binomial|poisson",
     .help = "The trait's distribution",
     .preset = "gaussian"},
    {.name = "--id",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, id),
     .value = "COLUMN",
     .help = "The column of people, matched to genotypes and further files (default: id or IID)"},
    {.name = "--family-id",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, family_id),
     .value = "COLUMN",
     .help = "The column of families, where IDs repeat across them"},
    {.name = "--proband",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, proband),
     .value = "COLUMN",
     .help = "Condition on the rows marked 1, through which families were recruited"},
    {.name = "--missing",
     .kind = OPTION_LIST,
     .offset = offsetof(model_arguments, missing),
     .value = "CODE",
     .help = "A further missing-value code; -9 is then never guessed to be one"},
    {.name = "--unmatched",
     .kind = OPTION_CHOICE,
     .offset = offsetof(model_arguments, unmatched),
     .value = "error|drop|unrelated",
     .help = "What to do with people whom a matrix lacks, and with pairs that it has no "
             "estimate for",
     .preset = "error"},
    {.name = "--rows-used",
     .kind = OPTION_TEXT,
     .offset = offsetof(model_arguments, rows_used),
     .value = "FILE",
     .help = "Write the rows of the data that the model uses"},
    {.name = "--ml",
     .kind = OPTION_FLAG,
     .offset = offsetof(model_arguments, ml),
     .help = "Maximum likelihood instead of REML"},
    {.name = "--approximation",
     .kind = OPTION_CHOICE,
     .offset = offsetof(model_arguments, approximation),
     .value = "auto|ep|laplace",
     .help = "For binomial and Poisson traits; auto is expectation propagation for a 0/1 trait, "
             "else Laplace",
     .preset = "auto"},
    {.name = "--algorithm",
     .kind = OPTION_CHOICE,
     .offset = offsetof(model_arguments, algorithm),
     .value = "auto|igls",
     .help =
         "Average information, or iterative generalised least squares; both reach the same optimum",
     .preset = "auto"},
    {.name = "--max-iterations",
     .kind = OPTION_COUNT,
     .offset = offsetof(model_arguments, max_iterations),
     .value = "N",
     .help = "Fail if the fit needs more",
     .preset = "200",
     .min = 1,
     .max = INFINITY},
    {.name = "--backend",
     .kind = OPTION_CHOICE,
     .offset = offsetof(model_arguments, backend),
     .value = "auto|blocks|spectral|sparse",
     .help = "Force a solver; all give the same answer",
     .preset = "auto"},
    {},
};

static fammm_status check_matrix_option(const char *text, fammm_error *err)
{
    const char *sign = strchr(text, '=');
    if (!sign || sign == text || !sign[1])
        return usage_error(err, "--matrix needs NAME=FILE, not '%s'", text);
    return FAMMM_OK;
}

static fammm_status check_usage(const model_arguments *a, fammm_error *err)
{
    if (!a->data || !a->formula)
        return usage_error(err, "%s is required", a->data ? "--model" : "--data");
    if (a->approximation && a->family == FAMMM_GAUSSIAN)
        return usage_error(err, "--approximation needs --family binomial or poisson");
    for (size_t k = 0; k < a->matrices.count; k++)
        TRY(check_matrix_option(a->matrices.items[k], err));
    return FAMMM_OK;
}

static fammm_status set_list(model *m, fammm_formula_text which, const text_list *list,
                             fammm_error *err)
{
    TRY(fammm_formula_options_set_text(m->options, which, nullptr, err));
    for (size_t k = 0; k < list->count; k++)
        TRY(fammm_formula_options_set_text(m->options, which, list->items[k], err));
    return FAMMM_OK;
}

static fammm_status set_formula_options(model *m, fammm_error *err)
{
    const model_arguments *a = m->arguments;
    TRY(fammm_formula_options_new(&m->options, err));
    fammm_formula_options_set_family(m->options, (fammm_family)a->family);
    fammm_formula_options_set_unmatched(m->options, (fammm_unmatched)a->unmatched);
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_RESIDUAL, a->residual, err));
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_WEIGHTS, a->weights, err));
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_ID, a->id, err));
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_FAMILY_ID, a->family_id, err));
    TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_PROBAND, a->proband, err));
    TRY(set_list(m, FAMMM_FORMULA_CONSTRAINT, &a->constraints, err));
    return set_list(m, FAMMM_FORMULA_MISSING, &a->missing, err);
}

static fammm_status set_fit_options(model *m, fammm_error *err)
{
    const model_arguments *a = m->arguments;
    const fammm_method methods[] = {a->ml ? FAMMM_METHOD_ML : FAMMM_METHOD_DEFAULT, FAMMM_METHOD_EP,
                                    FAMMM_METHOD_LAPLACE};
    TRY(fammm_fit_options_new(&m->fit_options, err));
    fammm_fit_options_set_method(m->fit_options, methods[a->approximation]);
    fammm_fit_options_set_algorithm(m->fit_options, (fammm_algorithm)a->algorithm);
    fammm_fit_options_set_backend(m->fit_options, (fammm_backend)a->backend);
    fammm_fit_options_set_max_iterations(m->fit_options, a->max_iterations);
    fammm_fit_options_set_progress(m->fit_options, show_progress, nullptr);
    return FAMMM_OK;
}

static fammm_status join_covariates(model *m, const char *path, fammm_error *err)
{
    fammm_table *more;
    TRY(fammm_table_read(path, &more, err));
    const fammm_status status =
        fammm_table_join(m->table, more, m->arguments->id, m->arguments->family_id, err);
    fammm_table_free(more);
    return status;
}

fammm_status add_matrix(fammm_formula_options *options, const char *text, fammm_error *err)
{
    const size_t length = strcspn(text, "=");
    TRY(check_matrix_option(text, err));
    fammm_matrix *matrix;
    TRY(fammm_matrix_read(text + length + 1, &matrix, err));
    char *name = strndup(text, length);
    const fammm_status status =
        name ? fammm_formula_options_add_matrix(options, name, matrix, err) : no_memory(err);
    free(name);
    fammm_matrix_free(matrix);
    return status;
}

fammm_status open_model(const model_arguments *arguments, const common_arguments *common, model *m,
                        fammm_error *err)
{
    m->arguments = arguments;
    TRY(check_usage(arguments, err));
    TRY(set_formula_options(m, err));
    TRY(set_fit_options(m, err));
    fammm_fit_options_set_threads(m->fit_options, thread_count(common));
    TRY(fammm_table_read(arguments->data, &m->table, err));
    for (size_t k = 0; k < arguments->covariates.count; k++)
        TRY(join_covariates(m, arguments->covariates.items[k], err));
    if (arguments->pedigree)
        TRY(read_pedigree(arguments->pedigree, &m->pedigree, err));
    fammm_formula_options_set_pedigree(m->options, m->pedigree);
    for (size_t k = 0; k < arguments->matrices.count; k++)
        TRY(add_matrix(m->options, arguments->matrices.items[k], err));
    return FAMMM_OK;
}

static fammm_status write_rows_used(const model *m, const char *path, fammm_error *err)
{
    fammm_output *output;
    TRY(fammm_output_open(path, &output, err));
    fammm_status status = fammm_table_write(m->table, m->design, output, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    fammm_output_free(output);
    return status;
}

fammm_status build_model(model *m, fammm_error *err)
{
    const char *path = m->arguments->rows_used;
    TRY(fammm_formula_build(m->table, m->arguments->formula, m->options, &m->design, &m->cov, err));
    return path ? write_rows_used(m, path, err) : FAMMM_OK;
}

fammm_status build_null_model(model *m, const char *formula, const char *residual,
                              const text_list *constraints, fammm_design **design, fammm_cov **cov,
                              fammm_error *err)
{
    if (residual)
        TRY(fammm_formula_options_set_text(m->options, FAMMM_FORMULA_RESIDUAL, residual, err));
    if (constraints && constraints->count)
        TRY(set_list(m, FAMMM_FORMULA_CONSTRAINT, constraints, err));
    fammm_formula_options_set_rows(m->options, m->design);
    return fammm_formula_build(m->table, formula ? formula : m->arguments->formula, m->options,
                               design, cov, err);
}

void close_model(model *m)
{
    fammm_formula_options_free(m->options);
    fammm_fit_options_free(m->fit_options);
    fammm_table_free(m->table);
    fammm_pedigree_free(m->pedigree);
    fammm_design_free(m->design);
    fammm_cov_free(m->cov);
    *m = (model){};
}

void print_fit_notes(const fammm_fit *fit)
{
    const fammm_fit_info info = fammm_fit_inspect(fit);
    print_notes(nullptr, info.n_notes, info.notes);
}

fammm_status require_convergence(const fammm_fit *fit, const model_arguments *arguments,
                                 fammm_error *err)
{
    const size_t iterations = fammm_fit_inspect(fit).iterations;
    if (fammm_fit_converged(fit))
        return FAMMM_OK;
    return fail(err, FAMMM_ERR_NUMERICAL,
                "the fit did not converge in %zu iterations; %ssimplify the model", iterations,
                iterations < arguments->max_iterations ? "" : "raise --max-iterations or ");
}

fammm_status fit_model(const model *m, const fammm_design *design, const fammm_cov *cov,
                       fammm_fit **fit, fammm_error *err)
{
    start_progress("fitting");
    TRY(fammm_fit_new(design, cov, m->fit_options, fit, err));
    print_fit_notes(*fit);
    const fammm_status status = require_convergence(*fit, m->arguments, err);
    if (status != FAMMM_OK) {
        fammm_fit_free(*fit);
        *fit = nullptr;
    }
    return status;
}
