/* Adding a formula's term to a covariance structure, through the public builder calls. */
#include "model/cov.h"
#include "core/cell.h"
#include "model/formula/random.h"
#include "model/occasions.h"

#include <math.h>

static fammm_status find_levels(fammm_frame *frame, const fammm_random_term *term,
                                fammm_factor *out)
{
    if (term->matrix) {
        *out = (fammm_factor){.level = FAMMM_NEW(&frame->arena, int64_t, frame->n)};
        if (!out->level)
            return fammm_frame_no_memory(frame);
        for (size_t i = 0; i < frame->n; i++)
            out->level[i] = term->position[term->groups[0]->level[frame->rows[i]]];
        return FAMMM_OK;
    }
    FAMMM_TRY(fammm_frame_groups(frame, term->groups[0], out));
    for (size_t k = 1; k < term->n_groups; k++) {
        fammm_factor outer = *out, inner;
        FAMMM_TRY(fammm_frame_groups(frame, term->groups[k], &inner));
        FAMMM_TRY(fammm_frame_cross(frame, &outer, &inner, out));
    }
    return FAMMM_OK;
}

/* Two rows of one group and visit would have the same residual. */
static fammm_status refuse_repeats(fammm_frame *frame, const fammm_random_term *term,
                                   const fammm_factor *groups, const fammm_variable *visit)
{
    if (!term->is_residual || !groups->level)
        return FAMMM_OK;
    fammm_occasion *all = fammm_alloc(frame->n, sizeof *all);
    if (!all)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < frame->n; i++)
        all[i] =
            (fammm_occasion){(int32_t)groups->level[i], (int32_t)i,
                             visit->values ? visit->values[i] : (double)visit->factor.level[i]};
    const fammm_occasion *repeat = fammm_occasions_sort(frame->n, all);
    const fammm_occasion found = repeat ? *repeat : (fammm_occasion){.row = -1};
    fammm_free(all);
    if (found.row < 0)
        return FAMMM_OK;
    return fammm_frame_refuse(
        frame, term->effects.variables.item[0], found.row,
        fammm_arena_format(&frame->arena, "repeats within '%s', which the residual %s cannot allow",
                           fammm_ids_id(groups->labels, found.group), term->text));
}

static bool has_lags(const fammm_random_term *term)
{
    return term->pattern &&
           (strncmp(term->pattern, "ar", 2) == 0 || strncmp(term->pattern, "toep", 4) == 0);
}

/* Lags count levels, so say what the order is where it may surprise: v10 sorts before v2. */
static fammm_status note_order(fammm_frame *frame, const fammm_random_term *term,
                               const fammm_factor *f)
{
    constexpr int MAX_SHOWN = 12;
    const char *order = "";
    bool same_length = true, numeric = true;
    for (size_t l = 0; l < f->count; l++) {
        const char *label = fammm_ids_id(f->labels, l);
        double value;
        numeric &= fammm_cell_number(label, &value);
        same_length &= strlen(label) == strlen(fammm_ids_id(f->labels, 0));
        if (l <= MAX_SHOWN)
            order = fammm_arena_format(&frame->arena, "%s%s%s", order, l ? ", " : "",
                                       l < MAX_SHOWN ? label : "...");
    }
    return numeric || same_length
               ? FAMMM_OK
               : fammm_frame_note(frame, "the lags of %s follow the order %s", term->text, order);
}

/* A visit that is in the table, but in none of the rows used, still lengthens ar1's lags. */
static fammm_status keep_missed_visits(fammm_frame *frame, const fammm_random_term *term,
                                       fammm_factor *f)
{
    const fammm_node *node =
        fammm_node_is_factor(term->single) ? term->single->first : term->single;
    fammm_input *input;
    fammm_factor all;
    if (node->kind != FAMMM_NODE_NAME || frame->n == frame->table->n_rows)
        return FAMMM_OK;
    FAMMM_TRY(fammm_frame_named(frame, node->name, &input));
    FAMMM_TRY(fammm_frame_factor(frame, input, true, &all));
    int64_t first = all.level[0], last = first;
    for (size_t i = 0; i < frame->n; i++) {
        first = all.level[i] < first ? all.level[i] : first;
        last = all.level[i] > last ? all.level[i] : last;
    }
    if ((size_t)(last - first) < f->count)
        return FAMMM_OK;
    if (!fammm_random_term_has_pattern(term, "ar1"))
        return fammm_frame_note(frame, "%s has a level with no rows left, which %s does not count",
                                node->text, term->text);
    *f = all;
    return FAMMM_OK;
}

static fammm_status set_factor(fammm_frame *frame, const fammm_random_term *term,
                               fammm_variable *visit, fammm_cov *cov)
{
    const fammm_factor *f = &visit->factor;
    if (has_lags(term)) {
        FAMMM_TRY(keep_missed_visits(frame, term, &visit->factor));
        FAMMM_TRY(note_order(frame, term, f));
    }
    if (f->count > FAMMM_MAX_COLUMNS)
        return fammm_fail(frame->err, FAMMM_ERR_LIMIT,
                          "%s: %s has %zu levels, over the limit of %d; for times there is car1",
                          term->text, visit->name, f->count, FAMMM_MAX_COLUMNS);
    const char **names = FAMMM_NEW(&frame->arena, const char *, f->count);
    for (size_t l = 0; names && l < f->count; l++)
        names[l] =
            fammm_arena_format(&frame->arena, "%s%s", visit->name, fammm_ids_id(f->labels, l));
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    return fammm_cov_set_factor(cov, term->name, f->count, f->level, names, frame->err);
}

/* Sex coded 1/2 is a slope to lme4 too, but is seldom meant as one. */
static fammm_status note_coded_groups(fammm_frame *frame, const fammm_random_term *term,
                                      const double *x)
{
    for (size_t i = 0; i < frame->n; i++)
        if (x[i] < 1 || x[i] > 9 || x[i] != floor(x[i]))
            return FAMMM_OK;
    return fammm_frame_note(frame,
                            "in %s, %s is a number; for one column a level, write factor(%s)",
                            term->text, term->single->text, term->single->text);
}

static fammm_status set_single(fammm_frame *frame, const fammm_random_term *term,
                               const fammm_factor *groups, fammm_cov *cov)
{
    fammm_variable v;
    FAMMM_TRY(fammm_frame_variable(frame, term->single, term->role, &v));
    FAMMM_TRY(refuse_repeats(frame, term, groups, &v));
    if (fammm_random_term_has_pattern(term, "car1"))
        return fammm_cov_set_pattern(cov, term->name, "car1", v.values, frame->err);
    if (!v.values)
        return set_factor(frame, term, &v, cov);
    FAMMM_TRY(note_coded_groups(frame, term, v.values));
    return fammm_cov_set_columns(cov, term->name, 1, v.values, &v.name, frame->err);
}

/* Columns with a single 1 in each row, as of `0 + sex:trait`, are the levels of one factor. */
static bool find_indicators(size_t n, const fammm_columns *z, int64_t *column)
{
    for (size_t i = 0; i < n; i++) {
        size_t ones = 0;
        for (size_t j = 0; j < z->count; j++) {
            if (z->x[i + j * n] == 0)
                continue;
            ones += z->x[i + j * n] == 1 ? 1 : 2;
            column[i] = (int64_t)j;
        }
        if (ones != 1)
            return false;
    }
    return true;
}

static fammm_status set_columns(fammm_frame *frame, const fammm_random_term *term,
                                const fammm_factor *groups, fammm_cov *cov)
{
    fammm_columns z;
    fammm_variable cell = {.factor.level = FAMMM_NEW(&frame->arena, int64_t, frame->n)};
    if (!cell.factor.level)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_frame_columns(frame, &term->effects, FAMMM_MAX_COLUMNS, &z));
    if (term->effects.intercept || !find_indicators(frame->n, &z, cell.factor.level))
        return fammm_cov_set_columns(cov, term->name, z.count, z.x, z.names, frame->err);
    FAMMM_TRY(refuse_repeats(frame, term, groups, &cell));
    return fammm_cov_set_factor(cov, term->name, z.count, cell.factor.level, z.names, frame->err);
}

fammm_status fammm_random_term_add(fammm_frame *frame, const fammm_random_term *term,
                                   fammm_cov *cov)
{
    fammm_error *err = frame->err;
    fammm_factor groups = {};
    if (term->n_groups) {
        FAMMM_TRY(find_levels(frame, term, &groups));
        FAMMM_TRY(term->is_residual
                      ? fammm_cov_set_levels(cov, "residual", groups.level, nullptr, err)
                      : fammm_cov_add_term(cov, term->name, groups.level, term->matrix, err));
    }
    if (groups.labels && !term->is_residual)
        FAMMM_TRY(fammm_cov_set_levels(cov, term->name, nullptr, groups.labels, err));
    if (term->single)
        FAMMM_TRY(set_single(frame, term, &groups, cov));
    else if (term->effects.count)
        FAMMM_TRY(set_columns(frame, term, &groups, cov));
    if (!term->pattern || fammm_random_term_has_pattern(term, "car1"))
        return FAMMM_OK;
    return fammm_cov_set_pattern(cov, term->name, term->pattern, nullptr, err);
}
