/* The mean of three sibling pairs, by generalised least squares at known variances.
 * Build: cc gls_solve.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>

int main(void)
{
    const double y[] = {1, 3, 4, 8, 9, 11}, ones[] = {1, 1, 1, 1, 1, 1};
    const int64_t family[] = {0, 0, 1, 1, 2, 2};
    const double parameters[] = {14, 4}; /* var(family), var(residual) */
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_error err;
    double mean, variance, logdet;

    const bool failed =
        fammm_design_new(6, 1, y, ones, nullptr, &design, &err) || fammm_cov_new(6, &cov, &err) ||
        fammm_cov_add_term(cov, "family", family, nullptr, &err) ||
        fammm_gls_solve(design, cov, parameters, &mean, &variance, &logdet, nullptr, &err);
    if (failed)
        fprintf(stderr, "gls_solve: %s\n", err.message);
    else /* 6, 32 / 6 and 3 log(32 * 4) */
        printf("mean %.2f, its variance %.2f, log|V| %.2f\n", mean, variance, logdet);
    fammm_cov_free(cov);
    fammm_design_free(design);
    return failed;
}
