/* The matrices M A_k M, with M the projection off the fixed effects, are dependent exactly when
 * their products with random vectors are. So their Gram matrix costs a few products with each A_k,
 * and no factorisation. */
#include "varcomp/identify.h"

#include "core/error.h"
#include "dist/random.h"
#include "linalg/dense.h"

#include <string.h>

/* The squared relative distance from the others below which a matrix adds nothing. */
static constexpr double DEPENDENT = 1e-10;

/* The identity comes last, after the n_theta derivatives, if it takes part. */
typedef struct problem {
    const fammm_cov *cov;
    size_t order;
    double *gram;
    double *size; /* squared, before the fixed effects were removed */
    size_t n_directions;
    double *directions;
} problem;

static fammm_status probe(problem *self, const double *theta, const fammm_ols *ols,
                          fammm_arena *arena, fammm_error *err)
{
    const fammm_cov *cov = self->cov;
    const size_t n = cov->n, order = self->order;
    double *products = FAMMM_NEW(arena, double, (cov->n_theta + 1) * n);
    double *coefficients = FAMMM_NEW(arena, double, (order + 1) * ols->p);
    fammm_kernel *kernel = arena->failed ? nullptr : fammm_kernels_new(cov, 1);
    fammm_status status = kernel ? FAMMM_OK : fammm_no_memory(err, "checking the terms");
    fammm_random random = fammm_random_start(1, 0);
    /* One vector spans too little only where there are few rows for each parameter. */
    for (int round = 0; status == FAMMM_OK && round < (n < 100 * order ? 4 : 1); round++) {
        double *z = products + cov->n_theta * n;
        for (size_t i = 0; i < n; i++)
            z[i] = fammm_random_uniform(&random) - 0.5;
        /* A trace is left, so that a term wholly within the fixed effects still has a size. */
        fammm_ols_remove(ols, 1.0 - 1e-6, 1, z, coefficients);
        for (size_t k = 0; status == FAMMM_OK && k < cov->n_theta; k++) {
            fammm_cov_derivative(cov, theta, k, FAMMM_NONE, kernel);
            status = fammm_kernel_multiply(&cov->terms[kernel->term], kernel, n, 1, z,
                                           products + k * n, err);
        }
        for (size_t k = 0; k < order; k++)
            self->size[k] += fammm_dot(n, products + k * n, products + k * n);
        fammm_ols_remove(ols, 1.0, order, products, coefficients);
        fammm_gemm(true, false, order, order, n, 1.0, products, n, products, n, 1.0, self->gram,
                   order);
    }
    fammm_free(kernel);
    return status;
}

static double part(const problem *self, const double *direction, size_t k)
{
    return direction[k] * direction[k] * self->size[k];
}

static double size_of(const problem *self, const double *direction)
{
    double sum = 0.0;
    for (size_t k = 0; k < self->order; k++)
        sum += part(self, direction, k);
    return sum;
}

static fammm_status report_absent(const problem *self, const double *direction, fammm_error *err)
{
    size_t k = 0;
    while (k + 1 < self->cov->n_theta && direction[k] == 0.0)
        k++;
    const fammm_term *term = fammm_cov_owner(self->cov, k);
    return fammm_fail(err, FAMMM_ERR_NOT_IDENTIFIABLE, "the data say nothing about %s: %s",
                      self->cov->parameter_names[k],
                      k - term->first < fammm_term_scale_count(term)
                          ? "its column or its matrix is zero in every row"
                          : "too few visits, since no group has two rows that it would link; use a "
                            "simpler pattern, or constrain it");
}

/* V does not change along `direction`. */
static fammm_status report_confounded(const problem *self, const double *direction,
                                      fammm_error *err)
{
    const fammm_cov *cov = self->cov;
    const double least = 1e-7 * size_of(self, direction);
    const fammm_term *last = nullptr;
    size_t n_terms = 0, n_parameters = 0;
    fammm_error terms = {""}, parameters = {""};
    for (size_t k = 0; k < cov->n_theta; k++) {
        if (part(self, direction, k) <= least)
            continue;
        fammm_error_append(&parameters, "%s%s", n_parameters++ ? ", " : "",
                           cov->parameter_names[k]);
        if (fammm_cov_owner(cov, k) != last) {
            last = fammm_cov_owner(cov, k);
            fammm_error_append(&terms, "%s'%s'", n_terms++ ? " and " : "", last->name);
        }
    }
    if (self->order > cov->n_theta && part(self, direction, cov->n_theta) > least)
        fammm_error_set(err,
                        "%s cannot be told apart from the chance in a 0/1 trait, as when each "
                        "level has one row: drop the term",
                        terms.message);
    else if (n_parameters == 1)
        fammm_error_set(err,
                        "the term %s cannot be told apart from the fixed effects, as when it has "
                        "one level or its groups are a fixed factor too: %s is not identifiable",
                        terms.message, parameters.message);
    else if (n_terms == 1)
        fammm_error_set(err,
                        "the term %s has too few visits or distinct values for its pattern: the "
                        "data cannot tell apart %s",
                        terms.message, parameters.message);
    else
        fammm_error_set(err,
                        "the terms %s cannot be told apart, since their matrices are linearly "
                        "dependent in these rows: drop a term, or constrain one of %s",
                        terms.message, parameters.message);
    return FAMMM_ERR_NOT_IDENTIFIABLE;
}

/* Gram-Schmidt on the directions, under the Gram matrix. */
static fammm_status check_rank(problem *self, double *image, fammm_error *err)
{
    const size_t order = self->order;
    for (size_t j = 0; j < self->n_directions; j++) {
        double *direction = self->directions + j * order;
        const double size = size_of(self, direction);
        if (size == 0.0)
            return report_absent(self, direction, err);
        fammm_gemm(false, false, order, 1, order, 1.0, self->gram, order, direction, order, 0.0,
                   image, order);
        const double length = fammm_dot(order, direction, image);
        if (length <= DEPENDENT * size)
            return report_confounded(self, direction, err);
        for (double *later = direction + order;
             later < self->directions + self->n_directions * order; later += order)
            fammm_axpy(order, -fammm_dot(order, later, image) / length, direction, later);
    }
    return FAMMM_OK;
}

fammm_status fammm_check_identifiable(const fammm_space *space, const double *theta,
                                      const fammm_ols *ols, bool binary, fammm_error *err)
{
    const size_t n = space->cov->n_theta, order = n + binary;
    if (space->n_variables == 0)
        return FAMMM_OK;
    fammm_arena arena = {};
    problem self = {space->cov,
                    order,
                    FAMMM_NEW(&arena, double, (order * order)),
                    FAMMM_NEW(&arena, double, order),
                    0,
                    FAMMM_NEW(&arena, double, (order * order))};
    double *tangent = FAMMM_NEW(&arena, double, (order * order));
    fammm_status status = probe(&self, theta, ols, &arena, err);
    if (status == FAMMM_OK)
        status = fammm_space_tangent(space, theta, false, tangent, &self.n_directions, err);
    if (status == FAMMM_OK) {
        for (size_t j = 0; j < self.n_directions; j++)
            memcpy(self.directions + j * order, tangent + j * n, n * sizeof *tangent);
        if (binary)
            self.directions[n + order * self.n_directions++] = 1.0;
        status = check_rank(&self, tangent, err);
    }
    fammm_arena_release(&arena);
    return status;
}
