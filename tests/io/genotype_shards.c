/* Shards of every format: they make up the whole, read only their share, and hide no damage. */
#include "core/bytes.h"
#include "core/genotypes.h"
#include "fammm_config.h"
#include "support/genotype_files.h"
#include "support/scanning.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if FAMMM_HAVE_HTSLIB
#include <htslib/hts_log.h>
#endif

static constexpr int MOST_SAMPLES = 600;

static bool is_converted(const genotype_format *format, const char *mode)
{
    return format->conversion && strcmp(format->conversion, mode) == 0;
}

/* A job of its own, and what it read. */
typedef struct job {
    const char *path;
    size_t shard, shards;
    size_t count;
    int64_t first;
    double sum;
} job;

static fammm_status run_job(void *context, fammm_error *err)
{
    job *self = context;
    double dosage[MOST_SAMPLES];
    fammm_genotypes *genotypes;
    const fammm_site *site;
    *self = (job){.path = self->path, .shard = self->shard, .shards = self->shards};
    fammm_status status = fammm_genotypes_open(1, &self->path, &genotypes, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_set_shard(genotypes, self->shard, self->shards, err);
    while (status == FAMMM_OK &&
           (status = fammm_genotypes_next(genotypes, &site, dosage, err)) == FAMMM_OK && site) {
        self->first = self->count++ ? self->first : site->position;
        self->sum += dosage[0] > 0 ? dosage[0] : 0;
    }
    fammm_genotypes_free(genotypes);
    return status;
}

/* The first failure among all the shards; `count` is what they read until then. */
static fammm_status run_jobs(const char *path, size_t shards, size_t *count, fammm_error *err)
{
    fammm_status status = FAMMM_OK;
    *count = 0;
    for (size_t shard = 0; status == FAMMM_OK && shard < shards; shard++) {
        job own = {.path = path, .shard = shard, .shards = shards};
        status = run_job(&own, err);
        *count += own.count;
    }
    return status;
}

static void assert_shards(const genotype_format *format, const genotype_set *set, size_t shards,
                          double tolerance)
{
    fammm_error err;
    fammm_genotypes *genotypes = open_genotype_file(format->path);
    size_t seen = 0, done, total;
    for (size_t shard = 0; shard < shards; shard++) {
        ASSERT_OK(fammm_genotypes_set_shard(genotypes, shard, shards, &err));
        const size_t share = assert_next_variants(genotypes, set, seen, tolerance);
        ck_assert_msg(share <= 3 + 3 * set->m / shards / 2, "%zu of %zu by %zu in shard %zu of %zu",
                      share, set->m, set->n, shard, shards);
        fammm_genotypes_progress(genotypes, &done, &total);
        ck_assert_uint_eq(done, total);
        seen += share;
    }
    ck_assert_uint_eq(seen, set->m);
    fammm_genotypes_free(genotypes);
}

/* In layout 1 of BGEN, the probabilities of 128 samples often spell that number. */
START_TEST(shards_are_even_and_make_up_the_whole)
{
    static const size_t SHAPES[][2] = {{1, 60},  {2, 1},     {3, 2},     {5, 9},
                                       {50, 40}, {128, 200}, {514, 150}, {20, 3000}};
    const genotype_format *format = &FORMATS[_i];
    for (size_t k = 0; k < sizeof SHAPES / sizeof *SHAPES; k++) {
        const bool fractional = k % 2 == 0 && format->rounding >= 0;
        const genotype_set set = draw_genotypes(SHAPES[k][0], SHAPES[k][1], fractional);
        const bool written = write_as(format, &set, fractional);
        for (size_t shards = 1; written && shards < (k < 5 ? 130 : 14); shards = 3 * shards + 1)
            assert_shards(format, &set, shards, fractional ? format->rounding : 0);
        free(set.dosage);
    }
}
END_TEST

static void overwrite(const char *path, double from, double to)
{
    size_t size;
    char *bytes = read_bytes(path, &size);
    for (size_t i = (size_t)(from * (double)size); i < (size_t)(to * (double)size); i++)
        bytes[i] = (char)(i * i >> 3);
    write_bytes(path, bytes, size);
    free(bytes);
}

/* Plain gzip must be read from its start, but not beyond the share. */
START_TEST(garbage_outside_its_share_does_not_disturb_a_shard)
{
    fammm_error err;
    const genotype_format *format = &FORMATS[_i];
    const genotype_set set = draw_genotypes(300, 1500, format->rounding >= 0);
    const bool written = write_as(format, &set, format->rounding >= 0);
    free(set.dosage);
    if (!written)
        return;
    job before = {.path = format->path, .shard = 2, .shards = 5}, after = before;
    ASSERT_OK(run_job(&before, &err));
    overwrite(format->path, 0.7, 0.95);
    ASSERT_OK(run_job(&(job){.path = format->path, .shards = 5}, &err));
    if (!is_converted(format, "wg"))
        overwrite(format->path, 0.05, 0.35);
    ASSERT_OK(run_job(&after, &err));
    ck_assert(before.count > 250 && before.first > 600);
    ck_assert(after.count == before.count && after.first == before.first);
    ck_assert_double_eq(after.sum, before.sum);
    size_t count;
    if (!strstr(format->path, ".bed"))
        ck_assert_int_ne(run_jobs(format->path, 5, &count, &err), FAMMM_OK);
}
END_TEST

/* Where nothing counts the records or marks the end, a cut exactly between two may pass. */
START_TEST(some_shard_notices_a_truncated_file)
{
    const genotype_format *format = &FORMATS[_i];
    const genotype_set set = draw_genotypes(3, 12, false);
    size_t size = 0, count, unnoticed = 0, latest = set.m;
    free(write_as(format, &set, false) ? read_bytes(format->path, &size) : nullptr);
    while (size-- > 0) {
        fammm_error err;
        if (truncate(format->path, (off_t)size) != 0)
            ck_abort();
        if (run_jobs(format->path, 3, &count, &err) != FAMMM_OK || count == set.m)
            continue;
        ck_assert_ptr_null(strstr(format->path, ".bgen"));
        unnoticed += count == latest; /* text may also lose a line's ending */
        latest = count;
    }
    ck_assert_uint_le(unnoticed, strcmp(format->path, "a.vcf") == 0 ? set.m : 0);
    free(set.dosage);
}
END_TEST

START_TEST(every_shard_notices_a_list_of_the_wrong_length)
{
    const genotype_set set = draw_genotypes(3, 12, false);
    const char *list = _i ? "a.pvar" : "a.bim";
    write_as(&FORMATS[_i], &set, false);
    size_t size;
    char *text = read_bytes(list, &size);
    for (size--; text[size - 1] != '\n';)
        size--;
    write_bytes(list, text, size);
    for (size_t shard = 0; shard < 3; shard++) {
        fammm_error err;
        job own = {.path = FORMATS[_i].path, .shard = shard, .shards = 3};
        ASSERT_FAILS(run_job(&own, &err), FAMMM_ERR_FORMAT, " 11");
    }
    free(text);
    free(set.dosage);
}
END_TEST

/* The file still reads whole, but holds perfect records within its first. */
static void assert_false_start_is_loud(const char *path, size_t remaining)
{
    fammm_error err;
    size_t count;
    ASSERT_OK(run_jobs(path, 1, &count, &err));
    ck_assert_uint_eq(count, remaining);
    ASSERT_FAILS(run_jobs(path, 4, &count, &err), FAMMM_ERR_FORMAT, "cannot be divided into 4");
}

START_TEST(variants_within_a_name_in_bgen_are_an_error)
{
    size_t size;
    const genotype_set set = draw_genotypes(3, 20, false);
    write_bgen_file(&set, "a.bgen", (bgen_style){2, 0, 8, false});
    uint8_t *bytes = (uint8_t *)read_bytes("a.bgen", &size);
    uint8_t *first = bytes + 4 + fammm_load(bytes, 4), *name = first;
    while (memcmp(name, "other15", 7) != 0)
        name++;
    fammm_store(first, name + 7 - (first + 2), 2);
    fammm_store(bytes + 8, 5, 4);
    write_bytes("a.bgen", bytes, size);
    assert_false_start_is_loud("a.bgen", 5);
    free(bytes);
    free(set.dosage);
}
END_TEST

#if FAMMM_HAVE_HTSLIB
START_TEST(records_within_a_record_of_bcf_are_an_error)
{
    size_t size;
    const genotype_set set = draw_genotypes(3, 20, false);
    write_vcf_file(&set, "a.vcf", false);
    convert_vcf("a.vcf", "a.bcf", "wbu");
    uint8_t *bytes = (uint8_t *)read_bytes("a.bcf", &size);
    uint8_t *first = bytes + 9 + fammm_load(bytes + 5, 4), *end = first;
    for (size_t v = 0; v < 16; v++)
        end += 8 + fammm_load(end, 4) + fammm_load(end + 4, 4);
    fammm_store(first + 4, end - first - 8 - fammm_load(first, 4), 4);
    write_bytes("a.bcf", bytes, size);
    assert_false_start_is_loud("a.bcf", 5);
    free(bytes);
    free(set.dosage);
}
END_TEST
#endif

START_TEST(files_of_different_formats_are_divided_as_one)
{
    fammm_error err;
    const genotype_set set = draw_genotypes(400, 50, false);
    const char *const paths[] = {FORMATS[_i].path, "b.bed", FORMATS[_i].path};
    const bool written = write_as(&FORMATS[_i], &set, false);
    write_bed_files(&set, "b.bed");
    for (size_t shards = 2; written && shards < 200; shards = 4 * shards + 1) {
        fammm_genotypes *genotypes;
        const fammm_site *site;
        double dosage[400];
        size_t seen = 0, agreeing = 0;
        ASSERT_OK(fammm_genotypes_open(3, paths, &genotypes, &err));
        for (size_t shard = 0; shard < shards; shard++) {
            ASSERT_OK(fammm_genotypes_set_shard(genotypes, shard, shards, &err));
            while (fammm_genotypes_next(genotypes, &site, dosage, &err) == FAMMM_OK && site)
                agreeing += (size_t)site->position == 100 + seen++ % set.m;
        }
        ck_assert(seen == 3 * set.m && agreeing == seen);
        fammm_genotypes_free(genotypes);
    }
    free(set.dosage);
}
END_TEST

START_TEST(failed_allocations_are_reported)
{
    const genotype_set set = draw_genotypes(5, 12, false);
    if (write_as(&FORMATS[_i], &set, false))
        fail_every_allocation(run_job, &(job){.path = FORMATS[_i].path, .shard = 1, .shards = 3});
    free(set.dosage);
}
END_TEST

static void assert_scans_agree(const fammm_fit *fit, const char *path, fammm_scan_test test,
                               size_t shards)
{
    fammm_error err;
    fammm_scan *scan;
    fammm_genotypes *genotypes = open_genotype_file(path);
    fammm_scan_options *options = scanning_options(test, nullptr, 0.02);
    ASSERT_OK(fammm_scan_new(fit, genotypes, options, &scan, &err));
    const scanned whole = scanning_run(scan);
    const size_t numbers = offsetof(fammm_scan_result, effect_allele_frequency);
    size_t seen = 0;
    for (size_t shard = 0; shard < shards; shard++) {
        ASSERT_OK(fammm_genotypes_set_shard(genotypes, shard, shards, &err));
        const scanned part = scanning_run(scan);
        ck_assert_uint_le(seen + part.count, whole.count);
        for (size_t v = 0; v < part.count; v++)
            ck_assert_mem_eq((const char *)&part.result[v] + numbers,
                             (const char *)&whole.result[seen++] + numbers,
                             sizeof *part.result - numbers);
        free(part.result);
    }
    ck_assert(seen == whole.count && seen > 0);
    free(whole.result);
    fammm_scan_free(scan);
    fammm_scan_options_free(options);
    fammm_genotypes_free(genotypes);
}

START_TEST(shards_scan_to_the_same_bits_on_any_back_end)
{
    static const struct {
        study_kind kind;
        fammm_backend backend;
        size_t size;
    } MODELS[] = {{STUDY_MULTILEVEL, FAMMM_BACKEND_BLOCKS, 200},
                  {STUDY_DENSE, FAMMM_BACKEND_BLOCKS, 320},
                  {STUDY_DENSE, FAMMM_BACKEND_SPECTRAL, 320},
                  {STUDY_DENSE, FAMMM_BACKEND_SPECTRAL, 510},
                  {STUDY_DENSE, FAMMM_BACKEND_SPARSE, 320}};
    study *s = study_new(2, MODELS[_i].kind, MODELS[_i].size);
    fammm_fit *fit = scanning_fit(s, FAMMM_METHOD_ML, MODELS[_i].backend);
    ck_assert(fit || MODELS[_i].backend == FAMMM_BACKEND_SPARSE);
    for (const genotype_format *format = FORMATS; fit && format < FORMATS + N_FORMATS; format++) {
        const bool is_short = study_uniform(s, 0, 1) < 0.3;
        const bool fractional = format->rounding >= 0 && study_uniform(s, 0, 1) < 0.5;
        const genotype_set set = draw_genotypes(
            s->n_people, (size_t)study_uniform(s, 1, is_short ? 6 : 150), fractional);
        if (write_as(format, &set, fractional))
            assert_scans_agree(fit, format->path,
                               study_uniform(s, 0, 1) < 0.5 ? FAMMM_SCAN_LRT : FAMMM_SCAN_SCORE,
                               (size_t)study_uniform(s, is_short ? 6 : 2, 10));
        free(set.dosage);
    }
    fammm_fit_free(fit);
    study_free(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
#if FAMMM_HAVE_HTSLIB
    hts_set_log_level(HTS_LOG_OFF);
    tcase_add_test(tests, records_within_a_record_of_bcf_are_an_error);
#endif
    tcase_add_test(tests, variants_within_a_name_in_bgen_are_an_error);
    tcase_add_loop_test(tests, shards_are_even_and_make_up_the_whole, 0, N_FORMATS);
    tcase_add_loop_test(tests, garbage_outside_its_share_does_not_disturb_a_shard, 0, N_FORMATS);
    tcase_add_loop_test(tests, some_shard_notices_a_truncated_file, 0, N_FORMATS);
    tcase_add_loop_test(tests, every_shard_notices_a_list_of_the_wrong_length, 0, 2);
    tcase_add_loop_test(tests, files_of_different_formats_are_divided_as_one, 0, N_FORMATS);
    tcase_add_loop_test(tests, failed_allocations_are_reported, 0, N_FORMATS);
    tcase_add_loop_test(tests, shards_scan_to_the_same_bits_on_any_back_end, 0, 5);
}
