/* [X(theta) y(theta)] = [X y] T, where T starts as the identity and only its first p rows move.
 * With c = X'V^-1 y, which starts at zero,
 *
 *     T_j = -[C_j / 2, c_j],
 *     T_jl = S + K_jl,      S = T_j T_l + T_l T_j,      K_jl = -[C_jl / 2, c_jl] + [S_X / 2, S_y].
 *
 * So a person's row L of linear forms becomes
 *
 *     L~_j = L_j + L T_j,      L~_jl = L_jl + L K_jl + L~_j T_l + L~_l T_j. */
#include "scan/whiten.h"

#include "linalg/dense.h"

typedef struct whitener {
    const fammm_forms *forms;
    size_t p, m, d;
    double *gram;
} whitener;

static double *matrix_of(const whitener *self, size_t t)
{
    return self->gram + t * (self->p + 1) * (self->p + 1);
}

static void start_change(size_t p, double *gram)
{
    for (size_t j = 0; j <= p; j++)
        for (size_t i = 0; i < p; i++)
            gram[i + j * (p + 1)] *= j < p ? -0.5 : -1.0;
}

/* out += [T_j T_l on X / 2, T_j T_l on y] */
static void add_product(size_t p, const double *left, const double *right, double *out)
{
    const size_t ld = p + 1;
    fammm_gemm(false, false, p, p, p, 0.5, left, ld, right, ld, 1.0, out, ld);
    fammm_gemm(false, false, p, 1, p, 1.0, left, ld, right + p * ld, ld, 1.0, out + p * ld, ld);
}

static const fammm_forms *stage_of(const whitener *self, size_t t)
{
    return &self->forms[t > self->d];
}

static double *linear_forms(const whitener *self, size_t t, size_t g)
{
    const fammm_forms *forms = stage_of(self, t);
    const size_t part = t > self->d ? t - 1 - self->d : t;
    return forms->single + forms->first_linear + (part * self->m + g) * forms->columns;
}

/* Part `to` of every person's forms gains part `from` times matrix `by`. */
static void add_changed(const whitener *self, size_t from, size_t by, size_t to)
{
    const size_t p = self->p;
    for (size_t g = 0; g < self->m; g++)
        fammm_gemm(true, false, p + 1, self->forms->families->n, p, 1.0, matrix_of(self, by), p + 1,
                   linear_forms(self, from, g), stage_of(self, from)->stride, 1.0,
                   linear_forms(self, to, g), stage_of(self, to)->stride);
}

void fammm_forms_whiten(const fammm_forms *forms, int stage, double *gram, double *r)
{
    const fammm_null *null = forms->crossing->null;
    const size_t p = null->fit->design->p, d = forms->crossing->directions->d, y = p * (p + 1);
    const whitener self = {forms, p, null->m, d, gram};
    for (size_t t = fammm_jet_start(d, stage); t < fammm_jet_start(d, stage + 1); t++) {
        const fammm_jet_product product = fammm_jet_factors(d, t);
        double *change = matrix_of(&self, t);
        r[t] = change[y + p];
        if (t == 0)
            continue;
        start_change(p, change);
        for (size_t k = 2; k < product.count; k++) {
            const double *left = matrix_of(&self, product.left[k]);
            const double *right = matrix_of(&self, product.right[k]);
            r[t] -= fammm_dot(p, left + y, right + y);
            add_product(p, left, right, change);
        }
        for (size_t k = 1; k < product.count; k++)
            add_changed(&self, product.left[k], product.right[k], t);
    }
}
