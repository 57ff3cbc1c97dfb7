/* A host's genotypes, regions, and writing a .bed. */
#include "core/region.h"
#include "support/genotype_files.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct supplier {
    genotype_set set;
    size_t stop_at, calls;
    char marker[32];
} supplier;

static int supply(size_t variant, fammm_site *site, double *dosages, void *user)
{
    supplier *self = user;
    self->calls++;
    (void)snprintf(self->marker, sizeof self->marker, "v%zu", variant);
    *site = (fammm_site){variant < self->set.m / 2 ? "1" : "2", self->marker, "C", "A",
                         100 + (int64_t)variant};
    memcpy(dosages, self->set.dosage + variant * self->set.n, self->set.n * sizeof *dosages);
    return variant == self->stop_at;
}

START_TEST(a_callback_is_asked_only_for_its_shard)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    const fammm_site *site;
    double dosage[9];
    supplier host = {draw_genotypes(9, 100, true), .stop_at = 0};
    ASSERT_OK(fammm_genotypes_from_callback(9, 100, supply, &host, nullptr, &genotypes, &err));
    ASSERT_FAILS(fammm_genotypes_next(genotypes, &site, dosage, &err), FAMMM_ERR_CANCELLED,
                 "variant 0");
    ASSERT_FAILS(fammm_genotypes_set_shard(genotypes, 4, 4, &err), FAMMM_ERR_ARGUMENT, "shard 4");
    ASSERT_OK(fammm_genotypes_set_shard(genotypes, 3, 4, &err));
    ck_assert_uint_eq(assert_next_variants(genotypes, &host.set, 75, 0), 25);
    ck_assert_uint_eq(host.calls, 26);
    fammm_genotypes_free(genotypes);
    free(host.set.dosage);
}
END_TEST

START_TEST(arrays_are_read_and_checked)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    const fammm_site *site;
    double dosage[2];
    const double given[] = {0.25, NAN, 1, -9};
    ASSERT_OK(fammm_genotypes_from_dosages(2, 2, given, nullptr, nullptr, &genotypes, &err));
    ASSERT_OK(fammm_genotypes_next(genotypes, &site, dosage, &err));
    ck_assert(strcmp(site->marker, "1") == 0 && dosage[0] == 0.25 && isnan(dosage[1]));
    ASSERT_FAILS(fammm_genotypes_next(genotypes, &site, dosage, &err), FAMMM_ERR_DATA,
                 "sample 1 has the dosage -9");
    ASSERT_FAILS(fammm_genotypes_save(genotypes, nullptr, "a.bed", &err), FAMMM_ERR_DATA,
                 "only diploid hard calls");
    ck_assert_uint_eq(count_scratch_files(), 0);
    fammm_genotypes_free(genotypes);

    const fammm_site described = {"1", "a\tb", nullptr, "", 7};
    const uint8_t packed[] = {0xF8};
    ASSERT_OK(fammm_genotypes_from_packed(2, 1, packed, nullptr, &described, &genotypes, &err));
    ASSERT_OK(fammm_genotypes_next(genotypes, &site, dosage, &err));
    ck_assert(strcmp(site->marker, "a?b") == 0 && strcmp(site->effect_allele, ".") == 0);
    ck_assert(dosage[0] == 2 && dosage[1] == 1);
    fammm_genotypes_free(genotypes);
    ASSERT_FAILS(fammm_genotypes_from_dosages(2, 2, nullptr, nullptr, nullptr, &genotypes, &err),
                 FAMMM_ERR_ARGUMENT, "NULL");
}
END_TEST

static fammm_status write_trio(void *host, fammm_error *err)
{
    fammm_pedigree *pedigree = nullptr;
    fammm_genotypes *genotypes;
    fammm_status status =
        fammm_genotypes_from_callback(3, 10, supply, host, nullptr, &genotypes, err);
    if (status == FAMMM_OK)
        status = fammm_pedigree_from_ids(1, nullptr, (const char *[]){"c"}, (const char *[]){"f"},
                                         (const char *[]){"m"}, nullptr, nullptr, &pedigree, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_save(genotypes, pedigree, "a.bed", err);
    fammm_pedigree_free(pedigree);
    fammm_genotypes_free(genotypes);
    return status;
}

static int cancel(size_t, size_t, void *)
{
    return 1;
}

START_TEST(a_written_bed_is_the_usual_one)
{
    fammm_error err;
    size_t size, expected_size;
    supplier host = {draw_genotypes(3, 10, false), .stop_at = 10};
    fail_every_allocation(write_trio, &host);
    assert_file_holds("a.fam", "0\tc\tf\tm\t0\t-9\n0\tf\t0\t0\t1\t-9\n0\tm\t0\t0\t2\t-9\n");
    write_bed_files(&host.set, "b.bed");
    char *bed = read_bytes("a.bed", &size), *expected = read_bytes("b.bed", &expected_size);
    char *bim = read_bytes("b.bim", nullptr);
    ck_assert(size == expected_size && memcmp(bed, expected, size) == 0);
    assert_file_holds("a.bim", bim);
    fammm_genotypes *genotypes = open_genotype_file("a.bed");
    fammm_genotypes_set_progress(genotypes, cancel, nullptr);
    ASSERT_FAILS(fammm_genotypes_save(genotypes, nullptr, "c.bed", &err), FAMMM_ERR_CANCELLED,
                 "cancelled");
    ck_assert_uint_eq(count_scratch_files(), 6);
    fammm_genotypes_free(genotypes);
    free(bed);
    free(expected);
    free(bim);
    free(host.set.dosage);
}
END_TEST

START_TEST(reading_starts_again_after_the_last_variant_or_another_job)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_ids *chromosomes;
    const fammm_site *site,
        sites[] = {{.chromosome = "HLA:1"}, {.chromosome = "HLA", .position = 1}};
    const double given[] = {0, 2};
    double dosage;
    ASSERT_OK(fammm_genotypes_from_dosages(1, 2, given, nullptr, sites, &genotypes, &err));
    for (size_t k = 0; k < 4; k++) {
        ASSERT_OK(fammm_genotypes_next(genotypes, &site, &dosage, &err));
        ck_assert(k == 2 ? !site : site && dosage == given[k % 3]);
    }
    ASSERT_OK(fammm_genotypes_list_chromosomes(genotypes, &chromosomes, &err));
    ASSERT_OK(fammm_genotypes_next(genotypes, &site, &dosage, &err));
    ck_assert_str_eq(site->chromosome, "HLA:1");
    for (size_t k = 0; k < 2; k++) {
        ASSERT_OK(fammm_genotypes_set_region(genotypes, k ? "HLA:1" : "{HLA:1}", &err));
        ASSERT_OK(fammm_genotypes_next(genotypes, &site, &dosage, &err));
        ck_assert_str_eq(site->chromosome, sites[k].chromosome);
    }
    fammm_ids_free(chromosomes);
    fammm_genotypes_free(genotypes);
}
END_TEST

START_TEST(the_search_for_a_region_can_be_cancelled)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    const fammm_site *site;
    double dosage[1];
    supplier host = {draw_genotypes(1, 2000, false), .stop_at = 2000};
    ASSERT_OK(fammm_genotypes_from_callback(1, 2000, supply, &host, nullptr, &genotypes, &err));
    ASSERT_OK(fammm_genotypes_set_region(genotypes, "2", &err));
    fammm_genotypes_set_progress(genotypes, cancel, nullptr);
    ASSERT_FAILS(fammm_genotypes_next(genotypes, &site, dosage, &err), FAMMM_ERR_CANCELLED,
                 "cancelled");
    ck_assert_uint_lt(host.calls, 1000);
    fammm_genotypes_free(genotypes);
    free(host.set.dosage);
}
END_TEST

START_TEST(regions_are_read_as_people_type_them)
{
    static const char *const WRONG[] = {"",      ":1-2",    "1:",     "1:5-2",
                                        "1:a-b", "1:1-2-3", "1:1e6-", "1:99999999999999999999"};
    fammm_error err;
    fammm_region region;
    ASSERT_OK(fammm_region_parse("chr1:1,000-2,000", fammm_chromosome_name, &region, &err));
    ck_assert(fammm_region_holds(&region, "01", 1000) && fammm_region_holds(&region, "1", 2000));
    ck_assert(!fammm_region_holds(&region, "1", 2001) && !fammm_region_holds(&region, "10", 1500));
    ASSERT_OK(fammm_region_parse("x:5-", fammm_chromosome_name, &region, &err));
    ck_assert(fammm_region_holds(&region, "23", 1LL << 40) && !fammm_region_holds(&region, "X", 4));
    ASSERT_OK(fammm_region_parse("MT:7", fammm_chromosome_name, &region, &err));
    ck_assert(fammm_region_holds(&region, "chrM", 7) && !fammm_region_holds(&region, "MT", 8));
    for (size_t k = 0; k < sizeof WRONG / sizeof *WRONG; k++)
        ASSERT_FAILS(fammm_region_parse(WRONG[k], fammm_chromosome_name, &region, &err),
                     FAMMM_ERR_ARGUMENT, "region");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_test(tests, a_callback_is_asked_only_for_its_shard);
    tcase_add_test(tests, arrays_are_read_and_checked);
    tcase_add_test(tests, a_written_bed_is_the_usual_one);
    tcase_add_test(tests, reading_starts_again_after_the_last_variant_or_another_job);
    tcase_add_test(tests, the_search_for_a_region_can_be_cancelled);
    tcase_add_test(tests, regions_are_read_as_people_type_them);
}
