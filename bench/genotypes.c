/* Times reading and decoding a genotype file, or htslib's own reading of it. */
#include "core/genotypes.h"
#include "fammm_config.h"
#include "timing.h"

#include <string.h>
#if FAMMM_HAVE_HTSLIB
#include <htslib/vcf.h>
#endif

static void read_with_htslib(void *path)
{
#if FAMMM_HAVE_HTSLIB
    htsFile *file = hts_open(path, "r");
    bcf_hdr_t *header = file ? bcf_hdr_read(file) : nullptr;
    bcf1_t *record = bcf_init();
    if (header && record) {
        while (bcf_read(file, header, record) == 0)
            continue;
        bcf_destroy(record);
        bcf_hdr_destroy(header);
        (void)hts_close(file);
        return;
    }
#endif
    (void)fprintf(stderr, "htslib cannot read %s\n", (const char *)path);
    exit(EXIT_FAILURE);
}

static void read_with_fammm(void *path)
{
    fammm_error err;
    fammm_genotypes *genotypes;
    fammm_batch *batch;
    OR_EXIT(fammm_genotypes_open(1, (const char *[]){path}, &genotypes, &err));
    OR_EXIT(fammm_batch_new(genotypes, 64, &batch, &err));
    do {
        OR_EXIT(fammm_genotypes_read(genotypes, batch, &err));
        for (size_t i = 0; i < batch->count; i++)
            OR_EXIT(fammm_genotypes_decode(genotypes, batch, i, &err));
    } while (batch->count);
    fammm_batch_free(batch);
    fammm_genotypes_free(genotypes);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: genotypes fammm|htslib FILE\n", stderr);
        return EXIT_FAILURE;
    }
    const bool peer = strcmp(argv[1], "htslib") == 0;
    (void)printf("seconds %.6f\n",
                 best_seconds(peer ? read_with_htslib : read_with_fammm, argv[2], 0.5));
    return EXIT_SUCCESS;
}
