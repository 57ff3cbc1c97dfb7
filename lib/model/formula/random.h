/* A formula's random terms and its residual, from syntax to a covariance structure. */
#ifndef FAMMM_MODEL_FORMULA_RANDOM_H
#define FAMMM_MODEL_FORMULA_RANDOM_H

#include "model/formula/frame.h"

typedef struct fammm_random_term {
    struct fammm_random_term *next;
    const char *text, *name;
    const char *pattern; /* NULL for the default */
    bool is_residual;
    fammm_effects effects;    /* left of the bar */
    const fammm_node *single; /* the variable of `0 + x`, or of car1; otherwise NULL */
    fammm_role role;          /* of `single` */
    size_t n_groups;          /* columns whose combinations are the levels */
    const char *group_names[FAMMM_MAX_ORDER];
    fammm_input *groups[FAMMM_MAX_ORDER + 1];
    const char *matrix_name;
    fammm_matrix *matrix;
    int64_t *position; /* in the matrix, of each of the group's labels */
} fammm_random_term;

/* The list of terms, with any residual last. Release it even after a failure. */
FAMMM_NODISCARD fammm_status fammm_random_term_parse(fammm_frame *frame,
                                                     const fammm_node_list *nodes,
                                                     fammm_random_term **terms);
void fammm_random_term_release(fammm_random_term *terms);
bool fammm_random_term_has_pattern(const fammm_random_term *term, const char *pattern);

/* Load a term's columns and its matrix. */
FAMMM_NODISCARD fammm_status fammm_random_term_need(fammm_frame *frame, fammm_random_term *term);
/* Find the term's levels in its matrix, and deal with those that are not there. */
FAMMM_NODISCARD fammm_status fammm_random_term_match(fammm_frame *frame, fammm_random_term *term);
FAMMM_NODISCARD fammm_status fammm_random_term_add(fammm_frame *frame,
                                                   const fammm_random_term *term, fammm_cov *cov);

#endif
