/* Choosing a back end by estimated cost.
 *
 * A sparse back end knows its cost only once it has ordered its matrix; until then its estimate is
 * a lower bound. So it is analysed only while that bound is the best on offer, and then competes
 * again with its real cost. The plan is kept if it wins. */
#include "gls/backend.h"

#include "core/error.h"
#include "core/memory.h"
#include "linalg/supernodal.h"

#include <math.h>

/* The work that a plan is expected to serve. A working model is factored far more often. */
static constexpr double FACTORISATIONS = 7;
static constexpr double WORKING_FACTORISATIONS = 50;
static constexpr double COLUMNS_EACH = 10;
/* An analysis that loses is wasted, so a lower bound must win by this margin to earn one. */
static constexpr double UNANALYSED = 1.5;
/* After one eigendecomposition every later profile, test and refit is nearly free, which is worth
 * this much of a fit. */
static constexpr double SPECTRAL_ALLOWANCE = 1.2;
/* No back end is much faster than this, so below it the others are not worth estimating. */
static constexpr double GOOD_SECONDS_PER_ROW = 3e-7;
/* Without CHOLMOD, a job is refused if it would take this long and this many times longer. */
static constexpr double LONG_SECONDS = 600;
static constexpr double LONG_RATIO = 20;

enum {
    BLOCKS,
    NESTED,
    SPECTRAL,
    EQUATIONS,
    DIRECT,
    N_BACKENDS
};
static const fammm_backend_ops *const BACKENDS[N_BACKENDS] = {
    &fammm_blocks_ops, &fammm_nested_ops, &fammm_spectral_ops, &fammm_equations_ops,
    &fammm_direct_ops};

typedef struct candidate {
    const fammm_backend_ops *ops;
    double seconds, bytes; /* infinite if it is out of the running */
    fammm_plan *plan;
} candidate;

typedef struct choice {
    const fammm_cov *cov;
    bool with_diagonal;
    candidate candidates[N_BACKENDS];
    double least_refused_bytes;
    candidate absent; /* the best sparse candidate, in a build without CHOLMOD */
} choice;

static void set_cost(const choice *c, candidate *it, fammm_cost cost)
{
    const double count = c->with_diagonal ? WORKING_FACTORISATIONS : FACTORISATIONS;
    const double seconds =
        (it->plan ? 0 : cost.setup) + count * (cost.iteration + COLUMNS_EACH * cost.column);
    const double margin = it->ops->plan_cost && !it->plan ? UNANALYSED : 1;
    it->seconds = cost.is_possible ? margin * seconds : INFINITY;
    it->bytes = cost.bytes;
}

static fammm_status estimate_all(choice *c, fammm_backend wanted, fammm_error *err)
{
    const double good = GOOD_SECONDS_PER_ROW * (double)c->cov->n;
    bool is_settled = false;
    for (size_t k = 0; k < N_BACKENDS; k++) {
        candidate *it = &c->candidates[k];
        *it = (candidate){.ops = BACKENDS[k], .seconds = INFINITY};
        if ((is_settled && k != NESTED) ||
            (wanted != FAMMM_BACKEND_AUTO && wanted != it->ops->backend))
            continue;
        fammm_cost cost = {};
        FAMMM_TRY(it->ops->estimate(c->cov, c->with_diagonal, &cost, err));
        set_cost(c, it, cost);
        is_settled |= wanted == FAMMM_BACKEND_AUTO && cost.is_possible &&
                      cost.iteration + cost.setup / FACTORISATIONS < good;
        if (it->ops->backend == FAMMM_BACKEND_SPARSE && !fammm_supernodal_is_available()) {
            c->absent = it->seconds < c->absent.seconds ? *it : c->absent;
            it->seconds = INFINITY;
        }
    }
    if (c->candidates[SPECTRAL].seconds < SPECTRAL_ALLOWANCE * c->candidates[BLOCKS].seconds)
        c->candidates[BLOCKS].seconds *= SPECTRAL_ALLOWANCE;
    return FAMMM_OK;
}

static fammm_status require_memory(const choice *c, double bytes, fammm_error *err)
{
    return fammm_memory_require(bytes, 1, err, "this model of %zu rows", c->cov->n);
}

/* The cheapest candidate that fits, or NULL. */
static candidate *cheapest(choice *c)
{
    for (;;) {
        candidate *best = c->candidates;
        for (size_t k = 1; k < N_BACKENDS; k++)
            best = c->candidates[k].seconds < best->seconds ? &c->candidates[k] : best;
        if (isinf(best->seconds))
            return nullptr;
        if (require_memory(c, best->bytes, nullptr) == FAMMM_OK)
            return best;
        c->least_refused_bytes = fmin(c->least_refused_bytes, best->bytes);
        best->seconds = INFINITY;
    }
}

static bool needs_cholmod(const choice *c, const candidate *best)
{
    if (isinf(c->absent.seconds))
        return false;
    if (!best)
        return require_memory(c, c->absent.bytes, nullptr) == FAMMM_OK;
    return best->seconds > LONG_SECONDS && best->seconds > LONG_RATIO * c->absent.seconds;
}

static fammm_status select_plan(choice *c, fammm_backend wanted, fammm_plan **out, fammm_error *err)
{
    fammm_status status = FAMMM_OK;
    candidate *best;
    while ((best = cheapest(c)) && !best->plan && !needs_cholmod(c, best)) {
        status = fammm_plan_with(best->ops, c->cov, c->with_diagonal, &best->plan, err);
        if (status == FAMMM_ERR_UNSUPPORTED || status == FAMMM_ERR_LIMIT) {
            best->seconds = INFINITY;
            continue;
        }
        if (status != FAMMM_OK || !best->ops->plan_cost)
            break;
        set_cost(c, best, best->ops->plan_cost(best->plan));
    }
    if (needs_cholmod(c, best))
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "this model of %zu rows needs the sparse back end, and libfammm was "
                          "built without CHOLMOD (on Debian, install libsuitesparse-dev first)",
                          c->cov->n);
    if (best) {
        *out = best->plan;
        best->plan = nullptr;
        return *out ? FAMMM_OK : status;
    }
    if (isfinite(c->least_refused_bytes))
        FAMMM_TRY(require_memory(c, c->least_refused_bytes, err));
    FAMMM_TRY(status);
    /* The back end that was asked for cannot represent the model, and says why. */
    return fammm_plan_with(BACKENDS[wanted == FAMMM_BACKEND_SPECTRAL ? SPECTRAL : BLOCKS], c->cov,
                           c->with_diagonal, out, err);
}

fammm_status fammm_plan_choose(const fammm_cov *cov, fammm_backend wanted, bool with_diagonal,
                               fammm_plan **out, fammm_error *err)
{
    *out = nullptr;
    choice c = {.cov = cov,
                .with_diagonal = with_diagonal,
                .least_refused_bytes = INFINITY,
                .absent.seconds = INFINITY};
    fammm_status status = estimate_all(&c, wanted, err);
    if (status == FAMMM_OK)
        status = select_plan(&c, wanted, out, err);
    for (size_t k = 0; k < N_BACKENDS; k++)
        fammm_plan_free(c.candidates[k].plan);
    return status;
}
