/* Usage: check-formats FOLDER
 *
 * Reads each genotype file in FOLDER/<format>/<case>/, whole and in shards, and compares it with
 * the expected.tsv beside it: a header, then each variant's ID, effect allele, other allele, number
 * of samples not missing, and sum of dosages. An expected_ds.tsv does the same for DS, at records
 * with one ALT. Haploid calls count as stored: 0 or 2 in PLINK's files, and otherwise 0 or 1. */
#include "core/calls.h"
#include "core/error.h"
#include "core/number.h"
#include "io/lines.h"
#include "io/path.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct comparison {
    fammm_genotypes *genotypes;
    fammm_batch *batch;
    fammm_lines *table;
    bool only_biallelic;
    size_t rows, polyploid;
} comparison;

static void add_up(const fammm_variant *variant, size_t n, double *count, double *sum)
{
    static const double COPIES[] = {2, NAN, 1, 0};
    *count = *sum = 0;
    for (size_t i = 0; i < n; i++) {
        const double value =
            variant->packed ? COPIES[fammm_call_get(variant->packed, i)] : variant->dosage[i];
        *count += !isnan(value);
        *sum += isnan(value) ? 0 : value;
    }
}

static fammm_status compare_row(comparison *job, const fammm_variant *variant, fammm_error *err)
{
    char *line, *field[5];
    double count = 0, sum = 0, expected_count, expected_sum;
    job->rows++;
    FAMMM_TRY(fammm_lines_next(job->table, &line, nullptr, err));
    if (!line || fammm_split_blanks(line, 5, field) < 5 ||
        !fammm_number_parse(field[3], &expected_count) ||
        !fammm_number_parse(field[4], &expected_sum))
        return fammm_fail(err, FAMMM_ERR_DATA, "row %zu is not expected", job->rows);
    if (!strchr(variant->marker, ',')) /* a table may list both of BGEN's IDs, the rsID first */
        field[0][strcspn(field[0], ",")] = '\0';
    const bool polyploid = variant->untestable && strcmp(variant->untestable, "polyploid") == 0;
    job->polyploid += polyploid;
    if (!variant->untestable)
        add_up(variant, fammm_genotypes_inspect(job->genotypes).n_samples, &count, &sum);
    /* The tables' fractional dosages were each rounded to 1/16384. */
    const double tolerance = variant->packed ? 0 : 0.02;
    if (strcmp(field[0], variant->marker) == 0 && strcmp(field[1], variant->effect_allele) == 0 &&
        strcmp(field[2], variant->other_allele) == 0 &&
        (polyploid || (count == expected_count && fabs(sum - expected_sum) <= tolerance)))
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_DATA, "row %zu is %s %s %s %g %g, not %s %s %s %s %s",
                      job->rows, variant->marker, variant->effect_allele, variant->other_allele,
                      count, sum, field[0], field[1], field[2], field[3], field[4]);
}

static bool same_site(const fammm_variant *a, const fammm_variant *b)
{
    return a->position == b->position && strcmp(a->marker, b->marker) == 0;
}

static bool shares_record(const fammm_batch *batch, size_t i)
{
    const fammm_variant *variant = batch->variant;
    return (i > 0 && same_site(&variant[i - 1], &variant[i])) ||
           (i + 1 < batch->count && same_site(&variant[i + 1], &variant[i]));
}

static fammm_status compare_shards(comparison *job, size_t shards, fammm_error *err)
{
    char *line;
    FAMMM_TRY(fammm_lines_next(job->table, &line, nullptr, err));
    for (size_t shard = 0; shard < shards; shard++) {
        FAMMM_TRY(fammm_genotypes_set_shard(job->genotypes, shard, shards, err));
        do {
            FAMMM_TRY(fammm_genotypes_read(job->genotypes, job->batch, err));
            for (size_t i = 0; i < job->batch->count; i++) {
                FAMMM_TRY(fammm_genotypes_decode(job->genotypes, job->batch, i, err));
                if (!job->only_biallelic || !shares_record(job->batch, i))
                    FAMMM_TRY(compare_row(job, &job->batch->variant[i], err));
            }
        } while (job->batch->count);
    }
    FAMMM_TRY(fammm_lines_next(job->table, &line, nullptr, err));
    return line ? fammm_fail(err, FAMMM_ERR_DATA, "row %zu is missing", job->rows + 1) : FAMMM_OK;
}

static fammm_status compare(const char *path, const char *table, bool dosages, size_t shards,
                            comparison *job, fammm_error *err)
{
    const bool plink = fammm_path_ends_with(path, ".bed") || fammm_path_ends_with(path, ".pgen");
    FAMMM_TRY(fammm_genotypes_open(1, &path, &job->genotypes, err));
    FAMMM_TRY(fammm_genotypes_set_male_coding(job->genotypes,
                                              plink ? FAMMM_MALE_0_2 : FAMMM_MALE_0_1, err));
    if (!plink && !fammm_path_ends_with(path, ".bgen"))
        FAMMM_TRY(fammm_genotypes_set_field(
            job->genotypes, dosages ? FAMMM_FIELD_DOSAGES : FAMMM_FIELD_HARD_CALLS, err));
    job->only_biallelic = dosages;
    FAMMM_TRY(fammm_batch_new(job->genotypes, dosages ? 4096 : 7, &job->batch, err));
    FAMMM_TRY(fammm_lines_open(table, &job->table, err));
    return compare_shards(job, shards, err);
}

static bool check(const char *path, bool dosages, size_t shards)
{
    char table[PATH_MAX];
    (void)snprintf(table, sizeof table, "%.*s/expected%s.tsv", (int)(strrchr(path, '/') - path),
                   path, dosages ? "_ds" : "");
    if (dosages && access(table, F_OK) != 0)
        return true;
    comparison job = {};
    fammm_error err = {""};
    const fammm_status status = compare(path, table, dosages, shards, &job, &err);
    printf("%s %s%s in %zu shard(s): %zu rows, %zu polyploid %s\n", status ? "FAIL" : "ok  ", path,
           dosages ? " (DS)" : "", shards, job.rows, job.polyploid, err.message);
    fammm_lines_free(job.table);
    fammm_batch_free(job.batch);
    fammm_genotypes_free(job.genotypes);
    return status == FAMMM_OK;
}

int main(int argc, char **argv)
{
    static const char *const PATTERNS[] = {"bed/*/*.bed", "pgen/*/*.pgen",  "bgen/*/*.bgen",
                                           "vcf/*/*.vcf", "vcf/*/*.vcf.gz", "bcf/*/*.bcf"};
    if (argc != 2 || chdir(argv[1]) != 0) {
        (void)fputs("usage: check-formats FOLDER\n", stderr);
        return 2;
    }
    glob_t files = {};
    for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++)
        (void)glob(PATTERNS[i], i ? GLOB_APPEND : 0, nullptr, &files);
    size_t failures = files.gl_pathc == 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        for (size_t shards = 1; shards <= 5; shards += 4)
            failures +=
                !check(files.gl_pathv[i], false, shards) + !check(files.gl_pathv[i], true, shards);
    printf("%zu files, %zu failures\n", files.gl_pathc, failures);
    globfree(&files);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
