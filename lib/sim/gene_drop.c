/* Dropping genes through a pedigree. Each variant has a random stream of its own, so it can be made
 * at any time, on any thread. */
#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/print.h"
#include "core/reader.h"
#include "sim/study.h"

#include <math.h>

typedef struct dropper {
    fammm_reader reader;
    fammm_study_options options;
    uint64_t seed;
    size_t n_nodes;
    int32_t (*parents)[2]; /* of each node */
    int32_t *node;         /* of each sample */
    size_t next;
    char chromosome[FAMMM_NUMBER_ROOM], marker[FAMMM_NUMBER_ROOM + 1];
} dropper;

static void name_marker(size_t variant, char *marker)
{
    marker[0] = 'v';
    fammm_print_integer(marker + 1, (int64_t)variant + 1);
}

/* Put each node's two alleles in the low bits of `alleles`, and return the founders' frequency. */
static double drop(const dropper *d, fammm_random *random, uint8_t *alleles)
{
    const double low = d->options.value[FAMMM_STUDY_MIN_FREQUENCY];
    const double high = d->options.value[FAMMM_STUDY_MAX_FREQUENCY];
    const double frequency = low + (high - low) * fammm_random_uniform(random);
    const uint32_t limit = (uint32_t)ldexp(frequency, 32);
    for (size_t j = 0; j < d->n_nodes; j++) {
        const uint64_t bits = fammm_random_bits(random);
        unsigned both = 0;
        for (unsigned side = 0; side < 2; side++) {
            const uint32_t draw = (uint32_t)(bits >> 32 * side);
            const int32_t parent = d->parents[j][side];
            both |= (parent >= 0 ? alleles[parent] >> (draw >> 31) & 1U : draw < limit) << side;
        }
        alleles[j] = (uint8_t)both;
    }
    return frequency;
}

static unsigned copies(uint8_t alleles)
{
    return (alleles & 1U) + (alleles >> 1);
}

static fammm_status start(fammm_reader *reader, uint64_t begin, fammm_error *)
{
    ((dropper *)reader)->next = (size_t)begin;
    return FAMMM_OK;
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *)
{
    dropper *d = (dropper *)reader;
    if (d->next >= reader->records)
        return FAMMM_OK;
    const size_t variant = d->next++,
                 chromosomes = (size_t)d->options.value[FAMMM_STUDY_CHROMOSOMES];
    const size_t chromosome = variant * chromosomes / reader->records;
    const size_t first = (chromosome * reader->records + chromosomes - 1) / chromosomes;
    const size_t spacing = 100000000 / (reader->records / chromosomes + 1) + 1;
    fammm_print_integer(d->chromosome, (int64_t)chromosome + 1);
    name_marker(variant, d->marker);
    *record = (fammm_record){
        {d->chromosome, d->marker, "A", "G", (int64_t)(spacing * (variant - first + 1))},
        .alternates = 1,
        .index = variant,
        .place = variant};
    return FAMMM_OK;
}

static fammm_status decode(const fammm_reader *reader, const fammm_raw *raw, fammm_decoding *to,
                           fammm_error *err)
{
    const dropper *d = (const dropper *)reader;
    const size_t n = reader->sample_count;
    const double missing_rate = d->options.value[FAMMM_STUDY_MISSING_RATE];
    uint8_t *alleles = fammm_bytes_extend(to->spare, d->n_nodes + n);
    if (!alleles)
        return fammm_no_memory(err, "simulated genotypes");
    uint8_t *count = alleles + d->n_nodes;
    fammm_random random = fammm_study_random(d->seed, FAMMM_DRAW_VARIANT, raw->index);
    (void)drop(d, &random, alleles);
    for (size_t i = 0; i < n; i++) {
        const bool missing = missing_rate > 0.0 && fammm_random_uniform(&random) < missing_rate;
        count[i] = (uint8_t)(missing ? 3 : copies(alleles[d->node[i]]));
    }
    memset(count + n, 0, 8);
    fammm_calls_from_copies(n, count, to->calls);
    to->packed = to->calls;
    return FAMMM_OK;
}

static void release(fammm_reader *reader)
{
    fammm_free(((dropper *)reader)->parents);
    fammm_free(((dropper *)reader)->node);
}

static const fammm_reader_ops DROPPED = {
    .start = start, .next = next, .decode = decode, .release = release};

static fammm_status dropper_new(const fammm_study *study, fammm_reader **out, fammm_error *err)
{
    const fammm_pedigree *pedigree = study->pedigree;
    FAMMM_TRY(fammm_reader_new(&DROPPED, sizeof(dropper), "the simulated genotypes", out, err));
    dropper *d = (dropper *)*out;
    d->reader.sample_count = pedigree->n;
    d->reader.samples = fammm_ids_retain(pedigree->ids);
    d->reader.extent = d->reader.records = (size_t)study->options.value[FAMMM_STUDY_VARIANTS];
    d->reader.calls_name = "hard calls";
    d->options = study->options;
    d->seed = study->seed;
    d->n_nodes = pedigree->n_nodes;
    d->parents = fammm_alloc(d->n_nodes, sizeof *d->parents);
    d->node = fammm_duplicate(pedigree->node, pedigree->n, sizeof *d->node);
    if (!d->parents || !d->node) {
        fammm_reader_free(*out);
        return fammm_no_memory(err, "simulated genotypes");
    }
    for (size_t j = 0; j < d->n_nodes; j++) {
        d->parents[j][0] = fammm_pedigree_node(pedigree, pedigree->father[pedigree->member[j]]);
        d->parents[j][1] = fammm_pedigree_node(pedigree, pedigree->mother[pedigree->member[j]]);
    }
    return FAMMM_OK;
}

fammm_status fammm_study_genotypes(const fammm_study *study, fammm_genotypes **out,
                                   fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(study);
    fammm_reader *reader;
    FAMMM_TRY(dropper_new(study, &reader, err));
    return fammm_genotypes_new(reader, out, err);
}

/* An effect of sqrt(v / (2p(1 - p))) for each copy gives a founder the variance v. */
static fammm_status add_effects(const dropper *d, uint8_t *alleles, fammm_study *study,
                                fammm_error *err)
{
    const size_t causal = (size_t)study->options.value[FAMMM_STUDY_CAUSAL];
    for (size_t k = 0; k < causal; k++) {
        const size_t variant = (2 * k + 1) * d->reader.records / (2 * causal);
        fammm_random random = fammm_study_random(d->seed, FAMMM_DRAW_VARIANT, variant);
        const double p = drop(d, &random, alleles);
        const double effect =
            sqrt(study->options.value[FAMMM_STUDY_CAUSAL_VARIANCE] / (2.0 * p * (1.0 - p)));
        for (size_t i = 0; i < d->reader.sample_count; i++)
            study->genetic[i] += effect * (copies(alleles[d->node[i]]) - 2.0 * p);
        char marker[FAMMM_NUMBER_ROOM + 1];
        name_marker(variant, marker);
        FAMMM_TRY(fammm_study_add_truth(study, "", marker, effect, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_study_make_causal(fammm_study *study, fammm_error *err)
{
    fammm_reader *reader;
    FAMMM_TRY(dropper_new(study, &reader, err));
    uint8_t *alleles = fammm_alloc(study->pedigree->n_nodes, 1);
    study->genetic = fammm_alloc(study->pedigree->n, sizeof *study->genetic);
    const fammm_status status = alleles && study->genetic
                                    ? add_effects((const dropper *)reader, alleles, study, err)
                                    : fammm_no_memory(err, "simulated genotypes");
    fammm_free(alleles);
    fammm_reader_free(reader);
    return status;
}
