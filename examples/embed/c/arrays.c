/* Fit and scan from arrays. Build: cc arrays.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>
/* Three families of two parents and two children; -1 is an unknown parent. */
static const int64_t FATHER[] = {-1, -1, 0, 0, -1, -1, 4, 4, -1, -1, 8, 8};
static const int64_t MOTHER[] = {-1, -1, 1, 1, -1, -1, 5, 5, -1, -1, 9, 9};
static const int64_t PERSON[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static const double Y[] = {5.1, 3.2, 5.9, 3.8, 2.4, 4.6, 1.9, 4.0, 6.3, 4.1, 4.4, 6.8};
static const double ONES[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
static const double DOSAGES[] = {1, 0, 1, 0, 1, 1, 0, 2, 1, 1, 1, 2};

int main(void)
{
    fammm_pedigree *pedigree = nullptr;
    fammm_matrix *additive = nullptr;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_fit *fit = nullptr;
    fammm_genotypes *genotypes = nullptr;
    fammm_scan *scan = nullptr;
    fammm_error err;
    double beta = 0, log_p = 0;
    const bool failed =
        fammm_pedigree_new(12, FATHER, MOTHER, nullptr, nullptr, nullptr, &pedigree, &err) ||
        fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &additive, &err) ||
        fammm_design_new(12, 1, Y, ONES, nullptr, &design, &err) || fammm_cov_new(12, &cov, &err) ||
        fammm_cov_add_term(cov, "id.A", PERSON, additive, &err) ||
        fammm_fit_new(design, cov, nullptr, &fit, &err) ||
        fammm_genotypes_from_dosages(12, 1, DOSAGES, nullptr, nullptr, &genotypes, &err) ||
        fammm_scan_new(fit, genotypes, nullptr, &scan, &err) ||
        fammm_scan_collect(scan, 1, &beta, nullptr, &log_p, &err);
    if (failed)
        fprintf(stderr, "arrays: %s\n", err.message);
    else
        printf("h2 %f beta %f log_p %f\n", fammm_fit_get(fit, FAMMM_SHARE, 0).value, beta, log_p);
    fammm_scan_free(scan), fammm_genotypes_free(genotypes), fammm_fit_free(fit);
    fammm_cov_free(cov), fammm_design_free(design);
    fammm_matrix_free(additive), fammm_pedigree_free(pedigree);
    return failed;
}
