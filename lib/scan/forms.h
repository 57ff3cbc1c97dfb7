/* Linear and block-diagonal quadratic forms in a variant's dosages, tabulated by person. */
#ifndef FAMMM_SCAN_FORMS_H
#define FAMMM_SCAN_FORMS_H

#include "scan/crossing.h"

typedef struct fammm_member {
    uint32_t first;  /* where the person's family starts in `people` */
    uint32_t rank;   /* the place within it */
    uint32_t row;    /* the pair with the family's first member; the others up to `rank` follow */
    uint32_t family; /* from 1; 0 for somebody without relatives */
} fammm_member;

/* The groups of people that V keeps apart, less any crossing terms, each in ascending order. */
typedef struct fammm_families {
    size_t n, largest, n_pairs;
    size_t n_related;     /* the families of two or more */
    fammm_member *member; /* for each person; NULL if the families are too large to tabulate */
    uint32_t *size;       /* of each person's family */
    /* Everybody, family by family. Without `member`, each person stands alone. */
    int32_t *people;
    uint32_t *place; /* of each person in that list */
    uint16_t *rank;  /* at each place */
} fammm_families;

static inline size_t fammm_family_size_at(const fammm_families *families, size_t place)
{
    return families->size[families->people[place]];
}

/* Release `out` on failure too. */
FAMMM_NODISCARD fammm_status fammm_families_start(const fammm_crossing *crossing,
                                                  fammm_families *out, fammm_error *err);
void fammm_families_release(fammm_families *families);
bool fammm_families_equal(const fammm_families *a, const fammm_families *b);
/* The related pairs of people under `cov`; infinite if they are too many to tabulate. */
FAMMM_NODISCARD fammm_status fammm_families_count_pairs(const fammm_null *null,
                                                        const fammm_cov *cov, double *pairs,
                                                        fammm_error *err);

/* One stage of the jets of G'V^-1 G and G'V^-1 [X y], for the tested columns G. A variant's sums
 * are laid out as a row of `single`: for each part of the jet the triangle of G'V^-1 G; then for
 * each part and each column of G, the p + 1 products with [X y]. With crossing terms, the
 * triangle is of G'R^-1 G, and G'R^-1 Z follows each of those lists. */
typedef struct fammm_forms {
    const fammm_families *families;
    fammm_crossing *crossing;
    size_t columns;                            /* of [X y] and Z */
    size_t n_quadratic, first_linear, n_forms; /* padding lies between the two kinds */
    size_t stride, pair_stride;
    double *single; /* for each person: the diagonals, then the linear forms */
    double *pair;   /* the sum of two mirrored entries; NULL leaves the quadratic sums at zero */
    struct {
        const struct fammm_eigenbasis *basis; /* of the quadratic forms, or NULL */
        float *weights;
        double *unit; /* of each form: the mean size of its entries in `single` */
    } rounded;        /* a copy for scan/panel.h */
} fammm_forms;

/* The sizes only. */
fammm_forms fammm_forms_shape(fammm_crossing *crossing, const fammm_families *families, int stage);
double fammm_forms_bytes(const fammm_forms *forms);
/* Fill the tables, and that stage of the jet of [X y]'V^-1 [X y] in `gram`. */
FAMMM_NODISCARD fammm_status fammm_forms_tabulate(const fammm_null *null,
                                                  const fammm_directions *directions, int stage,
                                                  fammm_forms *forms, double *gram,
                                                  fammm_error *err);
void fammm_forms_release(fammm_forms *forms);

/* One thread's scratch. */
typedef struct fammm_adder fammm_adder;
fammm_adder *fammm_adder_new(const fammm_families *families, const fammm_cohort *cohort);
void fammm_adder_free(fammm_adder *adder);

/* Evaluate the forms for those chosen variants that have fewer carriers than `common_from`. Each
 * costs its carriers and their related pairs. `sums` has `stride` for each place. */
void fammm_forms_add_rare(const fammm_forms *forms, fammm_adder *adder, size_t common_from,
                          const fammm_carriers *variants, size_t count, const size_t *chosen,
                          double *sums);
/* The same for any one variant. */
void fammm_forms_add_exactly(const fammm_forms *forms, fammm_adder *adder,
                             const fammm_carriers *variant, double *sums);
/* The fastest `common_from`. */
size_t fammm_forms_common_from(const fammm_forms *forms);

#endif
