/* From tiles of sums to a dense or a thresholded GRM. */
#include "core/error.h"
#include "core/genotypes.h"
#include "core/memory.h"
#include "core/simd.h"
#include "kinship/grm_tiles.h"
#include "kinship/pedigree.h"
#include "linalg/matrix_build.h"

#include <math.h>
#include <string.h>

static const fammm_grm_options DEFAULTS = {
    .threshold = NAN, .tile = 1024, .pass_bytes = 160 << 20, .dense_share = 0.5};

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
    grm->sum = nullptr;
    grm->count = nullptr;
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

typedef struct result {
    const fammm_ids *ids;
    double threshold;
    const fammm_grm *whole; /* NULL, or totals from which the sums are subtracted */
    float *triangle;        /* or else */
    fammm_pairs pairs;
    size_t checked; /* the count of pairs at which to look at the memory again */
} result;

static fammm_status refuse_uncalled(const result *r, size_t i, fammm_error *err)
{
    fammm_error_set(err, "the sample ");
    fammm_append_person(r->ids, i, err);
    fammm_error_append(err, " has no call at any variant of the GRM");
    return FAMMM_ERR_DATA;
}

static void subtract_from_whole(const fammm_grm *whole, const fammm_grm_sums *part)
{
    const size_t first = fammm_triangle_index(part->row, part->column);
    for (size_t i = 0; i < part->height; i++) {
        part->sum[i] = whole->sum[first + i] - part->sum[i];
        part->count[i] = whole->count[first + i] - part->count[i];
    }
}

/* Two people who share no variant count as unrelated. */
FAMMM_VECTORISED static void take_means(const fammm_grm_sums *sums)
{
    double *sum = sums->sum;
    const uint32_t *count = sums->count;
    const size_t height = sums->height;
#pragma omp simd
    for (size_t i = 0; i < height; i++) {
        const uint32_t some = (count[i] | -count[i]) >> 31; /* a comparison is not vectorised */
        sum[i] = sum[i] * (int32_t)some / (count[i] + 1 - some);
    }
}

FAMMM_VECTORISED static void store_means(size_t count, const double *mean, float *to)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = (float)mean[i];
}

static fammm_status list_means(const fammm_grm_sums *sums, result *r, fammm_error *err)
{
    const int32_t j = (int32_t)sums->column;
    for (size_t k = 0; k < sums->height; k++) {
        const int32_t i = (int32_t)(sums->row + k);
        const double mean = (float)sums->sum[k];
        if (i == j || mean >= r->threshold)
            FAMMM_TRY(fammm_pairs_add(&r->pairs, j, i, mean, err));
    }
    if (r->pairs.count < r->checked)
        return FAMMM_OK;
    /* Sorting the pairs takes room for both triangles, twice. */
    r->checked = r->pairs.count + r->pairs.count / 16;
    return fammm_memory_require((double)r->pairs.count * 4 * (sizeof(double) + sizeof(int32_t)), 0,
                                err, "a GRM with over %zu entries above its threshold",
                                r->pairs.count);
}

static fammm_status take_sums(const fammm_grm_sums *sums, void *context, fammm_error *err)
{
    result *r = context;
    if (r->whole)
        subtract_from_whole(r->whole, sums);
    if (sums->row + sums->height > sums->column && !sums->count[sums->height - 1])
        return refuse_uncalled(r, sums->column, err);
    take_means(sums);
    if (!r->triangle)
        return list_means(sums, r, err);
    store_means(sums->height, sums->sum,
                r->triangle + fammm_triangle_index(sums->row, sums->column));
    return FAMMM_OK;
}

/* Leaves `out` NULL if over half of the whole is subtracted: its rounding would swamp the rest. */
static fammm_status compute(fammm_genotypes *genotypes, const char *leave_out,
                            const fammm_grm_options *options, const fammm_grm *whole,
                            fammm_matrix **out, fammm_error *err)
{
    const size_t n = fammm_genotypes_sample_count(genotypes), entries = fammm_triangle_index(0, n);
    result r = {fammm_genotypes_samples(genotypes), options->threshold, whole, nullptr, {}, 0};
    if (isnan(options->threshold)) {
        FAMMM_TRY(fammm_memory_require((double)entries * sizeof *r.triangle, 0, err,
                                       "without a threshold, a GRM of %zu people", n));
        r.triangle = fammm_alloc(entries, sizeof *r.triangle);
        if (!r.triangle)
            return fammm_no_memory(err, "a dense GRM");
    }
    fammm_grm_job job = {options,    leave_out, whole ? whole->variants : 0, take_sums, &r,
                         r.triangle, 0};
    fammm_status status = fammm_grm_accumulate(genotypes, &job, err);
    if (status == FAMMM_OK && r.triangle && !(whole && job.used > whole->variants / 2))
        return fammm_matrix_adopt_triangle(n, r.triangle, r.ids, out, err);
    if (status == FAMMM_OK && !r.triangle)
        status = fammm_pairs_to_matrix(&r.pairs, n, r.ids, out, err);
    fammm_free(r.triangle);
    fammm_free(r.pairs.pair);
    return status;
}

static fammm_status keep_sums(const fammm_grm_sums *sums, void *context, fammm_error *)
{
    const fammm_grm *grm = context;
    const size_t first = fammm_triangle_index(sums->row, sums->column);
    memcpy(grm->sum + first, sums->sum, sums->height * sizeof *grm->sum);
    memcpy(grm->count + first, sums->count, sums->height * sizeof *grm->count);
    return FAMMM_OK;
}

static fammm_status sum_all_chromosomes(fammm_grm *grm, fammm_error *err)
{
    const size_t n = fammm_genotypes_sample_count(grm->genotypes),
                 entries = fammm_triangle_index(0, n);
    FAMMM_TRY(fammm_memory_require(
        (double)entries * (3 * sizeof(double) + sizeof(uint32_t) + sizeof(float)), 0, err,
        "without a threshold, leaving chromosomes out of a GRM of %zu people", n));
    grm->sum = fammm_alloc(entries, sizeof *grm->sum);
    grm->count = fammm_alloc(entries, sizeof *grm->count);
    if (!grm->sum || !grm->count)
        return fammm_no_memory(err, "a dense GRM");
    fammm_grm_job job = {.options = &grm->options, .receive = keep_sums, .context = grm};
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
    if (status != FAMMM_OK) {
        forget_sums(grm);
        return status;
    }
    if (subtracts)
        FAMMM_TRY(compute(grm->genotypes, leave_out, &grm->options, grm, out, err));
    return *out ? FAMMM_OK : compute(grm->genotypes, leave_out, &grm->options, nullptr, out, err);
}
