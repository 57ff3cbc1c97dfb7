/* What both reproduced studies share: a simulated cohort of an exact size, fits, and tallies. */
#ifndef FAMMM_STUDIES_COHORT_H
#define FAMMM_STUDIES_COHORT_H

#include <fammm/fammm.h>

/* Every call is given this, and its status goes to check(), which ends the program on a failure. */
extern fammm_error err;
void check(fammm_status status);
/* End the program with a failure unless a result is as theory says. */
void expect(bool holds, const char *what);
/* Zeroed. */
void *allocate(size_t count, size_t size);
double cpu_seconds(void);

typedef struct cohort {
    size_t people, families, smallest_family;
    size_t visits, variants, causal;
    double causal_variance; /* of each causal variant */
    uint64_t seed;
} cohort;

/* Families of unequal size. Cohorts that differ only in `causal` have the same genotypes. */
fammm_study *simulate_cohort(const cohort *shape);
bool is_causal(const fammm_study *study, const char *marker);

static constexpr int NAME_ROOM = 32;

/* A model without its response. The others may be NULL. */
typedef struct model {
    const char *right_side, *residual, *constraint;
    const fammm_matrix *matrix; /* called K */
} model;

/* Add a new replicate to the study's table, and give its column's name. `values` ends in NULL. */
void draw_trait(fammm_study *study, model truth, const char *const *values, char name[NAME_ROOM]);
void build_model(const fammm_study *study, const fammm_table *table, const char *response, model m,
                 fammm_design **design, fammm_cov **cov);
fammm_fit *fit_model(const fammm_study *study, const fammm_table *table, const char *response,
                     model m, fammm_method method);
fammm_scan *start_scan(const fammm_fit *fit, fammm_genotypes *genotypes, fammm_scan_test test);

/* A number from each replicate. Start from {}. */
typedef struct tally {
    double count, sum, squares, largest;
} tally;

void tally_add(tally *t, double value);
double tally_mean(const tally *t);
double tally_deviation(const tally *t);
/* Of the mean. */
double tally_error(const tally *t);

#endif
