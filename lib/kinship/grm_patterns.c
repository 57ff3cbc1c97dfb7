/* With u[k] the z of marker k's usual call,
 *
 *     sum_k z[i,k] z[j,k]  =  sum_k z[i,k] u[k]  +  sum_k z[i,k] (z[j,k] - u[k]).
 *
 * The first sum is the same for every j. Over a group of markers, the second depends on j only
 * through its pattern of calls. So for a strip of rows i it is tabulated, a line for each pattern,
 * and column j adds one line for each group where a matrix product would multiply and add for each
 * marker. A pattern is an earlier one with one more unusual call, so its line takes one step.
 *
 * A group grows while the columns show few enough patterns: about 5 common variants, 4 if many
 * calls are missing, and dozens of rare ones. A round is a few groups, whose table stays in the
 * cache. */
#include "kinship/grm_patterns.h"

#include "core/sizes.h"

static constexpr int STRIP = FAMMM_EXPANDED;
static constexpr int GROUPS = 6; /* in a round */
/* Of a group, besides line 0, which serves the usual calls. */
static constexpr int GROUP_LINES = UINT8_MAX;
static constexpr int LEAST_GROUP = 3;             /* markers, */
static constexpr int LEAST_LINES = 4 * 4 * 4 - 1; /* which always fit */
/* With fewer, filling the table costs more than it saves. */
static constexpr int COLUMNS_PER_LINE = 4;
static constexpr int ROUND_LINES = 1 + GROUPS * GROUP_LINES;

typedef float eight __attribute__((vector_size(32), may_alias));

typedef struct line {
    eight low, high;
} line;

/* The next line is line `from` plus `weight` times the marker's z. */
typedef struct step {
    uint16_t from, marker;
    float weight;
} step;

typedef struct round_plan {
    size_t n_steps;
    step steps[ROUND_LINES];
    /* For each column and group, where its line is in the table, in units of 8 bytes. */
    uint16_t (*place)[GROUPS];
} round_plan;

struct fammm_patterns {
    const fammm_marker *markers;
    size_t n_markers, n_rounds;
    round_plan *rounds;
    uint8_t *pattern[2]; /* of each column within a group: so far, and with one more marker */
    line *table, *z, *sums;
};

static size_t most_rounds(size_t capacity)
{
    return capacity / ((size_t)GROUPS * LEAST_GROUP) + 1;
}

size_t fammm_patterns_bytes(size_t side, size_t capacity)
{
    return most_rounds(capacity) * (sizeof(round_plan) + side * GROUPS * sizeof(uint16_t)) +
           (ROUND_LINES + capacity + side) * sizeof(line);
}

fammm_patterns *fammm_patterns_new(fammm_arena *arena, size_t side, size_t capacity)
{
    fammm_patterns *p = FAMMM_NEW(arena, fammm_patterns, 1);
    char *lines = fammm_arena_alloc(arena, 1 + ROUND_LINES + capacity + side, sizeof(line));
    round_plan *rounds = FAMMM_NEW(arena, round_plan, most_rounds(capacity));
    if (!p || !lines || !rounds)
        return nullptr;
    p->table = (line *)(lines + -(uintptr_t)lines % sizeof(line));
    p->z = p->table + ROUND_LINES;
    p->sums = p->z + capacity;
    p->rounds = rounds;
    for (size_t r = 0; r < most_rounds(capacity); r++)
        rounds[r].place = fammm_arena_alloc(arena, side, sizeof *rounds->place);
    for (size_t k = 0; k < 2; k++)
        p->pattern[k] = FAMMM_NEW(arena, uint8_t, side);
    return p;
}

/* Patterns are numbered from 1 within their group, whose lines follow line `before`. */
static size_t line_of(size_t pattern, size_t before)
{
    return pattern ? before + pattern : 0;
}

static size_t most_patterns(const fammm_grm_tile *tile)
{
    return fammm_least(GROUP_LINES, fammm_most(LEAST_LINES, tile->columns / COLUMNS_PER_LINE));
}

/* Split a group's `known` patterns by marker k, with a step for each new one. Gives their count,
 * or stops at one too many. */
FAMMM_VECTORISED static size_t split_patterns(const fammm_marker *m, size_t k,
                                              const fammm_grm_tile *tile, size_t known,
                                              round_plan *round, uint8_t *pattern)
{
    uint16_t changed[GROUP_LINES + 1][4] = {};
    const size_t before = round->n_steps, end = tile->column + tile->columns;
    const size_t most = most_patterns(tile);
    for (size_t first = tile->column; first < end; first += 32, pattern += 32) {
        const uint64_t word = fammm_marker_calls(m, first, end);
        uint64_t unusual = fammm_calls_equal(word, m->usual) ^ FAMMM_LOW_BITS;
        for (; unusual; unusual &= unusual - 1) {
            const unsigned bit = __builtin_ctzll(unusual), call = word >> bit & 3;
            const size_t old = pattern[bit / 2];
            if (!changed[old][call]) {
                round->steps[before + known] = (step){(uint16_t)line_of(old, before), (uint16_t)k,
                                                      m->z[call] - m->z[m->usual]};
                changed[old][call] = (uint16_t)++known;
                if (known > most)
                    return known;
            }
            pattern[bit / 2] = (uint8_t)changed[old][call];
        }
    }
    return known;
}

/* Take markers from k on while their patterns fit, and give the first that is left. */
static size_t plan_group(const fammm_patterns *p, size_t k, const fammm_grm_tile *tile,
                         round_plan *round, size_t group)
{
    uint8_t *pattern = p->pattern[0], *tried = p->pattern[1];
    size_t known = 0;
    memset(pattern, 0, tile->columns);
    for (; k < p->n_markers; k++) {
        memcpy(tried, pattern, tile->columns);
        const size_t more = split_patterns(&p->markers[k], k, tile, known, round, tried);
        if (more > most_patterns(tile))
            break;
        memcpy(pattern, tried, tile->columns);
        known = more;
    }
    for (size_t j = 0; j < tile->columns; j++)
        round->place[j][group] = (uint16_t)(line_of(pattern[j], round->n_steps) * sizeof(line) / 8);
    round->n_steps += known;
    return k;
}

void fammm_patterns_find(fammm_patterns *patterns, size_t count, const fammm_marker *markers,
                         const fammm_grm_tile *tile)
{
    patterns->markers = markers;
    patterns->n_markers = count;
    patterns->n_rounds = 0;
    for (size_t k = 0; k < count;) {
        round_plan *round = &patterns->rounds[patterns->n_rounds++];
        round->n_steps = 0;
        for (size_t group = 0; group < GROUPS; group++)
            k = plan_group(patterns, k, tile, round, group);
    }
}

/* Fill z for the strip of rows from `first`, and give each its sum of z u. */
FAMMM_INLINE void expand_strip(const fammm_patterns *p, size_t first, size_t end, double *common)
{
    double sum[STRIP] = {};
    for (size_t k = 0; k < p->n_markers; k++) {
        const fammm_marker *m = &p->markers[k];
        const double usual = m->z[m->usual];
        float *z = (float *)&p->z[k];
        fammm_marker_expand(m, first, end, z);
#pragma omp simd
        for (size_t i = 0; i < STRIP; i++)
            sum[i] += usual * z[i];
    }
    memcpy(common, sum, sizeof sum);
}

FAMMM_INLINE void fill_table(const round_plan *round, const line *z, line *table)
{
    for (size_t s = 0, count = round->n_steps; s < count; s++) {
        const step next = round->steps[s];
        table[s + 1].low = table[next.from].low + next.weight * z[next.marker].low;
        table[s + 1].high = table[next.from].high + next.weight * z[next.marker].high;
    }
}

FAMMM_INLINE const line *line_at(const line *table, size_t place)
{
    return (const line *)((const char *)table + 8 * place);
}

FAMMM_INLINE void look_up(const round_plan *round, const line *table, size_t first, size_t end,
                          line *sums)
{
    const uint16_t *place = round->place[first];
    for (size_t j = first; j < end; j++, place += GROUPS) {
        eight low = line_at(table, *place)->low, high = line_at(table, *place)->high;
        for (size_t group = 1; group < GROUPS; group++) {
            low += line_at(table, place[group])->low;
            high += line_at(table, place[group])->high;
        }
        sums[j].low += low;
        sums[j].high += high;
    }
}

FAMMM_VECTORISED static void add_strip(const fammm_patterns *p, const fammm_grm_tile *tile,
                                       size_t first)
{
    const size_t left = tile->row == tile->column ? first : 0, right = tile->columns;
    double common[STRIP];
    expand_strip(p, tile->row + first, tile->row + tile->rows, common);
    memset(p->sums + left, 0, (right - left) * sizeof *p->sums);
    for (size_t r = 0; r < p->n_rounds; r++) {
        fill_table(&p->rounds[r], p->z, p->table);
        look_up(&p->rounds[r], p->table, left, right, p->sums);
    }
    for (size_t j = left; j < right; j++) {
        const float *own = (const float *)&p->sums[j];
        const size_t rows = fammm_least(STRIP, fammm_tile_height(tile, j) - first);
        float *sum = fammm_tile_recent(tile, j) + first;
#pragma omp simd
        for (size_t i = 0; i < rows; i++)
            sum[i] += (float)(common[i] + own[i]);
    }
}

void fammm_patterns_add(const fammm_patterns *patterns, const fammm_grm_tile *tile)
{
    for (size_t first = 0; patterns->n_markers && first < tile->rows; first += STRIP)
        add_strip(patterns, tile, first);
}
