/* The samples of a genotype file. */
#ifndef FAMMM_IO_SAMPLES_H
#define FAMMM_IO_SAMPLES_H

#include "core/reader.h"

/* Set the reader's samples and their sex from the file beside it that ends in `suffix`: ".fam",
 * ".psam" or ".sample". */
FAMMM_NODISCARD fammm_status fammm_samples_read(fammm_reader *reader, const char *suffix,
                                                fammm_error *err);
/* Add a sample, without a family, that the genotype file itself names. */
FAMMM_NODISCARD fammm_status fammm_samples_add(fammm_reader *reader, const char *id,
                                               fammm_error *err);

#endif
