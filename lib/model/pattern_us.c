/* Unstructured and diagonal Sigma. Pairs run (0,1), (0,2), ..., (1,2), ... */
#include "core/alloc.h"
#include "model/pattern.h"

static size_t pair_count(size_t q)
{
    return q * (q - 1) / 2;
}

static size_t pair_index(size_t q, size_t a, size_t b)
{
    return pair_count(q) - pair_count(q - a) + (b - a - 1);
}

void fammm_pair_columns(size_t q, size_t k, size_t *a, size_t *b)
{
    for (*a = 0; k >= q - 1 - *a; ++*a)
        k -= q - 1 - *a;
    *b = *a + 1 + k;
}

static char *pair_label(const fammm_term *term, size_t k)
{
    size_t a, b;
    fammm_pair_columns(term->q, k, &a, &b);
    return fammm_format(",%s,%s", term->column_names[a], term->column_names[b]);
}

static const fammm_correlation PAIRS = {
    .count = pair_count, .index = pair_index, .label = pair_label, .needs_cone = true};

const fammm_pattern fammm_pattern_us = {"us", FAMMM_SCALES_VARIANCE, &PAIRS, true};
const fammm_pattern fammm_pattern_diag = {"diag", FAMMM_SCALES_VARIANCE, nullptr, true};
