/* Simulated family studies with a known truth. */
#ifndef FAMMM_SIMULATE_H
#define FAMMM_SIMULATE_H

#include <fammm/formula.h>
#include <fammm/genotypes.h>

FAMMM_BEGIN_DECLS

/** The shape of a simulated study. */
typedef struct fammm_study_options fammm_study_options;

/** What can be set, each with its default. */
typedef enum fammm_study_number {
    FAMMM_STUDY_FAMILIES = 0,      /**< 40. */
    FAMMM_STUDY_FAMILY_SIZE = 1,   /**< 20 people, over as many generations as that takes. */
    FAMMM_STUDY_TWIN_RATE = 2,     /**< 0: the chance that a birth is of identical twins. */
    FAMMM_STUDY_VISITS = 3,        /**< 1. */
    FAMMM_STUDY_DROPOUT = 4,       /**< 0: the chance of missing each visit but the first. */
    FAMMM_STUDY_VARIANTS = 5,      /**< 1000, all unlinked. */
    FAMMM_STUDY_CHROMOSOMES = 6,   /**< 22 autosomes, which share the variants evenly. */
    FAMMM_STUDY_MIN_FREQUENCY = 7, /**< 0.05: founders' allele frequencies are uniform from this, */
    FAMMM_STUDY_MAX_FREQUENCY = 8, /**< 0.5: to this. */
    FAMMM_STUDY_MISSING_RATE = 9,  /**< 0: the share of calls that are missing. */
    FAMMM_STUDY_CAUSAL = 10,       /**< 0 variants, evenly spread, that act on every trait. */
    FAMMM_STUDY_CAUSAL_VARIANCE = 11 /**< 0.1: what each of those adds to a trait's variance. */
} fammm_study_number;

/** Options at their defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_study_options_new(fammm_study_options **out,
                                                               fammm_error *err);
FAMMM_API void fammm_study_options_free(fammm_study_options *options);
/** Set a number.
 * @retval FAMMM_ERR_ARGUMENT  The value is out of range; the message gives the range. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_study_options_set_number(fammm_study_options *options,
                                                                      fammm_study_number which,
                                                                      double value,
                                                                      fammm_error *err);

/** A pedigree, its members' visits and genotypes, and the traits drawn so far. */
typedef struct fammm_study fammm_study;

/** Make a study without traits. It depends only on the arguments.
 * @param pedigree  NULL to grow families, or a pedigree to copy. Unknown sexes are drawn.
 * @param options   NULL for the defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_study_new(const fammm_pedigree *pedigree,
                                                       const fammm_study_options *options,
                                                       uint64_t seed, fammm_study **out,
                                                       fammm_error *err);
FAMMM_API void fammm_study_free(fammm_study *study);

/** A value that was used in drawing a trait. The layout is fixed. */
typedef struct fammm_truth {
    const char *trait; /**< Empty for a causal variant, which acts on every trait. */
    const char *name;  /**< A marker, a coefficient or a parameter. */
    double value;
} fammm_truth;

/** A study's parts. The pedigree and the table last as long as the study. */
typedef struct fammm_study_info {
    const fammm_pedigree *pedigree; /**< Its members have IDs. */
    /** A row for each visit: `id fam hhid visit time sex age med`, and then the traits. */
    const fammm_table *table;
    size_t n_truths;
    const fammm_truth *truths; /**< The causal variants' effects, and then each trait's values. */
} fammm_study_info;
FAMMM_API fammm_study_info fammm_study_inspect(const fammm_study *study);

/** The members' genotypes, dropped through the pedigree as they are read, so that they take no
 * memory. Every call gives the same ones, and they may outlive the study. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_study_genotypes(const fammm_study *study,
                                                             fammm_genotypes **out,
                                                             fammm_error *err);

/** Draw a trait from a model, plus the causal variants, and add it to the table.
 * @param formula  Such as "y ~ age + (1 | gr(id, cov = A))"; the left side names the new column.
 * @param options  NULL for the defaults. Unless they have a pedigree, A, D and X are the study's.
 * @param values   @p count texts, or NULL if none, such as "age = 0.02" or "var(id.A) = 0.4".
 *                 Any other variance is 1, and any other coefficient or correlation 0.
 * @retval FAMMM_ERR_MODEL  A value names nothing in the model; the message lists what exists. */
FAMMM_API FAMMM_NODISCARD fammm_status
fammm_study_add_trait(fammm_study *study, const char *formula, const fammm_formula_options *options,
                      size_t count, const char *const *values, fammm_error *err);

/** Write PREFIX.pedigree.tsv, PREFIX.pheno.tsv, PREFIX.truth.tsv and, unless there are no
 * variants, PREFIX.bed, .bim and .fam. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_study_save(const fammm_study *study,
                                                        const char *prefix,
                                                        fammm_progress_fn *progress, void *user,
                                                        fammm_error *err);

FAMMM_END_DECLS

#endif
