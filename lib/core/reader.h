/* What a genotype format supplies. The source on top of it does the rest: several files, regions,
 * shards, one variant for each ALT, the male coding, and packing dosages that are whole. */
#ifndef FAMMM_CORE_READER_H
#define FAMMM_CORE_READER_H

#include "core/bytes.h"
#include "core/genotypes.h"

static constexpr int FAMMM_MAX_SAMPLES = 100'000'000;
static constexpr int FAMMM_MAX_ALLELES = 65535;

/* One record of a file, valid until the next. */
typedef struct fammm_record {
    fammm_site site;   /* `effect_allele` is followed by the other ALTs, each after a NUL */
    size_t alternates; /* at least 1; 0 after the last record */
    size_t index;      /* for the decoder: its number, or whatever else the format knows it by */
    uint64_t place;    /* where it starts within the file's extent; never decreasing */
    uint64_t address;  /* with `jump`: where it starts exactly, in any increasing unit */
} fammm_record;

/* One variant to decode. */
typedef struct fammm_raw {
    const uint8_t *bytes; /* as `fetch` left them, with FAMMM_BYTES_SLACK */
    size_t size, index;
    size_t allele, alternates; /* the ALT to count, from 1 */
    const char *marker;
} fammm_raw;

/* A decoder's room and its answer. Haploid calls count 0 or 2. */
typedef struct fammm_decoding {
    uint8_t *calls;     /* room for packed calls, with FAMMM_BYTES_SLACK */
    double *dosage;     /* room for dosages, if the reader has `uses_dosages` */
    uint8_t *haploid;   /* room for a flag for each sample; NULL unless they are wanted */
    fammm_bytes *spare; /* the decoder's to use; empty on entry */
    struct fammm_codec *codec;

    const uint8_t *packed; /* the calls, anywhere; left NULL if `dosage` was filled */
    const char *untestable;
    bool ploidy_known; /* `haploid` was filled, so the samples' sex is not needed */
} fammm_decoding;

/* A batch's decompressor, kept from one variant to the next. Starts as {}. */
typedef struct fammm_codec {
    void *state;
    void (*release)(void *state);
} fammm_codec;

typedef struct fammm_reader fammm_reader;
typedef struct fammm_reader_ops {
    /* Optional: checks that take a pass through a file. They come before a job that reads from the
     * first record, and otherwise just before `stop`, so that the job's own pass can be finished.
     */
    fammm_status (*verify)(fammm_reader *reader, fammm_error *err);
    /* Open files, and move to a record at or before the first whose place is `begin` or more. */
    fammm_status (*start)(fammm_reader *reader, uint64_t begin, fammm_error *err);
    /* Optional, after `start` with 0, for a format that is entered by searching: move to the first
     * record for a place of 0, and otherwise to one soon after `place`, or to the end. A later
     * place never gives an earlier record. The source notices if what is found is no record. */
    fammm_status (*jump)(fammm_reader *reader, uint64_t place, fammm_error *err);
    fammm_status (*next)(fammm_reader *reader, fammm_record *record, fammm_error *err);
    /* Optional, for a format whose header counts the records: after the first share, pass over one
     * more of the rest. Only a wrong count is an error; other damage is for its own shard to find.
     */
    fammm_status (*count)(fammm_reader *reader, bool *more, fammm_error *err);
    /* Optional: append the current record's genotypes, still encoded. May be called again. */
    fammm_status (*fetch)(fammm_reader *reader, fammm_bytes *raw, fammm_error *err);
    /* Runs in many threads beside the calls above, so it may use only what opening set. */
    fammm_status (*decode)(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to,
                           fammm_error *err);
    /* Optional: close what `start` opened, even in part or not at all. */
    void (*stop)(fammm_reader *reader);
    /* Optional: release what the format added to the reader. */
    void (*release)(fammm_reader *reader);
} fammm_reader_ops;

/* The first member of each format's own structure. */
struct fammm_reader {
    const fammm_reader_ops *ops;
    char *name;
    size_t sample_count;
    fammm_ids *samples; /* or NULL */
    uint8_t *male;      /* a flag for each sample, or NULL */
    uint64_t extent;    /* in places, which are records or bytes */
    size_t place_bytes; /* what a place weighs when several files are divided; 1 by default */
    size_t records;     /* where the format says */
    bool may_stay_open; /* `start` can carry on from opening, with no `stop` between */
    /* What the file holds, as a log should say it; NULL for what it lacks. */
    const char *calls_name, *dosages_name;
    bool uses_dosages;
};

/* A zeroed structure of `size` bytes that starts with a reader. */
FAMMM_NODISCARD fammm_status fammm_reader_new(const fammm_reader_ops *ops, size_t size,
                                              const char *name, fammm_reader **out,
                                              fammm_error *err);
void fammm_reader_free(fammm_reader *reader);

/* A source takes over its readers, even on failure. */
FAMMM_NODISCARD fammm_status fammm_genotypes_new(fammm_reader *first, fammm_genotypes **out,
                                                 fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_genotypes_append(fammm_genotypes *genotypes,
                                                    fammm_reader *reader, fammm_error *err);

#endif
