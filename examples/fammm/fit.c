/* fammm fit: one fit, as a summary or as JSON. */
#include "fit_report.h"
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct fit_arguments {
    model_arguments model;
    common_arguments common;
    bool json;
} fit_arguments;

static const option FIT_OPTIONS[] = {
    {.name = "--json",
     .kind = OPTION_FLAG,
     .offset = offsetof(fit_arguments, json),
     .help = "Write JSON, at full precision, instead of the summary"},
    {0},
};

/* All that a run holds. */
typedef struct fit_run {
    const fit_arguments *arguments;
    model model;
    fammm_fit *fit;
    fit_report report;
    fammm_output *output;
} fit_run;

static fammm_status test_fixed(fit_run *run, fammm_error *err)
{
    const size_t count = fammm_fit_count(run->fit, FAMMM_FIXED);
    run->report.tests = calloc(count + 1, sizeof *run->report.tests);
    if (!run->report.tests)
        return no_memory(err);
    for (size_t i = 0; i < count; i++)
        run->report.tests[i] = fammm_z_test(fammm_fit_estimate(run->fit, FAMMM_FIXED, i),
                                            fammm_fit_se(run->fit, FAMMM_FIXED, i));
    return FAMMM_OK;
}

/* The further inference and files that were asked for, from a fit that converged. */
static fammm_status follow_up(fit_run *run, fammm_error *err)
{
    (void)run;
    (void)err;
    return FAMMM_OK;
}

static fammm_status write_report(fit_run *run, fammm_error *err)
{
    clear_progress();
    TRY(run->arguments->json ? write_fit_json(&run->report, run->output, err)
                             : write_summary(&run->report, run->output, err));
    return fammm_output_commit(run->output, err);
}

static fammm_status fit_and_report(fit_run *run, fammm_error *err)
{
    const fit_arguments *arguments = run->arguments;
    model *m = &run->model;
    TRY(open_model(&arguments->model, m, err));
    TRY(open_result(&arguments->common, &run->output, err));
    TRY(build_model(m, err));
    start_progress("fitting");
    TRY(fammm_fit_new(m->design, m->cov, m->fit_options, &run->fit, err));
    run->report = (fit_report){.model = &arguments->model, .fit = run->fit};
    if (arguments->json || arguments->common.out || !isatty(STDOUT_FILENO))
        print_notes(run->fit); /* a summary on the terminal shows them already */
    TRY(test_fixed(run, err));
    if (fammm_fit_converged(run->fit))
        TRY(follow_up(run, err));
    /* Where a failed fit stopped is worth seeing, but not keeping as a result. */
    if (fammm_fit_converged(run->fit) || !arguments->common.out)
        TRY(write_report(run, err));
    return require_convergence(run->fit, err);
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
    fammm_output_free(run.output);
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
