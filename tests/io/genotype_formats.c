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

static const struct format {
    const char *path;
    double rounding; /* of a third; negative if there can only be hard calls */
    bgen_style bgen;
    const char *conversion;
} FORMATS[] = {
    {.path = "a.bed", .rounding = -1},
    {.path = "a.pgen", .rounding = 4e-5},
    {.path = "a.bgen", .rounding = 4e-5, .bgen = {1, 0, 16, false}},
    {.path = "a.bgen", .rounding = 4e-5, .bgen = {1, 1, 16, false}},
    {.path = "a.bgen", .rounding = -1, .bgen = {2, 0, 1, true}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 1, 8, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 1, 8, true}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 2, 16, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 0, 10, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 0, 32, true}},
    {.path = "a.vcf", .rounding = 1e-6},
    {.path = "a.vcf.gz", .rounding = 5e-6, .conversion = "wz"}, /* htslib prints six digits */
    {.path = "a.vcf.gz", .rounding = 5e-6, .conversion = "wg"},
    {.path = "a.bcf", .rounding = 1e-6, .conversion = "wb"},
    {.path = "a.bcf", .rounding = 1e-6, .conversion = "wbu"},
};
enum {
    N_FORMATS = sizeof FORMATS / sizeof *FORMATS
};

/* False if this build lacks the format. */
static bool write_as(const struct format *format, const genotype_set *set, bool dosages)
{
    if (format->bgen.layout)
        return write_bgen_file(set, format->path, format->bgen);
    if (strstr(format->path, ".bed")) {
        write_bed_files(set, format->path);
        return true;
    }
    if (strstr(format->path, ".pgen")) {
        write_pgen_files(set, format->path, dosages);
        return true;
    }
    write_vcf_file(set, "a.vcf", dosages);
    if (FAMMM_HAVE_HTSLIB && format->conversion)
        convert_vcf("a.vcf", format->path, format->conversion);
    return FAMMM_HAVE_HTSLIB;
}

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
    const struct format *format = &FORMATS[_i];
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

static void assert_shards(fammm_genotypes *genotypes, const genotype_set *set, size_t shards)
{
    fammm_error err;
    size_t seen = 0, done, total;
    for (size_t shard = 0; shard < shards; shard++) {
        ASSERT_OK(fammm_genotypes_set_shard(genotypes, shard, shards, &err));
        const size_t share = assert_next_variants(genotypes, set, seen, 0);
        ck_assert_uint_le(share, 2 + 3 * set->m / shards / 2);
        fammm_genotypes_progress(genotypes, &done, &total);
        ck_assert_uint_eq(done, total);
        seen += share;
    }
    ck_assert_uint_eq(seen, set->m);
}

START_TEST(shards_are_even_and_make_up_the_whole)
{
    fammm_error err;
    const struct format *format = &FORMATS[_i];
    const genotype_set set = draw_genotypes(50, 40, false);
    if (write_as(format, &set, false)) {
        fammm_genotypes *genotypes = open_genotype_file(format->path);
        for (size_t shards = 1; shards < 100; shards = 3 * shards + 1)
            assert_shards(genotypes, &set, shards);
        assert_shards(genotypes, &set, 97);
        ASSERT_OK(fammm_genotypes_set_shard(genotypes, 0, 1, &err));
        ASSERT_OK(fammm_genotypes_set_region(genotypes, "chr2:110-125", &err));
        ck_assert_uint_eq(assert_next_variants(genotypes, &set, 20, 0), 6);
        fammm_genotypes_free(genotypes);
    }
    free(set.dosage);
}
END_TEST

#if FAMMM_HAVE_HTSLIB
START_TEST(a_shard_of_bgzf_jumps_over_what_is_before_it)
{
    fammm_error err;
    size_t size;
    const genotype_set set = draw_genotypes(300, 600, false);
    write_vcf_file(&set, "a.vcf", false);
    convert_vcf("a.vcf", "a.vcf.gz", "wz0");
    fammm_genotypes *genotypes = open_genotype_file("a.vcf.gz");
    assert_shards(genotypes, &set, 7);
    const fammm_site *site;
    double dosage[300];
    char *bytes = read_bytes("a.vcf.gz", &size);
    memset(bytes + size / 4, 0, 100);
    write_bytes("a.vcf.gz", bytes, size);
    ASSERT_FAILS(read_genotype_file((char[]){"a.vcf.gz"}, &err), FAMMM_ERR_FORMAT, "corrupt");
    ASSERT_OK(fammm_genotypes_set_shard(genotypes, 6, 7, &err));
    ASSERT_OK(fammm_genotypes_next(genotypes, &site, dosage, &err));
    ck_assert_int_gt(site->position, 600);
    fammm_genotypes_free(genotypes);
    free(bytes);
    free(set.dosage);
}
END_TEST
#endif

/* Only a format without a count or an end marker can be cut unnoticed: between two records. */
START_TEST(a_truncated_file_is_an_error)
{
    const struct format *format = &FORMATS[_i];
    const bool is_text = strcmp(format->path, "a.vcf") == 0;
    const bool is_bare = format->conversion && strcmp(format->conversion, "wbu") == 0;
    const genotype_set set = draw_genotypes(5, 4, format->rounding >= 0);
    size_t size = 0, unnoticed = 0;
    char path[16];
    (void)snprintf(path, sizeof path, "%s", format->path);
    char *bytes = write_as(format, &set, format->rounding >= 0) ? read_bytes(path, &size) : NULL;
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
    const struct format *format = &FORMATS[_i];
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
    tcase_add_test(tests, a_shard_of_bgzf_jumps_over_what_is_before_it);
#endif
    tcase_add_loop_test(tests, calls_and_dosages_come_back_for_any_number_of_samples, 0, N_FORMATS);
    tcase_add_loop_test(tests, shards_are_even_and_make_up_the_whole, 0, N_FORMATS);
    tcase_add_loop_test(tests, a_truncated_file_is_an_error, 0, N_FORMATS);
    tcase_add_loop_test(tests, failed_allocations_are_reported, 0, N_FORMATS);
}
