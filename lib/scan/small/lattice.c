#include "scan/small/lattice.h"

#include <math.h>
#include <string.h>

/* By the number of parts. */
static const int STEPS[FAMMM_MOST_PARTS] = {[2] = 10, [3] = 6, [4] = 5};

static size_t count_deals(int steps, size_t parts)
{
    size_t count = 1;
    for (size_t k = 1; k < parts; k++)
        count = count * ((size_t)steps + k) / k;
    return count;
}

/* Deals are in lexical order. */
static size_t rank_of(size_t parts, const int *deal)
{
    size_t rank = 0;
    int left = STEPS[parts];
    for (size_t k = 0; k + 1 < parts; k++) {
        rank += count_deals(left, parts - k) - count_deals(left - deal[k], parts - k);
        left -= deal[k];
    }
    return rank;
}

static void advance(size_t parts, int *deal)
{
    size_t last = parts - 1;
    while (last > 1 && deal[last] == 0)
        last--;
    const int left = deal[last] - 1;
    deal[last - 1]++;
    deal[last] = 0;
    deal[parts - 1] = left;
}

static void describe(fammm_lattice *self, size_t point, const double *weight, const int *deal)
{
    const size_t parts = self->parts;
    double total = 0.0;
    for (size_t k = 0; k < parts; k++)
        total += self->share[point][k] = weight[k] * pow(deal[k], 1.5);
    uint16_t *next = self->neighbours + point * self->degree;
    for (size_t from = 0; from < parts; from++) {
        self->share[point][from] /= total;
        for (size_t to = 0; to < parts; to++) {
            int moved[FAMMM_MOST_PARTS];
            memcpy(moved, deal, sizeof moved);
            moved[from]--;
            moved[to]++;
            if (to != from)
                *next++ = (uint16_t)(deal[from] ? rank_of(parts, moved) : point);
        }
    }
}

fammm_lattice fammm_lattice_start(size_t parts, const double *weight, fammm_arena *arena)
{
    fammm_lattice self = {parts, count_deals(STEPS[parts], parts), parts * (parts - 1), nullptr,
                          nullptr};
    self.share = fammm_arena_alloc(arena, self.count, sizeof *self.share);
    self.neighbours = FAMMM_NEW(arena, uint16_t, (self.count * self.degree));
    int deal[FAMMM_MOST_PARTS] = {};
    deal[parts - 1] = STEPS[parts];
    for (size_t point = 0; !arena->failed && point < self.count; point++) {
        describe(&self, point, weight, deal);
        advance(parts, deal);
    }
    return self;
}
