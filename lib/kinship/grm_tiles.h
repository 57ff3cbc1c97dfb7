/* Sums of products of standardised genotypes, tile by tile over the lower triangle. */
#ifndef FAMMM_KINSHIP_GRM_TILES_H
#define FAMMM_KINSHIP_GRM_TILES_H

#include <fammm/grm.h>

typedef struct fammm_grm_options {
    double threshold, min_frequency;
    bool mean_imputation;
    size_t tile;       /* samples along a tile's side, a multiple of 4 */
    size_t pass_bytes; /* of the tiles that one pass through the genotypes serves */
} fammm_grm_options;

struct fammm_grm {
    fammm_genotypes *genotypes;
    fammm_grm_options options;
    /* NULL, or over all chromosomes: the lower triangle by columns. */
    double *sum;
    uint32_t *count;
    size_t variants;
};

/* Entries are `rows` by `columns`. On the diagonal, only the lower triangle is valid. */
typedef struct fammm_grm_tile {
    size_t row, column, rows, columns;
    double *sum;
    size_t ld;       /* of `sum` */
    uint32_t *count; /* of the variants in each sum, without gaps; NULL if each has them all */
    uint32_t variants;
} fammm_grm_tile;

static inline uint32_t fammm_grm_tile_count(const fammm_grm_tile *tile, size_t i, size_t j)
{
    return tile->count ? tile->count[i + j * tile->rows] : tile->variants;
}

typedef struct fammm_grm_job {
    const fammm_grm_options *options;
    const char *chromosome; /* NULL, or one to leave out */
    /* Unless 0, the number of variants in sums over all chromosomes that the caller has. Only
     * `chromosome` is then summed, to be subtracted from those. */
    size_t subtract_from;
    /* Gets each finished tile, on the caller's thread. */
    fammm_status (*receive)(const fammm_grm_tile *tile, void *context, fammm_error *err);
    void *context;
    double *room; /* NULL, or a zeroed square of all the samples, in which the sums are to lie */
    size_t used;  /* set to the number of variants summed */
} fammm_grm_job;

FAMMM_NODISCARD fammm_status fammm_grm_accumulate(fammm_genotypes *genotypes, fammm_grm_job *job,
                                                  fammm_error *err);

#endif
