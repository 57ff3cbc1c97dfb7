/* A fit for a person to read. */
#include "fit_report.h"
#include "printing.h"
#include "wording.h"

#include <math.h>
#include <string.h>

static constexpr int CELL = 12;

static void print_heading(const fit_report *report, FILE *out)
{
    static const char *const MODELS[] = {"Linear mixed model", "Binomial (logit) mixed model",
                                         "Poisson (log) mixed model"};
    static const char *const METHODS[] = {"", "REML", "maximum likelihood",
                                          "maximum likelihood (Laplace approximation)",
                                          "maximum likelihood (expectation propagation)"};
    const model_arguments *given = report->model;
    const fammm_fit *fit = report->fit;
    const fammm_fit_info info = fammm_fit_inspect(fit);
    fprintf(out, "%s fitted by %s\n", MODELS[info.family], METHODS[info.method]);
    fprintf(out, "Formula:    %s\n", given->formula);
    if (given->residual)
        fprintf(out, "Residual:   %s\n", given->residual);
    for (size_t k = 0; k < given->constraints.count; k++)
        fprintf(out, "Constraint: %s\n", given->constraints.items[k]);
    if (given->weights)
        fprintf(out, "Weights:    %s\n", given->weights);
    if (given->proband)
        fprintf(out, "Probands:   %s\n", given->proband);
    fprintf(out, "Data:       %s, %zu rows", given->data, info.rows);
    for (size_t t = 0, shown = 0; t < info.n_terms; t++)
        if (strcmp(info.term_names[t], "residual") != 0 || info.term_levels[t] < info.rows)
            fprintf(out, "%s%s %zu", shown++ ? ", " : "\nGroups:     ", info.term_names[t],
                    info.term_levels[t]);
    fprintf(out, "\n\nLog-likelihood %.3f   AIC %.2f   BIC %.2f   (%s %zu iteration%s)\n",
            info.loglik, info.aic, info.bic,
            fammm_fit_converged(fit) ? "converged in" : "NOT CONVERGED after", info.iterations,
            info.iterations == 1 ? "" : "s");
}

/* Characters, not bytes, so that accents keep the columns straight. */
static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

static int name_width(const fammm_fit *fit)
{
    int width = 12;
    for (fammm_part part = 0; part <= FAMMM_SHARE; part++)
        for (size_t i = 0; i < fammm_fit_count(fit, part); i++)
            width = (int)fmax(width, text_width(fammm_fit_get(fit, part, i).name));
    return width;
}

static void print_name(const char *name, int width, FILE *out)
{
    fprintf(out, "  %s%*s", name, width - text_width(name), "");
}

/* Five significant digits, without an exponent where that fits. */
static void print_value(double value, FILE *out)
{
    const double size = fabs(value);
    if (isnan(value))
        fprintf(out, " %*s", CELL, "-");
    else if (size == 0)
        fprintf(out, " %*d", CELL, 0);
    else if (size >= 1e-4 && size < 1e10)
        fprintf(out, " %*.*f", CELL, (int)fmax(0, 4 - floor(log10(size))), value);
    else
        fprintf(out, " %*.4e", CELL, value);
}

static void start_table(const char *title, int width, FILE *out)
{
    fprintf(out, "\n%s\n  %*s %*s %*s", title, width, "", CELL, "Estimate", CELL, "Std. error");
}

static void end_heading(const fit_report *report, fammm_part part, FILE *out)
{
    if (report->lower[part])
        fprintf(out, " %*s %*s", CELL, "CI lower", CELL, "CI upper");
    fputc('\n', out);
}

static void end_row(const fit_report *report, fammm_part part, size_t i, FILE *out)
{
    static const char *const STATES[] = {"", "  on the boundary", "  constrained"};
    if (report->lower[part]) {
        print_value(report->lower[part][i], out);
        print_value(report->upper[part][i], out);
    }
    fprintf(out, "%s\n", STATES[fammm_fit_get(report->fit, part, i).state]);
}

static void print_estimates(const fit_report *report, fammm_part part, const char *title, int width,
                            FILE *out)
{
    const fammm_fit *fit = report->fit;
    if (!fammm_fit_count(fit, part))
        return;
    start_table(title, width, out);
    end_heading(report, part, out);
    for (size_t i = 0; i < fammm_fit_count(fit, part); i++) {
        const fammm_fit_estimate one = fammm_fit_get(fit, part, i);
        print_name(one.name, width, out);
        print_value(one.value, out);
        print_value(one.se, out);
        end_row(report, part, i, out);
    }
}

static void print_fixed(const fit_report *report, int width, FILE *out)
{
    const size_t count = fammm_fit_count(report->fit, FAMMM_FIXED);
    if (!count)
        return;
    const bool has_df = !isnan(report->tests->denominator_df);
    start_table("Fixed effects:", width, out);
    if (has_df)
        fprintf(out, " %8s", "df");
    fprintf(out, " %8s %*s", has_df ? "t" : "z", CELL, "p");
    fputc('\n', out);
    for (size_t i = 0; i < count; i++) {
        const fammm_wald *test = &report->tests[i];
        print_name(fammm_fit_get(report->fit, FAMMM_FIXED, i).name, width, out);
        print_value(test->estimate, out);
        print_value(test->se, out);
        if (has_df)
            fprintf(out, " %8.1f", test->denominator_df);
        fprintf(out, " %8.2f", test->statistic);
        print_p(test->log_p, CELL, out);
        fputc('\n', out);
    }
}

static void print_contrast(const char *hypothesis, const fammm_wald *test, FILE *out)
{
    const bool has_df = !isnan(test->denominator_df);
    fprintf(out, "  %s\n    ", hypothesis);
    if (test->df == 1)
        fprintf(out, "left less right %.5g, std. error %.5g, %s %.2f", test->estimate, test->se,
                has_df ? "t" : "z", test->statistic);
    else
        fprintf(out, "%s %.3f on %.0f%s", has_df ? "F" : "chi-square", test->statistic, test->df,
                has_df ? "" : " df");
    if (has_df)
        fprintf(out, " %s %.1f df", test->df == 1 ? "on" : "and", test->denominator_df);
    fputs(", p", out);
    print_p(test->log_p, 0, out);
    fputc('\n', out);
}

static void print_summary(const void *context, FILE *out)
{
    const fit_report *report = context;
    static const char *const SHARES[] = {
        "Shares of the variance:",
        "Shares of the variance, on the latent (logit) scale, with pi^2/3 in the total:",
        "Shares of the variance, on the latent (log) scale:"};
    const fammm_fit *fit = report->fit;
    const fammm_fit_info info = fammm_fit_inspect(fit);
    const int width = name_width(fit);
    print_heading(report, out);
    print_estimates(report, FAMMM_VARIANCE, "Variance parameters:", width, out);
    print_estimates(report, FAMMM_SHARE, SHARES[info.family], width, out);
    print_fixed(report, width, out);
    for (size_t i = 0; report->contrasts && i < report->hypotheses->count; i++) {
        fputs(i ? "" : "\nWald tests:\n", out);
        print_contrast(report->hypotheses->items[i], &report->contrasts[i], out);
    }
    for (size_t i = 0; i < info.n_notes; i++)
        fprintf(out, "%s  - %s\n", i ? "" : "\nNotes:\n", reword(info.notes[i]));
}

fammm_status write_summary(const fit_report *report, fammm_output *output, fammm_error *err)
{
    return write_printed(print_summary, report, output, err);
}
