/* Numbers as text, fast and the same in every locale.
 *
 * Each function writes at `at`, which needs FAMMM_NUMBER_ROOM bytes of room, and returns the end of
 * the text, where it puts a NUL. NaN is "NA", infinities are "Inf" and "-Inf", and -0 is "0". */
#ifndef FAMMM_CORE_PRINT_H
#define FAMMM_CORE_PRINT_H

#include <stddef.h>
#include <stdint.h>

static constexpr int FAMMM_NUMBER_ROOM = 48;
static constexpr int FAMMM_MOST_DIGITS = 17;
static constexpr int FAMMM_LEAST_LOG = -700; /* whose exponential is safe from underflow */
static constexpr int FAMMM_COLUMN_LENGTH = 32;

char *fammm_print_integer(char *at, int64_t value);
/* As "%.*g", for 1 to 17 digits; fastest up to 7. */
char *fammm_print_real(char *at, double value, int digits);
/* With the fewest of 15, 16 and 17 digits that read back as the same value. */
char *fammm_print_exact(char *at, double value);
/* exp(log_value), also where that underflows, as in 1e-400. For up to 15 digits. */
char *fammm_print_exp(char *at, double log_value, int digits);

typedef struct fammm_printed {
    char text[FAMMM_COLUMN_LENGTH][FAMMM_NUMBER_ROOM]; /* not terminated */
    uint64_t length[FAMMM_COLUMN_LENGTH];
} fammm_printed;

/* As fammm_print_real for up to 7 digits, but several times faster. `values` is an array of
 * FAMMM_COLUMN_LENGTH. */
void fammm_print_column(const double *values, int digits, fammm_printed *out);

/* Text as one cell of a table, in quotes if it needs them. The room is twice its length, and 3. */
char *fammm_print_cell(char *at, const char *text);

#endif
