/* The bed, pgen, bgen and bcf targets, which differ in their seeds. */
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MOST_VARIANTS = 500;
static constexpr int MOST_SAMPLES = 100000;

/* Add the variants to `count`; false unless their end was reached. */
static bool read_all(fammm_genotypes *genotypes, double *dosages, size_t *count)
{
    fammm_error err = {""};
    const fammm_site *site;
    for (; *count < MOST_VARIANTS; ++*count) {
        if (!succeeded(fammm_genotypes_next(genotypes, &site, dosages, &err), &err))
            return false;
        if (!site)
            return true;
        for (size_t i = 0, n = fammm_genotypes_inspect(genotypes).n_samples; i < n; i++)
            if (fabs(dosages[i] - 1) > 1)
                abort();
    }
    return false;
}

/* Shards that all succeed hold as many variants as the whole. */
static void read_whole_and_shards(fammm_genotypes *genotypes, size_t shards, double *dosages)
{
    fammm_error err = {""};
    size_t whole = 0, shared = 0;
    bool complete = read_all(genotypes, dosages, &whole);
    complete &= succeeded(fammm_genotypes_set_male_coding(genotypes, FAMMM_MALE_0_1, &err), &err);
    for (size_t shard = 0; shard < shards; shard++)
        complete &= succeeded(fammm_genotypes_set_shard(genotypes, shard, shards, &err), &err) &&
                    read_all(genotypes, dosages, &shared);
    if (complete && shared != whole)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static double dosages[MOST_SAMPLES];
    fammm_error err = {""};
    fammm_genotypes *genotypes;
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_genotypes_open(1, &path, &genotypes, &err), &err))
        return 0;
    if (fammm_genotypes_inspect(genotypes).n_samples <= MOST_SAMPLES)
        read_whole_and_shards(genotypes, 2 + size % 5, dosages);
    fammm_genotypes_free(genotypes);
    return 0;
}
