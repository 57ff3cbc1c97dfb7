/* Sums of products of standardised genotypes, tile by tile over the upper triangle. */
#ifndef FAMMM_KINSHIP_GRM_TILES_H
#define FAMMM_KINSHIP_GRM_TILES_H

#include <fammm/grm.h>

typedef struct fammm_grm_options {
    double threshold, min_frequency;
    bool mean_imputation;
    size_t tile;        /* samples along a tile's side, a multiple of 4 */
    size_t pass_bytes;  /* of the tiles that one pass through the genotypes serves */
    double dense_share; /* of the free memory, which those of a dense GRM may take instead */
} fammm_grm_options;

struct fammm_grm {
    fammm_genotypes *genotypes;
    fammm_grm_options options;
    /* NULL, or over all chromosomes: the upper triangle by columns. */
    double *sum;
    uint32_t *count;
    size_t variants;
};

/* Finished entries of one column, from `row` down to the diagonal at most. The receiver may
 * overwrite them. */
typedef struct fammm_grm_sums {
    size_t row, column, height;
    double *sum;
    uint32_t *count; /* of the variants in each sum */
} fammm_grm_sums;

typedef struct fammm_grm_job {
    const fammm_grm_options *options;
    const char *chromosome; /* NULL, or one to leave out */
    /* Unless 0, the number of variants in sums over all chromosomes that the caller has. Only
     * `chromosome` is then summed, to be subtracted from those. */
    size_t subtract_from;
    /* Called on the caller's thread. */
    fammm_status (*receive)(const fammm_grm_sums *sums, void *context, fammm_error *err);
    void *context;
    /* NULL, or a zeroed triangle of all the samples, which is borrowed up to each entry's receipt.
     */
    float *room;
    size_t used; /* set to the number of variants summed */
} fammm_grm_job;

FAMMM_NODISCARD fammm_status fammm_grm_accumulate(fammm_genotypes *genotypes, fammm_grm_job *job,
                                                  fammm_error *err);

#endif
