/* The inside of a genotype source and of its batches. */
#ifndef FAMMM_CORE_SOURCE_H
#define FAMMM_CORE_SOURCE_H

#include "core/reader.h"
#include "core/region.h"

#include <stdatomic.h>

/* One file of a source. */
typedef struct fammm_genotype_part {
    fammm_reader *reader;
    int32_t *sample;     /* where each of its samples is in the source; NULL if in the same place */
    uint64_t begin, end; /* its share of the shard, as places */
    bool verified;
} fammm_genotype_part;

struct fammm_genotypes {
    fammm_genotype_part *part;
    size_t part_count, part_capacity;
    size_t sample_count;
    fammm_ids *samples;
    char name[128], description[512];

    fammm_region region;
    fammm_shard shard;
    struct {
        fammm_region region;
        fammm_shard shard;
    } aside; /* see fammm_genotypes_read_whole */
    fammm_male_coding male_coding;
    fammm_pace pace;

    bool rewound, started; /* `started` is about the current part */
    size_t current;
    uint64_t stop; /* if its reader jumps: the address at which the next shard starts */
    fammm_record record;
    size_t alleles_given;    /* of `record` */
    const char *next_allele; /* of `record` */
    uint64_t passed, total;  /* places in earlier parts, and in all */
    _Atomic uint64_t done;

    fammm_batch *single; /* for fammm_genotypes_next */
    fammm_site site;
    bool stepping; /* whether that made the last read, and found a variant */
};

/* Where a variant's text and raw data lie, as offsets while those buffers can still move. */
typedef struct fammm_slot {
    size_t text[4];
    size_t raw, raw_size;
    size_t index, allele, alternates;
} fammm_slot;

struct fammm_batch_storage {
    const fammm_genotype_part *part; /* a batch never spans two */
    fammm_slot *slot;
    fammm_bytes text, raw, spare;
    fammm_codec codec;
    /* A row for each variant and one to work in, each made when first needed. */
    uint8_t *calls, *haploid;
    double *dosage;
};

/* Add a part's samples to the source's, and note where they are. */
FAMMM_NODISCARD fammm_status fammm_source_join_samples(fammm_genotypes *genotypes,
                                                       fammm_genotype_part *part, fammm_error *err);
/* Close the current file, so that the next read starts afresh. */
void fammm_source_reset(fammm_genotypes *genotypes);

#endif
