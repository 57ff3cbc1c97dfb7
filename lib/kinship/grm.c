/* From tiles of sums to a dense or a thresholded GRM. */
#include "core/error.h"
#include "core/genotypes.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "kinship/grm_tiles.h"
#include "kinship/pedigree.h"
#include "linalg/dense.h"
#include "linalg/matrix_build.h"

#include <math.h>

static const fammm_grm_options DEFAULTS = {
    .threshold = NAN, .threads = 1, .tile = 1024, .pass_bytes = 128 << 20};

fammm_status fammm_grm_options_new(fammm_grm_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    *out = fammm_duplicate(&DEFAULTS, 1, sizeof DEFAULTS);
    return *out ? FAMMM_OK : fammm_no_memory(err, "a GRM's options");
}

void fammm_grm_options_free(fammm_grm_options *options)
{
    fammm_free(options);
}

void fammm_grm_options_set_threshold(fammm_grm_options *options, double threshold)
{
    if (options)
        options->threshold = threshold;
}

void fammm_grm_options_set_min_frequency(fammm_grm_options *options, double frequency)
{
    if (options)
        options->min_frequency = frequency;
}

void fammm_grm_options_set_mean_imputation(fammm_grm_options *options, bool impute)
{
    if (options)
        options->mean_imputation = impute;
}

void fammm_grm_options_set_threads(fammm_grm_options *options, size_t count)
{
    if (options)
        options->threads = fammm_threads_allowed(count);
}

void fammm_grm_options_set_progress(fammm_grm_options *options, fammm_progress_fn *progress,
                                    void *user)
{
    if (!options)
        return;
    options->progress = progress;
    options->user = user;
}

struct fammm_loco {
    fammm_genotypes *genotypes;
    fammm_grm_options options;
    /* Over all chromosomes: the lower triangle by columns, unless the GRMs are thresholded. */
    double *sum;
    uint32_t *count;
    size_t variants;
};

static size_t triangle_index(size_t n, size_t i, size_t j)
{
    return i + j * n - j * (j + 1) / 2;
}

typedef struct result {
    size_t n;
    const fammm_ids *ids;
    double threshold;
    const fammm_loco *whole; /* NULL, or totals from which the tiles are subtracted */
    double *dense;           /* or else */
    fammm_pairs pairs;
} result;

static fammm_status refuse_uncalled(const result *r, size_t i, fammm_error *err)
{
    fammm_error_set(err, "the sample ");
    fammm_append_person(r->ids, i, err);
    fammm_error_append(err, " has no call at any variant of the GRM");
    return FAMMM_ERR_DATA;
}

/* Two people who share no variant count as unrelated. */
static fammm_status take_column(const fammm_grm_tile *tile, size_t c, result *r, fammm_error *err)
{
    const size_t j = tile->column + c;
    for (size_t i = tile->row > j ? tile->row : j; i < tile->row + tile->rows; i++) {
        double sum = tile->sum[i - tile->row + c * tile->rows];
        uint32_t count = tile->count[i - tile->row + c * tile->rows];
        if (r->whole) {
            sum = r->whole->sum[triangle_index(r->n, i, j)] - sum;
            count = r->whole->count[triangle_index(r->n, i, j)] - count;
        }
        if (i == j && !count)
            return refuse_uncalled(r, i, err);
        const double value = count ? sum / count : 0.0;
        if (r->dense)
            r->dense[i + j * r->n] = value;
        else if (i == j || value >= r->threshold)
            FAMMM_TRY(fammm_pairs_add(&r->pairs, (int32_t)i, (int32_t)j, value, err));
    }
    return FAMMM_OK;
}

static fammm_status take_tile(const fammm_grm_tile *tile, void *context, fammm_error *err)
{
    result *r = context;
    for (size_t c = 0; c < tile->columns; c++)
        FAMMM_TRY(take_column(tile, c, r, err));
    /* Sorting the pairs takes room for both triangles, twice. */
    const double bytes = (double)r->pairs.count * 4 * (sizeof(double) + sizeof(int32_t));
    return tile->row != tile->column
               ? FAMMM_OK
               : fammm_memory_require(bytes, 0, err,
                                      "a GRM with over %zu entries above its threshold",
                                      r->pairs.count);
}

static fammm_status compute(fammm_genotypes *genotypes, const char *leave_out,
                            const fammm_grm_options *options, const fammm_loco *whole,
                            fammm_matrix **out, fammm_error *err)
{
    if (!(options->min_frequency >= 0.0 && options->min_frequency <= 0.5))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a minor allele frequency is from 0 to 0.5");
    const size_t n = fammm_genotypes_sample_count(genotypes);
    result r = {n, fammm_genotypes_samples(genotypes), options->threshold, whole, NULL, {0}};
    if (isnan(options->threshold)) {
        FAMMM_TRY(fammm_memory_require((double)(n * n) * sizeof(double), 0, err,
                                       "without a threshold, a GRM of %zu people", n));
        r.dense = fammm_alloc(n * n, sizeof *r.dense);
        if (!r.dense)
            return fammm_no_memory(err, "a dense GRM");
    }
    fammm_grm_job job = {options, leave_out, whole ? whole->variants : 0, take_tile, &r, 0};
    fammm_status status = fammm_grm_accumulate(genotypes, &job, err);
    if (status == FAMMM_OK && r.dense) {
        fammm_mirror(n, r.dense, n);
        return fammm_matrix_adopt_dense(n, r.dense, r.ids, out, err);
    }
    if (status == FAMMM_OK)
        status = fammm_pairs_to_matrix(&r.pairs, n, r.ids, out, err);
    fammm_free(r.dense);
    fammm_free(r.pairs.pair);
    return status;
}

fammm_status fammm_grm_compute(fammm_genotypes *genotypes, const char *leave_out,
                               const fammm_grm_options *options, fammm_matrix **out,
                               fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(genotypes);
    return compute(genotypes, leave_out, options ? options : &DEFAULTS, NULL, out, err);
}

static fammm_status keep_tile(const fammm_grm_tile *tile, void *context, fammm_error *err)
{
    fammm_loco *loco = context;
    const size_t n = fammm_genotypes_sample_count(loco->genotypes);
    (void)err;
    for (size_t c = 0; c < tile->columns; c++)
        for (size_t k = tile->row == tile->column ? c : 0; k < tile->rows; k++) {
            const size_t at = triangle_index(n, tile->row + k, tile->column + c);
            loco->sum[at] = tile->sum[k + c * tile->rows];
            loco->count[at] = tile->count[k + c * tile->rows];
        }
    return FAMMM_OK;
}

static fammm_status sum_all_chromosomes(fammm_loco *loco, fammm_error *err)
{
    const size_t n = fammm_genotypes_sample_count(loco->genotypes), entries = n * (n + 1) / 2;
    FAMMM_TRY(fammm_memory_require(
        (double)entries * (3 * sizeof(double) + sizeof(uint32_t)), 0, err,
        "without a threshold, leaving chromosomes out of a GRM of %zu people", n));
    loco->sum = fammm_alloc(entries, sizeof *loco->sum);
    loco->count = fammm_alloc(entries, sizeof *loco->count);
    if (!loco->sum || !loco->count)
        return fammm_no_memory(err, "a dense GRM");
    fammm_grm_job job = {.options = &loco->options, .receive = keep_tile, .context = loco};
    FAMMM_TRY(fammm_grm_accumulate(loco->genotypes, &job, err));
    loco->variants = job.used;
    return FAMMM_OK;
}

fammm_status fammm_loco_new(fammm_genotypes *genotypes, const fammm_grm_options *options,
                            fammm_loco **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(genotypes);
    fammm_loco *loco = fammm_alloc(1, sizeof *loco);
    if (!loco)
        return fammm_no_memory(err, "a GRM");
    loco->genotypes = genotypes;
    loco->options = options ? *options : DEFAULTS;
    const fammm_status status =
        isnan(loco->options.threshold) ? sum_all_chromosomes(loco, err) : FAMMM_OK;
    if (status == FAMMM_OK)
        *out = loco;
    else
        fammm_loco_free(loco);
    return status;
}

void fammm_loco_free(fammm_loco *loco)
{
    if (!loco)
        return;
    fammm_free(loco->sum);
    fammm_free(loco->count);
    fammm_free(loco);
}

fammm_status fammm_loco_matrix(fammm_loco *loco, const char *chromosome, fammm_matrix **out,
                               fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(loco, chromosome);
    return compute(loco->genotypes, chromosome, &loco->options, loco->sum ? loco : NULL, out, err);
}
