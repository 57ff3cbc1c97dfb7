/* What the reports of fits and of tests share. */
#ifndef FAMMM_PROGRAM_PRINTING_H
#define FAMMM_PROGRAM_PRINTING_H

#include <fammm/fammm.h>

const char *method_name(fammm_method method);
const char *family_name(fammm_family family);

/* A space, then a p-value from its logarithm, so that 1e-400 is not 0. */
void print_p(double log_p, int width, FILE *out);
/* Append what `print` prints. */
fammm_status write_printed(void (*print)(const void *context, FILE *out), const void *context,
                           fammm_output *output, fammm_error *err);

#endif
