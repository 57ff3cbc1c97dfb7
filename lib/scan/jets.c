/* Differentiating V R = X gives
 *
 *     V R_j = -V_j R,      V R_jl = -V_j R_l - V_l R_j - V_jl R. */
#include "scan/jets.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/dense.h"

#include <string.h>

fammm_jet_product fammm_jet_factors(size_t d, size_t t)
{
    if (t <= d)
        return (fammm_jet_product){t ? 2 : 1, {t, 0}, {0, t}};
    size_t j = 1, l = t - d;
    for (; l > j; j++)
        l -= j;
    return (fammm_jet_product){4, {t, 0, j, l}, {0, t, l, j}};
}

typedef struct expansion {
    const fammm_directions *directions;
    fammm_solver *solver;
    size_t m, length; /* columns and numbers in a block */
    double *scratch, *out;
} expansion;

static double *block(const expansion *self, size_t t)
{
    return self->out + t * self->length;
}

static double component(const expansion *self, size_t k, size_t j)
{
    return self->directions->basis[k + j * self->directions->n_theta];
}

static fammm_status solve_in_place(const expansion *self, size_t from, size_t to, fammm_error *err)
{
    for (size_t t = from; t < to; t++) {
        memcpy(self->scratch, block(self, t), self->length * sizeof *self->scratch);
        FAMMM_TRY(fammm_solver_solve(self->solver, self->m, self->scratch, block(self, t), err));
    }
    return FAMMM_OK;
}

/* Subtract V_j times block t, for every j, from the derivative of that block along j. */
static fammm_status subtract_products(const expansion *self, size_t t, fammm_error *err)
{
    const size_t d = self->directions->d;
    for (size_t k = 0; k < self->directions->n_theta; k++) {
        FAMMM_TRY(fammm_solver_apply(self->solver, &self->directions->first[k], self->m,
                                     block(self, t), self->scratch, err));
        for (size_t j = 0; j < d; j++)
            fammm_axpy(self->length, (t == 1 + j ? -2.0 : -1.0) * component(self, k, j),
                       self->scratch, block(self, t ? fammm_jet_pair(d, j, t - 1) : 1 + j));
    }
    return FAMMM_OK;
}

static fammm_status subtract_bend(const expansion *self, const fammm_kernel *second, size_t a,
                                  size_t b, fammm_error *err)
{
    const size_t d = self->directions->d;
    FAMMM_TRY(fammm_solver_apply(self->solver, second, self->m, self->out, self->scratch, err));
    for (size_t j = 0; j < d; j++)
        for (size_t l = 0; l <= j; l++) {
            const double weight = component(self, a, j) * component(self, b, l) +
                                  (a != b) * component(self, b, j) * component(self, a, l);
            fammm_axpy(self->length, -weight, self->scratch, block(self, fammm_jet_pair(d, j, l)));
        }
    return FAMMM_OK;
}

static fammm_status subtract_bends(const expansion *self, const fammm_cov *cov, fammm_error *err)
{
    fammm_kernel *second = fammm_kernels_new(cov, 1);
    fammm_status status = second ? FAMMM_OK : fammm_no_memory(err, "second derivatives");
    for (size_t a = 0; status == FAMMM_OK && a < cov->n_theta; a++)
        for (size_t b = fammm_cov_owner(cov, a)->first; status == FAMMM_OK && b <= a; b++)
            if (fammm_cov_derivative(cov, self->directions->theta, a, b, second))
                status = subtract_bend(self, second, a, b, err);
    fammm_free(second);
    return status;
}

fammm_status fammm_jets_solve(const fammm_directions *directions, const fammm_plan *plan,
                              fammm_solver *solver, int stage, size_t m, const double *x,
                              double *scratch, double *out, fammm_error *err)
{
    const expansion self = {directions, solver, m, plan->size * m, scratch, out};
    const size_t d = directions->d, end = fammm_jet_start(d, stage + 1);
    FAMMM_TRY(fammm_solver_solve(solver, m, x, out, err));
    if (d == 0)
        return FAMMM_OK;
    memset(block(&self, 1), 0, (end - 1) * self.length * sizeof *out);
    FAMMM_TRY(subtract_products(&self, 0, err));
    FAMMM_TRY(solve_in_place(&self, 1, 1 + d, err));
    if (stage == 0)
        return FAMMM_OK;
    for (size_t j = 0; j < d; j++)
        FAMMM_TRY(subtract_products(&self, 1 + j, err));
    FAMMM_TRY(subtract_bends(&self, plan->cov, err));
    return solve_in_place(&self, 1 + d, end, err);
}
