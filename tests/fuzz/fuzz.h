/* What the fuzz targets share. */
#ifndef FAMMM_TESTS_FUZZ_H
#define FAMMM_TESTS_FUZZ_H

#include <fammm/fammm.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An input is a set of files as `tail -v -n +1` prints them. Write them to an empty folder, and
 * give the path of the first; NULL if there is none. */
const char *unpack_files(const uint8_t *data, size_t size);
/* The input as a string, to release with free(). */
char *as_text(const uint8_t *data, size_t size);

/* Whether the call succeeded. Aborts if it failed without a message. */
bool succeeded(fammm_status status, fammm_error *err);

/* Twelve rows with the columns id, fam, sex, visit, age, y, k and w, and their pedigree. */
const fammm_table *small_table(void);
const fammm_pedigree *small_pedigree(void);
/* Take a few steps of a fit, unless the model is large. */
void fit_briefly(const fammm_design *design, const fammm_cov *cov);

#endif
