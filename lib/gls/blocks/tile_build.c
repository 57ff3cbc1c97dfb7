/* Finding the pairs of a tile's rows that covary. */
#include "gls/blocks/tile.h"

#include "core/error.h"
#include "linalg/matrix.h"

/* A term's K in stored form. An implied matrix is formed only for the levels that have rows. */
typedef struct source {
    const int32_t *level; /* each row's place in the matrix */
    const fammm_sparse *sparse;
    const double *dense;
    size_t order;
    fammm_matrix *formed;
} source;

struct fammm_tiler {
    const fammm_cov *cov;
    fammm_pool *pool;
    fammm_arena arena;
    source *sources;
    double *spread; /* a column of a sparse K; zero between uses */
    int32_t *level; /* of the tile's rows */
    double *z;
    fammm_tile_pair *pairs;
    double *weight; /* for each pair; the sheet's other array passes through it too */
};

static fammm_status form_implied(fammm_tiler *tiler, const fammm_term *term, source *k,
                                 fammm_error *err)
{
    int32_t *place = FAMMM_NEW(&tiler->arena, int32_t, term->n_levels);
    int32_t *used = FAMMM_NEW(&tiler->arena, int32_t, term->n_levels);
    int32_t *level = FAMMM_NEW(&tiler->arena, int32_t, tiler->cov->n);
    if (tiler->arena.failed)
        return fammm_no_memory(err, "the blocks' matrices");
    fammm_term_tally(term, tiler->cov->n, place);
    size_t count = 0;
    for (size_t l = 0; l < term->n_levels; l++)
        if (place[l]) {
            place[l] = (int32_t)count;
            used[count++] = (int32_t)l;
        }
    for (size_t i = 0; i < tiler->cov->n; i++)
        level[i] = place[term->level[i]];
    k->level = level;
    return fammm_matrix_restrict(term->matrix, count, used, &k->formed, err);
}

static fammm_status open_sources(fammm_tiler *tiler, fammm_error *err)
{
    size_t longest = 0;
    for (size_t t = 0; t < tiler->cov->n_terms; t++) {
        const fammm_term *term = &tiler->cov->terms[t];
        source *k = &tiler->sources[t];
        k->level = term->level;
        if (!term->matrix)
            continue;
        if (fammm_matrix_is_implied(term->matrix))
            FAMMM_TRY(form_implied(tiler, term, k, err));
        const fammm_matrix *stored = k->formed ? k->formed : term->matrix;
        k->sparse = fammm_matrix_sparse(stored);
        k->dense = fammm_matrix_dense(stored);
        k->order = fammm_matrix_order(stored);
        longest = k->order > longest ? k->order : longest;
    }
    tiler->spread = FAMMM_NEW(&tiler->arena, double, longest);
    return tiler->spread ? FAMMM_OK : fammm_no_memory(err, "the blocks' matrices");
}

fammm_status fammm_tiler_new(const fammm_cov *cov, size_t order, size_t lane_order,
                             fammm_pool *pool, fammm_tiler **out, fammm_error *err)
{
    fammm_tiler *tiler = *out = fammm_alloc(1, sizeof *tiler);
    if (!tiler)
        return fammm_no_memory(err, "the blocks");
    size_t width = 1;
    for (size_t t = 0; t < cov->n_terms; t++)
        width = cov->terms[t].width > width ? cov->terms[t].width : width;
    const size_t rows = order + lane_order * FAMMM_LANES;
    const size_t entries = order * (order + 1) / 2 + fammm_tile_length(lane_order, FAMMM_LANES);
    tiler->cov = cov;
    tiler->pool = pool;
    tiler->sources = FAMMM_NEW(&tiler->arena, source, cov->n_terms);
    tiler->level = FAMMM_NEW(&tiler->arena, int32_t, rows);
    tiler->z = FAMMM_NEW(&tiler->arena, double, (width * rows));
    tiler->pairs = fammm_alloc_aligned(entries, sizeof *tiler->pairs);
    tiler->weight = fammm_alloc_aligned(entries, sizeof *tiler->weight);
    if (tiler->arena.failed || !tiler->pairs || !tiler->weight)
        return fammm_no_memory(err, "the blocks");
    return open_sources(tiler, err);
}

void fammm_tiler_free(fammm_tiler *tiler)
{
    if (!tiler)
        return;
    for (size_t t = 0; tiler->sources && t < tiler->cov->n_terms; t++)
        fammm_matrix_free(tiler->sources[t].formed);
    fammm_free(tiler->pairs);
    fammm_free(tiler->weight);
    fammm_arena_release(&tiler->arena);
    fammm_free(tiler);
}

/* K between the first of `n` rows and each of them, in one lane. */
FAMMM_INLINE void read_column(const fammm_tiler *tiler, const source *k, size_t n, size_t lanes,
                              const int32_t *level, double *out)
{
    const fammm_sparse *sparse = k->sparse;
    const int64_t first = sparse ? sparse->start[level[0]] : 0;
    const int64_t last = sparse ? sparse->start[level[0] + 1] : 0;
    const double *column = sparse ? tiler->spread : k->dense + level[0] * k->order;
    for (int64_t e = first; e < last; e++)
        tiler->spread[sparse->index[e]] = sparse->value[e];
    for (size_t i = 0; i < n; i++)
        out[i * lanes] = column[level[i * lanes]];
    for (int64_t e = first; e < last; e++)
        tiler->spread[sparse->index[e]] = 0.0;
}

/* Fill the tiler's pairs and weights, and give their number. */
FAMMM_INLINE size_t find_pairs(fammm_tiler *tiler, const source *k, size_t order, size_t lanes,
                               bool with_z)
{
    const int32_t *level = tiler->level;
    const double *z = tiler->z;
    size_t count = 0;
    for (size_t j = 0; j < order; j++) {
        /* The whole column goes after the pairs so far, and is then closed up. */
        double *column = tiler->weight + count * lanes;
        if (k->sparse || k->dense)
            for (size_t l = 0; l < lanes; l++)
                read_column(tiler, k, order - j, lanes, level + j * lanes + l, column + l);
        else
            for (size_t i = j; i < order; i++)
                for (size_t l = 0; l < lanes; l++)
                    column[(i - j) * lanes + l] = level[i * lanes + l] == level[j * lanes + l];
        for (size_t i = j; i < order; i++) {
            double weight[FAMMM_LANES], size = 0.0;
#pragma omp simd reduction(+ : size)
            for (size_t l = 0; l < lanes; l++) {
                weight[l] = column[(i - j) * lanes + l] *
                            (with_z ? z[i * lanes + l] * z[j * lanes + l] : 1.0);
                size += __builtin_fabs(weight[l]);
            }
            memcpy(tiler->weight + count * lanes, weight, lanes * sizeof *weight);
            tiler->pairs[count] = (fammm_tile_pair){(uint16_t)i, (uint16_t)j};
            count += size != 0.0;
        }
    }
    return count;
}

FAMMM_VECTORISED static size_t list_pairs(fammm_tiler *tiler, const source *k,
                                          const fammm_tile *tile, bool with_z)
{
    if (tile->lanes == 1)
        return find_pairs(tiler, k, tile->order, 1, with_z);
    return with_z ? find_pairs(tiler, k, tile->order, FAMMM_LANES, true)
                  : find_pairs(tiler, k, tile->order, FAMMM_LANES, false);
}

/* The gaps or the cells of a sheet's pairs. */
static bool describe_pairs(const fammm_tiler *tiler, const fammm_term *term, const int32_t *rows,
                           size_t lanes, const fammm_sheet *twin, fammm_sheet *sheet)
{
    char *bytes = (char *)tiler->weight;
    const size_t size = term->time ? sizeof(double) : sizeof(int32_t);
    for (size_t p = 0; p < sheet->count; p++)
        for (size_t l = 0; l < lanes; l++, bytes += size) {
            const int32_t i = rows[sheet->pairs[p].i * lanes + l];
            const int32_t j = rows[sheet->pairs[p].j * lanes + l];
            if (term->time) {
                /* Rows that do not covary in this lane may be any distance apart. */
                const double gap = sheet->weight[p * lanes + l] == 0.0
                                       ? 0.0
                                       : (term->time[i] - term->time[j]) / term->time_unit;
                memcpy(bytes, &gap, sizeof gap);
            } else {
                const int32_t cell = term->column[i] + term->column[j] * (int32_t)term->q;
                memcpy(bytes, &cell, sizeof cell);
            }
        }
    const size_t total = sheet->count * lanes * size;
    if (term->time)
        sheet->gap = fammm_pool_keep(tiler->pool, tiler->weight, total, twin->gap);
    else
        sheet->cell = fammm_pool_keep(tiler->pool, tiler->weight, total, twin->cell);
    return !tiler->pool->arena.failed;
}

bool fammm_tiler_describe(fammm_tiler *tiler, size_t t, const int32_t *rows, const double *z,
                          const fammm_tile *twin, fammm_tile *tile)
{
    const fammm_term *term = &tiler->cov->terms[t];
    const source *k = &tiler->sources[t];
    const size_t lanes = tile->lanes, width = term->width;
    for (size_t i = 0; i < tile->order; i++) {
        for (size_t l = 0; l < lanes; l++)
            tiler->level[i * lanes + l] = k->level[rows[i * lanes + l]];
        for (size_t w = 0; w < width; w++)
            for (size_t l = 0; l < lanes; l++)
                tiler->z[(i * width + w) * lanes + l] =
                    z ? z[i * width + w] : term->z[rows[i * lanes + l] * width + w];
    }

    fammm_pool *pool = tiler->pool;
    fammm_sheet *sheet = &tile->sheets[t];
    const size_t count = sheet->count = list_pairs(tiler, k, tile, width == 1);
    const fammm_sheet none = {};
    const fammm_sheet *like = twin && twin->sheets[t].count == count ? &twin->sheets[t] : &none;
    sheet->pairs =
        fammm_pool_keep(pool, tiler->pairs, count * sizeof(fammm_tile_pair), like->pairs);
    sheet->weight =
        fammm_pool_keep(pool, tiler->weight, count * lanes * sizeof(double), like->weight);
    if (width > 1)
        sheet->z =
            fammm_pool_keep(pool, tiler->z, tile->order * width * lanes * sizeof(double), like->z);
    if (pool->arena.failed)
        return false;
    if (width == 1 && (term->time || term->q > 1))
        return describe_pairs(tiler, term, rows, lanes, like, sheet);
    return true;
}
