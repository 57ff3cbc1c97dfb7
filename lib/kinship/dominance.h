/* The dominance relationship matrix. */
#ifndef FAMMM_KINSHIP_DOMINANCE_H
#define FAMMM_KINSHIP_DOMINANCE_H

#include "kinship/pedigree.h"

/* D as a stored matrix, from the pedigree's A. */
FAMMM_NODISCARD fammm_status fammm_dominance_matrix(const fammm_pedigree *pedigree,
                                                    const fammm_matrix *additive,
                                                    fammm_matrix **out, fammm_error *err);

#endif
