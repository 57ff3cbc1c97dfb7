/* Genotypes from files or from a host, behind one handle that scans and GRMs read. */
#ifndef FAMMM_GENOTYPES_H
#define FAMMM_GENOTYPES_H

#include <fammm/ids.h>
#include <fammm/kinship.h>

FAMMM_BEGIN_DECLS

/** A stream of variants. It has a position, so it serves one job at a time.
 * A dosage is the number of copies of the effect allele, from 0 to 2, or NaN if missing. */
typedef struct fammm_genotypes fammm_genotypes;

/** What a variant is. A NULL or empty string is shown as ".". The layout is fixed. */
typedef struct fammm_site {
    const char *chromosome, *marker, *effect_allele, *other_allele;
    int64_t position;
} fammm_site;

/** Open .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf files as one source, read in the order given.
 * Samples are matched by ID, and somebody who is not in a file has missing genotypes there.
 * A record with several ALT alleles gives one variant for each.
 * @retval FAMMM_ERR_UNSUPPORTED  This build lacks the library for that format. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_open(size_t count, const char *const *paths,
                                                            fammm_genotypes **out,
                                                            fammm_error *err);

/** A host's dosages. They and @p sites are borrowed, and may be NULL if there are no variants.
 * @param dosages  n_samples by n_variants: one variant after another.
 * @param samples  NULL if the samples are known by position only.
 * @param sites    One for each variant, or NULL to number the markers from 1. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_from_dosages(
    size_t n_samples, size_t n_variants, const double *dosages, const fammm_ids *samples,
    const fammm_site *sites, fammm_genotypes **out, fammm_error *err);
/** The same for hard calls packed as in a .bed: (n_samples + 3) / 4 bytes for each variant, the
 * first sample in the lowest two bits, with 0, 2 and 3 for two, one and no copies, 1 if missing.
 * The same arguments may be NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_from_packed(
    size_t n_samples, size_t n_variants, const uint8_t *calls, const fammm_ids *samples,
    const fammm_site *sites, fammm_genotypes **out, fammm_error *err);

/** Fills in the dosages of one variant, and may describe it in @p site, with strings that last
 * until the next call. A job may ask for a variant more than once, and must get the same. */
typedef int fammm_dosage_fn(size_t variant, fammm_site *site, double *dosages, void *user);
/** Dosages that a host makes on demand.
 * @param samples  NULL if the samples are known by position only. */
FAMMM_API FAMMM_NODISCARD fammm_status
fammm_genotypes_from_callback(size_t n_samples, size_t n_variants, fammm_dosage_fn *fn, void *user,
                              const fammm_ids *samples, fammm_genotypes **out, fammm_error *err);
FAMMM_API void fammm_genotypes_free(fammm_genotypes *genotypes);

/** Keep only "CHR", "CHR:POSITION", "CHR:FROM-" or "CHR:FROM-TO", ends included; NULL keeps all.
 * A "chr" prefix and leading zeros do not matter, and X, Y, XY and MT equal 23 to 26.
 * "{CHR}" is a whole chromosome, whatever characters its name holds. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_set_region(fammm_genotypes *genotypes,
                                                                  const char *region,
                                                                  fammm_error *err);
/** List the chromosomes of the region and shard, in order of appearance. This reads the source. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_list_chromosomes(fammm_genotypes *genotypes,
                                                                        fammm_ids **out,
                                                                        fammm_error *err);
/** Keep only share @p index, from 0, of @p count. The shares, in order, make up the whole. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_set_shard(fammm_genotypes *genotypes,
                                                                 size_t index, size_t count,
                                                                 fammm_error *err);

/** What a haploid call counts for: that of a male on X, and anybody's on Y or MT. */
typedef enum fammm_male_coding {
    FAMMM_MALE_0_2 = 0, /**< As much as a homozygote. The default. */
    FAMMM_MALE_0_1 = 1  /**< One copy. */
} fammm_male_coding;
/** Choose how haploid calls count. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_set_male_coding(fammm_genotypes *genotypes,
                                                                       fammm_male_coding coding,
                                                                       fammm_error *err);

/** Which of a file's fields gives the genotypes. */
typedef enum fammm_genotype_field {
    FAMMM_FIELD_AUTO = 0,       /**< Dosages where a file has them. The default. */
    FAMMM_FIELD_HARD_CALLS = 1, /**< GT, or the hard calls of a .pgen. */
    FAMMM_FIELD_DOSAGES = 2     /**< DS, or the dosages of a .pgen. */
} fammm_genotype_field;
/** Choose between hard calls and dosages.
 * @retval FAMMM_ERR_DATA  Some file has no such field. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_set_field(fammm_genotypes *genotypes,
                                                                 fammm_genotype_field field,
                                                                 fammm_error *err);

/** The threads of the scans and GRMs that read this source. The default is 1. */
FAMMM_API void fammm_genotypes_set_threads(fammm_genotypes *genotypes, size_t count);
/** @p fn hears from all work on this source: scans with their refits, GRMs, saving, and seeking a
 * region or a shard. */
FAMMM_API void fammm_genotypes_set_progress(fammm_genotypes *genotypes, fammm_progress_fn *fn,
                                            void *user);

/** A source's samples. */
typedef struct fammm_genotypes_info {
    size_t n_samples;
    const fammm_ids *samples; /**< NULL if they are known by position only. */
    const char *description;  /**< For a log: the samples, the field read and the male coding. */
} fammm_genotypes_info;
FAMMM_API fammm_genotypes_info fammm_genotypes_inspect(const fammm_genotypes *genotypes);

/** Read one variant. After the last, or any other use of the source, it starts again from the first
 * of the region and shard.
 * @param[out] site     Valid until the next call; NULL after the last variant.
 * @param[out] dosages  One for each sample. All are NaN where some ploidy is above 2. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_next(fammm_genotypes *genotypes,
                                                            const fammm_site **site,
                                                            double *dosages, fammm_error *err);

/** Save hard calls as the .bed file @p path, and a .bim and a .fam beside it.
 * @param pedigree  NULL, or the parents and sexes for the .fam. Samples without IDs are its
 *                  members, in order.
 * @retval FAMMM_ERR_DATA  A dosage is fractional, or a name holds a space. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_genotypes_save(fammm_genotypes *genotypes,
                                                            const fammm_pedigree *pedigree,
                                                            const char *path, fammm_error *err);

FAMMM_END_DECLS

#endif
