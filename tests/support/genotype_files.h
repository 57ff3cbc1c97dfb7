/* Random genotypes, written in each format by code that shares nothing with the readers. */
#ifndef FAMMM_TESTS_GENOTYPE_FILES_H
#define FAMMM_TESTS_GENOTYPE_FILES_H

#include <fammm/fammm.h>

/* Variant v is "v<v>" at position 100 + v, of chromosome 1 in the first half and 2 in the second,
 * with the effect allele C against A. Sample i is "s<i>". */
typedef struct genotype_set {
    size_t n, m;
    double *dosage; /* n by m */
} genotype_set;

/* Fractional dosages are thirds, which BGEN holds exactly with an even number of bits. */
genotype_set draw_genotypes(size_t n, size_t m, bool fractional);

void write_bed_files(const genotype_set *set, const char *path);
/* The fixed-width modes. */
void write_pgen_files(const genotype_set *set, const char *path, bool dosages);
typedef struct bgen_style {
    unsigned layout, compression, bits;
    bool phased;
} bgen_style;
/* False if this build cannot compress that way. */
bool write_bgen_file(const genotype_set *set, const char *path, bgen_style style);
void write_vcf_file(const genotype_set *set, const char *path, bool dosages);
/* With htslib's mode: "wz" for BGZF, "wg" for gzip, "wb" for BCF, "wbu" for bare BCF. */
void convert_vcf(const char *from, const char *to, const char *mode);

typedef struct genotype_format {
    const char *path;
    double rounding; /* of a third; negative if there can only be hard calls */
    bgen_style bgen;
    const char *conversion;
} genotype_format;
static constexpr int N_FORMATS = 15;
extern const genotype_format FORMATS[N_FORMATS];
/* False if this build lacks the format. */
bool write_as(const genotype_format *format, const genotype_set *set, bool dosages);

fammm_genotypes *open_genotype_file(const char *path);
/* The source's remaining variants are the set's from `first` on; gives their number. */
size_t assert_next_variants(fammm_genotypes *genotypes, const genotype_set *set, size_t first,
                            double tolerance);
/* Open the file and read it to its end. The context is the path. */
fammm_status read_genotype_file(void *path, fammm_error *err);

#endif
