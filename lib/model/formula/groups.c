/* A term's groups: loading them, and finding them in its matrix. */
#include "linalg/matrix_build.h"
#include "model/formula/random.h"

static constexpr int MAX_NAMED = 5;

static fammm_status load_matrix(fammm_frame *frame, fammm_random_term *term)
{
    FAMMM_TRY(fammm_formula_matrix(frame->options, term->matrix_name, &term->matrix, frame->err));
    if (!fammm_matrix_ids(term->matrix))
        return fammm_fail(frame->err, FAMMM_ERR_ARGUMENT, "the matrix %s has no IDs to match by",
                          term->matrix_name);
    return FAMMM_OK;
}

static bool is_keyed_by_family(const fammm_frame *frame, const fammm_column *column)
{
    for (const fammm_input *input = frame->inputs; input; input = input->next)
        if (input->column == column && input->family)
            return true;
    return false;
}

/* The family is part of the key for people, and for whatever a matrix lists by family. */
static fammm_status load_groups(fammm_frame *frame, fammm_random_term *term)
{
    const bool by_family = term->matrix && fammm_ids_repeat(fammm_matrix_ids(term->matrix));
    bool has_people = false, has_family = false;
    for (size_t k = 0; k < term->n_groups; k++) {
        const fammm_column *column;
        FAMMM_TRY(fammm_table_require(frame->table, term->group_names[k], &column, frame->err));
        const bool is_people = is_keyed_by_family(frame, column);
        const bool keyed = term->n_groups == 1 && (is_people || by_family);
        has_people |= is_people;
        has_family |= column == frame->family;
        FAMMM_TRY(
            fammm_frame_input(frame, column, keyed ? frame->family_id : nullptr, &term->groups[k]));
    }
    if (has_people && !has_family && frame->family_id && term->n_groups > 1)
        FAMMM_TRY(
            fammm_frame_input(frame, frame->family_id, nullptr, &term->groups[term->n_groups++]));
    for (size_t k = 0; k < term->n_groups; k++)
        FAMMM_TRY(fammm_input_need(frame, term->groups[k], FAMMM_AS_FACTOR));
    return FAMMM_OK;
}

fammm_status fammm_random_term_need(fammm_frame *frame, fammm_random_term *term)
{
    FAMMM_TRY(term->single ? fammm_frame_need(frame, term->single, term->role)
                           : fammm_frame_need_effects(frame, &term->effects));
    if (term->matrix_name)
        FAMMM_TRY(load_matrix(frame, term));
    return load_groups(frame, term);
}

/* Those in use whom the matrix lacks. */
static fammm_status list_absent(fammm_frame *frame, const fammm_random_term *term,
                                fammm_ids **absent)
{
    const fammm_input *group = term->groups[0];
    FAMMM_TRY(fammm_frame_list(frame, fammm_ids_has_families(group->labels), absent));
    for (size_t i = 0; i < frame->n; i++) {
        const int32_t level = group->level[frame->rows[i]];
        if (term->position[level] == FAMMM_ABSENT)
            FAMMM_TRY(fammm_ids_intern(*absent, fammm_ids_family(group->labels, level),
                                       fammm_ids_id(group->labels, level), &(int32_t){0},
                                       frame->err));
    }
    return FAMMM_OK;
}

static const char *name_some(fammm_frame *frame, const fammm_ids *ids)
{
    const char *names = "";
    for (size_t i = 0; i < fammm_ids_count(ids) && i < MAX_NAMED; i++) {
        const char *family = fammm_ids_family(ids, i);
        names = fammm_arena_format(&frame->arena, "%s%s'%.12s%s%.24s'", names, i ? ", " : "",
                                   family ? family : "", family ? " " : "", fammm_ids_id(ids, i));
    }
    return fammm_ids_count(ids) <= MAX_NAMED
               ? names
               : fammm_arena_format(&frame->arena, "%s and %zu more", names,
                                    fammm_ids_count(ids) - MAX_NAMED);
}

static fammm_status append_ids(fammm_frame *frame, const fammm_ids *from, fammm_ids *to)
{
    for (size_t i = 0; i < fammm_ids_count(from); i++) {
        const char *family = fammm_ids_family(from, i);
        FAMMM_TRY(fammm_ids_intern(to, family ? family : "0", fammm_ids_id(from, i), &(int32_t){0},
                                   frame->err));
    }
    return FAMMM_OK;
}

static fammm_status add_unrelated(fammm_frame *frame, fammm_random_term *term,
                                  const fammm_ids *absent)
{
    const fammm_ids *known = fammm_matrix_ids(term->matrix);
    fammm_ids *longer;
    fammm_matrix *extended;
    FAMMM_TRY(fammm_frame_list(frame, fammm_ids_has_families(known), &longer));
    FAMMM_TRY(append_ids(frame, known, longer));
    FAMMM_TRY(append_ids(frame, absent, longer));
    FAMMM_TRY(fammm_matrix_extend(term->matrix, longer, &extended, frame->err));
    fammm_matrix_free(term->matrix);
    term->matrix = extended;
    return fammm_ids_match(term->groups[0]->labels, longer, term->matrix_name, term->position,
                           frame->err);
}

/* The pairs without an estimate whose two levels are both in use. Arrays are by matrix row. */
typedef struct gaps {
    size_t count;
    fammm_pair example;
    bool *used, *leaving;
    size_t *degree; /* how many such pairs each is in */
} gaps;

static void find_gaps(const fammm_pairs *unknown, gaps *g)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t k = 0; k < unknown->count; k++) {
            const fammm_pair p = unknown->pair[k];
            if (!g->used[p.row] || !g->used[p.column])
                continue;
            if (pass == 0) {
                g->example = g->count++ ? g->example : p;
                g->degree[p.row]++;
                g->degree[p.column]++;
            } else { /* both leave on a tie, so that no order matters */
                g->leaving[p.row] |= g->degree[p.row] >= g->degree[p.column];
                g->leaving[p.column] |= g->degree[p.column] >= g->degree[p.row];
            }
        }
}

static int64_t matrix_row(const fammm_frame *frame, const fammm_random_term *term, size_t i)
{
    return term->position[term->groups[0]->level[frame->rows[i]]];
}

static fammm_status settle_gaps(fammm_frame *frame, const fammm_random_term *term, const gaps *g,
                                const char *matrix)
{
    const fammm_ids *ids = fammm_matrix_ids(term->matrix);
    const char *pairs = fammm_arena_format(
        &frame->arena, "%zu pair%s of those analysed, such as '%.24s' and '%.24s'", g->count,
        g->count == 1 ? "" : "s", fammm_ids_id(ids, g->example.row),
        fammm_ids_id(ids, g->example.column));
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    if (frame->options->unmatched == FAMMM_UNMATCHED_UNRELATED)
        return fammm_frame_note(frame, "taken as unrelated, for having no estimate in %s: %s",
                                matrix, pairs);
    if (frame->options->unmatched != FAMMM_UNMATCHED_DROP)
        return fammm_fail(frame->err, FAMMM_ERR_DATA,
                          "%s has nan or -inf, as from too few heterozygous calls, for %s; set the "
                          "unmatched option to unrelated or drop",
                          matrix, pairs);
    for (size_t i = 0; i < frame->n; i++)
        frame->leaving[frame->rows[i]] =
            matrix_row(frame, term, i) >= 0 && g->leaving[matrix_row(frame, term, i)];
    return fammm_frame_drop(
        frame,
        fammm_arena_format(&frame->arena, "for lacking estimates in %s (%s)", matrix, pairs));
}

static fammm_status check_unknown_pairs(fammm_frame *frame, const fammm_random_term *term,
                                        const char *matrix)
{
    const fammm_pairs *unknown = fammm_matrix_unknown(term->matrix);
    const size_t n = fammm_matrix_order(term->matrix);
    if (!unknown->count)
        return FAMMM_OK;
    gaps g = {.used = FAMMM_NEW(&frame->arena, bool, n),
              .leaving = FAMMM_NEW(&frame->arena, bool, n),
              .degree = FAMMM_NEW(&frame->arena, size_t, n)};
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < frame->n; i++)
        if (matrix_row(frame, term, i) >= 0)
            g.used[matrix_row(frame, term, i)] = true;
    find_gaps(unknown, &g);
    if (g.count)
        return settle_gaps(frame, term, &g, matrix);
    return fammm_frame_note(frame,
                            "the pairs that %s has no estimate for (%zu) are not among those "
                            "analysed; BLUPs of others take them as unrelated",
                            matrix, unknown->count);
}

fammm_status fammm_random_term_match(fammm_frame *frame, fammm_random_term *term)
{
    const fammm_input *group = term->groups[0];
    const char *matrix = fammm_arena_format(&frame->arena, "the matrix %s", term->matrix_name);
    fammm_ids *absent;
    term->position = FAMMM_NEW(&frame->arena, int64_t, fammm_ids_count(group->labels));
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_ids_match(group->labels, fammm_matrix_ids(term->matrix), matrix, term->position,
                              frame->err));
    FAMMM_TRY(check_unknown_pairs(frame, term, matrix));
    FAMMM_TRY(list_absent(frame, term, &absent));
    const size_t count = fammm_ids_count(absent);
    if (!count)
        return FAMMM_OK;
    const char *names = name_some(frame, absent);
    if (frame->options->unmatched == FAMMM_UNMATCHED_UNRELATED) {
        FAMMM_TRY(add_unrelated(frame, term, absent));
        return fammm_frame_note(frame, "taken as unrelated, for not being in %s: %s", matrix,
                                names);
    }
    if (frame->options->unmatched != FAMMM_UNMATCHED_DROP)
        return fammm_fail(frame->err, FAMMM_ERR_DATA,
                          "%s lacks %zu of the data's '%s': %s; add them, or set the unmatched "
                          "option to drop or unrelated",
                          matrix, count, group->column->name, names);
    for (size_t i = 0; i < frame->n; i++)
        frame->leaving[frame->rows[i]] = matrix_row(frame, term, i) < 0;
    return fammm_frame_drop(
        frame, fammm_arena_format(&frame->arena, "for not being in %s (%s)", matrix, names));
}
