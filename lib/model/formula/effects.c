/* Expanding + - : * / ^ and %in% into a list of effects, by R's rules. */
#include "core/error.h"
#include "model/formula/syntax.h"

#include <math.h>
#include <string.h>

/* Comparisons of effects: ample for FAMMM_MAX_EFFECTS, and well under a second. */
static constexpr size_t WORK_LIMIT = 100000000;

typedef struct list {
    size_t count;
    fammm_formula_effect *effect;
} list;

typedef struct expansion {
    fammm_effects out;
    size_t work;
    fammm_arena *arena;
    fammm_error *err;
} expansion;

static fammm_status expand(expansion *e, const fammm_node *node, bool negated, bool top, list *to);

static fammm_status too_many(expansion *e)
{
    return fammm_fail(
        e->err, FAMMM_ERR_LIMIT,
        "the formula expands beyond the limit of %d terms, of up to %d variables each",
        FAMMM_MAX_EFFECTS, FAMMM_MAX_ORDER);
}

/* An array with room for one more item. It moves when its count reaches a power of two. */
static void *with_room(expansion *e, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = fammm_arena_alloc(e->arena, count ? 2 * count : 1, size);
    if (larger && count)
        memcpy(larger, array, count * size);
    return larger;
}

static fammm_status add_node(expansion *e, fammm_node_list *nodes, const fammm_node *node)
{
    if (nodes->count == FAMMM_MAX_EFFECTS)
        return too_many(e);
    nodes->item = with_room(e, (void *)nodes->item, nodes->count, sizeof(const fammm_node *));
    if (!nodes->item)
        return fammm_no_memory(e->err, "the formula");
    nodes->item[nodes->count++] = node;
    return FAMMM_OK;
}

/* Add an effect unless it is there, or remove it. */
static fammm_status include(expansion *e, const fammm_formula_effect *effect, bool negated,
                            list *to)
{
    size_t at = 0;
    while (at < to->count && memcmp(&to->effect[at], effect, sizeof *effect) != 0)
        at++;
    e->work += at + 100;
    if (e->work > WORK_LIMIT || at == FAMMM_MAX_EFFECTS)
        return too_many(e);
    if (negated && at < to->count)
        memmove(to->effect + at, to->effect + at + 1, (--to->count - at) * sizeof *effect);
    if (negated || at < to->count)
        return FAMMM_OK;
    to->effect = with_room(e, to->effect, to->count, sizeof *effect);
    if (!to->effect)
        return fammm_no_memory(e->err, "the formula");
    to->effect[to->count++] = *effect;
    return FAMMM_OK;
}

static fammm_status include_all(expansion *e, const list *from, bool negated, list *to)
{
    for (size_t i = 0; i < from->count; i++)
        FAMMM_TRY(include(e, &from->effect[i], negated, to));
    return FAMMM_OK;
}

static fammm_status unite(expansion *e, const fammm_formula_effect *from, fammm_formula_effect *to)
{
    for (size_t k = 0; k < from->order; k++) {
        size_t at = 0;
        while (at < to->order && to->variable[at] < from->variable[k])
            at++;
        if (at < to->order && to->variable[at] == from->variable[k])
            continue;
        if (to->order == FAMMM_MAX_ORDER)
            return too_many(e);
        memmove(to->variable + at + 1, to->variable + at,
                (to->order++ - at) * sizeof *to->variable);
        to->variable[at] = from->variable[k];
    }
    return FAMMM_OK;
}

/* Every effect of `a` with every effect of `b`. */
static fammm_status cross(expansion *e, const list *a, const list *b, list *to)
{
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            fammm_formula_effect both = a->effect[i];
            FAMMM_TRY(unite(e, &b->effect[j], &both));
            FAMMM_TRY(include(e, &both, false, to));
        }
    }
    return FAMMM_OK;
}

/* Each effect of `inner` with all the variables of `outer`. */
static fammm_status nest(expansion *e, const list *inner, const list *outer, list *to)
{
    fammm_formula_effect all = {};
    for (size_t i = 0; i < outer->count; i++)
        FAMMM_TRY(unite(e, &outer->effect[i], &all));
    return cross(e, inner, &(list){1, &all}, to);
}

static fammm_status raise_to(expansion *e, const list *base, const fammm_node *node, list *to)
{
    const fammm_node *power = node->first->next;
    if (power->kind != FAMMM_NODE_NUMBER || power->number < 1 ||
        power->number != floor(power->number) || base->count < 2)
        return fammm_fail(e->err, FAMMM_ERR_MODEL,
                          "in a formula, (a + b)^2 means interactions; for a power write I(%s)",
                          node->text);
    *to = *base;
    for (int order = 1; order < power->number && order <= FAMMM_MAX_ORDER; order++) {
        list higher = {};
        FAMMM_TRY(cross(e, base, to, &higher));
        *to = higher;
    }
    return FAMMM_OK;
}

static fammm_status expand_operator(expansion *e, const fammm_node *node, list *to)
{
    list left = {}, right = {};
    if (!strchr("^*/:%", *node->name))
        return fammm_fail(e->err, FAMMM_ERR_MODEL, "'%s' must be written %s(%s)", node->text,
                          fammm_node_is_bar(node) ? "as a term in parentheses, " : "I", node->text);
    FAMMM_TRY(expand(e, node->first, false, false, &left));
    if (*node->name == '^')
        return raise_to(e, &left, node, to);
    FAMMM_TRY(expand(e, node->first->next, false, false, &right));
    if (*node->name == '%')
        return nest(e, &left, &right, to);
    if (*node->name != ':')
        FAMMM_TRY(include_all(e, &left, false, to));
    if (*node->name == '/')
        return nest(e, &right, &left, to);
    if (*node->name == '*')
        FAMMM_TRY(include_all(e, &right, false, to));
    return cross(e, &left, &right, to);
}

static fammm_status expand_variable(expansion *e, const fammm_node *node, bool negated, list *to)
{
    fammm_node_list *variables = &e->out.variables;
    size_t at = 0;
    while (at < variables->count && strcmp(variables->item[at]->text, node->text) != 0)
        at++;
    e->work += at;
    if (at == variables->count)
        FAMMM_TRY(add_node(e, variables, node));
    return include(e, &(fammm_formula_effect){1, {(uint16_t)at}}, negated, to);
}

/* Where a random term or an offset goes; NULL for anything else. */
static fammm_node_list *special_list(expansion *e, const fammm_node *node)
{
    if (fammm_node_is_call(node, "offset") && !node->first->next)
        return &e->out.offsets;
    if ((node->kind == FAMMM_NODE_CALL || node->kind == FAMMM_NODE_PARENTHESES) &&
        fammm_node_is_bar(node->first))
        return &e->out.random;
    return nullptr;
}

/* `top` is false inside a product, or in parentheses that are subtracted. */
static fammm_status expand(expansion *e, const fammm_node *node, bool negated, bool top, list *to)
{
    list inner = {};
    fammm_node_list *special = special_list(e, node);
    if (special && (negated || !top))
        return fammm_fail(e->err, FAMMM_ERR_MODEL, "%s can only be added to a model", node->text);
    if (special)
        return add_node(e, special, node);
    switch (node->kind) {
    case FAMMM_NODE_NUMBER:
        if (!top || (node->number != 0 && node->number != 1))
            return fammm_fail(e->err, FAMMM_ERR_MODEL,
                              "the number %s is not a term; arithmetic goes inside I()",
                              node->text);
        e->out.intercept = (node->number == 1) != negated;
        return FAMMM_OK;
    case FAMMM_NODE_SUM:
        for (const fammm_node *operand = node->first; operand; operand = operand->next)
            FAMMM_TRY(expand(e, operand, negated != operand->negated, top, to));
        return FAMMM_OK;
    case FAMMM_NODE_PARENTHESES:
        FAMMM_TRY(expand(e, node->first, false, top && !negated, &inner));
        return include_all(e, &inner, negated, to);
    case FAMMM_NODE_OPERATOR:
        FAMMM_TRY(expand_operator(e, node, &inner));
        return include_all(e, &inner, negated, to);
    default:
        return expand_variable(e, node, negated, to);
    }
}

fammm_status fammm_effects_expand(const fammm_node *node, fammm_arena *arena, fammm_effects *out,
                                  fammm_error *err)
{
    expansion e = {.out.intercept = true, .arena = arena, .err = err};
    list all = {};
    FAMMM_TRY(expand(&e, node, false, true, &all));
    *out = e.out;
    out->effect = FAMMM_NEW(arena, fammm_formula_effect, all.count);
    if (!out->effect)
        return fammm_no_memory(err, "the formula");
    for (size_t order = 1; order <= FAMMM_MAX_ORDER; order++)
        for (size_t i = 0; i < all.count; i++)
            if (all.effect[i].order == order)
                out->effect[out->count++] = all.effect[i];
    return FAMMM_OK;
}

bool fammm_effects_have_margin(const fammm_effects *effects, size_t effect, size_t position)
{
    const fammm_formula_effect *whole = &effects->effect[effect];
    for (size_t i = 0; i < effect; i++) {
        const fammm_formula_effect *earlier = &effects->effect[i];
        size_t shared = 0;
        for (size_t k = 0, at = 0; k < whole->order; k++) {
            while (at < earlier->order && earlier->variable[at] < whole->variable[k])
                at++;
            shared +=
                k != position && at < earlier->order && earlier->variable[at] == whole->variable[k];
        }
        if (shared + 1 == whole->order)
            return true;
    }
    return whole->order == 1;
}
