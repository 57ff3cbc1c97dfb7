/* Reading a constraint such as "var(id.A,sexF) = var(id.A,sexM)". */
#ifndef FAMMM_MODEL_CONSTRAINT_H
#define FAMMM_MODEL_CONSTRAINT_H

#include "model/cov.h"

typedef struct fammm_constraint {
    size_t parameter;
    size_t other; /* the parameter that it equals, or FAMMM_NONE for `value` */
    double value;
} fammm_constraint;

FAMMM_NODISCARD fammm_status fammm_constraint_parse(const fammm_cov *cov, const char *text,
                                                    fammm_constraint *out, fammm_error *err);

#endif
