/* A design and a covariance structure from a table and a formula. */
#ifndef FAMMM_FORMULA_H
#define FAMMM_FORMULA_H

#include <fammm/cov.h>
#include <fammm/design.h>
#include <fammm/kinship.h>
#include <fammm/table.h>

FAMMM_BEGIN_DECLS

/** All that a model needs beside its formula. A setter given NULL restores the default. */
typedef struct fammm_formula_options fammm_formula_options;

/** What to do with people in the data whom a matrix lacks, or pairs that it has no estimate for. */
typedef enum fammm_unmatched {
    FAMMM_UNMATCHED_ERROR = 0,    /**< Fail, naming them. */
    FAMMM_UNMATCHED_DROP = 1,     /**< Leave their rows out. */
    FAMMM_UNMATCHED_UNRELATED = 2 /**< Keep them, related to nobody. */
} fammm_unmatched;

/** The options that are text. Those marked "adds" may be given any number of times. */
typedef enum fammm_formula_text {
    FAMMM_FORMULA_RESIDUAL = 0,   /**< A term such as "ar1(0 + visit | id)" or "diag(0 + sex)". */
    FAMMM_FORMULA_CONSTRAINT = 1, /**< Adds a constraint, as for fammm_cov_constrain(). */
    FAMMM_FORMULA_WEIGHTS = 2,    /**< The column of weights, or of a binomial's trials. */
    FAMMM_FORMULA_ID = 3, /**< The column of people; by default `id` or `IID`, if there is one. */
    FAMMM_FORMULA_FAMILY_ID = 4, /**< The column of families, where IDs repeat across them. */
    FAMMM_FORMULA_PROBAND = 5,   /**< The column that marks probands, by 1, TRUE or yes. */
    FAMMM_FORMULA_MODIFIER = 6,  /**< Adds a column for scans to test interactions with. */
    FAMMM_FORMULA_MISSING = 7    /**< Adds a missing-value code; -9 is then never guessed. */
} fammm_formula_text;

/** As a FAMMM_FORMULA_MODIFIER: every covariate in the model that is a number or has two levels,
 * for a fit whose scans are not yet known. */
#define FAMMM_EVERY_COVARIATE "."

/** Options at their defaults. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_formula_options_new(fammm_formula_options **out,
                                                                 fammm_error *err);
FAMMM_API void fammm_formula_options_free(fammm_formula_options *options);
/** Set an option, or add to it. NULL removes all that it held. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_formula_options_set_text(
    fammm_formula_options *options, fammm_formula_text which, const char *text, fammm_error *err);
/** The default is FAMMM_GAUSSIAN. */
FAMMM_API void fammm_formula_options_set_family(fammm_formula_options *options,
                                                fammm_family family);
/** Let `gr(group, cov = name)` use a matrix, whose rows must have IDs. NULL removes that name. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_formula_options_add_matrix(
    fammm_formula_options *options, const char *name, const fammm_matrix *matrix, fammm_error *err);
/** Provide the matrices A, D and X, each computed only if a formula uses it. The pedigree is
 * borrowed. */
FAMMM_API void fammm_formula_options_set_pedigree(fammm_formula_options *options,
                                                  const fammm_pedigree *pedigree);
/** The default is FAMMM_UNMATCHED_ERROR. */
FAMMM_API void fammm_formula_options_set_unmatched(fammm_formula_options *options,
                                                   fammm_unmatched unmatched);
/** Use only the rows of these people, such as the genotyped ones. */
FAMMM_API void fammm_formula_options_set_people(fammm_formula_options *options,
                                                const fammm_ids *people);
/** Use exactly the rows of an earlier design from the same table, so that the two models can be
 * compared. The design is borrowed. */
FAMMM_API void fammm_formula_options_set_rows(fammm_formula_options *options,
                                              const fammm_design *design);

/** Build a model such as "y ~ age + sex + (1 | gr(id, cov = A))", over the table's complete rows
 * in their order. What was left out is told in the notes of a fit. A formula that starts with `~`
 * has a response of zeros, for simulation.
 * @param options  NULL for the defaults.
 * @retval FAMMM_ERR_MODEL  The formula is wrong, or names no column or matrix that exists.
 * @retval FAMMM_ERR_DATA   A value or an ID does not suit the model; the message says which. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_formula_build(const fammm_table *table,
                                                           const char *formula,
                                                           const fammm_formula_options *options,
                                                           fammm_design **design, fammm_cov **cov,
                                                           fammm_error *err);

FAMMM_END_DECLS

#endif
