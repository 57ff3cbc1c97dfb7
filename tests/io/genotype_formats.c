/* What every format must do. */
#include "core/genotypes.h"
#include "fammm_config.h"
#include "support/genotype_files.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if FAMMM_HAVE_HTSLIB
#include <htslib/hts_log.h>
#endif

static void assert_all_packed(fammm_genotypes *genotypes, size_t m)
{
    fammm_error err;
    fammm_batch *batch;
    ASSERT_OK(fammm_batch_new(genotypes, m, &batch, &err));
    ASSERT_OK(fammm_genotypes_rewind(genotypes, &err));
    ASSERT_OK(fammm_genotypes_read(genotypes, batch, &err));
    ck_assert_uint_eq(batch->count, m);
    for (size_t v = m; v-- > 0;) {
        ASSERT_OK(fammm_genotypes_decode(genotypes, batch, v, &err));
        ck_assert(batch->variant[v].packed && !batch->variant[v].dosage);
    }
    fammm_batch_free(batch);
}

START_TEST(calls_and_dosages_come_back_for_any_number_of_samples)
{
    static const size_t SIZES[] = {1, 2, 3, 4, 31, 32, 33, 130, 257};
    const genotype_format *format = &FORMATS[_i];
    for (size_t k = 0; k < 2 * sizeof SIZES / sizeof *SIZES; k++) {
        const bool fractional = k % 2 && format->rounding >= 0;
        const genotype_set set = draw_genotypes(SIZES[k / 2], 12, fractional);
        if (write_as(format, &set, fractional)) {
            fammm_genotypes *genotypes = open_genotype_file(format->path);
            ck_assert_str_eq(fammm_ids_id(fammm_genotypes_inspect(genotypes).samples, 0), "s0");
            ck_assert_ptr_nonnull(strstr(fammm_genotypes_inspect(genotypes).description,
                                         fractional || format->bgen.layout ? "reading dosages"
                                                                           : "reading hard calls"));
            ck_assert_uint_eq(
                assert_next_variants(genotypes, &set, 0, fractional ? format->rounding : 0), 12);
            if (!fractional)
                assert_all_packed(genotypes, 12);
            fammm_genotypes_free(genotypes);
        }
        free(set.dosage);
    }
}
END_TEST

START_TEST(a_region_is_found)
{
    fammm_error err;
    const genotype_set set = draw_genotypes(50, 40, false);
    if (write_as(&FORMATS[_i], &set, false)) {
        fammm_genotypes *genotypes = open_genotype_file(FORMATS[_i].path);
        ASSERT_OK(fammm_genotypes_set_region(genotypes, "chr2:110-125", &err));
        ck_assert_uint_eq(assert_next_variants(genotypes, &set, 20, 0), 6);
        fammm_genotypes_free(genotypes);
    }
    free(set.dosage);
}
END_TEST

/* Only a format without a count or an end marker can be cut unnoticed: between two records. */
START_TEST(a_truncated_file_is_an_error)
{
    const genotype_format *format = &FORMATS[_i];
    const bool is_text = strcmp(format->path, "a.vcf") == 0;
    const bool is_bare = format->conversion && strcmp(format->conversion, "wbu") == 0;
    const genotype_set set = draw_genotypes(5, 4, format->rounding >= 0);
    size_t size = 0, unnoticed = 0;
    char path[16];
    (void)snprintf(path, sizeof path, "%s", format->path);
    char *bytes = write_as(format, &set, format->rounding >= 0) ? read_bytes(path, &size) : nullptr;
    while (size-- > 0) {
        fammm_error err = {""};
        if (truncate(path, (off_t)size) != 0)
            ck_abort();
        const fammm_status status = read_genotype_file(path, &err);
        if (status == FAMMM_OK && size && (is_bare || (is_text && bytes[size - 1] == '\n')))
            unnoticed++;
        else if (status == FAMMM_OK || !strstr(err.message, "a."))
            ck_abort_msg("%s cut to %zu bytes: '%s'", path, size, err.message);
    }
    ck_assert_uint_le(unnoticed, set.m);
    free(bytes);
    free(set.dosage);
}
END_TEST

START_TEST(failed_allocations_are_reported)
{
    const genotype_format *format = &FORMATS[_i];
    const genotype_set set = draw_genotypes(5, 4, format->rounding >= 0);
    char path[16];
    (void)snprintf(path, sizeof path, "%s", format->path);
    if (write_as(format, &set, format->rounding >= 0))
        fail_every_allocation(read_genotype_file, path);
    free(set.dosage);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
#if FAMMM_HAVE_HTSLIB
    hts_set_log_level(HTS_LOG_OFF);
#endif
    tcase_add_loop_test(tests, calls_and_dosages_come_back_for_any_number_of_samples, 0, N_FORMATS);
    tcase_add_loop_test(tests, a_region_is_found, 0, N_FORMATS);
    tcase_add_loop_test(tests, a_truncated_file_is_an_error, 0, N_FORMATS);
    tcase_add_loop_test(tests, failed_allocations_are_reported, 0, N_FORMATS);
}
