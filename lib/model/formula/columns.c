/* Effects as the columns of a model matrix, with R's treatment contrasts and names. */
#include "core/memory.h"
#include "model/formula/frame.h"

/* How one effect is coded: each of its variables gives `size` columns, from level `first`. */
typedef struct coding {
    size_t order, columns;
    size_t entries; /* in a row: the combinations of the numeric variables' columns */
    const fammm_variable *variable[FAMMM_MAX_ORDER];
    size_t first[FAMMM_MAX_ORDER], size[FAMMM_MAX_ORDER];
} coding;

fammm_status fammm_frame_need_effects(fammm_frame *frame, const fammm_effects *effects)
{
    for (size_t v = 0; v < effects->variables.count; v++)
        FAMMM_TRY(fammm_frame_need(frame, effects->variables.item[v], FAMMM_AS_EITHER));
    for (size_t v = 0; v < effects->offsets.count; v++)
        FAMMM_TRY(fammm_frame_need(frame, effects->offsets.item[v]->first, FAMMM_AS_NUMBER));
    return FAMMM_OK;
}

static const char *effect_name(fammm_frame *frame, const coding *c)
{
    const char *name = "";
    for (size_t k = 0; k < c->order; k++)
        name =
            fammm_arena_format(&frame->arena, "%s%s%s", name, k ? ":" : "", c->variable[k]->name);
    return name;
}

/* Without an intercept, the first factor keeps all its levels: `spanned` says that is done. */
static coding code_effect(const fammm_effects *effects, size_t effect,
                          const fammm_variable *variables, size_t limit, bool *spanned)
{
    coding c = {.order = effects->effect[effect].order, .columns = 1, .entries = 1};
    for (size_t k = 0; k < c.order; k++) {
        c.variable[k] = &variables[effects->effect[effect].variable[k]];
        c.size[k] = c.variable[k]->width;
        if (!c.variable[k]->values) {
            c.first[k] = *spanned && fammm_effects_have_margin(effects, effect, k);
            c.size[k] = c.variable[k]->factor.count - c.first[k];
            *spanned = true;
        }
        c.columns = c.columns > limit ? c.columns : c.columns * c.size[k];
        c.entries *= c.variable[k]->width;
    }
    return c;
}

/* The first variable's levels vary fastest. */
static void name_columns(fammm_frame *frame, const coding *c, const char **names)
{
    for (size_t j = 0; j < c->columns; j++) {
        names[j] = "";
        for (size_t k = 0, rest = j; k < c->order; rest /= c->size[k++]) {
            const fammm_variable *v = c->variable[k];
            const size_t own = c->first[k] + rest % c->size[k];
            const char *level = !v->values     ? fammm_ids_id(v->factor.labels, own)
                                : v->width > 1 ? fammm_arena_format(&frame->arena, "%zu", own + 1)
                                               : "";
            names[j] = fammm_arena_format(&frame->arena, "%s%s%s%s", names[j], k ? ":" : "",
                                          v->name, level);
        }
    }
}

/* One combination of the numeric variables' columns, which gives a row at most one entry. */
static void fill_entries(size_t n, const coding *c, size_t combination, double *x)
{
    size_t own[FAMMM_MAX_ORDER];
    for (size_t k = 0; k < c->order; combination /= c->variable[k++]->width)
        own[k] = combination % c->variable[k]->width;
    for (size_t i = 0; i < n; i++) {
        double value = 1.0;
        size_t column = 0, stride = 1, k = 0;
        for (; k < c->order; stride *= c->size[k++]) {
            const fammm_variable *v = c->variable[k];
            const size_t place = v->values ? own[k] : (size_t)v->factor.level[i];
            if (place < c->first[k])
                break;
            column += stride * (place - c->first[k]);
            value *= v->values ? v->values[i + place * n] : 1.0;
        }
        if (k == c->order)
            x[i + column * n] = value;
    }
}

static fammm_status plan_columns(fammm_frame *frame, const fammm_effects *effects, size_t limit,
                                 coding *codings, size_t *count)
{
    fammm_variable *variables = FAMMM_NEW(&frame->arena, fammm_variable, effects->variables.count);
    if (!variables)
        return fammm_frame_no_memory(frame);
    for (size_t v = 0; v < effects->variables.count; v++)
        FAMMM_TRY(fammm_frame_variable(frame, effects->variables.item[v], FAMMM_AS_EITHER,
                                       &variables[v]));
    bool spanned = effects->intercept;
    *count = effects->intercept;
    for (size_t e = 0; e < effects->count; e++) {
        codings[e] = code_effect(effects, e, variables, limit, &spanned);
        *count += codings[e].columns;
        if (*count > limit)
            return fammm_fail(frame->err, FAMMM_ERR_LIMIT,
                              "%s has too many levels: the limit is %zu columns; a grouping "
                              "belongs right of a bar, as in (1 | group)",
                              effect_name(frame, &codings[e]), limit);
        if (!codings[e].columns)
            FAMMM_TRY(fammm_frame_note(
                frame, "the effect %s was dropped: a factor has one level in the rows used",
                effect_name(frame, &codings[e])));
    }
    return FAMMM_OK;
}

fammm_status fammm_frame_columns(fammm_frame *frame, const fammm_effects *effects, size_t limit,
                                 fammm_columns *out)
{
    const size_t n = frame->n;
    coding *codings = FAMMM_NEW(&frame->arena, coding, effects->count);
    *out = (fammm_columns){};
    if (!codings)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(plan_columns(frame, effects, limit, codings, &out->count));
    /* The design copies the columns. */
    FAMMM_TRY(fammm_memory_require(2.0 * (double)n * (double)out->count * sizeof(double), 0,
                                   frame->err, "a model matrix of %zu rows and %zu columns", n,
                                   out->count));
    out->names = FAMMM_NEW(&frame->arena, const char *, out->count);
    out->x = FAMMM_NEW(&frame->arena, double, (out->count * n));
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    if (effects->intercept)
        out->names[0] = "(Intercept)";
    for (size_t i = 0; effects->intercept && i < n; i++)
        out->x[i] = 1.0;
    for (size_t e = 0, j = effects->intercept; e < effects->count; j += codings[e++].columns) {
        name_columns(frame, &codings[e], out->names + j);
        for (size_t entry = 0; codings[e].columns && entry < codings[e].entries; entry++)
            fill_entries(n, &codings[e], entry, out->x + j * n);
    }
    return frame->arena.failed ? fammm_frame_no_memory(frame) : FAMMM_OK;
}
