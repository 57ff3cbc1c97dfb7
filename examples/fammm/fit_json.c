/* A fit as JSON. */
#include "fit_report.h"
#include "json.h"
#include "printing.h"

#include <math.h>

static json_t *interval_json(const fit_report *report, fammm_part part, size_t i)
{
    if (!report->lower[part] || (isnan(report->lower[part][i]) && isnan(report->upper[part][i])))
        return json_null();
    return json_pack("[oo]", number_json(report->lower[part][i]),
                     number_json(report->upper[part][i]));
}

static json_t *fixed_json(const fit_report *report, size_t i)
{
    const fammm_wald *test = &report->tests[i];
    /* clang-format off */
    return json_pack("{so so so so so so so so}",
        "name", text_json(fammm_fit_get(report->fit, FAMMM_FIXED, i).name),
        "estimate", number_json(test->estimate),
        "se", number_json(test->se),
        "z", number_json(test->statistic),
        "p", number_json(test->p),
        "neg_log_10_p", number_json(0.0 - test->log_p / M_LN10),
        "df", number_json(test->denominator_df),
        "ci", interval_json(report, FAMMM_FIXED, i));
    /* clang-format on */
}

static json_t *estimate_json(const fit_report *report, fammm_part part, size_t i)
{
    const fammm_fit_estimate one = fammm_fit_get(report->fit, part, i);
    /* clang-format off */
    return json_pack("{so so so so sb sb}",
        "name", text_json(one.name),
        "estimate", number_json(one.value),
        "se", number_json(one.se),
        "ci", interval_json(report, part, i),
        "boundary", one.state == FAMMM_STATE_BOUNDARY,
        "constrained", one.state == FAMMM_STATE_CONSTRAINED);
    /* clang-format on */
}

static json_t *part_json(const fit_report *report, fammm_part part)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < fammm_fit_count(report->fit, part); i++)
        rows = append_json(rows, part == FAMMM_FIXED ? fixed_json(report, i)
                                                     : estimate_json(report, part, i));
    return rows;
}

static json_t *contrasts_json(const fit_report *report)
{
    json_t *rows = json_array();
    for (size_t i = 0; report->contrasts && i < report->hypotheses->count; i++) {
        const fammm_wald *test = &report->contrasts[i];
        /* clang-format off */
        rows = append_json(rows, json_pack("{so so so so sI so so so}",
            "name", text_json(report->hypotheses->items[i]),
            "estimate", number_json(test->estimate),
            "se", number_json(test->se),
            "statistic", number_json(test->statistic),
            "df", (json_int_t)test->df,
            "denominator_df", number_json(test->denominator_df),
            "p", number_json(test->p),
            "neg_log_10_p", number_json(0.0 - test->log_p / M_LN10)));
        /* clang-format on */
    }
    return rows;
}

static json_t *groups_json(const fammm_fit *fit)
{
    const fammm_fit_info info = fammm_fit_inspect(fit);
    json_t *groups = json_array();
    for (size_t t = 0; t < info.n_terms; t++)
        groups = append_json(groups, json_pack("{so sI}", "name", text_json(info.term_names[t]),
                                               "levels", (json_int_t)info.term_levels[t]));
    return groups;
}

fammm_status write_fit_json(const fit_report *report, fammm_output *output, fammm_error *err)
{
    const fammm_fit *fit = report->fit;
    const fammm_fit_info info = fammm_fit_inspect(fit);
    /* clang-format off */
    json_t *value = json_pack("{so ss ss sI so so so sb sI so so so so so ss so so}",
        "formula", text_json(report->model->formula),
        "method", method_name(info.method),
        "family", family_name(info.family),
        "n_obs", (json_int_t)info.rows,
        "loglik", number_json(info.loglik),
        "aic", number_json(info.aic),
        "bic", number_json(info.bic),
        "converged", fammm_fit_converged(fit),
        "iterations", (json_int_t)info.iterations,
        "terms", groups_json(fit),
        "fixed", part_json(report, FAMMM_FIXED),
        "contrasts", contrasts_json(report),
        "variance", part_json(report, FAMMM_VARIANCE),
        "shares", part_json(report, FAMMM_SHARE),
        "shares_scale", info.family == FAMMM_GAUSSIAN ? "observed" : "latent",
        "level", number_json(report->lower[FAMMM_SHARE] ? report->level : NAN),
        "notes", notes_json(fit));
    /* clang-format on */
    return write_json(value, output, err);
}
