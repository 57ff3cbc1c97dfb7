/* Chromosome names, and a stretch of one chromosome. */
#ifndef FAMMM_CORE_REGION_H
#define FAMMM_CORE_REGION_H

#include <fammm/status.h>

typedef struct fammm_region {
    char chromosome[256]; /* empty for the whole genome */
    int64_t from, to;
} fammm_region;

/* Without "chr" or leading zeros. */
const char *fammm_chromosome_trim(const char *name);
/* One spelling for each chromosome: trimmed, and X, Y, XY or MT for PLINK's 23 to 26.
 * The result lies within `name` or is a constant. */
const char *fammm_chromosome_name(const char *name);

/* `spell` is fammm_chromosome_name or fammm_chromosome_trim. */
FAMMM_NODISCARD fammm_status fammm_region_parse(const char *text,
                                                const char *(*spell)(const char *),
                                                fammm_region *region, fammm_error *err);
bool fammm_region_holds(const fammm_region *region, const char *chromosome, int64_t position);

#endif
