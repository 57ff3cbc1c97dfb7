#include "core/bytes.h"
#include "io/crc.h"
#include "io/saved_fit.h"
#include "linalg/matrix.h"
#include "support/scratch.h"
#include "support/study.h"
#include "support/testing.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct saved {
    uint8_t *bytes;
    size_t size;
} saved;

static saved save(const fammm_fit *fit)
{
    const size_t size = fammm_fit_to_bytes(fit, 0, nullptr);
    const saved made = {study_alloc(size, 1), size};
    ck_assert_uint_eq(fammm_fit_to_bytes(fit, size - 1, made.bytes), size);
    ck_assert_int_eq(*(const char *)made.bytes, 0);
    ck_assert_uint_eq(fammm_fit_to_bytes(fit, size, made.bytes), size);
    return made;
}

static void reseal(saved file)
{
    fammm_crc crc;
    fammm_crc_start(&crc);
    fammm_crc_add(&crc, file.bytes, file.size - 4);
    fammm_store(file.bytes + file.size - 4, crc.value, 4);
}

static void assert_alike(double a, double b, double tolerance)
{
    ck_assert_msg(isnan(a) ? isnan(b) : fabs(a - b) <= tolerance, "%.17g is not %.17g", a, b);
}

static void assert_same_report(const fammm_fit *a, const fammm_fit *b, double tolerance)
{
    assert_alike(fammm_fit_inspect(a).loglik, fammm_fit_inspect(b).loglik, tolerance);
    ck_assert_int_eq(fammm_fit_inspect(a).method, fammm_fit_inspect(b).method);
    ck_assert_int_eq(fammm_fit_inspect(a).backend, fammm_fit_inspect(b).backend);
    for (fammm_part part = FAMMM_FIXED; part <= FAMMM_SHARE; part++) {
        ck_assert_uint_eq(fammm_fit_count(a, part), fammm_fit_count(b, part));
        for (size_t i = 0; i < fammm_fit_count(a, part); i++) {
            ck_assert_str_eq(fammm_fit_get(a, part, i).name, fammm_fit_get(b, part, i).name);
            assert_alike(fammm_fit_get(a, part, i).value, fammm_fit_get(b, part, i).value,
                         tolerance);
            assert_alike(fammm_fit_get(a, part, i).se, fammm_fit_get(b, part, i).se, tolerance);
        }
    }
}

static double loglik_anew(const fammm_fit *fit)
{
    fammm_error err;
    fammm_objective *objective;
    double loglik;
    ASSERT_OK(fammm_fit_objective(fit, &objective, &err));
    ASSERT_OK(objective->value(objective, fit->theta, &loglik, &err));
    objective->free(objective);
    return loglik;
}

static fammm_fit *fit_kind(study_kind kind, size_t size, bool implied)
{
    fammm_error err;
    fammm_fit *fit;
    study *s = study_new(40 + kind, kind, size);
    fammm_design *design = study_design(s);
    fammm_cov *cov = implied ? study_implied_cov(s) : study_cov(s);
    ASSERT_OK(fammm_fit_new(design, cov, nullptr, &fit, &err));
    fammm_cov_free(cov);
    fammm_design_free(design);
    study_free(s);
    return fit;
}

START_TEST(every_structure_comes_back_to_the_bit)
{
    fammm_error err;
    fammm_fit *fit = fit_kind(_i, 60, _i % 2), *loaded;
    const saved first = save(fit);
    ASSERT_OK(fammm_fit_from_bytes(first.size, first.bytes, nullptr, &loaded, &err));
    assert_same_report(fit, loaded, 0);
    assert_alike(loglik_anew(fit), loglik_anew(loaded), 0);
    const saved second = save(loaded);
    ck_assert(second.size == first.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    free(first.bytes);
    free(second.bytes);
    fammm_fit_free(loaded);
    fammm_fit_free(fit);
}
END_TEST

START_TEST(the_checksum_is_the_usual_one)
{
    fammm_crc crc;
    fammm_crc_start(&crc);
    fammm_crc_add(&crc, (const uint8_t *)"123456789", 9);
    ck_assert_uint_eq(crc.value, 0xCBF43926);
}
END_TEST

START_TEST(damage_is_always_noticed)
{
    fammm_error err;
    fammm_fit *fit = fit_kind(STUDY_POLYGENIC, 30, true), *loaded;
    const saved file = save(fit);
    for (size_t at = 0; at < file.size; at += 1 + at / 1000) {
        ASSERT_FAILS(fammm_fit_from_bytes(at, file.bytes, nullptr, &loaded, &err), FAMMM_ERR_FORMAT,
                     at < 8 ? "not a saved fit" : "truncated");
        file.bytes[at] = (uint8_t)(file.bytes[at] ^ 1 << at % 8);
        ck_assert(fammm_fit_from_bytes(file.size, file.bytes, nullptr, &loaded, &err) && !loaded);
        /* With a matching checksum it may load, but must do no harm. */
        reseal(file);
        if (fammm_fit_from_bytes(file.size, file.bytes, nullptr, &loaded, &err) == 0)
            fammm_fit_free(loaded);
        file.bytes[at] = (uint8_t)(file.bytes[at] ^ 1 << at % 8);
        reseal(file);
    }
    file.bytes[8] = 2;
    ASSERT_FAILS(fammm_fit_from_bytes(file.size, file.bytes, nullptr, &loaded, &err),
                 FAMMM_ERR_UNSUPPORTED, "version 2");
    free(file.bytes);
    fammm_fit_free(fit);
}
END_TEST

/* As if the writer had been a release with other coordinates. */
START_TEST(the_parameters_win_over_the_coordinates)
{
    fammm_error err;
    fammm_fit *fit = fit_kind(STUDY_RESIDUAL_ARH1, 100, false), *loaded;
    const saved file = save(fit);
    uint8_t *theta = memmem(file.bytes, file.size, fit->theta, fit->cov->n_theta * sizeof(double));
    ck_assert_ptr_nonnull(theta);
    memset(theta, 0, fit->cov->n_theta * sizeof(double));
    reseal(file);
    ASSERT_OK(fammm_fit_from_bytes(file.size, file.bytes, nullptr, &loaded, &err));
    assert_alike(fammm_fit_inspect(fit).loglik, fammm_fit_inspect(loaded).loglik, 1e-8);
    ck_assert(fammm_fit_converged(loaded));
    ck_assert_uint_eq(loaded->options.max_iterations, fit->options.max_iterations);
    for (size_t k = 0; k < fit->cov->n_theta; k++)
        assert_alike(fit->estimate[k], loaded->estimate[k], 1e-4);
    free(file.bytes);
    fammm_fit_free(loaded);
    fammm_fit_free(fit);
}
END_TEST

static fammm_status save_and_load(void *fit, fammm_error *err)
{
    fammm_output *output;
    fammm_fit *loaded = nullptr;
    fammm_status status = fammm_output_open("a.fit", &output, err);
    if (status == FAMMM_OK)
        status = fammm_fit_write(fit, FAMMM_FIT_SAVED, output, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(1, &output, err);
    if (status == FAMMM_OK)
        status = fammm_fit_read("a.fit", nullptr, &loaded, err);
    fammm_output_free(output);
    fammm_fit_free(loaded);
    return status;
}

static fammm_status load_fixture(const char *name, const char *people, fammm_fit **fit,
                                 fammm_error *err)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", getenv("FAMMM_TEST_DATA"), name);
    return fammm_fit_read(path, people, fit, err);
}

static const char *const FIXTURES[] = {"gaussian-v1.fit", "binomial-v1.fit"};

/* The files were written by release 0.1 and must never be made anew. */
START_TEST(the_first_release_s_files_still_open)
{
    static const double LOGLIK[] = {-63.939989875, -36.882842288};
    fammm_error err;
    fammm_fit *fit;
    ASSERT_OK(load_fixture(FIXTURES[_i], nullptr, &fit, &err));
    ck_assert_double_eq_tol(fammm_fit_inspect(fit).loglik, LOGLIK[_i], 1e-6);
    ck_assert_double_eq_tol(loglik_anew(fit), LOGLIK[_i], 1e-6);
    ck_assert_str_eq(fammm_fit_get(fit, FAMMM_VARIANCE, 0).name, "var(id.A)");
    ck_assert_ptr_nonnull(fit->design->people);
    ck_assert_ptr_null(fammm_matrix_sparse(fit->cov->terms[0].matrix));
    enter_scratch_folder();
    fail_every_allocation(save_and_load, fit);
    leave_scratch_folder();
    fammm_fit_free(fit);
}
END_TEST

static fammm_status load_by_family(void *count, fammm_error *err)
{
    fammm_fit *fit;
    FAMMM_TRY(load_fixture(FIXTURES[0], "fam", &fit, err));
    *(size_t *)count = fammm_ids_count(fit->design->people);
    fammm_fit_free(fit);
    return FAMMM_OK;
}

START_TEST(any_group_can_be_the_people)
{
    fammm_error err;
    fammm_fit *fit;
    size_t families = 0;
    fail_every_allocation(load_by_family, &families);
    ck_assert_uint_eq(families, 3);
    ASSERT_FAILS(load_fixture(FIXTURES[0], "subject", &fit, &err), FAMMM_ERR_DATA, "'subject'");
    ASSERT_FAILS(load_fixture("genotypes/calls.bed", nullptr, &fit, &err), FAMMM_ERR_FORMAT,
                 "not a saved fit");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_structure_comes_back_to_the_bit, 0, STUDY_KINDS);
    tcase_add_test(tests, the_checksum_is_the_usual_one);
    tcase_add_test(tests, damage_is_always_noticed);
    tcase_add_test(tests, the_parameters_win_over_the_coordinates);
    tcase_add_loop_test(tests, the_first_release_s_files_still_open, 0, 2);
    tcase_add_test(tests, any_group_can_be_the_people);
}
