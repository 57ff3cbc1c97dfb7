/* fammm test: the likelihood-ratio test of a null model against a full one. */
#include "json.h"
#include "model.h"
#include "printing.h"
#include "report.h"

#include <math.h>

typedef struct test_arguments {
    model_arguments model;
    common_arguments common;
    const char *formula, *residual;
    text_list constraints;
    size_t simulations;
    uint64_t seed;
    bool json;
} test_arguments;

static const option TEST_OPTIONS[] = {
    {.name = "--null-model",
     .kind = OPTION_TEXT,
     .offset = offsetof(test_arguments, formula),
     .value = "FORMULA",
     .help = "Replaces --model in the null"},
    {.name = "--null-residual",
     .kind = OPTION_TEXT,
     .offset = offsetof(test_arguments, residual),
     .value = "TERM",
     .help = "Replaces --residual in the null; '1' is the independent residual"},
    {.name = "--null-constrain",
     .kind = OPTION_LIST,
     .offset = offsetof(test_arguments, constraints),
     .value = "TEXT",
     .help = "Replaces --constrain in the null"},
    {.name = "--simulations",
     .kind = OPTION_COUNT,
     .offset = offsetof(test_arguments, simulations),
     .value = "N",
     .help = "Simulate the null distribution (default: 1000 times, and only where no chi-square "
             "or mixture applies)",
     .min = 1,
     .max = 1e9},
    {.name = "--seed",
     .kind = OPTION_SEED,
     .offset = offsetof(test_arguments, seed),
     .value = "N",
     .help = "Of the simulations",
     .preset = "1"},
    {.name = "--json",
     .kind = OPTION_FLAG,
     .offset = offsetof(test_arguments, json),
     .help = "Write JSON, at full precision, instead of the summary"},
    {},
};

typedef struct test_run {
    const test_arguments *arguments;
    model model;
    fammm_design *null_design;
    fammm_cov *null_cov;
    fammm_fit *null, *full;
    fammm_lrt test;
    fammm_output *output;
} test_run;

/* With AIC and BIC moved to the log-likelihood that the test used. */
static fammm_fit_info as_tested(const fammm_fit *fit, double loglik)
{
    fammm_fit_info info = fammm_fit_inspect(fit);
    info.aic -= 2 * (loglik - info.loglik);
    info.bic -= 2 * (loglik - info.loglik);
    return info;
}

static json_t *test_json(const test_run *run)
{
    const fammm_lrt *test = &run->test;
    const fammm_fit_info null = as_tested(run->null, test->loglik_null);
    const fammm_fit_info full = as_tested(run->full, test->loglik_full);
    /* clang-format off */
    return json_pack("{so sI so so ss sI so ss sI so so so so so so so so}",
        "statistic", number_json(test->statistic),
        "df", (json_int_t)test->df,
        "p", number_json(test->p),
        "neg_log_10_p", number_json(0.0 - test->log_p / M_LN10),
        "method", test->reference_name,
        "simulations", (json_int_t)test->simulations,
        "lod", number_json(test->lod),
        "fitted_by", method_name(full.method),
        "n_obs", (json_int_t)full.rows,
        "loglik_null", number_json(test->loglik_null),
        "loglik_full", number_json(test->loglik_full),
        "aic_null", number_json(null.aic),
        "aic_full", number_json(full.aic),
        "bic_null", number_json(null.bic),
        "bic_full", number_json(full.bic),
        "notes_null", notes_json(run->null),
        "notes_full", notes_json(run->full));
    /* clang-format on */
}

static void print_model(const char *title, const char *formula, const char *residual,
                        const text_list *constraints, FILE *out)
{
    fprintf(out, "%s: %s\n", title, formula);
    if (residual)
        fprintf(out, "      with the residual %s\n", residual);
    for (size_t k = 0; k < constraints->count; k++)
        fprintf(out, "      with %s\n", constraints->items[k]);
}

static void print_criteria(const char *title, const fammm_fit *fit, double loglik, FILE *out)
{
    const fammm_fit_info info = as_tested(fit, loglik);
    fprintf(out, "  %s %11zu %15.3f %12.2f %12.2f\n", title, info.degrees_of_freedom, loglik,
            info.aic, info.bic);
}

static void print_test(const void *context, FILE *out)
{
    const test_run *run = context;
    const test_arguments *a = run->arguments;
    const model_arguments *full = &a->model;
    const fammm_lrt *test = &run->test;
    fprintf(out, "Likelihood-ratio test of %s fits to %zu rows\n",
            method_name(fammm_fit_inspect(run->full).method), fammm_fit_inspect(run->full).rows);
    print_model("Null", a->formula ? a->formula : full->formula,
                a->residual ? a->residual : full->residual,
                a->constraints.count ? &a->constraints : &full->constraints, out);
    print_model("Full", full->formula, full->residual, &full->constraints, out);
    fprintf(out, "\n%18s %15s %12s %12s\n", "Parameters", "Log-likelihood", "AIC", "BIC");
    print_criteria("null", run->null, test->loglik_null, out);
    print_criteria("full", run->full, test->loglik_full, out);
    fprintf(out, "\nStatistic %.4f on %.0f df   LOD %.3f   p", test->statistic, test->df,
            test->lod);
    print_p(test->log_p, 0, out);
    fprintf(out, " (%s", test->reference_name);
    if (test->simulations)
        fprintf(out, ", %zu simulations", test->simulations);
    fputs(")\n", out);
    if (test->simulations && test->p * (double)(test->simulations + 1) < 1.5)
        fputs("No simulated statistic was as large, so p may be far smaller.\n", out);
}

static fammm_status fit_and_test(test_run *run, fammm_error *err)
{
    const test_arguments *a = run->arguments;
    model *m = &run->model;
    if (!a->formula && !a->residual && !a->constraints.count)
        return usage_error(err, "give the null with --null-model, --null-residual or "
                                "--null-constrain");
    TRY(open_model(&a->model, &a->common, m, err));
    TRY(open_result(&a->common, &run->output, err));
    TRY(build_model(m, err));
    TRY(build_null_model(m, a->formula, a->residual, &a->constraints, &run->null_design,
                         &run->null_cov, err));
    TRY(fit_model(m, m->design, m->cov, &run->full, err));
    start_progress("fitting the null");
    TRY(fammm_fit_new(run->null_design, run->null_cov, m->fit_options, &run->null, err));
    start_progress("simulating");
    TRY(fammm_fit_compare(run->null, run->full, a->simulations, a->seed, m->fit_options, &run->test,
                          err));
    clear_progress();
    TRY(a->json ? write_json(test_json(run), run->output, err)
                : write_printed(print_test, run, run->output, err));
    return fammm_output_commit(1, &run->output, err);
}

static fammm_status run_test(const void *arguments, fammm_error *err)
{
    test_run run = {.arguments = arguments};
    const fammm_status status = fit_and_test(&run, err);
    fammm_output_free(run.output);
    fammm_fit_free(run.null);
    fammm_fit_free(run.full);
    fammm_design_free(run.null_design);
    fammm_cov_free(run.null_cov);
    close_model(&run.model);
    return status;
}

const command TEST_COMMAND = {
    .name = "test",
    .summary = "Test a model against a special case of it, by their likelihood ratio",
    .usage = "--data FILE --model FORMULA --null-model FORMULA [OPTION]...",
    .description =
        "Fit both models to the full model's rows. The null keeps every option that no --null "
        "option replaces. Tests of fixed effects need --ml. The p-value allows for a null on a "
        "boundary, such as a variance of 0. For example, for linkage:\n\n"
        "  fammm test --data people.tsv --pedigree study.fam --matrix IBD=locus.tsv \\\n"
        "    --model 'y ~ age + (1 | gr(id, cov = A)) + (1 | gr(id, cov = IBD))' \\\n"
        "    --null-constrain 'var(id.IBD) = 0'",
    .groups = {{"Full model", MODEL_OPTIONS, offsetof(test_arguments, model)},
               {"Test", TEST_OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(test_arguments, common)}},
    .size = sizeof(test_arguments),
    .run = run_test,
};
