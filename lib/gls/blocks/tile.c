/* Laying kernels on tiles, and traces against them. Each loop is written once, and compiled for one
 * lane and for several. */
#include "gls/blocks/tile.h"

/* Entries of a kernel over times that are evaluated together. */
static constexpr int PIECE = 512;

FAMMM_INLINE size_t place(const fammm_tile *tile, size_t lanes, fammm_tile_pair pair)
{
    return fammm_tile_place(tile->order, lanes, pair.i, pair.j);
}

/* a_ij += K_ij z_i' Sigma z_j, with one column of Sigma z_j at a time. */
FAMMM_INLINE void add_wide(const fammm_tile *tile, size_t lanes, const fammm_sheet *sheet, size_t q,
                           const double *sigma, double *a)
{
    for (size_t p = 0; p < sheet->count; p++) {
        const double *zi = sheet->z + sheet->pairs[p].i * q * lanes;
        const double *zj = sheet->z + sheet->pairs[p].j * q * lanes;
        double sum[FAMMM_LANES] = {}, *entry = a + place(tile, lanes, sheet->pairs[p]);
        for (size_t c = 0; c < q; c++) {
            double inner[FAMMM_LANES] = {};
            for (size_t b = 0; b < q; b++) {
#pragma omp simd
                for (size_t l = 0; l < lanes; l++)
                    inner[l] += sigma[b + c * q] * zj[b * lanes + l];
            }
#pragma omp simd
            for (size_t l = 0; l < lanes; l++)
                sum[l] += inner[l] * zi[c * lanes + l];
        }
#pragma omp simd
        for (size_t l = 0; l < lanes; l++)
            entry[l] += sheet->weight[p * lanes + l] * sum[l];
    }
}

/* A kernel over times, for the next pairs from `first`; gives how many. */
FAMMM_INLINE size_t at_gaps(const fammm_sheet *sheet, size_t lanes, const fammm_kernel *kernel,
                            size_t first, double values[PIECE])
{
    const size_t left = sheet->count - first, count = left < PIECE / lanes ? left : PIECE / lanes;
    fammm_kernel_at_gaps(kernel, count * lanes, sheet->gap + first * lanes, values);
    for (size_t e = 0; e < count * lanes; e++)
        values[e] *= sheet->weight[first * lanes + e];
    return count;
}

FAMMM_INLINE void add_over_times(const fammm_tile *tile, size_t lanes, const fammm_kernel *kernel,
                                 double *a)
{
    const fammm_sheet *sheet = &tile->sheets[kernel->term];
    double values[PIECE];
    for (size_t first = 0, count = 0; first < sheet->count; first += count) {
        count = at_gaps(sheet, lanes, kernel, first, values);
        for (size_t p = 0; p < count; p++) {
            double *entry = a + place(tile, lanes, sheet->pairs[first + p]);
            for (size_t l = 0; l < lanes; l++)
                entry[l] += values[p * lanes + l];
        }
    }
}

FAMMM_INLINE void add_sheet(const fammm_tile *tile, size_t lanes, const fammm_term *term,
                            const fammm_kernel *kernel, double *a)
{
    const fammm_sheet *sheet = &tile->sheets[kernel->term];
    if (term->width == 2) {
        add_wide(tile, lanes, sheet, 2, kernel->sigma, a);
    } else if (term->width > 2) {
        add_wide(tile, lanes, sheet, term->q, kernel->sigma, a);
    } else if (term->time) {
        add_over_times(tile, lanes, kernel, a);
    } else if (term->q > 1) {
        for (size_t p = 0; p < sheet->count; p++)
            for (size_t l = 0, e = p * lanes; l < lanes; l++, e++)
                a[place(tile, lanes, sheet->pairs[p]) + l] +=
                    sheet->weight[e] * kernel->sigma[sheet->cell[e]];
    } else {
        const double variance = kernel->sigma[0];
        for (size_t p = 0; p < sheet->count; p++) {
            double *entry = a + place(tile, lanes, sheet->pairs[p]);
#pragma omp simd
            for (size_t l = 0; l < lanes; l++)
                entry[l] += variance * sheet->weight[p * lanes + l];
        }
    }
}

FAMMM_VECTORISED void fammm_tile_add(const fammm_tile *tile, const fammm_cov *cov,
                                     const fammm_kernel *kernel, double *a)
{
    if (tile->lanes == 1)
        add_sheet(tile, 1, &cov->terms[kernel->term], kernel, a);
    else
        add_sheet(tile, FAMMM_LANES, &cov->terms[kernel->term], kernel, a);
}

void fammm_tile_assemble(const fammm_tile *tile, const fammm_cov *cov, const fammm_kernel *kernels,
                         size_t n_rows, const int32_t *rows, const double *diagonal, double *a)
{
    const size_t lanes = tile->lanes;
    memset(a, 0, fammm_tile_length(tile->order, lanes) * sizeof *a);
    for (size_t i = 0; diagonal && i < n_rows; i++) {
        double *entry = a + fammm_tile_place(tile->order, lanes, i, i);
        for (size_t l = 0; l < lanes; l++)
            entry[l] = diagonal[rows[i * lanes + l]];
    }
    for (size_t t = 0; t < cov->n_terms; t++)
        fammm_tile_add(tile, cov, &kernels[t], a);
}

/* An entry below the diagonal stands for two. */
FAMMM_INLINE double multiplicity(fammm_tile_pair pair)
{
    static const double twice_unless[] = {2.0, 1.0};
    return twice_unless[pair.i == pair.j];
}

/* The sum of W_ij K_ij z_ib z_jc; without z if the weights hold it. */
FAMMM_INLINE double moment(const fammm_tile *tile, size_t lanes, const fammm_sheet *sheet,
                           size_t width, size_t b, size_t c, const double *w)
{
    double sums[FAMMM_LANES] = {}, total = 0.0;
    for (size_t p = 0; p < sheet->count; p++) {
        const fammm_tile_pair pair = sheet->pairs[p];
        const double *entry = w + place(tile, lanes, pair), times = multiplicity(pair);
#pragma omp simd
        for (size_t l = 0; l < lanes; l++) {
            const double z = width == 1 ? times
                                        : times * sheet->z[(pair.i * width + b) * lanes + l] *
                                              sheet->z[(pair.j * width + c) * lanes + l];
            sums[l] += z * sheet->weight[p * lanes + l] * entry[l];
        }
    }
    for (size_t l = 0; l < lanes; l++)
        total += sums[l];
    return total;
}

FAMMM_INLINE double trace_over_times(const fammm_tile *tile, size_t lanes,
                                     const fammm_kernel *kernel, const double *w)
{
    const fammm_sheet *sheet = &tile->sheets[kernel->term];
    double values[PIECE], sum = 0.0;
    for (size_t first = 0, count = 0; first < sheet->count; first += count) {
        count = at_gaps(sheet, lanes, kernel, first, values);
        for (size_t p = 0; p < count; p++) {
            const fammm_tile_pair pair = sheet->pairs[first + p];
            double own = 0.0;
#pragma omp simd reduction(+ : own)
            for (size_t l = 0; l < lanes; l++)
                own += values[p * lanes + l] * w[place(tile, lanes, pair) + l];
            sum += multiplicity(pair) * own;
        }
    }
    return sum;
}

FAMMM_INLINE void add_moments(const fammm_tile *tile, size_t lanes, const fammm_term *term,
                              const fammm_sheet *sheet, const double *w, double *moments)
{
    if (term->q == 1) {
        moments[0] += moment(tile, lanes, sheet, 1, 0, 0, w);
    } else if (term->width > 1) {
        for (size_t c = 0; c < term->q; c++)
            for (size_t b = 0; b < term->q; b++)
                moments[b + c * term->q] += moment(tile, lanes, sheet, term->width, b, c, w);
    } else {
        for (size_t p = 0; p < sheet->count; p++)
            for (size_t l = 0, e = p * lanes; l < lanes; l++, e++)
                moments[sheet->cell[e]] += multiplicity(sheet->pairs[p]) * sheet->weight[e] *
                                           w[place(tile, lanes, sheet->pairs[p]) + l];
    }
}

FAMMM_VECTORISED void fammm_trace_tile(const fammm_trace_sums *sums, const fammm_tile *tile,
                                       const double *w)
{
    for (size_t t = 0; t < sums->cov->n_terms; t++) {
        const fammm_term *term = &sums->cov->terms[t];
        if (!sums->moments[t] || tile->sheets[t].count == 0)
            continue;
        if (term->time) {
            for (size_t k = 0; k < sums->count; k++)
                if (sums->kernels[k].term == t)
                    sums->out[k] += tile->lanes == 1
                                        ? trace_over_times(tile, 1, &sums->kernels[k], w)
                                        : trace_over_times(tile, FAMMM_LANES, &sums->kernels[k], w);
        } else if (tile->lanes == 1) {
            add_moments(tile, 1, term, &tile->sheets[t], w, sums->moments[t]);
        } else {
            add_moments(tile, FAMMM_LANES, term, &tile->sheets[t], w, sums->moments[t]);
        }
    }
}

void fammm_trace_rows(const fammm_trace_sums *sums, size_t t, size_t n, const int32_t *rows,
                      const double *w)
{
    const fammm_term *term = &sums->cov->terms[t];
    double *moments = sums->moments[t];
    if (!moments)
        return;
    if (term->time) {
        for (size_t k = 0; k < sums->count; k++)
            for (size_t i = 0; sums->kernels[k].term == t && i < n; i++)
                sums->out[k] +=
                    w[i] * fammm_kernel_entry(term, &sums->kernels[k], rows[i], rows[i]);
    } else if (term->q == 1) {
        double sum = 0.0;
        for (size_t i = 0; i < n; i++)
            sum += w[i] * term->z[rows[i]] * term->z[rows[i]];
        moments[0] += sum;
    } else {
        for (size_t i = 0; i < n; i++) {
            const size_t first = rows[i] * term->width, last = first + term->width;
            for (size_t b = first; b < last; b++)
                for (size_t c = first; c < last; c++)
                    moments[term->column[b] + term->column[c] * term->q] +=
                        w[i] * term->z[b] * term->z[c];
        }
    }
}
