/* Watch restricted IGLS converge on families of unequal size.
 * Build: cc igls_steps.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>

int main(void)
{
    const double y[] = {1, 3, 2, 4, 8, 9, 11, 5}, ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
    const int64_t family[] = {0, 0, 0, 1, 1, 2, 2, 3};
    double parameters[] = {1, 1}; /* var(family), var(residual) */
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_error err;

    bool failed = fammm_design_new(8, 1, y, ones, nullptr, &design, &err) ||
                  fammm_cov_new(8, &cov, &err) ||
                  fammm_cov_add_term(cov, "family", family, nullptr, &err);
    for (int step = 1; !failed && step <= 5; step++) {
        double loglik;
        failed = fammm_varcomp_step(design, cov, true, parameters, parameters, &loglik, &err);
        if (!failed)
            printf("from log-likelihood %.5f to variances %.4f and %.4f\n", loglik, parameters[0],
                   parameters[1]);
    }
    if (failed)
        fprintf(stderr, "igls_steps: %s\n", err.message);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return failed;
}
