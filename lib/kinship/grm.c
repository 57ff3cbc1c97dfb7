/* From tiles of sums to a dense or a thresholded GRM. */
#include "core/error.h"
#include "core/genotypes.h"
#include "core/memory.h"
#include "kinship/grm_tiles.h"
#include "kinship/pedigree.h"
#include "linalg/dense.h"
#include "linalg/matrix_build.h"

#include <math.h>

static const fammm_grm_options DEFAULTS = {.threshold = NAN, .tile = 1024, .pass_bytes = 128 << 20};

fammm_status fammm_grm_new(fammm_genotypes *genotypes, fammm_grm **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(genotypes);
    const fammm_grm grm = {.genotypes = genotypes, .options = DEFAULTS};
    *out = fammm_duplicate(&grm, 1, sizeof grm);
    return *out ? FAMMM_OK : fammm_no_memory(err, "a GRM");
}

static void forget_sums(fammm_grm *grm)
{
    fammm_free(grm->sum);
    fammm_free(grm->count);
    grm->sum = NULL;
    grm->count = NULL;
}

void fammm_grm_free(fammm_grm *grm)
{
    if (grm)
        forget_sums(grm);
    fammm_free(grm);
}

fammm_status fammm_grm_set_number(fammm_grm *grm, fammm_grm_number which, double value,
                                  fammm_error *err)
{
    FAMMM_REQUIRE(grm);
    if ((unsigned)which > FAMMM_GRM_MIN_FREQUENCY)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a GRM has no number %d", which);
    if (which == FAMMM_GRM_MIN_FREQUENCY && !(value >= 0.0 && value <= 0.5))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a minor allele frequency is from 0 to 0.5");
    *(which == FAMMM_GRM_THRESHOLD ? &grm->options.threshold : &grm->options.min_frequency) = value;
    forget_sums(grm);
    return FAMMM_OK;
}

void fammm_grm_set_mean_imputation(fammm_grm *grm, bool impute)
{
    if (!grm)
        return;
    grm->options.mean_imputation = impute;
    forget_sums(grm);
}

static size_t triangle_index(size_t n, size_t i, size_t j)
{
    return i + j * n - j * (j + 1) / 2;
}

typedef struct result {
    size_t n;
    const fammm_ids *ids;
    double threshold;
    const fammm_grm *whole; /* NULL, or totals from which the tiles are subtracted */
    double *dense;          /* or else */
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
        double sum = tile->sum[i - tile->row + c * tile->ld];
        uint32_t count = fammm_grm_tile_count(tile, i - tile->row, c);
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
                            const fammm_grm_options *options, const fammm_grm *whole,
                            fammm_matrix **out, fammm_error *err)
{
    const size_t n = fammm_genotypes_sample_count(genotypes);
    result r = {n, fammm_genotypes_samples(genotypes), options->threshold, whole, NULL, {0}};
    if (isnan(options->threshold)) {
        FAMMM_TRY(fammm_memory_require((double)(n * n) * sizeof(double), 0, err,
                                       "without a threshold, a GRM of %zu people", n));
        r.dense = fammm_alloc(n * n, sizeof *r.dense);
        if (!r.dense)
            return fammm_no_memory(err, "a dense GRM");
    }
    fammm_grm_job job = {options, leave_out, whole ? whole->variants : 0, take_tile, &r,
                         r.dense, 0};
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

static fammm_status keep_tile(const fammm_grm_tile *tile, void *context, fammm_error *err)
{
    fammm_grm *grm = context;
    const size_t n = fammm_genotypes_sample_count(grm->genotypes);
    (void)err;
    for (size_t c = 0; c < tile->columns; c++)
        for (size_t k = tile->row == tile->column ? c : 0; k < tile->rows; k++) {
            const size_t at = triangle_index(n, tile->row + k, tile->column + c);
            grm->sum[at] = tile->sum[k + c * tile->ld];
            grm->count[at] = fammm_grm_tile_count(tile, k, c);
        }
    return FAMMM_OK;
}

static fammm_status sum_all_chromosomes(fammm_grm *grm, fammm_error *err)
{
    const size_t n = fammm_genotypes_sample_count(grm->genotypes), entries = n * (n + 1) / 2;
    FAMMM_TRY(fammm_memory_require(
        (double)entries * (3 * sizeof(double) + sizeof(uint32_t)), 0, err,
        "without a threshold, leaving chromosomes out of a GRM of %zu people", n));
    grm->sum = fammm_alloc(entries, sizeof *grm->sum);
    grm->count = fammm_alloc(entries, sizeof *grm->count);
    if (!grm->sum || !grm->count)
        return fammm_no_memory(err, "a dense GRM");
    fammm_grm_job job = {.options = &grm->options, .receive = keep_tile, .context = grm};
    FAMMM_TRY(fammm_grm_accumulate(grm->genotypes, &job, err));
    grm->variants = job.used;
    return FAMMM_OK;
}

fammm_status fammm_grm_compute(fammm_grm *grm, const char *leave_out, bool in_turn,
                               fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(grm);
    const bool subtracts = leave_out && in_turn && isnan(grm->options.threshold);
    const fammm_status status = subtracts && !grm->sum ? sum_all_chromosomes(grm, err) : FAMMM_OK;
    if (status == FAMMM_OK)
        return compute(grm->genotypes, leave_out, &grm->options, subtracts ? grm : NULL, out, err);
    forget_sums(grm);
    return status;
}
