/* fammm fit: one fit, as a summary or as JSON. */
#include "fit_report.h"
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct fit_arguments {
    model_arguments model;
    common_arguments common;
    bool json, ci;
    double level;
    int df;
    text_list contrasts, modifiers;
    const char *blups, *residuals, *save;
} fit_arguments;

static const option FIT_OPTIONS[] = {
    {.name = "--json",
     .kind = OPTION_FLAG,
     .offset = offsetof(fit_arguments, json),
     .help = "Write JSON, at full precision, instead of the summary"},
    {.name = "--ci",
     .kind = OPTION_FLAG,
     .offset = offsetof(fit_arguments, ci),
     .help = "Profile-likelihood intervals for variances, correlations and shares"},
    {.name = "--level",
     .kind = OPTION_NUMBER,
     .offset = offsetof(fit_arguments, level),
     .value = "X",
     .help = "Their coverage",
     .preset = "0.95",
     .min = 0.01,
     .max = 0.999999999},
    {.name = "--df",
     .kind = OPTION_CHOICE,
     .offset = offsetof(fit_arguments, df),
     .value = "none|satterthwaite|kenward-roger",
     .help = "Test fixed effects and contrasts by t and F, with these degrees of freedom",
     .preset = "none"},
    {.name = "--contrast",
     .kind = OPTION_LIST,
     .offset = offsetof(fit_arguments, contrasts),
     .value = "TEXT",
     .help = "A Wald test, such as 'age + age:sexM = 0'; join equations by ';' for a joint one"},
    {.name = "--blups",
     .kind = OPTION_TEXT,
     .offset = offsetof(fit_arguments, blups),
     .value = "FILE",
     .help = "Write the predicted random effects and their errors, of all relatives"},
    {.name = "--residuals",
     .kind = OPTION_TEXT,
     .offset = offsetof(fit_arguments, residuals),
     .value = "FILE",
     .help = "Write each row's fitted value and residual, with and without random effects"},
    {.name = "--save",
     .kind = OPTION_TEXT,
     .offset = offsetof(fit_arguments, save),
     .value = "FILE",
     .help = "Keep the fit and its data, for the --null of `fammm scan` and `fammm sets`"},
    {.name = "--interact",
     .kind = OPTION_LIST,
     .offset = offsetof(fit_arguments, modifiers),
     .value = "COLUMN",
     .help = "Save this column too, for a scan's --interact; those in the model are saved anyway"},
    {},
};

/* All that a run holds. */
typedef struct fit_run {
    const fit_arguments *arguments;
    model model;
    fammm_fit *fit;
    fit_report report;
    fammm_output *output, *blups, *residuals, *save;
} fit_run;

static fammm_status test_fixed(fit_run *run, fammm_error *err)
{
    const size_t count = fammm_fit_count(run->fit, FAMMM_FIXED);
    run->report.tests = calloc(count + 1, sizeof *run->report.tests);
    if (!run->report.tests)
        return no_memory(err);
    const fammm_df df =
        fammm_fit_converged(run->fit) ? (fammm_df)run->arguments->df : FAMMM_DF_NONE;
    return fammm_fit_test_fixed(run->fit, df, run->report.tests, err);
}

static fammm_status test_contrasts(fit_run *run, fammm_error *err)
{
    const text_list *hypotheses = run->report.hypotheses = &run->arguments->contrasts;
    run->report.contrasts = calloc(hypotheses->count + 1, sizeof *run->report.contrasts);
    if (!run->report.contrasts)
        return no_memory(err);
    for (size_t i = 0; i < hypotheses->count; i++)
        TRY(fammm_fit_test_hypothesis(run->fit, (fammm_df)run->arguments->df, hypotheses->items[i],
                                      &run->report.contrasts[i], err));
    return FAMMM_OK;
}

static fammm_status find_intervals(fit_run *run, fammm_error *err)
{
    run->report.level = run->arguments->level;
    for (fammm_part part = FAMMM_VARIANCE; part <= FAMMM_SHARE; part++) {
        const size_t count = fammm_fit_count(run->fit, part);
        double *lower = run->report.lower[part] = calloc(count + 1, sizeof *lower);
        double *upper = run->report.upper[part] = calloc(count + 1, sizeof *upper);
        if (!lower || !upper)
            return no_memory(err);
        start_progress(part == FAMMM_SHARE ? "profiling shares" : "profiling variances");
        TRY(fammm_fit_intervals(run->fit, part, run->arguments->level, run->model.fit_options,
                                lower, upper, err));
    }
    return FAMMM_OK;
}

/* The further inference and files that were asked for, from a fit that converged. */
static fammm_status follow_up(fit_run *run, fammm_error *err)
{
    TRY(test_contrasts(run, err));
    if (run->arguments->ci || option_given("--level"))
        TRY(find_intervals(run, err));
    if (run->blups)
        TRY(fammm_fit_write(run->fit, FAMMM_FIT_BLUPS, run->blups, err));
    if (run->residuals)
        TRY(fammm_fit_write(run->fit, FAMMM_FIT_RESIDUALS, run->residuals, err));
    return run->save ? fammm_fit_write(run->fit, FAMMM_FIT_SAVED, run->save, err) : FAMMM_OK;
}

static fammm_status write_report(fit_run *run, fammm_error *err)
{
    clear_progress();
    TRY(run->arguments->json ? write_fit_json(&run->report, run->output, err)
                             : write_summary(&run->report, run->output, err));
    fammm_output *const outputs[] = {run->output, run->blups, run->residuals, run->save};
    const size_t count =
        fammm_fit_converged(run->fit) ? sizeof outputs / sizeof(fammm_output *) : 1;
    return fammm_output_commit(count, outputs, err);
}

static fammm_status prepare_saving(fit_run *run, fammm_error *err)
{
    const fit_arguments *arguments = run->arguments;
    if (!arguments->save)
        return arguments->modifiers.count ? usage_error(err, "--interact needs --save") : FAMMM_OK;
    TRY(fammm_formula_options_set_text(run->model.options, FAMMM_FORMULA_MODIFIER,
                                       FAMMM_EVERY_COVARIATE, err));
    for (size_t k = 0; k < arguments->modifiers.count; k++)
        TRY(fammm_formula_options_set_text(run->model.options, FAMMM_FORMULA_MODIFIER,
                                           arguments->modifiers.items[k], err));
    return fammm_output_open(arguments->save, &run->save, err);
}

static fammm_status fit_and_report(fit_run *run, fammm_error *err)
{
    const fit_arguments *arguments = run->arguments;
    model *m = &run->model;
    TRY(open_model(&arguments->model, &arguments->common, m, err));
    TRY(open_result(&arguments->common, &run->output, err));
    if (arguments->blups)
        TRY(fammm_output_open(arguments->blups, &run->blups, err));
    if (arguments->residuals)
        TRY(fammm_output_open(arguments->residuals, &run->residuals, err));
    TRY(prepare_saving(run, err));
    TRY(build_model(m, err));
    start_progress("fitting");
    TRY(fammm_fit_new(m->design, m->cov, m->fit_options, &run->fit, err));
    run->report = (fit_report){.model = &arguments->model, .fit = run->fit};
    if (arguments->json || arguments->common.out || !isatty(STDOUT_FILENO))
        print_fit_notes(run->fit); /* a summary on the terminal shows them already */
    TRY(test_fixed(run, err));
    if (fammm_fit_converged(run->fit))
        TRY(follow_up(run, err));
    /* Where a failed fit stopped is worth seeing, but not keeping as a result. */
    if (fammm_fit_converged(run->fit) || !arguments->common.out)
        TRY(write_report(run, err));
    return require_convergence(run->fit, &arguments->model, err);
}

static fammm_status run_fit(const void *arguments, fammm_error *err)
{
    fit_run run = {.arguments = arguments};
    const fammm_status status = fit_and_report(&run, err);
    for (size_t part = 0; part < PARTS; part++) {
        free(run.report.lower[part]);
        free(run.report.upper[part]);
    }
    free(run.report.tests);
    free(run.report.contrasts);
    fammm_output_free(run.output);
    fammm_output_free(run.blups);
    fammm_output_free(run.residuals);
    fammm_output_free(run.save);
    fammm_fit_free(run.fit);
    close_model(&run.model);
    return status;
}

const command FIT_COMMAND = {
    .name = "fit",
    .summary = "Fit a mixed model: variance components, heritability and fixed effects",
    .usage = "--data FILE --model FORMULA [OPTION]...",
    .description =
        "Fit one model, by REML unless told otherwise. The share of the term with the matrix A is "
        "the heritability. A fit that does not converge exits with 1. For example:\n\n"
        "  fammm fit --data visits.tsv --pedigree study.fam \\\n"
        "    --model 'y ~ age + sex + (1 | gr(id, cov = A)) + (1 | id)'",
    .groups = {{"Model", MODEL_OPTIONS, offsetof(fit_arguments, model)},
               {"Results", FIT_OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(fit_arguments, common)}},
    .size = sizeof(fit_arguments),
    .run = run_fit,
};
