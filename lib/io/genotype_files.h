/* The genotype formats. Each opener sets `out`, to be released even after a failure. */
#ifndef FAMMM_IO_GENOTYPE_FILES_H
#define FAMMM_IO_GENOTYPE_FILES_H

#include "core/reader.h"

#define FAMMM_BED_MAGIC "\x6c\x1b\x01"

typedef fammm_status fammm_opener(const char *path, fammm_reader **out, fammm_error *err);
fammm_opener fammm_bed_open, fammm_pgen_open, fammm_bgen_open, fammm_vcf_open;

/* A .bed's layout with other files beside it, as a .pgen may have. */
FAMMM_NODISCARD fammm_status fammm_bed_open_with(const char *path, const char *samples_suffix,
                                                 const char *variants_suffix, fammm_reader **out,
                                                 fammm_error *err);

#endif
