/* The genomic relationship matrix (GRM). */
#ifndef FAMMM_GRM_H
#define FAMMM_GRM_H

#include <fammm/genotypes.h>

FAMMM_BEGIN_DECLS

/** GCTA's and PLINK's estimator, over the samples of a source and with their IDs: the mean of
 * (g_i - 2p)(g_j - 2p) / (2p(1 - p)) over the polymorphic autosomal variants that both have. */
typedef struct fammm_grm fammm_grm;

/** The options that are numbers. */
typedef enum fammm_grm_number {
    /** Keep only the diagonal and the entries of at least this, so that memory follows their
     * number. NaN, the default, keeps all. */
    FAMMM_GRM_THRESHOLD = 0,
    FAMMM_GRM_MIN_FREQUENCY = 1 /**< Of the minor allele, from 0, the default, to 0.5. */
} fammm_grm_number;

/** An estimator with its options at their defaults. Nothing is read yet.
 * @param genotypes  Borrowed. Other jobs may read it between calls, if they restore its settings.
 */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_grm_new(fammm_genotypes *genotypes, fammm_grm **out,
                                                     fammm_error *err);
FAMMM_API void fammm_grm_free(fammm_grm *grm);
/** Set a number.
 * @retval FAMMM_ERR_ARGUMENT  The value is out of range. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_grm_set_number(fammm_grm *grm, fammm_grm_number which,
                                                            double value, fammm_error *err);
/** Give a missing call the variant's mean, and average over all variants. The dense matrix is then
 * positive semi-definite, but shrunk for people with many missing calls. The default is false. */
FAMMM_API void fammm_grm_set_mean_imputation(fammm_grm *grm, bool impute);

/** Compute the matrix, to about 1e-6 of its largest entry. The genotypes are read several times
 * where memory is short, or with a threshold and more than a few thousand samples.
 * @param leave_out  NULL, or a chromosome to skip.
 * @param in_turn    Whether other chromosomes will be left out next. The sums over all of them are
 *                   then kept, so that all the dense matrices together cost twice as much as one.
 * @retval FAMMM_ERR_DATA  No variant is left, or somebody has no call at any of them. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_grm_compute(fammm_grm *grm, const char *leave_out,
                                                         bool in_turn, fammm_matrix **out,
                                                         fammm_error *err);

FAMMM_END_DECLS

#endif
