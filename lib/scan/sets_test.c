/* Every test follows from the weighted scores U = W G'P y and their covariance Phi = W G'P G W.
 *
 * For a binomial or Poisson trait, each variant and each sum of variants gets a saddlepoint tail.
 * SKAT then adds up the chi-squares that those tails stand for. */
#include "scan/sets_test.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/simd.h"
#include "dist/cauchy.h"
#include "dist/tails.h"
#include "linalg/dense.h"
#include "scan/skat.h"

#include <math.h>
#include <string.h>

/* ACAT tests the variants with up to this many minor alleles together, as one burden. */
static constexpr double RAREST_COUNT = 10.0;

typedef struct set {
    fammm_set_tester *tester;
    size_t m;
    const fammm_carriers **variants;
    double *weight, *score, *phi;
    double *linear;    /* X'V^-1 g for each variant */
    double *whole;     /* g'V^-1 g */
    double *statistic; /* of each variant alone */
    double *share, *log_p, *cauchy_weight;
} set;

fammm_status fammm_set_tester_start(const fammm_score_test *shared,
                                    const fammm_person_information *people, fammm_set_tester *out,
                                    fammm_error *err)
{
    const size_t n = shared->null->cohort.n;
    *out = (fammm_set_tester){.shared = shared, .people = people};
    out->sum.person = FAMMM_NEW(&out->arena, int32_t, n);
    out->sum.value = FAMMM_NEW(&out->arena, double, n);
    out->dosage = FAMMM_NEW(&out->arena, double, n);
    if (out->arena.failed)
        return fammm_no_memory(err, "the set tests");
    if (shared->has_saddlepoint)
        FAMMM_TRY(fammm_saddlepoint_start(&shared->units[0], &out->saddlepoint, err));
    return fammm_projection_start(shared->null, fammm_tables_forms(shared->tables), FAMMM_PANEL,
                                  &out->projection, err);
}

void fammm_set_tester_release(fammm_set_tester *tester)
{
    fammm_projection_release(&tester->projection);
    fammm_saddlepoint_release(&tester->saddlepoint);
    fammm_arena_release(&tester->arena);
}

static_assert(FAMMM_PANEL == 8, "a panel's row is two quads");

/* g'V^-1 h for each h of the solved panel. */
FAMMM_VECTORISED static void multiply(const fammm_projection *panel, const fammm_carriers *g,
                                      double out[FAMMM_PANEL])
{
    fammm_quad sums[4] = {};
    size_t c = 0;
    for (; panel->lanes == FAMMM_PANEL && c + 1 < g->count; c += 2) {
        const fammm_quad *first = (const fammm_quad *)panel->solved + 2 * (size_t)g->person[c];
        const fammm_quad *second = (const fammm_quad *)panel->solved + 2 * (size_t)g->person[c + 1];
        sums[0] += g->value[c] * first[0];
        sums[1] += g->value[c] * first[1];
        sums[2] += g->value[c + 1] * second[0];
        sums[3] += g->value[c + 1] * second[1];
    }
    FAMMM_QUAD(out) = sums[0] + sums[2];
    FAMMM_QUAD(out + 4) = sums[1] + sums[3];
    for (; c < g->count; c++)
        for (size_t lane = 0; lane < panel->lanes; lane++)
            out[lane] += g->value[c] * panel->solved[(size_t)g->person[c] * panel->lanes + lane];
}

/* G'P y, and the lower triangle of G'P G. */
static fammm_status find_moments(set *self, fammm_error *err)
{
    fammm_projection *panel = &self->tester->projection;
    const size_t m = self->m, p = panel->null->fit->design->p;
    for (size_t first = 0; first < m; first += FAMMM_PANEL) {
        const size_t count = m - first < FAMMM_PANEL ? m - first : FAMMM_PANEL;
        FAMMM_TRY(fammm_projection_solve(panel, count, self->variants + first, err));
        for (size_t i = first; i < m; i++) {
            double products[FAMMM_PANEL];
            multiply(panel, self->variants[i], products);
            for (size_t lane = 0; lane < count; lane++)
                self->phi[i + (first + lane) * m] = products[lane];
        }
        for (size_t lane = 0, j = first; lane < count; lane++, j++) {
            for (size_t f = 0; f < p; f++)
                self->linear[f + j * p] = panel->linear[f * panel->lanes + lane];
            self->score[j] = panel->linear[p * panel->lanes + lane];
            self->whole[j] = self->phi[j + j * m];
        }
    }
    fammm_syrk(true, m, p, -1.0, self->linear, p, 1.0, self->phi, m);
    return FAMMM_OK;
}

/* Drop the variants that the covariates explain, and fill Phi's other triangle. */
static void drop_collinear(set *self)
{
    const size_t m = self->m;
    size_t kept = 0, next = 0;
    for (size_t j = 0; j < m; j++)
        self->share[j] = self->phi[j + j * m] / self->whole[j];
    fammm_mirror(m, self->phi, m);
    for (size_t j = 0; j < m; j++) {
        if (!(self->share[j] > FAMMM_LEAST_SHARE))
            continue;
        for (size_t i = 0; i < m; i++)
            if (self->share[i] > FAMMM_LEAST_SHARE)
                self->phi[next++] = self->phi[i + j * m];
        self->variants[kept] = self->variants[j];
        self->weight[kept] = self->weight[j];
        self->whole[kept] = self->whole[j];
        self->score[kept++] = self->score[j];
    }
    self->m = kept;
}

/* The sum of `share` times each variant, as a list of carriers. */
static const fammm_carriers *add_variants(const set *self, const double *share)
{
    fammm_set_tester *tester = self->tester;
    for (size_t j = 0; j < self->m; j++)
        for (size_t c = 0; share[j] != 0.0 && c < self->variants[j]->count; c++)
            tester->dosage[self->variants[j]->person[c]] += share[j] * self->variants[j]->value[c];
    fammm_carriers *sum = &tester->sum;
    sum->count = 0;
    for (size_t i = 0; i < tester->shared->null->cohort.n; i++)
        if (tester->dosage[i] != 0.0) {
            sum->person[sum->count] = (int32_t)i;
            sum->value[sum->count++] = tester->dosage[i];
            tester->dosage[i] = 0.0;
        }
    return sum;
}

static bool needs_saddlepoint(const set *self, fammm_tail tail)
{
    return self->tester->shared->has_saddlepoint && tail.statistic > FAMMM_SADDLEPOINT_FROM;
}

/* The test of that sum, and its variance. The statistic is NaN if the variants cancel. */
static fammm_status test_sum(const set *self, const double *share, fammm_tail *out,
                             double *variance, fammm_error *err)
{
    const size_t m = self->m;
    const double score = fammm_dot(m, share, self->score);
    double whole = 0.0;
    *variance = 0.0;
    for (size_t j = 0; j < m; j++) {
        *variance += share[j] * fammm_dot(m, share, self->phi + j * m);
        whole += share[j] * share[j] * self->whole[j];
    }
    if (!(*variance > FAMMM_LEAST_SHARE * whole))
        *variance = NAN;
    *out = (fammm_tail){score * score / *variance, score / *variance};
    if (!needs_saddlepoint(self, *out))
        return FAMMM_OK;
    return fammm_saddlepoint_test(&self->tester->saddlepoint, &self->tester->projection,
                                  add_variants(self, share), score, *variance, out, err);
}

static fammm_status test_each(set *self, fammm_error *err)
{
    for (size_t j = 0; j < self->m; j++) {
        const double score = self->score[j], variance = self->phi[j + j * self->m];
        fammm_tail tail = {score * score / variance, score / variance};
        if (needs_saddlepoint(self, tail))
            FAMMM_TRY(fammm_saddlepoint_test(&self->tester->saddlepoint, &self->tester->projection,
                                             self->variants[j], score, variance, &tail, err));
        self->statistic[j] = tail.statistic;
    }
    return FAMMM_OK;
}

/* A p-value's weight is its variant's share of SKAT's statistic, w^2 f (1 - f), and the rarest
 * variants' burden has the mean of theirs. */
static fammm_status test_cauchy(set *self, double *log_p, fammm_error *err)
{
    size_t count = 0, n_rarest = 0;
    double rarest_weight = 0.0, variance;
    for (size_t j = 0; j < self->m; j++) {
        const fammm_carriers *variant = self->variants[j];
        const double weight =
            self->weight[j] * self->weight[j] * variant->frequency * (1.0 - variant->frequency);
        const bool is_rarest = variant->minor_count <= RAREST_COUNT;
        self->share[j] = is_rarest ? self->weight[j] : 0.0;
        if (is_rarest) {
            rarest_weight += weight;
            n_rarest++;
        } else {
            self->log_p[count] = fammm_chisq_log_tail(self->statistic[j], 1.0);
            self->cauchy_weight[count++] = weight;
        }
    }
    fammm_tail rarest;
    FAMMM_TRY(test_sum(self, self->share, &rarest, &variance, err));
    if (!isnan(rarest.statistic)) {
        self->log_p[count] = fammm_chisq_log_tail(rarest.statistic, 1.0);
        self->cauchy_weight[count++] = rarest_weight / (double)n_rarest;
    }
    *log_p = count ? fammm_cauchy_log_p(count, self->log_p, self->cauchy_weight) : NAN;
    return FAMMM_OK;
}

/* A chi-square's weight is the geometric mean of the score's observed and expected variance. In
 * simulations with 5% cases, the first alone gave up to 4 times the nominal error, and the second
 * alone a tenth of it. This overwrites the weights and Phi. */
static fammm_status test_squares(set *self, double burden, fammm_skat *out, fammm_error *err)
{
    const size_t m = self->m;
    const fammm_person_information *people = self->tester->people;
    double squares = 0.0;
    for (size_t j = 0; people && j < m; j++)
        self->weight[j] *= pow(fammm_expected_share(people, self->variants[j]), 0.25);
    for (size_t j = 0; j < m; j++) {
        for (size_t i = 0; i < m; i++)
            self->phi[i + j * m] *= self->weight[i] * self->weight[j];
        squares += self->statistic[j] * self->phi[j + j * m];
    }
    return fammm_skat_test(m, squares, burden, self->phi, out, err);
}

static fammm_status run_tests(set *self, fammm_set_result *result, fammm_error *err)
{
    FAMMM_TRY(find_moments(self, err));
    drop_collinear(self);
    result->n_variants = self->m;
    if (self->m == 0) {
        result->status = "collinear";
        return FAMMM_OK;
    }
    double unit = 0.0, variance; /* weights may be on any scale */
    for (size_t j = 0; j < self->m; j++)
        unit = fmax(unit, fabs(self->weight[j]));
    for (size_t j = 0; j < self->m; j++)
        self->weight[j] /= unit;

    fammm_tail burden;
    fammm_skat skat;
    FAMMM_TRY(test_each(self, err));
    FAMMM_TRY(test_sum(self, self->weight, &burden, &variance, err));
    FAMMM_TRY(test_cauchy(self, &result->log_p_acat, err));
    FAMMM_TRY(test_squares(self, burden.statistic, &skat, err));
    result->status = isnan(burden.statistic) ? "burden_collinear" : "ok";
    result->log_p_burden = fammm_chisq_log_tail(burden.statistic, 1.0);
    result->log_p_skat = skat.log_p_skat;
    result->log_p_skato = skat.log_p_optimal;
    result->beta = burden.beta / unit;
    result->standard_error = (burden.statistic > 0.0 ? fabs(burden.beta) / sqrt(burden.statistic)
                                                     : 1.0 / sqrt(variance)) /
                             unit;
    return FAMMM_OK;
}

fammm_status fammm_set_test(fammm_set_tester *tester, size_t m, const fammm_carriers **variants,
                            double *weights, fammm_set_result *result, fammm_error *err)
{
    const size_t p = tester->shared->null->fit->design->p, length = m * (m + p + 6);
    if (m > FAMMM_LARGEST_SET / 10)
        FAMMM_TRY(fammm_memory_require((double)length * sizeof(double), 0, err,
                                       "set '%s', of %zu variants,", result->set, m));
    double *room = fammm_alloc(length, sizeof *room);
    if (!room)
        return fammm_no_memory(err, "a set's covariance");
    set self = {.tester = tester,
                .m = m,
                .variants = variants,
                .weight = weights,
                .score = room,
                .whole = room + m,
                .statistic = room + 2 * m,
                .share = room + 3 * m,
                .log_p = room + 4 * m,
                .cauchy_weight = room + 5 * m,
                .linear = room + 6 * m,
                .phi = room + (6 + p) * m};
    const fammm_status status = run_tests(&self, result, err);
    fammm_free(room);
    return status;
}
