/* The one interface through which statistics see genotypes, from any file or host. */
#ifndef FAMMM_CORE_GENOTYPES_H
#define FAMMM_CORE_GENOTYPES_H

#include <fammm/genotypes.h>

/* The two-bit codes of a packed variant, as in a .bed: four samples a byte, the first lowest. */
static constexpr int FAMMM_CALL_TWO = 0;
static constexpr int FAMMM_CALL_MISSING = 1;
static constexpr int FAMMM_CALL_ONE = 2;
static constexpr int FAMMM_CALL_ZERO = 3;

/* One effect allele against the rest. Everything belongs to the batch, until its next read. */
typedef struct fammm_variant {
    const char *chromosome, *marker, *effect_allele, *other_allele;
    int64_t position;
    /* After decoding, exactly one of these three is set. */
    const uint8_t *packed;  /* hard calls; padding is undefined; 32 more bytes may be read */
    const double *dosage;   /* copies of the effect allele, NaN if missing */
    const char *untestable; /* the reason, as a status word */
    /* NULL, or with `dosage` under FAMMM_MALE_0_1: 1 for each sample who has one copy in all. */
    const uint8_t *haploid;
} fammm_variant;

/* A run of consecutive variants, with the buffers behind them. One for each thread. */
typedef struct fammm_batch {
    size_t count, capacity;
    fammm_variant *variant;
    struct fammm_batch_storage *storage;
} fammm_batch;

size_t fammm_genotypes_sample_count(const fammm_genotypes *genotypes);
const fammm_ids *fammm_genotypes_samples(const fammm_genotypes *genotypes);
const char *fammm_genotypes_name(const fammm_genotypes *genotypes);
/* The most memory that one variant of a batch can take, for sizing batches. */
size_t fammm_genotypes_variant_bytes(const fammm_genotypes *genotypes);
/* What the host allows the work on a source, and whom to tell of it. */
typedef struct fammm_pace {
    size_t threads;
    fammm_progress_fn *progress; /* or NULL */
    void *user;
} fammm_pace;
fammm_pace fammm_genotypes_pace(const fammm_genotypes *genotypes);
/* Tell the host; true if it wants the work cancelled. */
bool fammm_genotypes_report(const fammm_genotypes *genotypes, size_t done, size_t total);
/* Go back to the first variant of the region and shard. */
FAMMM_NODISCARD fammm_status fammm_genotypes_rewind(fammm_genotypes *genotypes, fammm_error *err);
/* How far reading has come, in any unit. */
void fammm_genotypes_progress(const fammm_genotypes *genotypes, size_t *done, size_t *total);

FAMMM_NODISCARD fammm_status fammm_batch_new(const fammm_genotypes *genotypes, size_t capacity,
                                             fammm_batch **out, fammm_error *err);
void fammm_batch_free(fammm_batch *batch);

typedef struct fammm_shard {
    size_t index, count;
} fammm_shard;
#define FAMMM_UNSHARDED ((fammm_shard){0, 1})
/* Its share of `total` things. */
void fammm_shard_range(fammm_shard shard, uint64_t total, uint64_t *begin, uint64_t *end);
/* Set the source's shard, and give the one it had. */
fammm_shard fammm_genotypes_swap_shard(fammm_genotypes *genotypes, fammm_shard shard);
/* Set the region and shard aside, or bring them back. Calls must alternate, starting with true. */
void fammm_genotypes_read_whole(fammm_genotypes *genotypes, bool whole);
/* Fetch the next variants' descriptions and raw data; a count of 0 is the end, and a batch can
 * be short before that. One thread at a time, and as little work as possible. */
FAMMM_NODISCARD fammm_status fammm_genotypes_read(fammm_genotypes *genotypes, fammm_batch *batch,
                                                  fammm_error *err);
/* Set `packed`, `dosage` or `untestable` of variant i. Threads may decode their own batches at
 * once, while another reads. */
FAMMM_NODISCARD fammm_status fammm_genotypes_decode(const fammm_genotypes *genotypes,
                                                    fammm_batch *batch, size_t i, fammm_error *err);

#endif
