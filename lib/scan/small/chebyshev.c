/* In barycentric form: p(x) = sum_j w_j f_j / (x - x_j), over the same sum with every f_j = 1. */
#include "scan/small/chebyshev.h"

#include "core/simd.h"
#include "linalg/dense.h"

#include <math.h>

static constexpr int N = FAMMM_TILE;
static constexpr int MOST_STEPS = 40;

FAMMM_INLINE double barycentric(size_t j)
{
    return (j % 2 ? -1.0 : 1.0) * (j == 0 || j == N - 1 ? 0.5 : 1.0);
}

static double mark(size_t k)
{
    return 2.0 * (double)k / (FAMMM_MARKS - 1) - 1.0;
}

FAMMM_VECTORISED void fammm_chebyshev_weights(const fammm_chebyshev *basis, double x,
                                              double *weight)
{
    double sum = 0.0;
    /* No gap is as small as the number added, except 0: then that node takes all the weight. */
    for (size_t j = 0; j < N; j++)
        sum += weight[j] = barycentric(j) / ((x - basis->node[j]) + 1e-100);
    for (size_t j = 0; j < N; j++)
        weight[j] *= 1.0 / sum;
}

void fammm_chebyshev_start(fammm_chebyshev *out)
{
    for (size_t j = 0; j < N; j++)
        out->node[j] = -cos(M_PI * (double)j / (N - 1));
    for (size_t i = 0; i < N; i++) {
        double sum = 0.0;
        for (size_t j = 0; j < N; j++)
            if (j != i)
                sum += out->derivative[i + j * N] =
                    barycentric(j) / barycentric(i) / (out->node[i] - out->node[j]);
        out->derivative[i + i * N] = -sum;
    }
    for (size_t k = 0; k < FAMMM_MARKS; k++) {
        double weight[N];
        fammm_chebyshev_weights(out, mark(k), weight);
        for (size_t j = 0; j < N; j++)
            out->to_marks[k + j * FAMMM_MARKS] = weight[j];
    }
}

double fammm_chebyshev_tail(const fammm_chebyshev *basis, const double *values)
{
    double last = 0.0, before = 0.0;
    for (size_t j = 0; j < N; j++) {
        last += barycentric(j) * values[j];
        before += barycentric(j) * values[j] * basis->node[j];
    }
    return (fabs(last) + 2.0 * fabs(before)) / (N - 1);
}

/* By false position, which gains about two digits a step in so short a bracket. */
static double find_zero(const fammm_chebyshev *basis, const double *at_nodes,
                        const double *at_marks, size_t k)
{
    double end[] = {mark(k), mark(k + 1)}, value[] = {at_marks[k], at_marks[k + 1]};
    double x = INFINITY;
    for (int step = 0; step < MOST_STEPS; step++) {
        const double last = x;
        x = end[0] + (end[1] - end[0]) * value[0] / (value[0] - value[1]);
        if (fabs(x - last) < 1e-7)
            break;
        double weight[N];
        fammm_chebyshev_weights(basis, x, weight);
        const double found = fammm_dot(N, weight, at_nodes);
        end[!(found > 0.0)] = x;
        value[!(found > 0.0)] = found;
    }
    return x;
}

void fammm_chebyshev_peaks(const fammm_chebyshev *basis, const double *values, fammm_peaks *out)
{
    double at_nodes[N], at_marks[FAMMM_MARKS];
    fammm_gemm(false, false, N, 1, N, 1.0, basis->derivative, N, values, N, 0.0, at_nodes, N);
    fammm_gemm(false, false, FAMMM_MARKS, 1, N, 1.0, basis->to_marks, FAMMM_MARKS, at_nodes, N, 0.0,
               at_marks, FAMMM_MARKS);
    out->count = 0;
    for (size_t k = 0; k + 1 < FAMMM_MARKS; k++)
        if (at_marks[k] > 0.0 && at_marks[k + 1] <= 0.0)
            out->x[out->count++] = find_zero(basis, at_nodes, at_marks, k);
    out->slope[0] = at_marks[0];
    out->slope[1] = at_marks[FAMMM_MARKS - 1];
}
