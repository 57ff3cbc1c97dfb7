/* Inside a design. */
#ifndef FAMMM_MODEL_DESIGN_H
#define FAMMM_MODEL_DESIGN_H

#include "core/notes.h"
#include <fammm/design.h>

struct fammm_design {
    size_t n, p;
    fammm_family family;
    double *y, *x;            /* all finite */
    double *weights, *offset; /* NULL for ones and zeros */
    char **names;
    int32_t *person;     /* NULL: row i is sample i */
    fammm_ids *people;   /* NULL: `person` counts the genotypes' samples */
    char *people_column; /* NULL or empty, or the column in which a formula found them */
    size_t n_modifiers;
    char **modifier_names;
    double *modifiers;  /* n by n_modifiers */
    int32_t *table_row; /* NULL, or where a formula found each row */
    fammm_notes notes;
};

/* The table's row behind observation i; i itself if no formula built the design. */
static inline int64_t fammm_design_table_row(const fammm_design *design, size_t i)
{
    return design->table_row ? design->table_row[i] : (int64_t)i;
}

/* The listed rows, or all of them for NULL. */
FAMMM_NODISCARD fammm_status fammm_design_copy(const fammm_design *design, size_t count,
                                               const int32_t *rows, fammm_design **out,
                                               fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_design_add_column(fammm_design *design, const char *name,
                                                     const double *values, fammm_error *err);
/* Drop each column that is a combination of earlier ones, naming it in a note. */
FAMMM_NODISCARD fammm_status fammm_design_drop_aliased(fammm_design *design, fammm_error *err);

static inline double fammm_design_offset(const fammm_design *design, size_t row)
{
    return design->offset ? design->offset[row] : 0.0;
}

static inline double fammm_design_weight(const fammm_design *design, size_t row)
{
    return design->weights ? design->weights[row] : 1.0;
}

#endif
