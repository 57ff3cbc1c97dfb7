/* Turning constraints into a chart, bounds, cones and equations. */
#include "model/space.h"

#include "core/error.h"
#include "core/sizes.h"

#include <math.h>

/* Classes of chart coordinates that are equal up to sign, some with a known value. While the space
 * is built, tie[k].variable is the class's first coordinate and tie[k].factor the sign. */
typedef struct builder {
    fammm_space *space;
    fammm_constraint *list;
    size_t count;
    double *known;   /* for a class's first coordinate; NaN if free */
    bool *redundant; /* for a `us` term's variances: that row of Sigma repeats an earlier one */
} builder;

static bool is_polar(const fammm_space *space, const fammm_term *term)
{
    return space->is_polar[term - space->cov->terms];
}

static bool is_scale(const fammm_term *term, size_t k)
{
    return k - term->first < fammm_term_scale_count(term);
}

static double known_value(const builder *self, size_t k)
{
    const fammm_tie *tie = &self->space->tie[k];
    return tie->factor * self->known[tie->variable];
}

static fammm_status contradiction(const builder *self, size_t k, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_MODEL,
                      "the constraints contradict each other: they give %s two different values",
                      self->space->cov->parameter_names[k]);
}

static fammm_status fix(builder *self, size_t k, double value, fammm_error *err)
{
    const fammm_tie *tie = &self->space->tie[k];
    if (fabs(known_value(self, k) - value) > 1e-14 * fabs(value))
        return contradiction(self, k, err);
    self->known[tie->variable] = value == 0.0 ? 0.0 : tie->factor * value;
    return FAMMM_OK;
}

/* Coordinate k = sign * coordinate l. */
static fammm_status unite(builder *self, size_t k, size_t l, double sign, fammm_error *err)
{
    fammm_tie *tie = self->space->tie;
    const double between = tie[k].factor * sign * tie[l].factor;
    if (tie[k].variable == tie[l].variable)
        return between > 0.0 ? FAMMM_OK : fix(self, k, 0.0, err);
    const size_t kept = tie[k].variable < tie[l].variable ? tie[k].variable : tie[l].variable;
    const size_t gone = tie[k].variable + tie[l].variable - kept;
    for (size_t j = gone; j < self->space->cov->n_theta; j++)
        if (tie[j].variable == gone)
            tie[j] = (fammm_tie){kept, tie[j].factor * between};
    return isnan(self->known[gone]) ? FAMMM_OK : fix(self, gone, self->known[gone], err);
}

/* The chart coordinate at which parameter k has that value. */
static double chart_value(const fammm_space *space, size_t k, double parameter)
{
    const fammm_term *term = fammm_cov_owner(space->cov, k);
    return is_polar(space, term) && is_scale(term, k)
               ? sqrt(parameter)
               : fammm_cov_coordinate(space->cov, k, parameter);
}

/* Give a number to whatever equals a parameter that has one, so that no equation is needed. */
static void spread_numbers(builder *self)
{
    for (size_t c = 0; c < self->count; c++) {
        const fammm_constraint number = self->list[c];
        bool changed = false;
        for (size_t e = 0; number.other == FAMMM_NONE && e < self->count; e++) {
            fammm_constraint *equal = &self->list[e];
            if (equal->other == FAMMM_NONE ||
                (equal->parameter != number.parameter && equal->other != number.parameter))
                continue;
            *equal = (fammm_constraint){equal->parameter + equal->other - number.parameter,
                                        FAMMM_NONE, number.value};
            changed = true;
        }
        if (changed)
            c = FAMMM_NONE; /* start again */
    }
}

static void choose_polar_terms(builder *self)
{
    fammm_space *space = self->space;
    for (size_t c = 0; c < self->count; c++) {
        const fammm_constraint *constraint = &self->list[c];
        if (constraint->other == FAMMM_NONE && constraint->value == 0.0)
            continue; /* a correlation of 0 is a covariance of 0 */
        const size_t sides[] = {constraint->parameter, constraint->other};
        for (size_t s = 0; s < 2 && sides[s] != FAMMM_NONE; s++) {
            const fammm_term *term = fammm_cov_owner(space->cov, sides[s]);
            if (term->pattern == &fammm_pattern_us && !is_scale(term, sides[s]))
                space->any_polar = space->is_polar[term - space->cov->terms] = true;
        }
    }
}

static fammm_status apply(builder *self, const fammm_constraint *constraint, fammm_error *err)
{
    fammm_space *space = self->space;
    const size_t k = constraint->parameter, l = constraint->other;
    if (l == FAMMM_NONE) {
        double lower, upper;
        fammm_cov_parameter_range(space->cov, k, &lower, &upper);
        if (constraint->value < lower)
            return fammm_fail(err, FAMMM_ERR_MODEL,
                              "the constraints make %s %g, but it cannot be below %g",
                              space->cov->parameter_names[k], constraint->value, lower);
        return fix(self, k, chart_value(space, k, constraint->value), err);
    }
    if (chart_value(space, k, 0.5) == chart_value(space, l, 0.5))
        return unite(self, k, l, 1.0, err);
    space->equations[space->n_equations++] = *constraint;
    return FAMMM_OK;
}

/* The coordinate of entry (a, b) of a term whose pattern is affine. */
static size_t entry_coordinate(const fammm_term *term, size_t a, size_t b)
{
    return term->first + fammm_term_scale_count(term) +
           term->pattern->correlation->index(term->q, a < b ? a : b, a < b ? b : a);
}

static bool column_vanishes(const builder *self, const fammm_term *term, size_t a)
{
    return known_value(self, term->first + (fammm_term_scale_count(term) > 1 ? a : 0)) == 0.0;
}

/* A correlation means nothing beside a variance of 0, so it is no parameter. */
static fammm_status fix_idle_correlations(builder *self, const fammm_term *term, fammm_error *err)
{
    size_t alive = 0;
    for (size_t a = 0; a < term->q; a++)
        alive += !column_vanishes(self, term, a);
    const size_t first = term->first + fammm_term_scale_count(term);
    for (size_t k = first; k < term->first + term->count; k++) {
        bool idle = alive < (term->time ? 1U : 2U);
        if (term->pattern == &fammm_pattern_us) {
            size_t a, b;
            fammm_pair_columns(term->q, k - first, &a, &b);
            idle = column_vanishes(self, term, a) || column_vanishes(self, term, b);
        }
        bool shared = false;
        for (size_t j = 0; idle && j < self->space->cov->n_theta; j++)
            shared |= j != k && self->space->tie[j].variable == self->space->tie[k].variable;
        if (idle && !shared && isnan(known_value(self, k)))
            FAMMM_TRY(fix(self, k, 0.0, err));
    }
    return FAMMM_OK;
}

/* A correlation of +-1 makes two columns one, so their other correlations agree. Saying so leaves
 * a cone with an interior. */
static fammm_status merge_equal_columns(builder *self, const fammm_term *term, fammm_error *err)
{
    for (size_t a = 0; a < term->q; a++) {
        for (size_t b = a + 1; b < term->q; b++) {
            const double sign = known_value(self, entry_coordinate(term, a, b));
            if (fabs(sign) != 1.0)
                continue;
            self->redundant[term->first + b] = true;
            for (size_t c = 0; c < term->q; c++)
                if (c != a && c != b && !column_vanishes(self, term, c))
                    FAMMM_TRY(unite(self, entry_coordinate(term, a, c),
                                    entry_coordinate(term, b, c), sign, err));
        }
    }
    return FAMMM_OK;
}

static fammm_status add_cone(builder *self, const fammm_term *term, fammm_error *err)
{
    fammm_space *space = self->space;
    const bool of_covariances = term->pattern == &fammm_pattern_us && !is_polar(space, term);
    size_t kept[FAMMM_MAX_COLUMNS], order = 0;
    for (size_t a = 0; a < term->q; a++) {
        bool coupled = false;
        for (size_t b = 0; b < term->q; b++)
            coupled |= b != a && known_value(self, entry_coordinate(term, a, b)) != 0.0;
        if (coupled && !(is_polar(space, term) && self->redundant[term->first + a]))
            kept[order++] = a;
    }
    if (order < (of_covariances ? 2U : 3U))
        return FAMMM_OK; /* the bounds say it all */
    size_t *entry = FAMMM_NEW(&space->arena, size_t, (order * order));
    if (!entry)
        return fammm_no_memory(err, "the parameter space");
    for (size_t b = 0; b < order; b++)
        for (size_t a = 0; a < order; a++)
            entry[a + b * order] = a != b           ? entry_coordinate(term, kept[a], kept[b])
                                   : of_covariances ? term->first + kept[a]
                                                    : FAMMM_NONE;
    space->cones[space->n_cones++] = (fammm_cone){term, order, entry};
    space->largest_cone = fammm_most(space->largest_cone, order);
    return FAMMM_OK;
}

static bool is_in_cone(const fammm_space *space, size_t k)
{
    for (size_t c = 0; c < space->n_cones; c++)
        for (size_t e = 0; e < space->cones[c].order * space->cones[c].order; e++)
            if (space->cones[c].entry[e] == k)
                return true;
    return false;
}

/* Replace classes by variables, each within the bounds of all its coordinates. */
static void number_variables(builder *self)
{
    fammm_space *space = self->space;
    for (size_t k = 0; k < space->cov->n_theta; k++) {
        fammm_tie *tie = &space->tie[k];
        if (!isnan(self->known[tie->variable])) {
            *tie = (fammm_tie){FAMMM_NONE, known_value(self, k) + 0.0};
            continue;
        }
        if (tie->variable == k) {
            tie->variable = space->n_variables++;
            space->lower[tie->variable] = -INFINITY;
            space->upper[tie->variable] = INFINITY;
        } else {
            tie->variable = space->tie[tie->variable].variable;
        }
        if (is_in_cone(space, k))
            continue;
        double lower, upper;
        fammm_cov_parameter_range(space->cov, k, &lower, &upper);
        space->lower[tie->variable] =
            fmax(space->lower[tie->variable], tie->factor > 0.0 ? lower : -upper);
        space->upper[tie->variable] =
            fmin(space->upper[tie->variable], tie->factor > 0.0 ? upper : -lower);
    }
}

/* A share of 0 or 1 is a set of zero variances, which the chart reaches exactly. */
static void pin(builder *self, size_t pinned, double value)
{
    fammm_space *space = self->space;
    if (pinned < space->cov->n_theta) {
        self->list[self->count++] = (fammm_constraint){pinned, FAMMM_NONE, value};
        return;
    }
    if (value > 0.0 && value < 1.0) {
        space->equations[space->n_equations++] = (fammm_equation){pinned, FAMMM_NONE, value};
        return;
    }
    for (size_t k = 0; k < space->cov->n_theta; k++) {
        bool is_own;
        if (fammm_share_holds(space->quantities, pinned, k, &is_own) && is_own == (value <= 0.0))
            self->list[self->count++] = (fammm_constraint){k, FAMMM_NONE, 0.0};
    }
}

static fammm_status build(builder *self, size_t pinned, double value, fammm_error *err)
{
    const fammm_cov *cov = self->space->cov;
    for (size_t k = 0; k < cov->n_theta; k++) {
        self->space->tie[k] = (fammm_tie){k, 1.0};
        self->known[k] = NAN;
    }
    for (size_t c = 0; c < cov->n_constraints; c++)
        FAMMM_TRY(
            fammm_constraint_parse(cov, cov->constraints[c], &self->list[self->count++], err));
    if (pinned != FAMMM_NONE)
        pin(self, pinned, value);
    spread_numbers(self);
    choose_polar_terms(self);
    for (size_t c = 0; c < self->count; c++)
        FAMMM_TRY(apply(self, &self->list[c], err));
    for (size_t t = 0; t < cov->n_terms; t++) {
        FAMMM_TRY(fix_idle_correlations(self, &cov->terms[t], err));
        if (self->space->is_polar[t])
            FAMMM_TRY(merge_equal_columns(self, &cov->terms[t], err));
    }
    for (size_t t = 0; t < cov->n_terms; t++)
        if (cov->terms[t].pattern->correlation && cov->terms[t].pattern->correlation->needs_cone)
            FAMMM_TRY(add_cone(self, &cov->terms[t], err));
    number_variables(self);
    return FAMMM_OK;
}

fammm_status fammm_space_new(const fammm_cov *cov, const fammm_quantities *quantities,
                             size_t pinned, double value, fammm_space **out, fammm_error *err)
{
    *out = nullptr;
    fammm_space *space = fammm_alloc(1, sizeof *space);
    if (!space)
        return fammm_no_memory(err, "the parameter space");
    fammm_arena *arena = &space->arena;
    space->cov = cov;
    space->quantities = quantities;
    space->is_polar = FAMMM_NEW(arena, bool, cov->n_terms);
    space->tie = FAMMM_NEW(arena, fammm_tie, cov->n_theta);
    space->lower = FAMMM_NEW(arena, double, cov->n_theta);
    space->upper = FAMMM_NEW(arena, double, cov->n_theta);
    space->cones = FAMMM_NEW(arena, fammm_cone, cov->n_terms);
    space->equations = FAMMM_NEW(arena, fammm_equation, cov->n_constraints + 1);
    builder self = {
        .space = space,
        .list = FAMMM_NEW(arena, fammm_constraint, cov->n_constraints + cov->n_theta),
        .known = FAMMM_NEW(arena, double, cov->n_theta),
        .redundant = FAMMM_NEW(arena, bool, cov->n_theta),
    };
    const fammm_status status = arena->failed ? fammm_no_memory(err, "the parameter space")
                                              : build(&self, pinned, value, err);
    if (status == FAMMM_OK)
        *out = space;
    else
        fammm_space_free(space);
    return status;
}

void fammm_space_free(fammm_space *space)
{
    if (!space)
        return;
    fammm_arena_release(&space->arena);
    fammm_free(space);
}

size_t fammm_space_dimension(const fammm_space *space)
{
    return space->n_variables > space->n_equations ? space->n_variables - space->n_equations : 0;
}

bool fammm_space_is_cone(const fammm_space *space)
{
    for (size_t k = 0; k < space->cov->n_theta; k++)
        if (fammm_space_is_fixed(space, k) && space->tie[k].factor != 0.0 &&
            is_scale(fammm_cov_owner(space->cov, k), k))
            return false;
    return true;
}

bool fammm_space_is_fixed(const fammm_space *space, size_t parameter)
{
    return space->tie[parameter].variable == FAMMM_NONE;
}
