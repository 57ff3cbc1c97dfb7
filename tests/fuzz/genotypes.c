/* The bed, pgen and bgen targets, which differ in their seeds. */
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_VARIANTS = 500,
    MOST_SAMPLES = 100000
};

static void read_all(fammm_genotypes *genotypes, double *dosages)
{
    fammm_error err = {""};
    const fammm_site *site;
    for (size_t read = 0; read < MOST_VARIANTS; read++) {
        if (!succeeded(fammm_genotypes_next(genotypes, &site, dosages, &err), &err) || !site)
            return;
        for (size_t i = 0, n = fammm_genotypes_inspect(genotypes).n_samples; i < n; i++)
            if (fabs(dosages[i] - 1) > 1)
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static double dosages[MOST_SAMPLES];
    fammm_error err = {""};
    fammm_genotypes *genotypes;
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_genotypes_open(1, &path, &genotypes, &err), &err))
        return 0;
    if (fammm_genotypes_inspect(genotypes).n_samples <= MOST_SAMPLES) {
        read_all(genotypes, dosages);
        if (succeeded(fammm_genotypes_set_male_coding(genotypes, FAMMM_MALE_0_1, &err), &err) &&
            succeeded(fammm_genotypes_set_shard(genotypes, 3, 5, &err), &err))
            read_all(genotypes, dosages);
    }
    fammm_genotypes_free(genotypes);
    return 0;
}
