/* A strip is DEPTH rows of TILE columns of A, row after row. It stays in the first-level cache
 * while it meets every column of B, six at a time, whose sums fill the vector registers. */
#include "linalg/strips.h"

#include "core/simd.h"
#include "core/sizes.h"

#include <math.h>
#include <string.h>

static constexpr int TILE = 16;
static constexpr int DEPTH = 256;
static constexpr int COLUMNS = 6;

size_t fammm_strips_length(size_t n)
{
    return (n + TILE - 1) / TILE * TILE * n;
}

void fammm_strips_pack(size_t n, const double *a, float *strips)
{
    for (size_t top = 0; top < n; top += DEPTH)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t l = top; l < fammm_least(top + DEPTH, n); l++)
                for (size_t i = left; i < left + TILE; i++) {
                    const double value = i < n ? a[l + i * n] : 0.0;
                    *strips++ = fabs(value) < 1e-15 ? 0.0F : (float)value; /* subnormals are slow */
                }
}

/* Each compiler keeps the sums in registers in only one of the two spellings. */
FAMMM_INLINE void add_multiple(float weight, const float *row, float *sums)
{
#ifdef __clang__
    typedef float whole_row __attribute__((vector_size(TILE * 4), aligned(4), may_alias));
    *(whole_row *)sums += *(const whole_row *)row * weight;
#else
#pragma omp simd
    for (size_t i = 0; i < TILE; i++)
        sums[i] += row[i] * weight;
#endif
}

FAMMM_INLINE void multiply_tile(size_t n, size_t depth, const float *strip, const float *b,
                                float tile[COLUMNS][TILE], size_t columns)
{
    float sums[COLUMNS][TILE] = {};
#pragma GCC unroll 4
    for (size_t l = 0; l < depth; l++)
#pragma GCC unroll 6
        for (size_t j = 0; j < columns; j++)
            add_multiple(b[l + j * n], strip + l * TILE, sums[j]);
#pragma GCC unroll 6
    for (size_t j = 0; j < columns; j++)
        memcpy(tile[j], sums[j], sizeof sums[j]);
}

FAMMM_INLINE void add_tile(size_t height, const float *tile, float *c)
{
#pragma omp simd
    for (size_t i = 0; i < height; i++)
        c[i] += tile[i];
}

FAMMM_INLINE void multiply(size_t n, const float *strips, size_t columns, const float *b, float *c)
{
    memset(c, 0, n * columns * sizeof *c);
    for (size_t top = 0; top < n; top += DEPTH) {
        const size_t depth = fammm_least(DEPTH, n - top);
        for (size_t left = 0; left < n; left += TILE, strips += depth * TILE)
            for (size_t first = 0; first < columns; first += COLUMNS) {
                float tile[COLUMNS][TILE];
                FAMMM_WITH_CONSTANT_TO_6(columns - first, multiply_tile, n, depth, strips,
                                         b + top + first * n, tile);
                for (size_t j = first; j < fammm_least(first + COLUMNS, columns); j++)
                    if (left + TILE <= n)
                        add_tile(TILE, tile[j - first], c + left + j * n);
                    else
                        add_tile(n - left, tile[j - first], c + left + j * n);
            }
    }
}

/* To keep up with a BLAS, this takes the widest vectors under any compiler. */
#ifdef __x86_64__
__attribute__((target("avx512f,fma"))) static void multiply_avx512(size_t n, const float *strips,
                                                                   size_t columns, const float *b,
                                                                   float *c)
{
    multiply(n, strips, columns, b, c);
}

__attribute__((target("avx2,fma"))) static void multiply_avx2(size_t n, const float *strips,
                                                              size_t columns, const float *b,
                                                              float *c)
{
    multiply(n, strips, columns, b, c);
}
#endif

void fammm_strips_multiply(size_t n, const float *strips, size_t columns, const float *b, float *c)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        (__builtin_cpu_supports("avx512f") ? multiply_avx512 : multiply_avx2)(n, strips, columns, b,
                                                                              c);
        return;
    }
#endif
    multiply(n, strips, columns, b, c);
}
