/* What `fammm fit` prints. */
#ifndef FAMMM_PROGRAM_FIT_REPORT_H
#define FAMMM_PROGRAM_FIT_REPORT_H

#include "model.h"

static constexpr int PARTS = FAMMM_SHARE + 1;

typedef struct fit_report {
    const model_arguments *model;
    const fammm_fit *fit;
    fammm_wald *tests;                   /* one for each fixed effect */
    double *lower[PARTS], *upper[PARTS]; /* intervals for each part, or NULL */
    double level;                        /* their coverage */
    const text_list *hypotheses;
    fammm_wald *contrasts; /* one for each hypothesis, or NULL */
} fit_report;

/* Failures of writing stay with the output, until it is committed. */
fammm_status write_summary(const fit_report *report, fammm_output *output, fammm_error *err);
fammm_status write_fit_json(const fit_report *report, fammm_output *output, fammm_error *err);

#endif
