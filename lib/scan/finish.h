/* Finishing a variant that no expansion settles, by the cheapest exact way that its model has. */
#ifndef FAMMM_SCAN_FINISH_H
#define FAMMM_SCAN_FINISH_H

#include "scan/doubt.h"
#include "scan/surface.h"

/* What the threads share. Its tables are made by the first one that needs them. */
typedef struct fammm_survey fammm_survey;

/* At a tolerance of 0 it spares no start, and the surface may be empty. Free `out` on failure
 * too. */
FAMMM_NODISCARD fammm_status fammm_survey_new(const fammm_null *null, const fammm_surface *surface,
                                              fammm_promise promise, fammm_survey **out,
                                              fammm_error *err);
void fammm_survey_free(fammm_survey *survey);
/* How far the null's maximum lies above any other; 0 if every variant must be searched in full. */
double fammm_survey_lead(const fammm_survey *survey);

/* For one thread. */
typedef struct fammm_finisher fammm_finisher;

/* NULL without memory. */
fammm_finisher *fammm_finisher_new(fammm_survey *survey);
void fammm_finisher_free(fammm_finisher *finisher);

/* Whether finishing a variant costs less than a climb with second derivatives. */
FAMMM_NODISCARD fammm_status fammm_finisher_is_quick(fammm_finisher *finisher, bool *out,
                                                     fammm_error *err);

typedef struct fammm_finish {
    size_t count;             /* of the nested models */
    fammm_summit *summits;    /* where each starts; their effects are replaced */
    fammm_remedy remedies[2]; /* the least that each needs */

    /* Results. */
    size_t done;   /* the models that have a regular maximum */
    bool is_refit; /* more was done than to take a value */
} fammm_finish;

FAMMM_NODISCARD fammm_status fammm_finisher_run(fammm_finisher *finisher,
                                                const fammm_carriers *variant, fammm_finish *job,
                                                fammm_error *err);

#endif
