/* --null: a saved fit in place of MODEL. */
#ifndef FAMMM_PROGRAM_NULL_OPTION_H
#define FAMMM_PROGRAM_NULL_OPTION_H

#include "model.h"

/* The group's structure is one `const char *`. */
extern const option NULL_OPTIONS[];

/* Of the model's options only --id may be given. Prints the fit's notes. */
fammm_status load_null(const char *path, const model_arguments *arguments, fammm_fit **fit,
                       fammm_error *err);

#endif
