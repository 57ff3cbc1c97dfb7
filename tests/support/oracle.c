#include "support/oracle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double dot(size_t n, const double *x, const double *y)
{
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

/* x = U'^-1 x for the leading m rows of U, whose order is n. */
static void whiten(size_t m, size_t n, const double *u, double *x)
{
    for (size_t i = 0; i < m; i++)
        x[i] = u[i + i * n] > 0 ? (x[i] - dot(i, u + i * n, x)) / u[i + i * n] : 0.0;
}

bool oracle_cholesky(size_t n, double *a)
{
    bool definite = true;
    for (size_t j = 0; j < n; j++) {
        double *column = a + j * n;
        whiten(j, n, a, column);
        const double pivot = column[j] - dot(j, column, column);
        const bool positive = pivot > 1e-12 * column[j] && pivot > 0;
        column[j] = positive ? sqrt(pivot) : 0.0;
        definite = definite && positive;
    }
    return definite;
}

double oracle_invert(size_t n, double *a)
{
    if (!oracle_cholesky(n, a))
        return NAN;
    double *root = study_alloc(n * n, sizeof *root), logdet = 0.0;
    for (size_t j = 0; j < n; j++) {
        root[j + j * n] = 1.0;
        whiten(n, n, a, root + j * n);
        logdet += 2 * log(a[j + j * n]);
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j; i++)
            a[i + j * n] = a[j + i * n] = dot(n, root + i * n, root + j * n);
    free(root);
    return logdet;
}

double *oracle_product(size_t m, size_t k, size_t n, const double *a, const double *b)
{
    double *c = study_alloc(m * n, sizeof *c);
    for (size_t j = 0; j < n; j++)
        for (size_t l = 0; l < k; l++)
            for (size_t i = 0; i < m; i++)
                c[i + j * m] += a[i + l * m] * b[l + j * k];
    return c;
}

/* Between columns a < b. */
static double correlation(const study_term *term, const double *rho, size_t a, size_t b)
{
    if (!strcmp(term->pattern, "diag"))
        return 0.0;
    if (!strncmp(term->pattern, "cs", 2))
        return rho[0];
    if (!strncmp(term->pattern, "ar", 2))
        return pow(rho[0], (double)(b - a));
    if (!strncmp(term->pattern, "toep", 4))
        return rho[b - a - 1];
    return rho[a * term->q - a * (a + 1) / 2 + (b - a - 1)];
}

void oracle_sigma(const study_term *term, const double *parameters, double *sigma)
{
    const double *variance = parameters + term->first, *rho = variance + term->n_variances;
    const size_t q = term->q, stride = term->n_variances > 1;
    for (size_t b = 0; b < q; b++) {
        sigma[b + b * q] = variance[b * stride];
        for (size_t a = 0; a < b; a++)
            sigma[a + b * q] = sigma[b + a * q] =
                sqrt(variance[a * stride] * variance[b * stride]) * correlation(term, rho, a, b);
    }
}

/* Add a term's entries for the listed rows, or for all rows in order. */
static void add_term(const study *s, size_t t, const double *parameters, size_t m,
                     const size_t *rows, double *v)
{
    const study_term *term = &s->terms[t];
    const bool over_times = !strcmp(term->pattern, "car1");
    const double *weights = t + 1 == s->n_terms ? s->weights : nullptr;
    double sigma[STUDY_MAX_COLUMNS * STUDY_MAX_COLUMNS];
    oracle_sigma(term, parameters, sigma);
    for (size_t c = 0; c < m; c++) {
        const size_t j = rows ? rows[c] : c;
        double sigma_z[STUDY_MAX_COLUMNS] = {};
        for (size_t a = 0; a < term->q; a++)
            for (size_t b = 0; b < term->q; b++)
                sigma_z[a] += sigma[a + b * term->q] * term->z[j + b * s->n];
        for (size_t r = 0; r <= c; r++) {
            const size_t i = rows ? rows[r] : r;
            const double k = term->matrix
                                 ? term->matrix[term->level[i] + term->level[j] * term->n_levels]
                                 : term->level[i] == term->level[j];
            if (k == 0.0)
                continue;
            double entry = 0.0;
            for (size_t a = 0; a < term->q; a++)
                entry += k * term->z[i + a * s->n] * sigma_z[a];
            if (over_times)
                entry *= pow(parameters[term->first + 1], fabs(s->time[i] - s->time[j]));
            if (weights)
                entry /= sqrt(weights[i] * weights[j]);
            v[r + c * m] += entry;
            v[c + r * m] = v[r + c * m];
        }
    }
}

void oracle_block(const study *s, const double *parameters, size_t m, const size_t *rows, double *v)
{
    memset(v, 0, m * m * sizeof *v);
    for (size_t t = 0; t < s->n_terms; t++)
        add_term(s, t, parameters, m, rows, v);
}

double *oracle_term_covariance(const study *s, size_t term, const double *parameters)
{
    double *v = study_alloc(s->n * s->n, sizeof *v);
    add_term(s, term, parameters, s->n, nullptr, v);
    return v;
}

double *oracle_covariance(const study *s, const double *parameters)
{
    double *v = study_alloc(s->n * s->n, sizeof *v);
    oracle_block(s, parameters, s->n, nullptr, v);
    return v;
}

/* Column j of [X, extra, y]. */
static const double *data_column(const oracle_model *model, size_t j)
{
    const study *s = model->study;
    if (j < s->p)
        return s->x + j * s->n;
    if (j < s->p + model->n_extra)
        return model->extra + (j - s->p) * s->n;
    return model->y ? model->y : s->y;
}

/* Fill `white` with U'^-1 [X y] for V = U'U, and add up log|V|. A block's probands come first, so
 * zeroing their rows leaves the distribution of the rest given them. */
static bool whiten_block(const oracle_model *model, const double *parameters, size_t b,
                         double *white, oracle_result *result)
{
    const study *s = model->study;
    const size_t m = s->start[b + 1] - s->start[b], *rows = s->order + s->start[b];
    double *v = study_alloc(m * m, sizeof *v);
    oracle_block(s, parameters, m, rows, v);
    for (size_t r = 0; model->diagonal && r < m; r++)
        v[r + r * m] += model->diagonal[rows[r]];
    const bool definite = oracle_cholesky(m, v);
    size_t given = 0;
    while (s->is_proband && given < m && s->is_proband[rows[given]])
        given++;
    for (size_t j = 0; j <= result->p; j++) {
        double *column = white + s->start[b] + j * s->n;
        for (size_t r = 0; r < m; r++)
            column[r] = data_column(model, j)[rows[r]];
        whiten(m, m, v, column);
        memset(column, 0, given * sizeof *column);
    }
    for (size_t r = given; r < m; r++)
        result->logdet += 2 * log(v[r + r * m]);
    free(v);
    return definite;
}

/* Least squares on the whitened data; gives log|X'V^-1 X|. */
static double regress(size_t n, double *white, oracle_result *result)
{
    const size_t p = result->p;
    double *y = white + p * n;
    for (size_t j = 0; j < p; j++)
        for (size_t i = 0; i < p; i++)
            result->beta_cov[i + j * p] = dot(n, white + i * n, white + j * n);
    const double logdet = oracle_invert(p, result->beta_cov);
    for (size_t j = 0; j < p; j++) {
        const double xy = dot(n, white + j * n, y);
        for (size_t i = 0; i < p; i++)
            result->beta[i] += result->beta_cov[i + j * p] * xy;
    }
    for (size_t j = 0; j < p; j++)
        for (size_t i = 0; i < n; i++)
            y[i] -= white[i + j * n] * result->beta[j];
    result->rss = dot(n, y, y);
    return logdet;
}

oracle_result oracle_evaluate(const oracle_model *model, const double *parameters)
{
    const study *s = model->study;
    oracle_result result = {.loglik = -INFINITY, .p = s->p + model->n_extra};
    memcpy(result.parameters, parameters, s->n_parameters * sizeof *parameters);
    double *white = study_alloc(s->n * (result.p + 1), sizeof *white);
    bool definite = true;
    for (size_t b = 0; definite && b < s->n_blocks; b++)
        definite = whiten_block(model, parameters, b, white, &result);
    const double logdet_x = definite ? regress(s->n, white, &result) : NAN;
    free(white);
    if (isnan(logdet_x))
        return result;

    size_t counted = s->n - (model->restricted ? result.p : 0);
    for (size_t i = 0; s->is_proband && i < s->n; i++)
        counted -= s->is_proband[i];
    result.loglik = -0.5 * ((double)counted * log(2 * M_PI) + result.logdet + result.rss +
                            (model->restricted ? logdet_x : 0.0));
    return result;
}

double *oracle_projection(const oracle_model *model, const double *parameters)
{
    const size_t n = model->study->n, p = model->study->p + model->n_extra;
    double *projection = oracle_covariance(model->study, parameters);
    for (size_t i = 0; model->diagonal && i < n; i++)
        projection[i + i * n] += model->diagonal[i];
    oracle_invert(n, projection);
    /* Sweep out one column at a time: P -= P x x'P / x'P x. */
    for (size_t k = 0; k < p; k++) {
        double *px = oracle_product(n, n, 1, projection, data_column(model, k));
        const double norm = dot(n, px, data_column(model, k));
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < n; i++)
                projection[i + j * n] -= px[i] * px[j] / norm;
        free(px);
    }
    return projection;
}
