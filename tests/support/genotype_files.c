#include "support/genotype_files.h"

#include "fammm_config.h"
#include "support/scratch.h"
#include "support/study.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#if FAMMM_HAVE_ZLIB
#include <zlib.h>
#endif
#if FAMMM_HAVE_ZSTD
#include <zstd.h>
#endif
#if FAMMM_HAVE_HTSLIB
#include <htslib/bgzf.h>
#include <htslib/vcf.h>
#endif

genotype_set draw_genotypes(size_t n, size_t m, bool fractional)
{
    const genotype_set set = {n, m, study_alloc(n * m, sizeof(double))};
    uint64_t state = n * 1000 + m;
    for (size_t i = 0; i < n * m; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const unsigned draw = (unsigned)(state >> 40);
        set.dosage[i] = draw % 11 == 0 ? NAN : fractional ? draw % 7 / 3.0 : draw % 3;
    }
    return set;
}

static int chromosome_of(const genotype_set *set, size_t v)
{
    return v < set->m / 2 ? 1 : 2;
}

static FILE *create(const char *path, const char *suffix)
{
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s%s", (int)(strrchr(path, '.') - path), path, suffix);
    FILE *file = fopen(name, "wb");
    ck_assert_ptr_nonnull(file);
    return file;
}

static void put(FILE *file, uint64_t value, int bytes)
{
    for (int k = 0; k < bytes; k++)
        (void)fputc((int)(value >> 8 * k & 0xFF), file);
}

static void put_text(FILE *file, const char *prefix, size_t number, int length_bytes)
{
    char text[32];
    put(file, snprintf(text, sizeof text, "%s%zu", prefix, number), length_bytes);
    (void)fputs(text, file);
}

static void put_calls(FILE *file, size_t n, const double *dosage, const unsigned code[4])
{
    for (size_t first = 0; first < n; first += 4) {
        unsigned byte = 0;
        for (size_t i = first; i < n && i < first + 4; i++)
            byte |= code[dosage[i] == floor(dosage[i]) ? (int)dosage[i] : 3] << 2 * (i - first);
        put(file, byte, 1);
    }
}

static void close_all(FILE *a, FILE *b, FILE *c)
{
    ck_assert((fclose(a) | fclose(b) | fclose(c)) == 0);
}

void write_bed_files(const genotype_set *set, const char *path)
{
    FILE *bed = create(path, ".bed"), *bim = create(path, ".bim"), *fam = create(path, ".fam");
    put(bed, 0x011B6C, 3);
    for (size_t i = 0; i < set->n; i++)
        (void)fprintf(fam, "0\ts%zu\t0\t0\t0\t-9\n", i);
    for (size_t v = 0; v < set->m; v++) {
        (void)fprintf(bim, "%d\tv%zu\t0\t%zu\tC\tA\n", chromosome_of(set, v), v, 100 + v);
        put_calls(bed, set->n, set->dosage + v * set->n, (const unsigned[]){3, 2, 0, 1});
    }
    close_all(bed, bim, fam);
}

void write_pgen_files(const genotype_set *set, const char *path, bool dosages)
{
    FILE *pgen = create(path, ".pgen"), *pvar = create(path, ".pvar");
    FILE *psam = create(path, ".psam");
    put(pgen, dosages ? 0x031B6C : 0x021B6C, 3);
    put(pgen, set->m | (uint64_t)set->n << 32, 8);
    put(pgen, 0x40, 1);
    (void)fputs("#IID\n", psam);
    (void)fputs("##source=test\n#CHROM\tPOS\tID\tREF\tALT\n", pvar);
    for (size_t i = 0; i < set->n; i++)
        (void)fprintf(psam, "s%zu\n", i);
    for (size_t v = 0; v < set->m; v++) {
        const double *dosage = set->dosage + v * set->n;
        (void)fprintf(pvar, "%d\t%zu\tv%zu\tA\tC\n", chromosome_of(set, v), 100 + v, v);
        put_calls(pgen, set->n, dosage, (const unsigned[]){0, 1, 2, 3});
        for (size_t i = 0; dosages && i < set->n; i++)
            put(pgen, isnan(dosage[i]) ? 65535 : lround(dosage[i] * 16384), 2);
    }
    close_all(pgen, pvar, psam);
}

static void put_bits(uint8_t *bytes, size_t *bit, uint64_t value, unsigned count)
{
    for (unsigned k = 0; k < count; k++, ++*bit)
        bytes[*bit / 8] |= (uint8_t)((value >> k & 1) << *bit % 8);
}

/* The two haplotypes are independent, and at most one is uncertain. Gives the bytes used. */
static size_t encode_probabilities(size_t n, const double *dosage, bgen_style style, uint8_t *bytes)
{
    const unsigned bits = style.layout == 1 ? 16 : style.bits;
    const double unit = style.layout == 1 ? 32768 : ldexp(1, (int)bits) - 1;
    size_t bit = 0;
    if (style.layout == 2) {
        put_bits(bytes, &bit, n | 0x0202000200000000U, 64);
        for (size_t i = 0; i < n; i++)
            put_bits(bytes, &bit, isnan(dosage[i]) ? 0x82 : 2, 8);
        put_bits(bytes, &bit, style.phased | bits << 8, 16);
    }
    for (size_t i = 0; i < n; i++) {
        const double a = fmin(dosage[i], 1), b = fmax(dosage[i] - 1, 0);
        const double p[] = {1 - a, style.phased ? 1 - b : a - b, b};
        for (size_t k = 0; k < (style.layout == 1 ? 3U : 2U); k++)
            put_bits(bytes, &bit, isnan(dosage[i]) ? 0 : llround(p[k] * unit), bits);
    }
    return (bit + 7) / 8;
}

static void put_block(FILE *file, const uint8_t *bytes, size_t size, bgen_style style)
{
    unsigned long packed_size = 2 * size + 100;
    uint8_t *packed = study_alloc(packed_size, 1);
#if FAMMM_HAVE_ZLIB
    if (style.compression == 1)
        (void)compress(packed, &packed_size, bytes, size);
#endif
#if FAMMM_HAVE_ZSTD
    if (style.compression == 2)
        packed_size = ZSTD_compress(packed, packed_size, bytes, size, 1);
#endif
    if (style.compression)
        put(file, packed_size + (style.layout == 2 ? 4 : 0), 4);
    if (style.layout == 2)
        put(file, size, 4);
    (void)fwrite(style.compression ? packed : bytes, 1, style.compression ? packed_size : size,
                 file);
    free(packed);
}

bool write_bgen_file(const genotype_set *set, const char *path, bgen_style style)
{
    const bool available[] = {true, FAMMM_HAVE_ZLIB, FAMMM_HAVE_ZSTD};
    if (!available[style.compression])
        return false;
    FILE *file = create(path, ".bgen");
    size_t id_bytes = 8;
    for (size_t i = 0; i < set->n; i++)
        id_bytes += 2 + snprintf(nullptr, 0, "s%zu", i);
    const uint64_t header[] = {20 + id_bytes, 20,
                               set->m,        set->n,
                               0x6E656762,    style.compression | style.layout << 2 | 1U << 31,
                               id_bytes,      set->n};
    for (size_t k = 0; k < sizeof header / sizeof *header; k++)
        put(file, header[k], 4);
    for (size_t i = 0; i < set->n; i++)
        put_text(file, "s", i, 2);
    for (size_t v = 0; v < set->m; v++) {
        put(file, set->n, style.layout == 1 ? 4 : 0);
        put_text(file, "other", v, 2);
        put_text(file, "v", v, 2);
        put_text(file, "", chromosome_of(set, v), 2);
        put(file, 100 + v, 4);
        put(file, 2, style.layout == 2 ? 2 : 0);
        (void)fwrite("\1\0\0\0A\1\0\0\0C", 1, 10, file);
        uint8_t *bytes = study_alloc(10 + 9 * set->n, 1);
        put_block(file, bytes, encode_probabilities(set->n, set->dosage + v * set->n, style, bytes),
                  style);
        free(bytes);
    }
    return fclose(file) == 0;
}

void write_vcf_file(const genotype_set *set, const char *path, bool dosages)
{
    FILE *file = create(path, ".vcf");
    (void)fprintf(file,
                  "##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>\n"
                  "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n%s"
                  "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT",
                  dosages ? "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n" : "");
    for (size_t i = 0; i < set->n; i++)
        (void)fprintf(file, "\ts%zu", i);
    for (size_t v = 0; v < set->m; v++) {
        (void)fprintf(file, "\n%d\t%zu\tv%zu\tA\tC\t.\t.\t.\tGT%s", chromosome_of(set, v), 100 + v,
                      v, dosages ? ":DS" : "");
        for (size_t i = 0; i < set->n; i++) {
            static const char *const CALL[] = {"\t0/0", "\t1|0", "\t1/1"};
            const double dosage = set->dosage[i + v * set->n];
            (void)fputs(isnan(dosage) ? "\t./." : CALL[lround(dosage)], file);
            if (dosages && !isnan(dosage))
                (void)fprintf(file, ":%.7g", dosage);
        }
    }
    (void)fputc('\n', file);
    ck_assert_int_eq(fclose(file), 0);
}

#if FAMMM_HAVE_HTSLIB
/* Recent versions of htslib put even an uncompressed BCF into BGZF blocks, which only add to it. */
static void unwrap(const char *path)
{
    size_t room;
    char *bytes = read_bytes(path, &room);
    BGZF *file = bgzf_open(path, "r");
    const ssize_t size = bgzf_read(file, bytes, room);
    ck_assert(bgzf_close(file) == 0 && size > 0);
    write_bytes(path, bytes, (size_t)size);
    free(bytes);
}
#endif

void convert_vcf(const char *from, const char *to, const char *mode)
{
#if FAMMM_HAVE_HTSLIB
    htsFile *in = hts_open(from, "r"), *out = hts_open(to, mode);
    bcf_hdr_t *header = bcf_hdr_read(in);
    bcf1_t *record = bcf_init();
    int failed = bcf_hdr_write(out, header);
    while (bcf_read(in, header, record) == 0)
        failed |= bcf_write(out, header, record);
    bcf_destroy(record);
    bcf_hdr_destroy(header);
    ck_assert_int_eq(failed | hts_close(in) | hts_close(out), 0);
    if (strcmp(mode, "wbu") == 0)
        unwrap(to);
#else
    ck_abort_msg("converting %s to %s in mode %s needs htslib", from, to, mode);
#endif
}

const genotype_format FORMATS[N_FORMATS] = {
    {.path = "a.bed", .rounding = -1},
    {.path = "a.pgen", .rounding = 4e-5},
    {.path = "a.bgen", .rounding = 4e-5, .bgen = {1, 0, 16, false}},
    {.path = "a.bgen", .rounding = 4e-5, .bgen = {1, 1, 16, false}},
    {.path = "a.bgen", .rounding = -1, .bgen = {2, 0, 1, true}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 1, 8, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 1, 8, true}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 2, 16, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 0, 10, false}},
    {.path = "a.bgen", .rounding = 1e-15, .bgen = {2, 0, 32, true}},
    {.path = "a.vcf", .rounding = 1e-6},
    {.path = "a.vcf.gz", .rounding = 5e-6, .conversion = "wz"}, /* htslib prints six digits */
    {.path = "a.vcf.gz", .rounding = 5e-6, .conversion = "wg"},
    {.path = "a.bcf", .rounding = 1e-6, .conversion = "wb"},
    {.path = "a.bcf", .rounding = 1e-6, .conversion = "wbu"},
};

bool write_as(const genotype_format *format, const genotype_set *set, bool dosages)
{
    if (format->bgen.layout)
        return write_bgen_file(set, format->path, format->bgen);
    if (strstr(format->path, ".bed")) {
        write_bed_files(set, format->path);
        return true;
    }
    if (strstr(format->path, ".pgen")) {
        write_pgen_files(set, format->path, dosages);
        return true;
    }
    write_vcf_file(set, "a.vcf", dosages);
    if (FAMMM_HAVE_HTSLIB && format->conversion)
        convert_vcf("a.vcf", format->path, format->conversion);
    return FAMMM_HAVE_HTSLIB;
}

fammm_genotypes *open_genotype_file(const char *path)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    ASSERT_OK(fammm_genotypes_open(1, &path, &genotypes, &err));
    return genotypes;
}

size_t assert_next_variants(fammm_genotypes *genotypes, const genotype_set *set, size_t first,
                            double tolerance)
{
    fammm_error err = {""};
    const fammm_site *site;
    ck_assert_uint_eq(fammm_genotypes_inspect(genotypes).n_samples, set->n);
    double *dosage = study_alloc(set->n, sizeof *dosage);
    size_t v = first;
    for (; fammm_genotypes_next(genotypes, &site, dosage, &err) == FAMMM_OK && site; v++) {
        char got[80], expected[80];
        (void)snprintf(got, sizeof got, "%s %s %s %s %zu", site->chromosome, site->marker,
                       site->effect_allele, site->other_allele, (size_t)site->position);
        (void)snprintf(expected, sizeof expected, "%d v%zu C A %zu", chromosome_of(set, v), v,
                       100 + v);
        if (v >= set->m || strcmp(got, expected) != 0)
            ck_abort_msg("%s, expected %s", got, expected);
        for (size_t i = 0; i < set->n; i++) {
            const double truth = set->dosage[i + v * set->n];
            if (isnan(truth) ? !isnan(dosage[i]) : !(fabs(dosage[i] - truth) <= tolerance))
                ck_abort_msg("%s, sample %zu: %g, expected %g", got, i, dosage[i], truth);
        }
    }
    free(dosage);
    ck_assert_str_eq(err.message, "");
    return v - first;
}

fammm_status read_genotype_file(void *path, fammm_error *err)
{
    static double dosage[1000];
    fammm_genotypes *genotypes;
    const fammm_site *site = &(fammm_site){};
    fammm_status status = fammm_genotypes_open(1, (const char *[]){path}, &genotypes, err);
    if (status == FAMMM_OK && fammm_genotypes_inspect(genotypes).n_samples > 1000)
        abort();
    while (status == FAMMM_OK && site)
        status = fammm_genotypes_next(genotypes, &site, dosage, err);
    fammm_genotypes_free(genotypes);
    return status;
}
