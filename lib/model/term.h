/* One term of V, and its kernels: the term's matrix, or a derivative of it, at given parameters. */
#ifndef FAMMM_MODEL_TERM_H
#define FAMMM_MODEL_TERM_H

#include <fammm/matrix.h>

/* Rows i and j covary by K[level_i, level_j] z_i' Sigma z_j; for a term over times, by
 * K[level_i, level_j] z_i z_j f(|time_i - time_j|). */
typedef struct fammm_term {
    char *name;
    const struct fammm_pattern *pattern;
    size_t n_levels;      /* the order of K; some levels may have no rows */
    int32_t *level;       /* one for each row */
    fammm_matrix *matrix; /* K, or NULL for the identity */
    fammm_ids *labels;    /* of the levels, or NULL */
    size_t q;             /* the order of Sigma; 1 over times */
    char **column_names;
    bool is_factor; /* the columns are a factor's levels, so `width` is 1 */
    /* Row i's z has the value z[i * width + w] in column[i * width + w]. `width` is 1 or q; in the
     * second case the columns are in order. */
    size_t width;
    int32_t *column;
    double *z;
    double *time;        /* NULL unless the term is over times */
    double time_unit;    /* about the smallest gap between two times that covary */
    size_t first, count; /* its coordinates are theta[first] onwards */
} fammm_term;

/* An n by n symmetric matrix of a term's shape. Back ends see V only as kernels. */
typedef struct fammm_kernel {
    size_t term;   /* an index into the structure's terms */
    double *sigma; /* q by q, symmetric, not always definite; unused over times */
    /* Over times, with s the gap in the term's time unit:
     * f = c[0] phi^s + c[1] s phi^(s - 1) + c[2] s (s - 1) phi^(s - 2). */
    double phi, c[3];
} fammm_kernel;

/* Copy the listed rows, or the first `count` for NULL. On failure, release `out`. */
FAMMM_NODISCARD fammm_status fammm_term_copy(const fammm_term *term, size_t count,
                                             const int32_t *rows, fammm_term *out,
                                             fammm_error *err);
void fammm_term_release(fammm_term *term);
/* Count the rows of each level, and give the number of levels that have any. */
size_t fammm_term_tally(const fammm_term *term, size_t n, int32_t *tally);
/* The root mean square of each of a term's columns, or 1 for an empty one: Sigma's units. */
void fammm_term_column_scales(const fammm_term *term, size_t n, double *scale);
/* For a term over times: its time unit, and the mean gap between neighbouring times. */
FAMMM_NODISCARD fammm_status fammm_term_measure_gaps(const fammm_term *term, size_t n, double *unit,
                                                     double *mean, fammm_error *err);

/* The derivative of x^power of that order, taken as 0 where it is infinite. */
double fammm_power_derivative(double x, double power, size_t order);
double fammm_kernel_at_gap(const fammm_kernel *kernel, double gap);
/* The same for many gaps, several times faster. `out` may be `gaps`. */
void fammm_kernel_at_gaps(const fammm_kernel *kernel, size_t count, const double *gaps,
                          double *out);

/* Row i's z times column a of a q by q matrix. */
static inline double fammm_term_loading(const fammm_term *term, const double *sigma, size_t i,
                                        size_t a)
{
    double sum = 0.0;
    for (size_t w = i * term->width; w < (i + 1) * term->width; w++)
        sum += term->z[w] * sigma[term->column[w] + a * term->q];
    return sum;
}

/* The entry for rows i and j, without the factor K[level_i, level_j]. */
static inline double fammm_kernel_entry(const fammm_term *term, const fammm_kernel *kernel,
                                        size_t i, size_t j)
{
    if (term->time)
        return term->z[i] * term->z[j] *
               fammm_kernel_at_gap(kernel, (term->time[i] - term->time[j]) / term->time_unit);
    double sum = 0.0;
    for (size_t a = i * term->width; a < (i + 1) * term->width; a++)
        for (size_t b = j * term->width; b < (j + 1) * term->width; b++)
            sum += term->z[a] * term->z[b] *
                   kernel->sigma[term->column[a] + term->column[b] * term->q];
    return sum;
}

/* Y = (the kernel's matrix) X for m columns of n rows, in the rows' own order. */
FAMMM_NODISCARD fammm_status fammm_kernel_multiply(const fammm_term *term,
                                                   const fammm_kernel *kernel, size_t n, size_t m,
                                                   const double *x, double *y, fammm_error *err);

#endif
