#include "scan/small/nodes.h"

#include "core/simd.h"

#include <math.h>

static constexpr int LANES = 4;
static constexpr int VECTORS = FAMMM_TILE / LANES;

/* A tile has a row of FAMMM_TILE values for each of these, in order. */
enum {
    LOGDET,
    RSS,
    PAIRS /* then the units, column by column */
};

static size_t tile_rows(const fammm_nodes *nodes)
{
    return PAIRS + nodes->n_pairs + nodes->n_units * (nodes->null->fit->design->p + 1);
}

double fammm_nodes_bytes(const fammm_nodes *nodes)
{
    return sizeof(double) * FAMMM_TILE * (double)nodes->n_tiles * (double)tile_rows(nodes);
}

void fammm_nodes_make_room(fammm_nodes *nodes, fammm_arena *arena)
{
    const size_t line = 64, length = nodes->n_tiles * tile_rows(nodes) * FAMMM_TILE;
    double *values = FAMMM_NEW(arena, double, length + line / sizeof(double));
    nodes->values = values ? values + -(uintptr_t)values % line / sizeof(double) : nullptr;
}

void fammm_nodes_set(fammm_nodes *nodes, size_t index, const fammm_null_node *node)
{
    const size_t rows = tile_rows(nodes), first_unit = PAIRS + nodes->n_pairs;
    double *own = nodes->values + index / FAMMM_TILE * rows * FAMMM_TILE + index % FAMMM_TILE;
    for (size_t i = 0; i < rows; i++)
        own[i * FAMMM_TILE] = i == LOGDET      ? node->logdet
                              : i == RSS       ? node->rss
                              : i < first_unit ? node->pairs[i - PAIRS]
                                               : node->linear[i - first_unit];
}

double fammm_node_height(const fammm_null *null, const fammm_null_node *node)
{
    return -node->logdet - fammm_null_freedom(null, 0) * log(node->rss);
}

fammm_entries fammm_entries_room(size_t count, size_t columns, fammm_arena *arena)
{
    fammm_entries entries = {.index = FAMMM_NEW(arena, uint32_t, count)};
    for (size_t c = 0; c < columns; c++)
        entries.value[c] = FAMMM_NEW(arena, double, count);
    return entries;
}

/* Two sets of sums, for the even entries and the odd, hide the latency of addition. */
FAMMM_INLINE void add_rows(const double *table, const fammm_entries *entries, size_t column,
                           double *out)
{
    const uint32_t *index = entries->index;
    const double *value = entries->value[column];
    fammm_quad even[VECTORS] = {}, odd[VECTORS] = {};
    size_t e = 0;
    for (; e + 1 < entries->count; e += 2) {
        const double *row = table + (size_t)index[e] * FAMMM_TILE;
        const double *next = table + (size_t)index[e + 1] * FAMMM_TILE;
        for (size_t v = 0; v < VECTORS; v++) {
            even[v] += value[e] * FAMMM_READ_QUAD(row + v * LANES);
            odd[v] += value[e + 1] * FAMMM_READ_QUAD(next + v * LANES);
        }
    }
    for (size_t v = 0; e < entries->count && v < VECTORS; v++)
        even[v] += value[e] * FAMMM_READ_QUAD(table + (size_t)index[e] * FAMMM_TILE + v * LANES);
    for (size_t v = 0; v < VECTORS; v++)
        FAMMM_QUAD(out + v * LANES) = even[v] + odd[v];
}

/* a = G'P y, and the triangle of B = G'P G */
typedef struct products {
    double a[2][FAMMM_TILE], b[3][FAMMM_TILE];
} products;

FAMMM_INLINE void multiply(const fammm_nodes *nodes, const double *tile, const fammm_entries *units,
                           const fammm_entries *pairs, products *out, const size_t count)
{
    const size_t p = nodes->null->fit->design->p;
    for (size_t f = 0; f < 2 * count - 1; f++)
        add_rows(tile + (size_t)PAIRS * FAMMM_TILE, pairs, f, out->b[f]);
    for (size_t k = 0; k <= p; k++) {
        const double *table = tile + (PAIRS + nodes->n_pairs + k * nodes->n_units) * FAMMM_TILE;
        for (size_t g = 0; g < count; g++)
            add_rows(table, units, g, out->a[g]);
        for (size_t g = 0; k < p && g < count; g++)
            for (size_t h = g; h < count; h++)
                for (size_t j = 0; j < FAMMM_TILE; j++)
                    out->b[g + h][j] -= out->a[g][j] * out->a[h][j];
    }
}

FAMMM_VECTORISED void fammm_nodes_fit(const fammm_nodes *nodes, size_t tile,
                                      const fammm_entries *units, const fammm_entries *pairs,
                                      size_t count, fammm_tile_fit *out)
{
    const double *own = nodes->values + tile * tile_rows(nodes) * FAMMM_TILE;
    const double *logdet = own + (size_t)LOGDET * FAMMM_TILE, *rss = own + (size_t)RSS * FAMMM_TILE;
    products sums;
    if (count == 1)
        multiply(nodes, own, units, pairs, &sums, 1);
    else
        multiply(nodes, own, units, pairs, &sums, 2);
    double *a = sums.a[0], *b = sums.b[0], explained[FAMMM_TILE] = {}, determinant[FAMMM_TILE];
    for (size_t m = 0; m < count; m++) {
        const double nu = fammm_null_freedom(nodes->null, m + 1);
        for (size_t j = 0; m == 1 && j < FAMMM_TILE; j++) { /* given the first column */
            a[j] = sums.a[1][j] - sums.b[1][j] * out[0].beta[j];
            b[j] = sums.b[2][j] - sums.b[1][j] * sums.b[1][j] / b[j];
        }
        for (size_t j = 0; j < FAMMM_TILE; j++) {
            out[m].beta[j] = a[j] / b[j];
            explained[j] += a[j] * out[m].beta[j];
            const double scale = out[m].scale[j] = (rss[j] - explained[j]) / nu;
            out[m].variance[j] = scale / b[j];
            determinant[j] = m == 0 ? b[j] : determinant[j] * b[j];
            out[m].volume[j] = (m == 0 ? scale : scale * scale) / determinant[j];
            out[m].wald[j] = explained[j] / scale;
        }
        for (size_t j = 0; j < FAMMM_TILE; j++) {
            double *height = &out[m].height[j];
            *height = b[j] > 0.0 && determinant[j] > 0.0 && rss[j] > explained[j]
                          ? -logdet[j] - nu * log(rss[j] - explained[j])
                          : NAN;
            if (fammm_null_is_restricted(nodes->null) && !isnan(*height))
                *height -= log(determinant[j]);
        }
    }
}
