/* A scan from a host's own arrays: pairs of siblings, three variants, of which one acts.
 * Build: cc scan_arrays.c $(pkg-config --cflags --libs fammm) -lm */
#include <fammm/fammm.h>
#include <math.h>
#include <stdio.h>

static constexpr int PEOPLE = 200;
static constexpr int VARIANTS = 3;

int main(void)
{
    static double y[PEOPLE], intercept[PEOPLE], dosages[VARIANTS * PEOPLE];
    static int64_t family[PEOPLE];
    for (int i = 0; i < PEOPLE; i++) {
        const int pair = i / 2;
        for (int v = 0; v < VARIANTS; v++)
            dosages[v * PEOPLE + i] = (i * i + v * i) % (7 + 4 * v) % 3;
        family[i] = pair;
        intercept[i] = 1.0;
        y[i] = 0.5 * dosages[PEOPLE + i] + sin(pair * pair) + cos(i * i);
    }

    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_fit *fit = nullptr;
    fammm_genotypes *genotypes = nullptr;
    fammm_scan *scan = nullptr;
    fammm_error err;
    double beta[VARIANTS], se[VARIANTS], log_p[VARIANTS];
    /* Row i is sample i; fammm_design_set_people() allows visits and IDs. */
    const bool failed = fammm_design_new(PEOPLE, 1, y, intercept, nullptr, &design, &err) ||
                        fammm_cov_new(PEOPLE, &cov, &err) ||
                        fammm_cov_add_term(cov, "family", family, nullptr, &err) ||
                        fammm_fit_new(design, cov, nullptr, &fit, &err) ||
                        fammm_genotypes_from_dosages(PEOPLE, VARIANTS, dosages, nullptr, nullptr,
                                                     &genotypes, &err) ||
                        fammm_scan_new(fit, genotypes, nullptr, &scan, &err) ||
                        fammm_scan_collect(scan, VARIANTS, beta, se, log_p, &err);
    if (failed)
        (void)fprintf(stderr, "scan_arrays: %s\n", err.message);
    for (int v = 0; !failed && v < VARIANTS; v++)
        printf("variant %d: beta %6.3f (%.3f), p = %.2g\n", v + 1, beta[v], se[v], exp(log_p[v]));

    fammm_scan_free(scan);
    fammm_genotypes_free(genotypes);
    fammm_fit_free(fit);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return failed;
}
