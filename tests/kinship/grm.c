/* The GRM against its definition, with tiles and passes far smaller than usual. */
#include "dist/random.h"
#include "kinship/grm_tiles.h"
#include "linalg/matrix.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int N = 45;
static constexpr int M = 700;

static double dosage[M][N];
static fammm_site sites[M];

/* Some variants are monomorphic, some wholly missing, and some have fractional dosages. Two people
 * share more missing calls than a byte can count. */
static fammm_genotypes *draw_genotypes(void)
{
    static const char *const CHROMOSOMES[] = {"1", "chr2", "3", "X"};
    fammm_random random = fammm_random_start(1, 0);
    for (size_t k = 0; k < M; k++) {
        const double p = k % 50 ? fammm_random_uniform(&random) : 0.0;
        sites[k].chromosome = CHROMOSOMES[4 * k / M];
        for (size_t i = 0; i < N; i++) {
            dosage[k][i] = fammm_random_binomial(&random, 2, p) * (k % 7 ? 1.0 : 0.9);
            if (k == 3 || fammm_random_uniform(&random) < (i < 2 ? 0.9 : 0.1))
                dosage[k][i] = NAN;
        }
    }
    fammm_error err;
    fammm_genotypes *genotypes;
    ASSERT_OK(fammm_genotypes_from_dosages(N, M, dosage[0], nullptr, sites, &genotypes, &err));
    return genotypes;
}

static double frequency(size_t k)
{
    double sum = 0.0, count = 0.0;
    for (size_t i = 0; i < N; i++)
        if (!isnan(dosage[k][i])) {
            sum += dosage[k][i];
            count += 2.0;
        }
    return count > 0.0 ? sum / count : 0.0;
}

static void assert_as_defined(const fammm_matrix *grm, const fammm_grm_options *options,
                              bool skip_2)
{
    double p[M], worst = 0.0;
    for (size_t k = 0; k < M; k++)
        p[k] = 4 * k / M == 3 || (skip_2 && 4 * k / M == 1) ? 0.0 : frequency(k);
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++) {
            double sum = 0.0, count = 0.0;
            for (size_t k = 0; k < M; k++) {
                const double minor = fmin(p[k], 1 - p[k]);
                if (minor == 0.0 || minor < options->min_frequency)
                    continue;
                const double product = (dosage[k][i] - 2 * p[k]) * (dosage[k][j] - 2 * p[k]);
                sum += isnan(product) ? 0.0 : product / (2 * p[k] * (1 - p[k]));
                count += options->mean_imputation || !isnan(product);
            }
            const double expected = i != j && sum / count < options->threshold ? 0.0 : sum / count;
            const double error = fabs(fammm_matrix_get(grm, i, j) - expected);
            worst = error <= worst ? worst : error;
        }
    ck_assert_double_le(worst, 1e-6);
}

static void use_small_tiles(fammm_grm *grm, size_t tile)
{
    grm->options.tile = tile;
    grm->options.pass_bytes = 4000;
    grm->options.dense_share = 0.0;
}

START_TEST(every_kind_matches_the_definition)
{
    fammm_error err;
    fammm_genotypes *genotypes = draw_genotypes();
    fammm_grm *estimator;
    fammm_matrix *grm[4];
    fammm_genotypes_set_threads(genotypes, 1 + _i % 3);
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    ASSERT_OK(fammm_grm_compute(estimator, "1", true, &grm[0], &err)); /* sums to be forgotten */
    fammm_matrix_free(grm[0]);
    use_small_tiles(estimator, _i & 1 ? 8 : 256);
    ASSERT_OK(fammm_grm_set_number(estimator, FAMMM_GRM_THRESHOLD, _i & 2 ? 0.05 : NAN, &err));
    fammm_grm_set_mean_imputation(estimator, _i & 4);
    ASSERT_OK(fammm_grm_set_number(estimator, FAMMM_GRM_MIN_FREQUENCY, _i & 8 ? 0.11 : 0.0, &err));
    ASSERT_OK(fammm_grm_compute(estimator, nullptr, false, &grm[0], &err));
    ASSERT_OK(fammm_grm_compute(estimator, "X", true, &grm[1], &err));
    ASSERT_OK(fammm_grm_compute(estimator, "2", false, &grm[2], &err));
    ASSERT_OK(fammm_grm_compute(estimator, "02", true, &grm[3], &err));
    for (size_t k = 0; k < 4; k++) {
        assert_as_defined(grm[k], &estimator->options, k >= 2);
        ck_assert((fammm_matrix_sparse(grm[k]) != nullptr) == ((_i & 2) != 0));
        fammm_matrix_free(grm[k]);
    }
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

/* People, so that groups take the most patterns, and a last word is partial. */
static constexpr int MANY = 1043;
static constexpr int LONG = 1100; /* variants, in two batches */

/* Hard calls, in runs of singletons, of rare variants, and of common ones with many missing. */
static void draw_calls(double (*calls)[MANY], double (*z)[MANY])
{
    fammm_random random = fammm_random_start(2, 0);
    for (size_t k = 0; k < LONG; k++) {
        const size_t kind = k / 90 % 4;
        const double p = (double[]){0.0, 0.99, 0.5, fammm_random_uniform(&random)}[kind];
        double sum = 0.0, count = 0.0;
        for (size_t i = 0; i < MANY; i++) {
            const bool missing = kind == 2 && fammm_random_uniform(&random) < 0.25;
            calls[k][i] = i == k % MANY ? 1 : missing ? NAN : fammm_random_binomial(&random, 2, p);
            sum += isnan(calls[k][i]) ? 0.0 : calls[k][i];
            count += !isnan(calls[k][i]);
        }
        const double mean = sum / count;
        for (size_t i = 0; i < MANY; i++)
            z[k][i] = (calls[k][i] - mean) / sqrt(mean * (1.0 - mean / 2.0));
    }
}

static double defined_entry(double (*z)[MANY], size_t i, size_t j)
{
    double sum = 0.0, count = 0.0;
    for (size_t k = 0; k < LONG; k++)
        if (!isnan(z[k][i] * z[k][j])) {
            sum += z[k][i] * z[k][j];
            count++;
        }
    return sum / count;
}

START_TEST(patterns_of_calls_match_the_definition_on_any_threads)
{
    static double calls[LONG][MANY], z[LONG][MANY];
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_matrix *grm[2];
    fammm_grm *estimator;
    draw_calls(calls, z);
    ASSERT_OK(
        fammm_genotypes_from_dosages(MANY, LONG, calls[0], nullptr, nullptr, &genotypes, &err));
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    use_small_tiles(estimator, _i ? 400 : 1100);
    for (size_t k = 0; k < 2; k++) {
        fammm_genotypes_set_threads(genotypes, 1 + 2 * k);
        ASSERT_OK(fammm_grm_compute(estimator, nullptr, false, &grm[k], &err));
    }
    size_t wrong = 0;
    for (size_t i = 0; i < MANY; i++)
        for (size_t j = i % 97; j < MANY; j += 97) {
            const double got = fammm_matrix_get(grm[0], i, j);
            wrong += !(fabs(got - defined_entry(z, i, j)) < 1e-6);
            wrong += got != fammm_matrix_get(grm[1], i, j);
        }
    ck_assert_uint_eq(wrong, 0);
    fammm_matrix_free(grm[0]);
    fammm_matrix_free(grm[1]);
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

/* Repeating the variants leaves every mean as it is, while the sums grow through many batches. */
START_TEST(accuracy_does_not_fall_with_the_number_of_variants)
{
    constexpr int REPEATS = 60;
    static double repeated[REPEATS][M][N];
    static fammm_site repeated_sites[REPEATS][M];
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_grm *estimator;
    fammm_matrix *grm;
    const bool leaves_out = _i == 4; /* all the repeats, by subtraction */
    fammm_genotypes_free(draw_genotypes());
    for (size_t r = 0; r < REPEATS; r++) {
        memcpy(repeated[r], dosage, sizeof dosage);
        for (size_t k = 0; k < M; k++)
            repeated_sites[r][k].chromosome = leaves_out && r ? "9" : sites[k].chromosome;
    }
    ASSERT_OK(fammm_genotypes_from_dosages(N, (size_t)REPEATS * M, repeated[0][0], nullptr,
                                           repeated_sites[0], &genotypes, &err));
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    if (_i & 1)
        use_small_tiles(estimator, 16);
    ASSERT_OK(fammm_grm_set_number(estimator, FAMMM_GRM_THRESHOLD, _i & 2 ? 0.05 : NAN, &err));
    ASSERT_OK(fammm_grm_compute(estimator, leaves_out ? "9" : nullptr, true, &grm, &err));
    assert_as_defined(grm, &estimator->options, false);
    fammm_matrix_free(grm);
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

static int subtract_entry(size_t row, size_t column, double value, void *square)
{
    ((double *)square)[row + column * N] -= value;
    ((double *)square)[column + row * N] -= row == column ? 0.0 : value;
    return 0;
}

START_TEST(a_dense_result_is_the_same_walked_or_unfolded)
{
    fammm_error err;
    fammm_genotypes *genotypes = draw_genotypes();
    fammm_grm *estimator;
    fammm_matrix *grm, *square, *again;
    for (size_t k = 0; k < M; k++)
        dosage[k][7 + k % 2] = NAN; /* two who share no variant, for an entry of zero */
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    ASSERT_OK(fammm_grm_compute(estimator, nullptr, false, &grm, &err));
    ck_assert_double_eq(fammm_matrix_get(grm, 7, 8), 0.0);
    ASSERT_OK(fammm_matrix_unfold(grm, &square, &err));
    ASSERT_OK(fammm_matrix_unfold(grm, &again, &err));
    ck_assert_ptr_eq(square, again);
    int64_t all[N];
    for (size_t i = 0; i < N; i++)
        all[i] = (int64_t)i;
    double left[N * N], zero[N * N] = {};
    memcpy(left, fammm_matrix_dense(square), sizeof left);
    ASSERT_OK(fammm_matrix_walk(grm, N, _i ? all : nullptr, subtract_entry, left, &err));
    ck_assert_mem_eq(left, zero, sizeof left);
    fammm_matrix_free(grm);
    fammm_matrix_free(again);
    ck_assert_double_gt(fammm_matrix_get(square, 3, 3), 0.0);
    fammm_matrix_free(square);
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

static int cancel(size_t, size_t, void *)
{
    return 1;
}

static int cancel_at_the_tenth(size_t, size_t, void *calls)
{
    return ++*(size_t *)calls == 10;
}

/* The variants are one batch, and the 21 tiles one pass. */
START_TEST(it_can_be_cancelled_between_tiles)
{
    fammm_error err;
    fammm_matrix *grm;
    fammm_grm *estimator;
    fammm_genotypes *genotypes = draw_genotypes();
    size_t calls = 0;
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    estimator->options.tile = 8;
    fammm_genotypes_set_progress(genotypes, cancel_at_the_tenth, &calls);
    ASSERT_FAILS(fammm_grm_compute(estimator, nullptr, false, &grm, &err), FAMMM_ERR_CANCELLED,
                 "cancelled");
    ck_assert_uint_eq(calls, 10);
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

START_TEST(failures_are_explained)
{
    fammm_error err;
    fammm_matrix *grm;
    fammm_grm *estimator;
    fammm_genotypes *genotypes = draw_genotypes();
    ASSERT_OK(fammm_grm_new(genotypes, &estimator, &err));
    fammm_genotypes_set_progress(genotypes, cancel, nullptr);
    ASSERT_FAILS(fammm_grm_compute(estimator, "1", true, &grm, &err), FAMMM_ERR_CANCELLED,
                 "cancelled");
    fammm_genotypes_set_progress(genotypes, nullptr, nullptr);
    ASSERT_OK(fammm_genotypes_set_region(genotypes, "1", &err));
    ASSERT_FAILS(fammm_grm_compute(estimator, "1", false, &grm, &err), FAMMM_ERR_DATA,
                 "outside chromosome 1");
    ASSERT_FAILS(fammm_grm_compute(estimator, "1", true, &grm, &err), FAMMM_ERR_DATA,
                 "outside chromosome 1");
    for (size_t k = 0; k < M; k++)
        dosage[k][5] = NAN;
    ASSERT_FAILS(fammm_grm_compute(estimator, nullptr, false, &grm, &err), FAMMM_ERR_DATA,
                 "individual 5 has no call");
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
}
END_TEST

static fammm_status leave_one_out(void *threshold, fammm_error *err)
{
    fammm_genotypes *genotypes;
    fammm_grm *estimator = nullptr;
    fammm_matrix *grm = nullptr, *square = nullptr;
    fammm_status status =
        fammm_genotypes_from_dosages(N, M / 2, dosage[0], nullptr, sites, &genotypes, err);
    if (status == FAMMM_OK)
        status = fammm_grm_new(genotypes, &estimator, err);
    if (status == FAMMM_OK) {
        use_small_tiles(estimator, 24);
        status = fammm_grm_set_number(estimator, FAMMM_GRM_THRESHOLD, *(double *)threshold, err);
    }
    if (status == FAMMM_OK)
        status = fammm_grm_compute(estimator, "1", true, &grm, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_unfold(grm, &square, err);
    fammm_matrix_free(square);
    fammm_matrix_free(grm);
    fammm_grm_free(estimator);
    fammm_genotypes_free(genotypes);
    return status;
}

START_TEST(any_allocation_may_fail)
{
    fammm_genotypes_free(draw_genotypes());
    fail_every_allocation(leave_one_out, &(double){_i ? 0.05 : NAN});
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kind_matches_the_definition, 0, 16);
    tcase_add_loop_test(tests, patterns_of_calls_match_the_definition_on_any_threads, 0, 2);
    tcase_add_loop_test(tests, accuracy_does_not_fall_with_the_number_of_variants, 0, 5);
    tcase_add_loop_test(tests, a_dense_result_is_the_same_walked_or_unfolded, 0, 2);
    tcase_add_test(tests, it_can_be_cancelled_between_tiles);
    tcase_add_test(tests, failures_are_explained);
    tcase_add_loop_test(tests, any_allocation_may_fail, 0, 2);
}
