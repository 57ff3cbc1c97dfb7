/* From the syntax of random terms to a list of named terms. */
#include "model/formula/random.h"

static constexpr int MAX_TERMS = 500;

/* What a pattern takes left of the bar. Any other pattern is over a factor's levels. */
static bool takes_any_columns(const fammm_random_term *term)
{
    return !term->pattern || fammm_random_term_has_pattern(term, "us") ||
           fammm_random_term_has_pattern(term, "diag");
}

bool fammm_random_term_has_pattern(const fammm_random_term *term, const char *pattern)
{
    return term->pattern && strcmp(term->pattern, pattern) == 0;
}

static fammm_status refuse(fammm_frame *frame, const fammm_random_term *term, const char *problem)
{
    return fammm_fail(frame->err, FAMMM_ERR_MODEL, "%.120s: %s", term->text, problem);
}

static fammm_status parse_columns(fammm_frame *frame, const fammm_node *left,
                                  fammm_random_term *term)
{
    const fammm_effects *effects = &term->effects;
    FAMMM_TRY(fammm_effects_expand(left, &frame->arena, &term->effects, frame->err));
    if (effects->offsets.count || effects->random.count)
        return refuse(frame, term, "only effects can stand left of the bar");
    if (!effects->count && !effects->intercept)
        return refuse(frame, term, "it has no columns");
    const fammm_node *only = effects->count == 1 && effects->effect->order == 1
                                 ? effects->variables.item[effects->effect->variable[0]]
                                 : nullptr;
    if (fammm_random_term_has_pattern(term, "car1")) {
        term->single = only;
        term->role = FAMMM_AS_NUMBER;
        return only ? FAMMM_OK : refuse(frame, term, "write one time, as in car1(age | id)");
    }
    term->single = effects->intercept ? nullptr : only;
    term->role = takes_any_columns(term) && !term->is_residual ? FAMMM_AS_EITHER : FAMMM_AS_FACTOR;
    if (only && term->role == FAMMM_AS_EITHER && fammm_node_is_call(only, "poly"))
        term->single = nullptr; /* it has several columns */
    if (effects->intercept && (!takes_any_columns(term) || term->is_residual))
        return refuse(frame, term, "write 0 + before a factor, as in ar1(0 + visit | id)");
    return FAMMM_OK;
}

static fammm_status parse_group(fammm_frame *frame, const fammm_node *node, fammm_random_term *term)
{
    if (fammm_node_is_call(node, "gr")) {
        const fammm_node *cov = node->first->next;
        if (cov && (cov->next || cov->kind != FAMMM_NODE_NAME ||
                    (cov->keyword && strcmp(cov->keyword, "cov") != 0)))
            return refuse(frame, term, "write gr(column, cov = matrix)");
        if (cov)
            term->matrix_name = cov->name;
        node = node->first;
    }
    if (fammm_node_is_factor(node))
        node = node->first;
    if (node->kind != FAMMM_NODE_NAME)
        return refuse(frame, term, "a group is a column, a:b, a/b or gr(column, cov = matrix)");
    term->group_names[term->n_groups++] = node->name;
    term->name = term->name ? fammm_arena_format(&frame->arena, "%s:%s", term->name, node->name)
                            : node->name;
    return FAMMM_OK;
}

static bool is_taken(const fammm_random_term *terms, const char *name)
{
    for (; terms; terms = terms->next)
        if (strcmp(terms->name, name) == 0)
            return true;
    return strcmp(name, "residual") == 0;
}

static fammm_status append(fammm_frame *frame, fammm_random_term term, fammm_random_term **terms)
{
    fammm_arena *arena = &frame->arena;
    if (term.matrix_name && (term.n_groups > 1 || term.is_residual))
        return refuse(frame, &term,
                      "a matrix needs one column as its group, and no residual has one");
    if (term.matrix_name)
        term.name = fammm_arena_format(arena, "%s.%s", term.name, term.matrix_name);
    const char *base = term.name;
    for (size_t repeat = 2; !term.is_residual && !arena->failed && is_taken(*terms, term.name);)
        term.name = fammm_arena_format(arena, "%s.%zu", base, repeat++);
    if (term.is_residual)
        term.name = "residual";
    size_t count = 0;
    for (; *terms; count++)
        terms = &(*terms)->next;
    if (count == MAX_TERMS)
        return fammm_fail(frame->err, FAMMM_ERR_LIMIT, "more than the limit of %d random terms",
                          MAX_TERMS);
    *terms = arena->failed ? nullptr : FAMMM_NEW(arena, fammm_random_term, 1);
    if (!*terms)
        return fammm_frame_no_memory(frame);
    **terms = term;
    return FAMMM_OK;
}

/* One term for each effect that the group expands to: a/b gives a and a:b. */
static fammm_status parse_groups(fammm_frame *frame, const fammm_node *right,
                                 const fammm_random_term *shared, fammm_random_term **terms)
{
    fammm_effects groups;
    FAMMM_TRY(fammm_effects_expand(right, &frame->arena, &groups, frame->err));
    if (!groups.count || groups.offsets.count || groups.random.count ||
        (shared->is_residual && groups.count > 1))
        return refuse(frame, shared, "expected one group right of the bar");
    for (const fammm_formula_effect *g = groups.effect; g < groups.effect + groups.count; g++) {
        fammm_random_term term = *shared;
        for (size_t k = 0; k < g->order; k++)
            FAMMM_TRY(parse_group(frame, groups.variables.item[g->variable[k]], &term));
        if (term.is_residual && fammm_random_term_has_pattern(&term, "diag"))
            term.n_groups = 0; /* nothing covaries */
        FAMMM_TRY(append(frame, term, terms));
    }
    return FAMMM_OK;
}

static fammm_status parse_term(fammm_frame *frame, const fammm_node *node, bool is_residual,
                               fammm_random_term **terms)
{
    fammm_random_term term = {.text = node->text, .is_residual = is_residual};
    if (node->kind == FAMMM_NODE_CALL) {
        if (node->first->next)
            return refuse(frame, &term, "a pattern takes one argument");
        term.pattern = node->name;
        node = node->first;
    }
    node = fammm_node_unwrap(node);
    if (fammm_node_is_operator(node, "||")) {
        if (term.pattern)
            return refuse(frame, &term, "use a pattern or ||, not both");
        term.pattern = "diag";
    }
    if (fammm_node_is_bar(node)) {
        FAMMM_TRY(parse_columns(frame, node->first, &term));
        return parse_groups(frame, node->first->next, &term, terms);
    }
    if (!fammm_random_term_has_pattern(&term, "diag"))
        return refuse(frame, &term, "a residual is like diag(0 + sex) or ar1(0 + visit | id)");
    FAMMM_TRY(parse_columns(frame, node, &term));
    return append(frame, term, terms);
}

fammm_status fammm_random_term_parse(fammm_frame *frame, const fammm_node_list *nodes,
                                     fammm_random_term **terms)
{
    const char *text = fammm_formula_option(frame->options, FAMMM_FORMULA_RESIDUAL);
    const fammm_node *residual;
    for (size_t t = 0; t < nodes->count; t++)
        FAMMM_TRY(parse_term(frame, nodes->item[t], false, terms));
    if (!text)
        return FAMMM_OK;
    FAMMM_TRY(fammm_formula_parse(text, &frame->arena, nullptr, &residual, frame->err));
    if (residual->kind == FAMMM_NODE_NUMBER && residual->number == 1)
        return FAMMM_OK; /* the default, spelt out */
    if (frame->options->family != FAMMM_GAUSSIAN)
        return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                          "only a Gaussian trait has a residual; add %s to the formula instead",
                          residual->text);
    return parse_term(frame, residual, true, terms);
}

void fammm_random_term_release(fammm_random_term *terms)
{
    for (; terms; terms = terms->next)
        fammm_matrix_free(terms->matrix);
}
