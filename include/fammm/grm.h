/* The genomic relationship matrix (GRM). */
#ifndef FAMMM_GRM_H
#define FAMMM_GRM_H

#include <fammm/genotypes.h>

FAMMM_BEGIN_DECLS

/** How to compute a GRM. */
typedef struct fammm_grm_options fammm_grm_options;

/** Options at their defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_grm_options_new(fammm_grm_options **out,
                                                             fammm_error *err);
FAMMM_API void fammm_grm_options_free(fammm_grm_options *options);
/** Keep only the diagonal and the entries of at least @p threshold, so that memory follows their
 * number. NaN, the default, keeps all. */
FAMMM_API void fammm_grm_options_set_threshold(fammm_grm_options *options, double threshold);
/** Skip variants whose minor allele frequency is below this. The default is 0. */
FAMMM_API void fammm_grm_options_set_min_frequency(fammm_grm_options *options, double frequency);
/** Give a missing call the variant's mean, and average over all variants. The dense matrix is then
 * positive semi-definite, but shrunk for people with many missing calls. The default is false. */
FAMMM_API void fammm_grm_options_set_mean_imputation(fammm_grm_options *options, bool impute);
/** The default is 1. The result does not depend on it. */
FAMMM_API void fammm_grm_options_set_threads(fammm_grm_options *options, size_t count);
/** Report progress through the genotypes. */
FAMMM_API void fammm_grm_options_set_progress(fammm_grm_options *options,
                                              fammm_progress_fn *progress, void *user);

/** GCTA's and PLINK's estimator, over the samples of @p genotypes and with their IDs: the mean of
 * (g_i - 2p)(g_j - 2p) / (2p(1 - p)) over the polymorphic autosomal variants that both have.
 * Entries are accurate to about 1e-6 of the diagonal. Beyond a few thousand samples the genotypes
 * are read several times.
 * @param leave_out  NULL, or a chromosome to skip.
 * @param options    NULL for the defaults.
 * @retval FAMMM_ERR_DATA  No variant is left, or somebody has no call at any of them. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_grm_compute(fammm_genotypes *genotypes,
                                                         const char *leave_out,
                                                         const fammm_grm_options *options,
                                                         fammm_matrix **out, fammm_error *err);

/** The GRMs that leave one chromosome out, for one after another. All the dense ones together cost
 * twice as much as one; a thresholded one is computed afresh. */
typedef struct fammm_loco fammm_loco;

/** Prepare the matrices.
 * @param genotypes  Borrowed. Other jobs may read it between calls, if they restore its settings.
 * @param options    NULL for the defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_loco_new(fammm_genotypes *genotypes,
                                                      const fammm_grm_options *options,
                                                      fammm_loco **out, fammm_error *err);
FAMMM_API void fammm_loco_free(fammm_loco *loco);
/** What fammm_grm_compute() gives without @p chromosome, up to rounding. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_loco_matrix(fammm_loco *loco, const char *chromosome,
                                                         fammm_matrix **out, fammm_error *err);

FAMMM_END_DECLS

#endif
