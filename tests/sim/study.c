#include "sim/study.h"
#include "linalg/matrix.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>

typedef struct setting {
    fammm_study_number which;
    double value;
} setting;

#define SETTINGS(...)                                                                              \
    sizeof((setting[]){__VA_ARGS__}) / sizeof(setting), (setting[])                                \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define TEXTS(...) ((const char *const[]){__VA_ARGS__})

static fammm_study *new_study(const fammm_pedigree *pedigree, uint64_t seed, size_t count,
                              const setting *settings)
{
    fammm_error err;
    fammm_study_options *options;
    fammm_study *study;
    ASSERT_OK(fammm_study_options_new(&options, &err));
    for (size_t k = 0; k < count; k++)
        ASSERT_OK(
            fammm_study_options_set_number(options, settings[k].which, settings[k].value, &err));
    ASSERT_OK(fammm_study_new(pedigree, options, seed, &study, &err));
    fammm_study_options_free(options);
    return study;
}

START_TEST(families_have_the_size_asked_and_hang_together)
{
    fammm_error err;
    fammm_matrix *a;
    int32_t label[10 * 30];
    size_t families;
    fammm_study *study =
        new_study(nullptr, _i,
                  SETTINGS({FAMMM_STUDY_FAMILIES, 10}, {FAMMM_STUDY_FAMILY_SIZE, _i},
                           {FAMMM_STUDY_TWIN_RATE, 0.2}, {FAMMM_STUDY_VISITS, 2}));
    ck_assert_uint_eq(fammm_pedigree_inspect(fammm_study_inspect(study).pedigree).n_members,
                      (size_t)_i * 10);
    ck_assert_uint_eq(fammm_table_inspect(fammm_study_inspect(study).table).rows, (size_t)_i * 20);
    ASSERT_OK(fammm_pedigree_matrix(fammm_study_inspect(study).pedigree, FAMMM_ADDITIVE, &a, &err));
    families = fammm_matrix_components(a, label);
    ck_assert_uint_eq(families, _i == 2 ? 20 : 10); /* two people are a couple */
    fammm_matrix_free(a);
    fammm_study_free(study);
}
END_TEST

/* With p = 1/2, the mean of (g_i - 1)(g_j - 1) is A_ij / 2, and a product's variance is below 1. */
START_TEST(dropped_genes_covary_as_the_pedigree_says)
{
    constexpr int N = 7;
    constexpr int M = 40000;
    const int64_t father[N] = {3, 3, 0, -1, -1, 3, -1}, mother[N] = {4, 4, 5, -1, -1, 4, 5};
    const int64_t twin[N] = {1, 1};
    fammm_error err;
    fammm_pedigree *pedigree;
    fammm_matrix *a;
    fammm_genotypes *genotypes;
    ASSERT_OK(fammm_pedigree_new(N, father, mother, nullptr, twin, nullptr, &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &a, &err));
    fammm_study *study = new_study(
        pedigree, 1, SETTINGS({FAMMM_STUDY_VARIANTS, M}, {FAMMM_STUDY_MIN_FREQUENCY, 0.5}));
    ASSERT_OK(fammm_study_genotypes(study, &genotypes, &err));
    fammm_study_free(study);
    double sum[N][N] = {}, g[N];
    const fammm_site *site;
    while (fammm_genotypes_next(genotypes, &site, g, &err) == FAMMM_OK && site)
        for (size_t i = 0; i < N; i++)
            for (size_t j = 0; j < N; j++)
                sum[i][j] += (g[i] - 1) * (g[j] - 1);
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            ck_assert_double_eq_tol(sum[i][j] / M, fammm_matrix_get(a, i, j) / 2, 3 / sqrt(M));
    ck_assert_double_eq(sum[0][1], sum[0][0]);
    fammm_genotypes_free(genotypes);
    fammm_matrix_free(a);
    fammm_pedigree_free(pedigree);
}
END_TEST

/* Without noise, y is the fixed part plus the causal variant's centred effect, exactly. */
START_TEST(the_trait_follows_the_recorded_truth)
{
    constexpr int N = 800;
    static double y[N], age[N], g[N];
    fammm_error err;
    fammm_genotypes *genotypes;
    const fammm_site *site;
    fammm_study *study =
        new_study(nullptr, 2,
                  SETTINGS({FAMMM_STUDY_VARIANTS, 1}, {FAMMM_STUDY_CAUSAL, 1},
                           {FAMMM_STUDY_CAUSAL_VARIANCE, 2}, {FAMMM_STUDY_MIN_FREQUENCY, 0.5}));
    ASSERT_OK(fammm_study_add_trait(study, "y~age", nullptr, 2,
                                    TEXTS("age = 3", "var( residual )=0"), &err));
    ASSERT_OK(fammm_table_get_numbers(fammm_study_inspect(study).table, "y", y, &err));
    ASSERT_OK(fammm_table_get_numbers(fammm_study_inspect(study).table, "age", age, &err));
    ASSERT_OK(fammm_study_genotypes(study, &genotypes, &err));
    ASSERT_OK(fammm_genotypes_next(genotypes, &site, g, &err));
    ck_assert_uint_eq(fammm_study_inspect(study).n_truths, 4);
    ck_assert_str_eq(fammm_study_inspect(study).truths[0].name, site->marker);
    ck_assert_double_eq(fammm_study_inspect(study).truths[0].value, 2.0);
    for (size_t i = 0; i < N; i++)
        ck_assert_double_eq_tol(y[i], 3 * age[i] + 2 * (g[i] - 1), 1e-10);
    fammm_genotypes_free(genotypes);
    fammm_study_free(study);
}
END_TEST

START_TEST(wrong_requests_are_explained_and_change_nothing)
{
    fammm_error err;
    fammm_study *study = new_study(nullptr, 1, 0, nullptr);
    ASSERT_FAILS(fammm_study_options_set_number(&study->options, FAMMM_STUDY_VISITS, 1.5, &err),
                 FAMMM_ERR_ARGUMENT, "a whole number from 1");
    ASSERT_FAILS(fammm_study_add_trait(study, "log(y) ~ 1", nullptr, 0, nullptr, &err),
                 FAMMM_ERR_MODEL, "the trait's name");
    ASSERT_FAILS(fammm_study_add_trait(study, "y ~ sex", nullptr, 1, TEXTS("sex=1"), &err),
                 FAMMM_ERR_MODEL, "(Intercept), sexM, var(residual)");
    ASSERT_FAILS(fammm_study_add_trait(study, "y ~ sex", nullptr, 1, TEXTS("sexM"), &err),
                 FAMMM_ERR_MODEL, "NAME = NUMBER");
    ck_assert_int_ne(fammm_study_add_trait(study, "age ~ 1", nullptr, 0, nullptr, &err), FAMMM_OK);
    ck_assert_uint_eq(fammm_study_inspect(study).n_truths, 0);
    ck_assert_uint_eq(fammm_table_inspect(fammm_study_inspect(study).table).columns, 8);
    fammm_study_free(study);
}
END_TEST

static fammm_status simulate_and_save(void *options, fammm_error *err)
{
    fammm_study *study;
    fammm_status status = fammm_study_new(nullptr, options, 1, &study, err);
    if (status == FAMMM_OK)
        status = fammm_study_add_trait(study, "y ~ (1|gr(id,cov=A))", nullptr, 0, nullptr, err);
    if (status == FAMMM_OK)
        status = fammm_study_save(study, "study", nullptr, nullptr, err);
    fammm_study_free(study);
    return status;
}

START_TEST(any_allocation_may_fail)
{
    fammm_study *study = new_study(
        nullptr, 1,
        SETTINGS({FAMMM_STUDY_FAMILIES, 2}, {FAMMM_STUDY_VARIANTS, 3}, {FAMMM_STUDY_CAUSAL, 1}));
    enter_scratch_folder();
    fail_every_allocation(simulate_and_save, &study->options);
    ck_assert_uint_eq(count_scratch_files(), 6);
    leave_scratch_folder();
    fammm_study_free(study);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, families_have_the_size_asked_and_hang_together, 1, 31);
    tcase_add_test(tests, dropped_genes_covary_as_the_pedigree_says);
    tcase_add_test(tests, the_trait_follows_the_recorded_truth);
    tcase_add_test(tests, wrong_requests_are_explained_and_change_nothing);
    tcase_add_test(tests, any_allocation_may_fail);
}
