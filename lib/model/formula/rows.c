/* Whose each row is, and which rows a model keeps. */
#include "model/design.h"
#include "model/formula/frame.h"

#include <math.h>

typedef struct tally {
    size_t rows, people, families;
} tally;

static fammm_status find_people(fammm_frame *frame, const char *fallback)
{
    const fammm_table *table = frame->table;
    const char *id = fammm_formula_option(frame->options, FAMMM_FORMULA_ID);
    const char *family = fammm_formula_option(frame->options, FAMMM_FORMULA_FAMILY_ID);
    const fammm_column *column = nullptr;
    if (family)
        FAMMM_TRY(fammm_table_require(table, family, &frame->family_id, frame->err));
    frame->family = frame->family_id;
    if (!family)
        FAMMM_TRY(fammm_table_find_any(table, FAMMM_FAMILY_NAMES, &frame->family, frame->err));
    if (!id || strcmp(id, *FAMMM_ID_NAMES) == 0)
        FAMMM_TRY(fammm_table_find_any(table, FAMMM_ID_NAMES, &column, frame->err));
    if (!id && family)
        id = fallback;
    if (!column && (id || family || frame->options->people)) {
        const fammm_status status = fammm_table_require(table, id ? id : "id", &column, frame->err);
        if (status != FAMMM_OK && !id)
            fammm_error_set(frame->err,
                            "%s has no column 'id': name the column of people with the ID option",
                            fammm_table_path(table));
        FAMMM_TRY(status);
    }
    if (!column)
        return FAMMM_OK;
    FAMMM_TRY(fammm_frame_input(frame, column, frame->family_id, &frame->people));
    return fammm_input_levels(frame, frame->people);
}

fammm_status fammm_frame_start(fammm_frame *frame, const char *fallback)
{
    const fammm_notes *codes = &frame->options->text[FAMMM_FORMULA_MISSING];
    if (codes->count)
        FAMMM_TRY(fammm_frame_list(frame, false, &frame->codes));
    for (size_t k = 0; k < codes->count; k++)
        FAMMM_TRY(
            fammm_ids_intern(frame->codes, nullptr, codes->text[k], &(int32_t){0}, frame->err));
    frame->n = frame->table->n_rows;
    if (!frame->n)
        return fammm_fail(frame->err, FAMMM_ERR_DATA, "the table has no rows");
    frame->rows = FAMMM_NEW(&frame->arena, int32_t, frame->n);
    frame->leaving = FAMMM_NEW(&frame->arena, bool, frame->n);
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < frame->n; i++)
        frame->rows[i] = (int32_t)i;
    FAMMM_TRY(fammm_notes_extend(&frame->notes, &frame->table->notes, frame->err));
    return find_people(frame, fallback);
}

static fammm_status count_levels(fammm_frame *frame, fammm_input *input, size_t *count)
{
    FAMMM_TRY(fammm_input_levels(frame, input));
    bool *seen = fammm_alloc(fammm_ids_count(input->labels), sizeof *seen);
    if (!seen)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < frame->n; i++) {
        const int32_t level = input->level[frame->rows[i]];
        if (level >= 0 && !seen[level]) {
            seen[level] = true;
            ++*count;
        }
    }
    fammm_free(seen);
    return FAMMM_OK;
}

static fammm_status take_tally(fammm_frame *frame, tally *out)
{
    fammm_input *families;
    *out = (tally){.rows = frame->n};
    if (frame->people)
        FAMMM_TRY(count_levels(frame, frame->people, &out->people));
    if (!frame->family)
        return FAMMM_OK;
    FAMMM_TRY(fammm_frame_input(frame, frame->family, nullptr, &families));
    return count_levels(frame, families, &out->families);
}

static const char *describe(fammm_frame *frame, tally t)
{
    fammm_arena *arena = &frame->arena;
    const char *text = fammm_arena_format(arena, "%zu row%s", t.rows, t.rows == 1 ? "" : "s");
    if (frame->people)
        text = fammm_arena_format(arena, "%s, %zu %s", text, t.people,
                                  t.people == 1 ? "person" : "people");
    if (frame->family)
        text = fammm_arena_format(arena, "%s, %zu %s", text, t.families,
                                  t.families == 1 ? "family" : "families");
    return text;
}

fammm_status fammm_frame_drop(fammm_frame *frame, const char *reason)
{
    size_t kept = 0;
    for (size_t i = 0; i < frame->n; i++)
        kept += !frame->leaving[frame->rows[i]];
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    if (kept == frame->n)
        return FAMMM_OK;
    if (frame->options->rows)
        return fammm_fail(frame->err, FAMMM_ERR_DATA,
                          "the two models must share their rows, but the second would drop %zu %s",
                          frame->n - kept, reason);
    if (!kept)
        return fammm_fail(frame->err, FAMMM_ERR_DATA, "no row of %s is left: %zu were dropped %s",
                          fammm_table_path(frame->table), frame->n, reason);
    tally before, after;
    FAMMM_TRY(take_tally(frame, &before));
    frame->n = 0;
    for (size_t i = 0; i < before.rows; i++)
        if (!frame->leaving[frame->rows[i]])
            frame->rows[frame->n++] = frame->rows[i];
    FAMMM_TRY(take_tally(frame, &after));
    const tally lost = {before.rows - after.rows, before.people - after.people,
                        before.families - after.families};
    return fammm_frame_note(frame, "dropped %s %s", describe(frame, lost), reason);
}

static fammm_status drop_incomplete(fammm_frame *frame)
{
    constexpr int MAX_NAMED = 12;
    const char *counts = "";
    size_t named = 0;
    for (const fammm_input *input = frame->inputs; input; input = input->next) {
        size_t count = 0;
        for (size_t i = 0; (input->needs_values || input->needs_level) && i < frame->n; i++) {
            const int32_t row = frame->rows[i];
            if ((input->needs_values && isnan(input->values[row])) ||
                (input->needs_level && input->level[row] < 0)) {
                frame->leaving[row] = true;
                count++;
            }
        }
        if (count && ++named <= MAX_NAMED)
            counts = fammm_arena_format(&frame->arena, "%s%s%zu in %s", counts, *counts ? ", " : "",
                                        count, input->column->name);
    }
    return fammm_frame_drop(frame, fammm_arena_format(&frame->arena, "for missing values (%s%s)",
                                                      counts, named > MAX_NAMED ? ", ..." : ""));
}

static fammm_status drop_unwanted(fammm_frame *frame)
{
    const fammm_input *people = frame->people;
    int64_t *position = FAMMM_NEW(&frame->arena, int64_t, fammm_ids_count(people->labels));
    if (!position)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_ids_match(people->labels, frame->options->people, "the genotypes", position,
                              frame->err));
    for (size_t i = 0; i < frame->n; i++) {
        const int32_t level = people->level[frame->rows[i]];
        frame->leaving[frame->rows[i]] = level < 0 || position[level] == FAMMM_ABSENT;
    }
    return fammm_frame_drop(frame, "for having no genotypes");
}

static fammm_status copy_rows(fammm_frame *frame, const fammm_design *design)
{
    if (!design->table_row || design->n > frame->n ||
        (size_t)design->table_row[design->n - 1] >= frame->n)
        return fammm_fail(frame->err, FAMMM_ERR_ARGUMENT,
                          "the design that gives the rows was not built from this table");
    frame->n = design->n;
    memcpy(frame->rows, design->table_row, frame->n * sizeof *frame->rows);
    return FAMMM_OK;
}

fammm_status fammm_frame_select(fammm_frame *frame)
{
    if (frame->options->rows)
        FAMMM_TRY(copy_rows(frame, frame->options->rows));
    FAMMM_TRY(drop_incomplete(frame));
    return frame->options->people ? drop_unwanted(frame) : FAMMM_OK;
}

fammm_status fammm_frame_check_families(fammm_frame *frame)
{
    const fammm_input *people = frame->people;
    fammm_input *families;
    if (!people || !frame->family || frame->family_id ||
        fammm_ids_count(people->labels) == frame->table->n_rows)
        return FAMMM_OK;
    FAMMM_TRY(fammm_frame_input(frame, frame->family, nullptr, &families));
    FAMMM_TRY(fammm_input_levels(frame, families));
    int32_t *home = FAMMM_NEW(&frame->arena, int32_t, fammm_ids_count(people->labels)); /* + 1 */
    if (!home)
        return fammm_frame_no_memory(frame);
    for (size_t row = 0; row < frame->table->n_rows; row++) {
        const int32_t person = people->level[row], family = families->level[row];
        if (person < 0 || family < 0)
            continue;
        if (home[person] && home[person] != family + 1)
            return fammm_column_fail(people->column, row, frame->err,
                                     "the ID '%s' repeats across families ('%s' and '%s'): set the "
                                     "family-ID option to %s",
                                     fammm_ids_id(people->labels, person),
                                     fammm_ids_id(families->labels, home[person] - 1),
                                     fammm_ids_id(families->labels, family), frame->family->name);
        home[person] = family + 1;
    }
    return FAMMM_OK;
}

fammm_status fammm_frame_note_total(fammm_frame *frame)
{
    tally used;
    if (frame->n == frame->table->n_rows)
        return FAMMM_OK;
    FAMMM_TRY(take_tally(frame, &used));
    return fammm_frame_note(frame, "used %s, from the table's %zu rows", describe(frame, used),
                            frame->table->n_rows);
}
