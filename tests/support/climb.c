/* The oracle's maximiser. Every point u is a valid model: a variance is a square, and a (partial)
 * correlation a sine. A bound is then an ordinary stationary point, for plain Newton steps. */
#include "support/oracle.h"

#include <math.h>
#include <string.h>

static constexpr int MAX = STUDY_MAX_PARAMETERS;
static constexpr int Q = STUDY_MAX_COLUMNS;

typedef struct climb {
    const oracle_model *model;
    size_t n_free, free[MAX]; /* the parameters that no constraint sets */
    double unit;              /* the trait's variance */
    double power[MAX];        /* a variance is unit * u^power; 0 for a correlation */
    double lowest[MAX];       /* of a correlation */
} climb;

/* Between partial correlations (of a and b given the columns before a) and plain ones. */
static void convert_vine(size_t q, bool to_plain, double *rho)
{
    double root[Q][Q] = {}, left[Q];
    for (size_t a = 0; a < q; a++)
        left[a] = 1.0;
    for (size_t a = 0; a < q; a++) {
        for (size_t b = a + 1; b < q; b++, rho++) {
            double explained = 0.0;
            for (size_t k = 0; k < a; k++)
                explained += root[a][k] * root[b][k];
            const double room = sqrt(fmax(left[a] * left[b], 0.0));
            const double partial = to_plain ? *rho : room > 1e-9 ? (*rho - explained) / room : 0.0;
            *rho = to_plain ? explained + room * partial : partial;
            root[b][a] = partial * sqrt(fmax(left[b], 0.0));
            left[b] -= root[b][a] * root[b][a];
        }
    }
}

/* Between partial and plain autocorrelations, by the Durbin-Levinson recursion. */
static void convert_lags(size_t count, bool to_plain, double *rho)
{
    double plain[Q], phi[Q], previous[Q], room = 1.0;
    for (size_t k = 0; k < count; k++) {
        double explained = 0.0;
        for (size_t j = 0; j < k; j++) {
            previous[j] = phi[j];
            explained += phi[j] * plain[k - 1 - j];
        }
        phi[k] = to_plain ? rho[k] : room > 1e-9 ? (rho[k] - explained) / room : 0.0;
        plain[k] = explained + room * phi[k];
        rho[k] = to_plain ? plain[k] : phi[k];
        for (size_t j = 0; j < k; j++)
            phi[j] -= phi[k] * previous[k - 1 - j];
        room *= 1 - phi[k] * phi[k];
    }
}

static void convert(const study *s, bool to_plain, double *parameters)
{
    for (const study_term *term = s->terms; term < s->terms + s->n_terms; term++) {
        double *rho = parameters + term->first + term->n_variances;
        if (!strcmp(term->pattern, "us"))
            convert_vine(term->q, to_plain, rho);
        if (!strncmp(term->pattern, "toep", 4))
            convert_lags(term->q - 1, to_plain, rho);
    }
}

/* Whether the term's deviations may change sign, taking their correlations with them. */
static bool is_free_us(const study *s, const study_term *term)
{
    for (const study_constraint *r = s->constraints; r < s->constraints + s->n_constraints; r++)
        if ((size_t)r->parameter - term->first < term->count ||
            (size_t)r->other - term->first < term->count)
            return false;
    return !strcmp(term->pattern, "us");
}

static void flip_signs(const study_term *term, const bool *negative, double *parameters)
{
    double *rho = parameters + term->first + term->q;
    for (size_t a = term->first; a < term->first + term->q; a++)
        for (size_t b = a + 1; b < term->first + term->q; b++)
            *rho++ *= negative[a] == negative[b] ? 1 : -1;
}

static void describe_term(climb *c, const study_term *term)
{
    /* Where the bound is on a standard deviation, that must be the square. */
    const bool by_deviation = term->n_variances > 1 && term->count > term->n_variances &&
                              !is_free_us(c->model->study, term);
    for (size_t k = 0; k < term->count; k++) {
        c->power[term->first + k] = k >= term->n_variances ? 0 : by_deviation ? 4 : 2;
        c->lowest[term->first + k] = !strncmp(term->pattern, "cs", 2) ? -1.0 / (double)(term->q - 1)
                                     : !strcmp(term->pattern, "car1") ? 0.0
                                                                      : -1.0;
    }
}

static climb climb_start(const oracle_model *model)
{
    const study *s = model->study;
    const double *y = model->y ? model->y : s->y;
    climb c = {.model = model};
    double mean = 0.0;
    for (size_t i = 0; i < s->n; i++)
        mean += y[i] / (double)s->n;
    for (size_t i = 0; i < s->n; i++)
        c.unit += (y[i] - mean) * (y[i] - mean) / (double)s->n;
    for (size_t t = 0; t < s->n_terms; t++)
        describe_term(&c, &s->terms[t]);
    for (size_t k = 0; k < s->n_parameters; k++) {
        bool is_set = false;
        for (size_t i = 0; i < s->n_constraints; i++)
            is_set = is_set || s->constraints[i].parameter == (int)k;
        if (!is_set)
            c.free[c.n_free++] = k;
    }
    return c;
}

/* Constraints act before the conversion, so they may name only correlations that equal their
 * partial ones: those of a first column or first lag. */
static oracle_result evaluate(const climb *c, const double *u)
{
    const study *s = c->model->study;
    double parameters[MAX] = {};
    bool negative[MAX] = {};
    for (size_t i = 0; i < c->n_free; i++) {
        const size_t k = c->free[i];
        negative[k] = u[i] < 0;
        parameters[k] = c->power[k] > 0 ? c->unit * pow(u[i], c->power[k])
                                        : c->lowest[k] + (1 - c->lowest[k]) * (1 + sin(u[i])) / 2;
    }
    for (const study_constraint *r = s->constraints; r < s->constraints + s->n_constraints; r++)
        parameters[r->parameter] = r->other < 0 ? r->value : parameters[r->other];
    convert(s, true, parameters);
    for (const study_term *term = s->terms; term < s->terms + s->n_terms; term++)
        if (is_free_us(s, term))
            flip_signs(term, negative, parameters);
    return oracle_evaluate(c->model, parameters);
}

/* The point for these parameters, a little off any bound so that it can leave it. */
static void locate(const climb *c, const double *start, double *u)
{
    double parameters[MAX];
    memcpy(parameters, start, c->model->study->n_parameters * sizeof *start);
    convert(c->model->study, false, parameters);
    for (size_t i = 0; i < c->n_free; i++) {
        const size_t k = c->free[i];
        const double sine = 2 * (parameters[k] - c->lowest[k]) / (1 - c->lowest[k]) - 1;
        u[i] = c->power[k] > 0 ? fmax(pow(parameters[k] / c->unit, 1 / c->power[k]), 2e-3)
                               : asin(fmax(fmin(sine, 1 - 1e-5), 1e-5 - 1));
    }
}

static double shifted(const climb *c, const double *u, size_t i, size_t j, double step)
{
    double moved[MAX];
    memcpy(moved, u, sizeof moved);
    moved[i] += step;
    if (j != i)
        moved[j] += step;
    return evaluate(c, moved).loglik;
}

/* The gradient and minus the Hessian, by central differences. */
static void differentiate(const climb *c, const double *u, double centre, double *gradient,
                          double *curvature)
{
    const double h = 3e-5;
    const size_t m = c->n_free;
    double bend[MAX];
    for (size_t j = 0; j < m; j++) {
        const double up = shifted(c, u, j, j, h), down = shifted(c, u, j, j, -h);
        gradient[j] = (up - down) / (2 * h);
        curvature[j + j * m] = bend[j] = (2 * centre - up - down) / (h * h);
        for (size_t i = 0; i < j; i++) {
            const double both = 2 * centre - shifted(c, u, i, j, h) - shifted(c, u, i, j, -h);
            curvature[i + j * m] = curvature[j + i * m] = (both / (h * h) - bend[i] - bend[j]) / 2;
        }
    }
}

/* One Newton step, with a ridge that grows until the step gains; false if none does. */
static bool step_uphill(const climb *c, double *u, oracle_result *best)
{
    const size_t m = c->n_free;
    double gradient[MAX], curvature[MAX * MAX], inverse[MAX * MAX];
    differentiate(c, u, best->loglik, gradient, curvature);
    for (int attempt = 0; attempt < 40; attempt++) {
        memcpy(inverse, curvature, m * m * sizeof *inverse);
        for (size_t i = 0; i < m; i++)
            inverse[i + i * m] += ldexp(1e-4, attempt);
        if (isnan(oracle_invert(m, inverse)))
            continue;
        double next[MAX] = {}, predicted = 0.0, longest = 0.0;
        for (size_t i = 0; i < m; i++) {
            double step = 0.0;
            for (size_t j = 0; j < m; j++)
                step += inverse[i + j * m] * gradient[j];
            next[i] = u[i] + step;
            predicted += step * gradient[i];
            longest = fmax(longest, fabs(step));
        }
        if (longest > 0.5)
            continue;
        const oracle_result trial = evaluate(c, next);
        if (trial.loglik > best->loglik) {
            memcpy(u, next, sizeof next);
            *best = trial;
            return predicted > 1e-9;
        }
        if (predicted < 1e-11)
            break;
    }
    return false;
}

static oracle_result climb_from(const climb *c, double *u)
{
    oracle_result best = evaluate(c, u);
    int steps = 0;
    while (isfinite(best.loglik) && steps < 200 && step_uphill(c, u, &best))
        steps++;
    return best;
}

oracle_result oracle_maximise(const oracle_model *model, const double *start)
{
    const climb c = climb_start(model);
    double u[MAX] = {};
    locate(&c, start, u);
    return climb_from(&c, u);
}

oracle_result oracle_multistart(const oracle_model *model, size_t count)
{
    const climb c = climb_start(model);
    oracle_result best = oracle_maximise(model, model->study->truth);
    study scatter = {.random = ~model->study->seed};
    for (size_t start = 1; start < count; start++) {
        double u[MAX] = {};
        for (size_t i = 0; i < c.n_free; i++)
            u[i] = study_uniform(&scatter, c.power[c.free[i]] > 0 ? 0.1 : -1.2, 1.2);
        const oracle_result result = climb_from(&c, u);
        if (result.loglik > best.loglik)
            best = result;
    }
    return best;
}
