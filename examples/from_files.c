/* The calls that most hosts need: fit a model to files, and scan.
 * usage: from_files DATA PEDIGREE GENOTYPES FORMULA
 * Build: cc from_files.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>

static void print_shares(const fammm_fit *fit)
{
    if (!fammm_fit_converged(fit))
        puts("not converged");
    for (size_t i = 0; i < fammm_fit_count(fit, FAMMM_SHARE); i++) {
        const fammm_fit_estimate share = fammm_fit_get(fit, FAMMM_SHARE, i);
        printf("%s %.3f (%.3f)\n", share.name, share.value, share.se);
    }
}

static int print_result(const fammm_scan_result *result, void *)
{
    return printf("%s %g %g\n", result->marker, result->beta, result->log_p) < 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        (void)fputs("usage: from_files DATA PEDIGREE GENOTYPES FORMULA\n", stderr);
        return 2;
    }
    fammm_table *table = nullptr;
    fammm_pedigree *pedigree = nullptr;
    fammm_formula_options *options = nullptr;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    fammm_fit *fit = nullptr;
    fammm_genotypes *genotypes = nullptr;
    fammm_scan *scan = nullptr;
    fammm_error err;

    bool failed = fammm_table_read(argv[1], &table, &err) ||
                  fammm_pedigree_read(argv[2], &pedigree, &err) ||
                  fammm_formula_options_new(&options, &err);
    fammm_formula_options_set_pedigree(options, pedigree);
    failed = failed || fammm_formula_build(table, argv[4], options, &design, &cov, &err) ||
             fammm_fit_new(design, cov, nullptr, &fit, &err);
    if (!failed)
        print_shares(fit);
    failed = failed || fammm_genotypes_open(1, (const char *[]){argv[3]}, &genotypes, &err) ||
             fammm_scan_new(fit, genotypes, nullptr, &scan, &err) ||
             fammm_scan_run(scan, print_result, nullptr, &err);
    if (failed)
        (void)fprintf(stderr, "from_files: %s\n", err.message);

    fammm_scan_free(scan);
    fammm_genotypes_free(genotypes);
    fammm_fit_free(fit);
    fammm_cov_free(cov);
    fammm_design_free(design);
    fammm_formula_options_free(options);
    fammm_pedigree_free(pedigree);
    fammm_table_free(table);
    return failed;
}
