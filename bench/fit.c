/* The time of a REML fit within the library, and of all its profile intervals if asked.
 * Usage: fit TABLE PEDIGREE FORMULA RESIDUAL [intervals] */
#include "timing.h"

#include <fammm/fammm.h>

static constexpr int MAX_ESTIMATES = 256;

typedef struct model {
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit *fit;
} model;

static void fit(void *context)
{
    fammm_error err;
    model *m = context;
    fammm_fit_free(m->fit);
    OR_EXIT(fammm_fit_new(m->design, m->cov, nullptr, &m->fit, &err));
}

static void profile(void *context)
{
    fammm_error err;
    const model *m = context;
    double lower[MAX_ESTIMATES], upper[MAX_ESTIMATES];
    for (fammm_part part = FAMMM_VARIANCE; part <= FAMMM_SHARE; part++) {
        if (fammm_fit_count(m->fit, part) > MAX_ESTIMATES)
            exit(EXIT_FAILURE);
        OR_EXIT(fammm_fit_intervals(m->fit, part, 0.95, nullptr, lower, upper, &err));
    }
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    fammm_error err;
    fammm_table *table;
    fammm_pedigree *pedigree;
    fammm_formula_options *options;
    model m = {};
    OR_EXIT(fammm_table_read(argv[1], &table, &err));
    OR_EXIT(fammm_pedigree_read(argv[2], &pedigree, &err));
    OR_EXIT(fammm_formula_options_new(&options, &err));
    fammm_formula_options_set_pedigree(options, pedigree);
    OR_EXIT(fammm_formula_options_set_text(options, FAMMM_FORMULA_RESIDUAL, argv[4], &err));
    OR_EXIT(fammm_formula_build(table, argv[3], options, &m.design, &m.cov, &err));
    printf("seconds %g\n", best_seconds(fit, &m, 0.3));
    printf("loglik %.6f\n", fammm_fit_inspect(m.fit).loglik);
    if (argc > 5)
        printf("intervals %g\n", best_seconds(profile, &m, 0.3));
    const bool converged = fammm_fit_converged(m.fit);
    fammm_fit_free(m.fit);
    fammm_cov_free(m.cov);
    fammm_design_free(m.design);
    fammm_formula_options_free(options);
    fammm_pedigree_free(pedigree);
    fammm_table_free(table);
    return converged ? 0 : 1;
}
