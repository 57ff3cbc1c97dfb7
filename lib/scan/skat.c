/* Phi is turned so that its first coordinate is the burden sum(U) / sqrt(m), and then reduced to a
 * tridiagonal T. That one reduction serves every rho, which only rescales the first coordinate.
 *
 * SKAT-O's p-value is the chance that some Q_rho passes the quantile q_rho of the smallest p-value.
 * Given the standardised burden z, that is the event that the other coordinates' sum of squares, a
 * shifted chi-square mixture, passes the lowest of some lines in z^2. Integrating its tail over z
 * is exact, where the usual method matches moments. */
#include "scan/skat.h"

#include "core/alloc.h"
#include "core/error.h"
#include "dist/mixture.h"
#include "dist/tails.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static const double RHO[] = {0.0, 0.01, 0.04, 0.09, 0.16, 0.25, 0.5}; /* and 1, the burden test */

static constexpr int N_RHO = sizeof RHO / sizeof *RHO;
static constexpr int MAX_HALVINGS = 14;

/* Variances below this share of the trace are rounding error. */
static constexpr double NEGLIGIBLE = 1e-11;

typedef struct reduced {
    size_t m;
    double *diagonal, *beside; /* T, with a trace of 1 */
    double *work, *first;
    fammm_mixture mixture[N_RHO];

    /* The rest given z. */
    fammm_mixture rest;
    double *shift, *unit_shift;
    double intercept[N_RHO], slope[N_RHO]; /* the lines */
    double log_least;                      /* the smallest p-value */
} reduced;

/* Phi <- H Phi H, for the reflection H = I - v v' that swaps the mean direction and -e_0. */
static void reflect(size_t m, double *phi, double *v, double *image)
{
    const double entry = 1.0 / sqrt((double)m), scale = 1.0 / sqrt(1.0 + entry);
    for (size_t i = 0; i < m; i++)
        v[i] = scale * (entry + (i == 0));
    for (size_t j = 0; j < m; j++)
        image[j] = fammm_dot(m, phi + j * m, v);
    fammm_axpy(m, -0.5 * fammm_dot(m, v, image), v, image);
    for (size_t j = 0; j < m; j++)
        for (size_t i = j; i < m; i++)
            phi[i + j * m] -= v[i] * image[j] + image[i] * v[j];
}

/* The eigenvalues of T from row `from` on, with that row's two entries replaced. */
static void eigenvalues(reduced *self, size_t from, double corner, double gain, double *values)
{
    const size_t count = self->m - from;
    memcpy(values, self->diagonal + from, count * sizeof *values);
    memcpy(self->work, self->beside + from, count * sizeof *values);
    values[0] = corner;
    self->work[0] *= gain;
    fammm_tridiagonal_eigen(count, values, self->work, self->first);
    for (size_t j = 0; j < count; j++)
        values[j] = values[j] > NEGLIGIBLE ? values[j] : 0.0;
}

/* Q_rho / (1 - rho) = sum U^2 + excess(rho) (first coordinate)^2. */
static double excess(const reduced *self, size_t r)
{
    return (double)self->m * RHO[r] / (1.0 - RHO[r]);
}

static double line_at(const reduced *self, size_t r, double square)
{
    return self->intercept[r] - self->slope[r] * square;
}

/* The density of |z| times the chance that the rest passes line r, over the smallest p-value. */
static double integrand(reduced *self, size_t r, double z)
{
    for (size_t j = 0; j < self->rest.count; j++)
        self->shift[j] = z * z * self->unit_shift[j];
    const double tail = fammm_mixture_log_tail(&self->rest, line_at(self, r, z * z));
    return 2.0 * exp(tail - 0.5 * (z * z + FAMMM_LOG_TWO_PI) - self->log_least);
}

typedef struct interval {
    double from, to, at_from, at_to;
    int halvings;
} interval;

/* Kronrod's extension of Lobatto's four points, halving where the two differ. Both use the ends,
 * so the sudden rise that tightly linked variants give cannot slip past. */
static double integrate(reduced *self, size_t r, interval whole)
{
    const double outer = sqrt(2.0 / 3.0), inner = sqrt(0.2);
    interval stack[MAX_HALVINGS + 1] = {whole};
    double sum = 0.0;
    for (size_t depth = 1; depth > 0;) {
        const interval part = stack[--depth];
        const double h = 0.5 * (part.to - part.from), middle = part.from + h;
        const double ends = part.at_from + part.at_to, centre = integrand(self, r, middle);
        const double near =
            integrand(self, r, middle - inner * h) + integrand(self, r, middle + inner * h);
        const double far =
            integrand(self, r, middle - outer * h) + integrand(self, r, middle + outer * h);
        const double fine =
            h * (77.0 * ends + 432.0 * far + 625.0 * near + 672.0 * centre) / 1470.0;
        const bool is_resolved = fabs(fine - h * (ends + 5.0 * near) / 6.0) < 1e-3 && h < 1.0;
        if (is_resolved || part.halvings == MAX_HALVINGS || isnan(fine)) {
            sum += fine;
            continue;
        }
        stack[depth++] = (interval){part.from, middle, part.at_from, centre, part.halvings + 1};
        stack[depth++] = (interval){middle, part.to, centre, part.at_to, part.halvings + 1};
    }
    return sum;
}

/* Follow the lowest line from z = 0 until it reaches 0, or the burden test itself rejects. */
static double union_over_least(reduced *self)
{
    double last = fammm_chisq_quantile(self->log_least, 1.0), square = 0.0, sum = 0.0;
    size_t r = 0;
    for (size_t k = 0; k < N_RHO; k++) {
        last = fmin(last, self->intercept[k] / self->slope[k]);
        r = self->intercept[k] <= self->intercept[r] ? k : r;
    }
    double height = integrand(self, r, 0.0);
    while (square < last) {
        double end = last;
        size_t next = r;
        for (size_t k = r + 1; k < N_RHO; k++) {
            const double crossing =
                (self->intercept[k] - self->intercept[r]) / (self->slope[k] - self->slope[r]);
            if (crossing < end) {
                end = fmax(crossing, square);
                next = k;
            }
        }
        const interval piece = {sqrt(square), sqrt(end), height, integrand(self, r, sqrt(end)), 0};
        sum += integrate(self, r, piece);
        height = piece.at_to;
        square = end;
        r = next;
    }
    return sum + exp(fammm_chisq_log_tail(last, 1.0) - self->log_least);
}

static double optimal_log_p(reduced *self, double *values)
{
    /* So far out, the bound that the grid's size gives is as good as the integral. */
    const double most = N_RHO + 1.0, burden = self->diagonal[0];
    if (self->log_least < -2000.0)
        return self->log_least + log(most);
    for (size_t r = 0; r < N_RHO; r++) {
        self->intercept[r] = fammm_mixture_quantile(&self->mixture[r], self->log_least);
        self->slope[r] = (1.0 + excess(self, r)) * burden;
    }
    const double explained = self->beside[0] * self->beside[0] / burden;
    eigenvalues(self, 1, self->diagonal[1] - explained, 1.0, values);
    for (size_t j = 0; j + 1 < self->m; j++)
        self->unit_shift[j] = explained * self->first[j] * self->first[j];
    self->rest = (fammm_mixture){self->m - 1, values, self->shift};
    return fmin(self->log_least + log(fmin(fmax(union_over_least(self), 1.0), most)), 0.0);
}

/* `values` has room for N_RHO + 1 spectra; `squares` is on the scale of T. */
static fammm_skat test_reduced(reduced *self, double squares, double burden, double *values)
{
    const size_t m = self->m;
    const bool has_burden = m > 1 && self->diagonal[0] > NEGLIGIBLE && !isnan(burden);
    const double first_square = has_burden ? burden * self->diagonal[0] : 0.0;
    fammm_skat result = {};
    self->log_least = fammm_chisq_log_tail(burden, 1.0);
    for (size_t r = 0; r < (has_burden ? N_RHO : 1); r++) {
        const double gain = 1.0 + excess(self, r);
        eigenvalues(self, 0, gain * self->diagonal[0], sqrt(gain), values + r * m);
        self->mixture[r] = (fammm_mixture){m, values + r * m, nullptr};
        const double log_p =
            fammm_mixture_log_tail(&self->mixture[r], squares + excess(self, r) * first_square);
        result.log_p_skat = r ? result.log_p_skat : log_p;
        self->log_least = fmin(self->log_least, log_p);
    }
    result.log_p_optimal = has_burden ? optimal_log_p(self, values + N_RHO * m) : result.log_p_skat;
    return result;
}

fammm_status fammm_skat_test(size_t m, double squares, double burden, double *covariance,
                             fammm_skat *out, fammm_error *err)
{
    double *room = fammm_alloc(m, (N_RHO + 7) * sizeof *room), trace = 0.0;
    if (!room)
        return fammm_no_memory(err, "a set's eigenvalues");
    reduced self = {.m = m,
                    .diagonal = room,
                    .beside = room + m,
                    .work = room + 2 * m,
                    .first = room + 3 * m,
                    .shift = room + 4 * m,
                    .unit_shift = room + 5 * m};
    for (size_t j = 0; j < m; j++)
        trace += covariance[j + j * m];
    for (size_t i = 0; i < m * m; i++)
        covariance[i] /= trace;
    reflect(m, covariance, self.work, self.first);
    const fammm_status status =
        fammm_tridiagonalise(m, covariance, self.diagonal, self.beside, err);
    if (status == FAMMM_OK)
        *out = test_reduced(&self, squares / trace, burden, room + 6 * m);
    fammm_free(room);
    return status;
}
