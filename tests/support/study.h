/* Seeded random family studies with a known truth. Nothing here uses the library's numerics. */
#ifndef FAMMM_TESTS_STUDY_H
#define FAMMM_TESTS_STUDY_H

#include <fammm/fammm.h>

static constexpr int STUDY_MAX_TERMS = 4;
static constexpr int STUDY_MAX_COLUMNS = 4;
static constexpr int STUDY_MAX_PARAMETERS = 16;
static constexpr int STUDY_MAX_CONSTRAINTS = 3;

/* Loop from 0 to STUDY_KINDS for every structure and kind of constraint; kinds.c has the models. */
typedef enum study_kind {
    STUDY_INDEPENDENT,
    STUDY_POLYGENIC,
    STUDY_HOUSEHOLD,
    STUDY_MULTILEVEL,
    STUDY_LINKAGE,
    STUDY_DENSE,
    STUDY_CROSSED,
    STUDY_PROBANDS,
    STUDY_PROBANDS_VISITS,
    STUDY_SLOPES,
    STUDY_SLOPES_DIAG,
    STUDY_CURVES,
    STUDY_GENETIC_SLOPES,
    STUDY_SEX_SPECIFIC,
    STUDY_TWO_TRAITS,
    STUDY_TERM_CS,
    STUDY_TERM_CSH,
    STUDY_TERM_AR1,
    STUDY_TERM_ARH1,
    STUDY_TERM_TOEP,
    STUDY_TERM_TOEPH,
    STUDY_TERM_CAR1,
    STUDY_RESIDUAL_DIAG,
    STUDY_RESIDUAL_US,
    STUDY_RESIDUAL_CS,
    STUDY_RESIDUAL_CSH,
    STUDY_RESIDUAL_AR1,
    STUDY_RESIDUAL_ARH1,
    STUDY_RESIDUAL_TOEP,
    STUDY_RESIDUAL_TOEPH,
    STUDY_RESIDUAL_CAR1,
    STUDY_FIXED_VARIANCE,
    STUDY_ZERO_VARIANCE,
    STUDY_EQUAL_TERMS,
    STUDY_EQUAL_VARIANCES,
    STUDY_FIXED_IN_US,
    STUDY_CORRELATION_ZERO,
    STUDY_CORRELATION_HALF,
    STUDY_CORRELATION_ONE,
    STUDY_CORRELATION_MINUS_ONE,
    STUDY_NO_INTERACTION,
    STUDY_EQUAL_CORRELATIONS,
    STUDY_FIXED_AR1,
    STUDY_EQUAL_IN_ARH1,
    STUDY_AS_PUBLISHED, /* one parameter too many: only the likelihood and beta are defined */
    STUDY_KINDS
} study_kind;

typedef struct study_term {
    const char *name, *pattern;
    size_t n_levels, q;
    int64_t *level;
    const double *matrix; /* n_levels by n_levels, or NULL for the identity */
    double *z;            /* n by q, without the weights */
    int64_t *column;      /* where the columns are a factor's levels, else NULL */
    const char *const *column_names;
    size_t first, n_variances, count; /* its parameters; the variances come first */
} study_term;

/* A parameter equals `other`, which comes before it, or `value` where `other` is negative. */
typedef struct study_constraint {
    int parameter, other;
    double value;
} study_constraint;

typedef struct study {
    uint64_t seed, random;
    study_kind kind;
    const char *name;

    /* People, with parents before their children. Some have no rows. */
    size_t n_people;
    int64_t *father, *mother; /* -1 if unknown */
    int64_t *twin;            /* the earlier identical twin, or -1 */
    int64_t *family, *household;
    bool *is_male;
    double *relationship; /* twice the kinship, n_people by n_people */
    double *other_matrix; /* IBD sharing or a dense GRM, for the kinds that have one */

    /* Rows, in random order. */
    size_t n, p;
    int64_t *person, *visit;
    double *time, *sex; /* irregular times from 0 to about 3; 1 for a male */
    double *y, *x;      /* x is the intercept, an age and the sex */
    double *weights;    /* NULL in three studies of four */
    bool *is_proband;   /* or NULL */

    /* The model: the residual is the last term, and parameters are in the order of cov.h. */
    size_t n_terms, n_parameters, n_constraints;
    study_term terms[STUDY_MAX_TERMS];
    study_constraint constraints[STUDY_MAX_CONSTRAINTS];
    double truth[STUDY_MAX_PARAMETERS]; /* one study in four has a variance of zero */

    /* Block b, independent of the rest, is rows order[start[b]] to order[start[b + 1] - 1]. */
    size_t n_blocks, *start, *order;
} study;

/* `size` people have rows. For 0 the seed picks 30 to 1,000, or to 150 where V is one block. */
study *study_new(uint64_t seed, study_kind kind, size_t size);
void study_free(study *s);
/* Replace y by a new draw at `truth`, which the caller may have changed. */
void study_draw_trait(study *s);

/* Gene-dropped copies of an allele, for each of the n_people. It may be monomorphic. */
void study_genotype(study *s, double frequency, double *dosage);
/* The same with a frequency from 0.005 to 0.5, drawn again until those with rows vary. */
void study_variant(study *s, double *dosage);
/* A value for each person as one for each row, multiplied by `modifier` unless that is NULL. */
void study_column(const study *s, const double *dosage, const double *modifier, double *column);
/* y += effect * dosage. The trait's standard deviation is about 2. */
void study_add_effect(study *s, const double *dosage, double effect);

/* How many seeds a test should try: FAMMM_TEST_SEEDS if that is set, else `usual`. */
int study_seed_count(int usual);
double study_uniform(study *s, double low, double high);
double study_normal(study *s);
/* Zeroed memory to release with free(); never NULL. */
void *study_alloc(size_t count, size_t size);

/* The same model, through the public API. Row i is sample person[i] of a scan, and the design has
 * the modifiers "time" and "sex". */
fammm_design *study_design(const study *s);
fammm_cov *study_cov(const study *s);
/* With the caller's form of `relationship`, such as one implied by the pedigree. */
fammm_cov *study_cov_with(const study *s, const fammm_matrix *relationship);
/* With the matrix that the pedigree implies. */
fammm_cov *study_implied_cov(const study *s);
/* A fit of the two, which must succeed. */
fammm_fit *study_fit(const study *s, fammm_method method, fammm_algorithm algorithm);
/* A fit's parameters, with 0 for an undefined correlation. */
void study_estimates(const fammm_fit *fit, double *parameters);

/* The steps of study_new. */
void study_make_people(study *s, size_t size, bool *has_rows);
void study_make_sharing(study *s);
void study_make_grm(study *s);
int study_kind_visits(study_kind kind);
bool study_kind_has_twins(study_kind kind);
void study_make_model(study *s);

#endif
