/* In the axes t = B m the model is -|t - t*|^2 / 2 and the cone is an elliptic one around t_2. The
 * nearest point is t_i = t*_i / (1 - u w_i) for one multiplier u, the root of the decreasing
 *
 *     f(u) = (1 - u w_2) N(u) - sqrt(w_2) t*_2,    N^2 = -w_0 t_0^2 - w_1 t_1^2. */
#include "varcomp/pair.h"

#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static bool find_axes(fammm_pair_cone *pair, const double *covariance)
{
    double l[9], form[9];
    memcpy(l, covariance, sizeof l);
    l[3] = l[6] = l[7] = 0.0;
    pair->covariance[0] = 0.0;
    if (!fammm_cholesky(3, l, 3))
        return false;
    /* The determinant m_0 m_1 - m_2^2 as a form in L^-1 m. */
    for (size_t j = 0; j < 3; j++)
        for (size_t i = 0; i < 3; i++)
            form[i + 3 * j] = 0.5 * (l[3 * i] * l[1 + 3 * j] + l[1 + 3 * i] * l[3 * j]) -
                              l[2 + 3 * i] * l[2 + 3 * j];
    if (fammm_eigen(3, form, true, pair->weight, nullptr) != FAMMM_OK ||
        !(pair->weight[1] < 0.0 && pair->weight[2] > 0.0))
        return false;
    const double sign = l[0] * form[6] < 0.0 ? -1.0 : 1.0; /* so that t_2 > 0 in the cone */
    fammm_solve_lower(true, 3, 3, l, 3, form, 3);
    for (size_t e = 0; e < 9; e++)
        pair->axes[e] = sign * form[e / 3 + 3 * (e % 3)];
    memcpy(pair->covariance, covariance, sizeof pair->covariance);
    return true;
}

/* Replace t by the nearest point of the cone; false if Newton's method does not settle. */
static bool project(const double *weight, double *t)
{
    const double a = -weight[0] / weight[2], b = -weight[1] / weight[2]; /* with w_2 = 1 */
    if (t[2] <= 0.0 && t[0] * t[0] / a + t[1] * t[1] / b <= t[2] * t[2]) {
        t[0] = t[1] = t[2] = 0.0;
        return true;
    }
    double u = 0.0;
    for (int iteration = 0; iteration < 30; iteration++) {
        const double shrink_x = 1.0 / (1.0 + u * a), shrink_y = 1.0 / (1.0 + u * b);
        const double x = t[0] * shrink_x, y = t[1] * shrink_y;
        const double norm = sqrt(a * x * x + b * y * y);
        const double norm_slope = -(a * a * x * x * shrink_x + b * b * y * y * shrink_y) / norm;
        const double move = ((1.0 - u) * norm - t[2]) / (norm - (1.0 - u) * norm_slope);
        if (fabs(move) <= 1e-13 * (1.0 + u)) {
            t[0] = x;
            t[1] = y;
            t[2] = norm;
            return true;
        }
        u = fmax(u + move, 0.0);
    }
    return false;
}

static bool is_free_pair(const fammm_space *space, const fammm_cone *cone, size_t *variable)
{
    static const size_t ENTRY[] = {0, 3, 1};
    if (cone->order != 2)
        return false;
    for (size_t i = 0; i < 3; i++) {
        variable[i] = space->tie[cone->entry[ENTRY[i]]].variable;
        if (variable[i] == FAMMM_NONE || !isinf(space->lower[variable[i]]))
            return false;
    }
    return variable[0] != variable[1];
}

bool fammm_pair_project(fammm_pair_cone *pair, fammm_quadratic *model, const fammm_cone *cone,
                        double *variables)
{
    fammm_box *box = &model->box;
    const size_t n = box->n;
    size_t variable[3];
    const double *inverse = fammm_box_inverse(box);
    if (!inverse || !is_free_pair(model->space, cone, variable))
        return false;
    double covariance[9], from[3] = {}, to[3], force[3] = {};
    bool known = true;
    for (size_t e = 0; e < 9; e++) {
        covariance[e] = inverse[variable[e % 3] + variable[e / 3] * n];
        known &= covariance[e] == pair->covariance[e];
    }
    if (!known && !find_axes(pair, covariance))
        return false;
    for (size_t e = 0; e < 9; e++)
        from[e % 3] += pair->axes[e] * variables[variable[e / 3]];
    memcpy(to, from, sizeof to);
    if (!project(pair->weight, to))
        return false;

    /* The other variables follow through their covariance with m. */
    double *moved = box->move;
    for (size_t e = 0; e < 9; e++)
        force[e / 3] += pair->axes[e] * (to[e % 3] - from[e % 3]);
    for (size_t v = 0; v < n; v++) {
        moved[v] = variables[v];
        for (size_t i = 0; i < 3; i++)
            moved[v] += inverse[v + variable[i] * n] * force[i];
    }
    double *first = &moved[variable[0]], *second = &moved[variable[1]];
    if (to[2] == 0.0)
        *first = *second = 0.0;
    else if (!(*first > 0.0 && *second > 0.0))
        return false;
    moved[variable[2]] = copysign(sqrt(*first * *second), moved[variable[2]]) + 0.0;
    if (!fammm_box_keeps_face(box, model->slope, moved))
        return false;
    memcpy(variables, moved, n * sizeof *moved);
    return true;
}
