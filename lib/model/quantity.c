/* Over any set of rows, the mean of a term's diagonal is sum_ab Sigma_ab M_ab, where M is the mean
 * of K_ii z z'. Each set keeps those moments: only M's diagonal where a row has one column. */
#include "model/quantity.h"

#include "core/alloc.h"
#include "core/error.h"
#include "linalg/matrix.h"

#include <math.h>
#include <string.h>

typedef struct share {
    const fammm_term *term;
    const double *moments; /* of all terms, over the share's rows */
    char *name;
} share;

struct fammm_quantities {
    const fammm_cov *cov;
    double link_variance;
    size_t n_shares;
    share *shares;
    size_t *offset; /* of each term within a set's moments, and their length */
    double *all_rows;
    fammm_arena arena;
};

/* Moments for each of `count` sets; `set` gives each row's, or is NULL for a single set. */
static double *measure(fammm_quantities *self, size_t count, const int32_t *set)
{
    const fammm_cov *cov = self->cov;
    const size_t length = self->offset[cov->n_terms];
    double *moments = FAMMM_NEW(&self->arena, double, (count * length));
    if (!moments)
        return nullptr;
    for (size_t t = 0; t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        const double *diagonal = term->matrix ? fammm_matrix_diagonal(term->matrix) : nullptr;
        const size_t width = term->width;
        for (size_t i = 0; i < cov->n; i++) {
            double *own = moments + (set ? (size_t)set[i] : 0) * length + self->offset[t];
            const double k = diagonal ? diagonal[term->level[i]] : 1.0;
            for (size_t b = 0; b < width; b++)
                for (size_t a = i * width; a < (i + 1) * width; a++)
                    own[term->column[a] + b * width] += k * term->z[a] * term->z[i * width + b];
        }
    }
    size_t rows[FAMMM_MAX_COLUMNS] = {set ? 0 : cov->n};
    for (size_t i = 0; set && i < cov->n; i++)
        rows[set[i]]++;
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < length; i++)
            moments[i + s * length] /= (double)rows[s];
    return moments;
}

static bool add_share(fammm_quantities *self, const fammm_term *term, const double *moments,
                      const char *column)
{
    char *name = column ? fammm_format("%s,%s", term->name, column) : fammm_strdup(term->name);
    self->shares[self->n_shares++] = (share){term, moments, name};
    return name;
}

static bool list_shares(fammm_quantities *self)
{
    const fammm_cov *cov = self->cov;
    size_t count = cov->n_terms;
    self->offset = FAMMM_NEW(&self->arena, size_t, cov->n_terms + 1);
    for (size_t t = 0; self->offset && t < cov->n_terms; t++) {
        self->offset[t + 1] = self->offset[t] + cov->terms[t].q * cov->terms[t].width;
        count += cov->terms[t].is_factor ? cov->terms[t].q : 0;
    }
    self->shares = FAMMM_NEW(&self->arena, share, count);
    self->all_rows = self->arena.failed ? nullptr : measure(self, 1, nullptr);
    bool whole = self->all_rows;
    for (size_t t = 0; whole && t < cov->n_terms; t++)
        whole = add_share(self, &cov->terms[t], self->all_rows, nullptr);
    for (size_t t = 0; whole && t < cov->n_terms; t++) {
        const fammm_term *term = &cov->terms[t];
        if (!term->is_factor)
            continue;
        const double *moments = measure(self, term->q, term->column);
        whole = moments;
        for (size_t a = 0; whole && a < term->q; a++)
            whole = add_share(self, term, moments + a * self->offset[cov->n_terms],
                              term->column_names[a]);
    }
    return whole;
}

fammm_status fammm_quantities_new(const fammm_cov *cov, double link_variance,
                                  fammm_quantities **out, fammm_error *err)
{
    *out = fammm_alloc(1, sizeof **out);
    if (*out) {
        **out = (fammm_quantities){.cov = cov, .link_variance = link_variance};
        if (list_shares(*out))
            return FAMMM_OK;
    }
    fammm_quantities_free(*out);
    *out = nullptr;
    return fammm_no_memory(err, "the shares of variance");
}

void fammm_quantities_free(fammm_quantities *quantities)
{
    if (!quantities)
        return;
    for (size_t s = 0; s < quantities->n_shares; s++)
        fammm_free(quantities->shares[s].name);
    fammm_arena_release(&quantities->arena);
    fammm_free(quantities);
}

size_t fammm_quantities_count(const fammm_quantities *quantities)
{
    return quantities->cov->n_theta + quantities->n_shares;
}

const char *fammm_quantity_name(const fammm_quantities *quantities, size_t i)
{
    const fammm_cov *cov = quantities->cov;
    return i < cov->n_theta ? cov->parameter_names[i] : quantities->shares[i - cov->n_theta].name;
}

/* The mean of one term's diagonal, or its derivative by the term's own coordinate k. */
static double term_mean(const fammm_quantities *self, const double *moments, const fammm_term *term,
                        const double *theta, size_t k)
{
    const double *own = moments + self->offset[term - self->cov->terms];
    double sum = 0.0;
    for (size_t b = 0; b < term->width; b++)
        for (size_t a = 0; a < term->q; a++)
            if (own[a + b * term->q] != 0.0)
                sum += own[a + b * term->q] * fammm_term_sigma(term, theta + term->first, a,
                                                               term->width == 1 ? a : b, k,
                                                               FAMMM_NONE);
    return sum;
}

static double total_over(const fammm_quantities *self, const double *moments, const double *theta,
                         double *gradient)
{
    double total = self->link_variance;
    for (size_t t = 0; t < self->cov->n_terms; t++) {
        const fammm_term *term = &self->cov->terms[t];
        total += term_mean(self, moments, term, theta, FAMMM_NONE);
        for (size_t k = 0; gradient && k < term->count; k++)
            gradient[term->first + k] = term_mean(self, moments, term, theta, k);
    }
    return total;
}

double fammm_total_variance(const fammm_quantities *quantities, const double *theta,
                            double *gradient)
{
    return total_over(quantities, quantities->all_rows, theta, gradient);
}

double fammm_latent_variance(const fammm_quantities *quantities, const double *theta)
{
    return fammm_total_variance(quantities, theta, nullptr) - quantities->link_variance;
}

double fammm_quantity_value(const fammm_quantities *quantities, size_t i, const double *theta,
                            double *gradient)
{
    const fammm_cov *cov = quantities->cov;
    if (i < cov->n_theta) {
        if (gradient)
            memset(gradient, 0, cov->n_theta * sizeof *gradient);
        return fammm_cov_parameter(cov, i, theta, gradient);
    }
    const share *own = &quantities->shares[i - cov->n_theta];
    const double total = total_over(quantities, own->moments, theta, gradient);
    const double value = term_mean(quantities, own->moments, own->term, theta, FAMMM_NONE) / total;
    for (size_t k = 0; gradient && k < cov->n_theta; k++)
        gradient[k] *= ((fammm_cov_owner(cov, k) == own->term) - value) / total;
    return value;
}

void fammm_quantity_range(const fammm_quantities *quantities, size_t i, double *lower,
                          double *upper)
{
    *lower = 0.0;
    *upper = 1.0;
    if (i < quantities->cov->n_theta)
        fammm_cov_parameter_range(quantities->cov, i, lower, upper);
}

bool fammm_share_holds(const fammm_quantities *quantities, size_t i, size_t k, bool *is_own)
{
    const share *own = &quantities->shares[i - quantities->cov->n_theta];
    const fammm_term *term = fammm_cov_owner(quantities->cov, k);
    const size_t a = k - term->first;
    *is_own = term == own->term;
    if (a >= fammm_term_scale_count(term))
        return false;
    const double *moments = own->moments + quantities->offset[term - quantities->cov->terms];
    return fammm_term_scale_count(term) == 1 || term->width > 1 || moments[a] > 0.0;
}
