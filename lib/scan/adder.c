/* Evaluating the forms. A variant with few carriers visits only their rows of the tables, with the
 * forms across the lanes of a vector. The others go through scan/panel.h. */
#include "scan/forms.h"

#include "core/alloc.h"
#include "core/simd.h"

#include <math.h>
#include <string.h>

static constexpr int LANES = 4;
static constexpr int ROW_VECTORS = 6;
static constexpr int AHEAD = 12; /* carriers, whose entries are fetched early */
/* Variants that share each tile of the table while it is in cache. */
static constexpr int SPARSE_GROUP = 256;
static constexpr int TILE_BYTES = 256 << 10; /* of that tile */

/* A carrier, as a link in the chain of those in the same family. */
typedef struct relative {
    uint32_t previous; /* from 1; 0 ends the chain */
    uint32_t offset;   /* of the pair with this person, within a later relative's row */
    double value;
} relative;

/* A carrier who has earlier ones in the family. */
typedef struct pairing {
    uint32_t carrier, row;
} pairing;

struct fammm_adder {
    relative *relatives;
    pairing *pairings;
    uint64_t *last, seen; /* carriers are numbered on from variant to variant; each family's last */
    fammm_carriers unpacked;
    fammm_arena arena;
};

fammm_adder *fammm_adder_new(const fammm_families *families, const fammm_cohort *cohort)
{
    fammm_adder *adder = fammm_alloc(1, sizeof *adder);
    if (!adder)
        return nullptr;
    adder->relatives = FAMMM_NEW(&adder->arena, relative, families->n + 1);
    adder->pairings = FAMMM_NEW(&adder->arena, pairing, families->n + 1 + AHEAD);
    adder->last = FAMMM_NEW(&adder->arena, uint64_t, families->n_related + 1);
    adder->unpacked = fammm_carriers_room(cohort, &adder->arena);
    if (!adder->arena.failed)
        return adder;
    fammm_adder_free(adder);
    return nullptr;
}

void fammm_adder_free(fammm_adder *adder)
{
    if (!adder)
        return;
    fammm_arena_release(&adder->arena);
    fammm_free(adder);
}

/* The carriers of a variant from one of them on, and below a person. */
typedef struct run {
    const fammm_carriers *variant;
    size_t from, to; /* `to` is the result */
    int64_t below;
} run;

/* Add some vectors of each carrier's row, times the value; the first `squares` times its square. */
FAMMM_INLINE void add_rows(const fammm_forms *forms, run *carriers, size_t at, double *sums,
                           const size_t squares, const size_t vectors)
{
    const double *table = forms->single + at * LANES, *values = carriers->variant->value;
    const int32_t *person = carriers->variant->person;
    const size_t stride = forms->stride, count = carriers->variant->count;
    const int64_t below = carriers->below;
    fammm_quad total[ROW_VECTORS];
    for (size_t f = 0; f < vectors; f++)
        total[f] = FAMMM_QUAD(sums + (at + f) * LANES);
    size_t c = carriers->from;
    for (; c < count && person[c] < below; c++) {
        const double *row = table + (size_t)person[c] * stride, value = values[c];
        for (size_t f = 0; f < vectors; f++)
            total[f] += (f < squares ? value * value : value) * FAMMM_READ_QUAD(row + f * LANES);
    }
    carriers->to = c;
    for (size_t f = 0; f < vectors; f++)
        FAMMM_QUAD(sums + (at + f) * LANES) = total[f];
}

FAMMM_VECTORISED static void add_singles(const fammm_forms *forms, run *carriers, double *sums)
{
    const size_t last_square = forms->first_linear / LANES - 1, end = forms->stride / LANES;
    for (size_t at = 0; at < last_square; at += ROW_VECTORS)
        FAMMM_WITH_CONSTANT_TO_6(last_square - at, add_rows, forms, carriers, at, sums,
                                 ROW_VECTORS);
    FAMMM_WITH_CONSTANT_TO_6(end - last_square, add_rows, forms, carriers, last_square, sums, 1);
    for (size_t at = last_square + ROW_VECTORS; at < end; at += ROW_VECTORS)
        FAMMM_WITH_CONSTANT_TO_6(end - at, add_rows, forms, carriers, at, sums, 0);
}

/* Chain the carriers family by family, without a branch, and count the pairings. */
static size_t pair_up(const fammm_forms *forms, fammm_adder *adder, const fammm_carriers *variant)
{
    const fammm_member *members = forms->families->member;
    const fammm_carriers own = *variant;
    const fammm_adder room = *adder;
    const uint32_t stride = (uint32_t)forms->pair_stride;
    size_t count = 0;
    for (uint32_t c = 1; c <= own.count; c++) {
        __builtin_prefetch(&members[own.person[c + AHEAD < own.count ? c + AHEAD : 0]]);
        const fammm_member member = members[own.person[c - 1]];
        const uint64_t last = room.last[member.family];
        const uint32_t is_paired = (last > room.seen) & (member.rank > 0);
        room.last[member.family] = room.seen + c;
        room.relatives[c] = (relative){(uint32_t)(last - room.seen) & -is_paired,
                                       member.rank * stride, own.value[c - 1]};
        room.pairings[count] = (pairing){c, member.row};
        count += is_paired;
    }
    adder->seen += own.count;
    return count;
}

FAMMM_INLINE void add_pairings(const fammm_forms *forms, const fammm_adder *adder, size_t count,
                               size_t at, double *sums, const size_t vectors)
{
    fammm_quad total[ROW_VECTORS] = {};
    for (const pairing *next = adder->pairings; next < adder->pairings + count; next++) {
        if (next + AHEAD < adder->pairings + count)
            __builtin_prefetch(forms->pair + next[AHEAD].row * forms->pair_stride);
        const double *row = forms->pair + next->row * forms->pair_stride + at * LANES;
        const relative *own = adder->relatives + next->carrier, *other = own;
        fammm_quad sum[ROW_VECTORS] = {};
        do {
            other = adder->relatives + other->previous;
            for (size_t f = 0; f < vectors; f++)
                sum[f] += other->value * FAMMM_READ_QUAD(row + other->offset + f * LANES);
        } while (other->previous);
        for (size_t f = 0; f < vectors; f++)
            total[f] += own->value * sum[f];
    }
    for (size_t f = 0; f < vectors; f++)
        FAMMM_QUAD(sums + (at + f) * LANES) += total[f];
}

FAMMM_VECTORISED static void add_pairs(const fammm_forms *forms, fammm_adder *adder,
                                       const fammm_carriers *variant, double *sums)
{
    const size_t count = pair_up(forms, adder, variant), end = forms->first_linear / LANES;
    for (size_t at = 0; at < end; at += ROW_VECTORS)
        FAMMM_WITH_CONSTANT_TO_6(end - at, add_pairings, forms, adder, count, at, sums);
}

static void add_sparse(const fammm_forms *forms, fammm_adder *adder, size_t count,
                       const fammm_carriers *const *variants, double *const *sums)
{
    const size_t tile = 1 + TILE_BYTES / (forms->stride * sizeof(double));
    size_t done[SPARSE_GROUP];
    for (size_t v = 0; v < count; v++) {
        memset(sums[v], 0, forms->stride * sizeof(double));
        done[v] = 0;
    }
    for (size_t start = 0; start < forms->families->n; start += tile)
        for (size_t v = 0; v < count; v++) {
            run carriers = {variants[v], done[v], 0, (int64_t)(start + tile)};
            add_singles(forms, &carriers, sums[v]);
            done[v] = carriers.to;
        }
    for (size_t v = 0; forms->pair && v < count; v++)
        add_pairs(forms, adder, variants[v], sums[v]);
}

void fammm_forms_add_exactly(const fammm_forms *forms, fammm_adder *adder,
                             const fammm_carriers *variant, double *sums)
{
    const fammm_carriers *listed = fammm_carriers_list(variant, &adder->unpacked);
    add_sparse(forms, adder, 1, &listed, &sums);
}

/* Where the two kernels take about as many cycles. */
size_t fammm_forms_common_from(const fammm_forms *forms)
{
    const double n = (double)forms->families->n, quadratic = (double)forms->n_quadratic;
    const double pairs = forms->families->member ? (double)forms->families->n_pairs : 0.0;
    const double linear = (double)(forms->n_forms - forms->first_linear);
    const double panel = (n * (10.0 + linear + 2.0 * quadratic) + pairs * (quadratic + 0.5)) / 14.0;
    const double each = 16.0 + 0.25 * (double)forms->stride;
    const double squared = pairs / (n * n) * (6.0 + 0.25 * quadratic);
    return 1 + (size_t)(2.0 * panel / (each + sqrt(each * each + 4.0 * squared * panel)));
}

void fammm_forms_add_rare(const fammm_forms *forms, fammm_adder *adder, size_t common_from,
                          const fammm_carriers *variants, size_t count, const size_t *chosen,
                          double *sums)
{
    const fammm_carriers *group[SPARSE_GROUP];
    double *group_sums[SPARSE_GROUP];
    for (size_t v = 0, waiting = 0; v < count; v++) {
        const fammm_carriers *variant = &variants[chosen[v]];
        double *own = sums + chosen[v] * forms->stride;
        if (variant->count < common_from && !variant->person) {
            fammm_forms_add_exactly(forms, adder, variant, own);
        } else if (variant->count < common_from) {
            group[waiting] = variant;
            group_sums[waiting++] = own;
        }
        if (waiting == SPARSE_GROUP || (waiting > 0 && v + 1 == count)) {
            add_sparse(forms, adder, waiting, group, group_sums);
            waiting = 0;
        }
    }
}
