/* Reading decimal numbers: correctly rounded, and the same in every locale. */
#ifndef FAMMM_CORE_NUMBER_H
#define FAMMM_CORE_NUMBER_H

#include <stddef.h>

/* Read [+-]digits[.digits][e[+-]digits] from the start of `text`, with `point` as the decimal
 * mark. Gives the first character after it, or NULL if there is no number or it overflows. Never
 * gives NaN or infinity. */
const char *fammm_number_scan(const char *text, char point, double *value);

/* Whether the whole text is one number, with a decimal point. */
bool fammm_number_parse(const char *text, double *value);

/* Parse up to `most` texts that lie end to end from *text to `end`, each with its NUL, while they
 * are numbers. Counts them, and moves *text past them. */
size_t fammm_number_parse_run(const char **text, const char *end, size_t most, double *values);

#endif
