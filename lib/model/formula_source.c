/* Loading a model's columns: what is a number, what is a level, and what is missing. */
#include "core/cell.h"
#include "model/formula_frame.h"

#include <math.h>

enum {
    /* With more levels than this that start as numbers do, a column is a damaged measurement. */
    MAX_NUMERIC_LEVELS = 30
};

static const struct {
    const char *text;
    double value;
} CODES[] = {{"-9999", -9999}, {"-999", -999}, {"-99", -99}, {"-9", -9}};

fammm_status fammm_frame_source(fammm_frame *frame, const fammm_column *column,
                                const fammm_column *family, fammm_source **out)
{
    fammm_source **link = &frame->sources;
    while (*link && ((*link)->column != column || (*link)->family != family))
        link = &(*link)->next;
    if (!*link && !(*link = FAMMM_NEW(&frame->arena, fammm_source, 1)))
        return fammm_frame_no_memory(frame);
    (*link)->column = column;
    (*link)->family = family;
    *out = *link;
    return FAMMM_OK;
}

fammm_status fammm_frame_named(fammm_frame *frame, const char *name, fammm_source **out)
{
    const fammm_column *column;
    FAMMM_TRY(fammm_table_require(frame->table, name, &column, frame->err));
    return fammm_frame_source(frame, column, NULL, out);
}

fammm_status fammm_frame_list(fammm_frame *frame, bool with_families, fammm_ids **out)
{
    if (!fammm_reserve((void *)&frame->lists, &frame->list_capacity, frame->n_lists + 1,
                       sizeof(fammm_ids *)))
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_ids_start(with_families, out, frame->err));
    frame->lists[frame->n_lists++] = *out;
    return FAMMM_OK;
}

static fammm_status note_code(fammm_frame *frame, const fammm_source *source, const char *code,
                              size_t count, bool is_code)
{
    return fammm_frame_note(frame,
                            is_code ? "%s in '%s' (%zu row%s) was taken as a missing-value code; "
                                      "with --missing NA it is a value"
                                    : "%s in '%s' (%zu row%s) was taken as a value; if it is a "
                                      "missing-value code, say so with --missing",
                            code, source->column->name, count, count == 1 ? "" : "s");
}

/* Plainly a code: nothing else is negative; or it lies over two standard deviations below all
 * else; or the column holds fractions, and it is the only whole number or outnumbers the rest. */
static bool is_plainly_code(size_t n, const double *values, double code, size_t count)
{
    double lowest = INFINITY, sum = 0.0, squares = 0.0;
    size_t others = 0, whole = 0;
    for (size_t i = 0; i < n; i++) {
        const double x = values[i];
        if (isnan(x) || x == code || (code < -9 && x == -9))
            continue;
        others++;
        whole += x == floor(x) && x != 0;
        lowest = fmin(lowest, x);
        sum += x;
        squares += x * x;
    }
    if (lowest >= 0)
        return true;
    const double mean = sum / (double)others;
    const double deviation = sqrt(fmax(squares / (double)others - mean * mean, 0.0));
    return lowest - code > 2 * deviation || (!whole && others >= 30) ||
           (count >= 3 && count > whole && 10 * whole < others);
}

static fammm_status blank_numeric_codes(fammm_frame *frame, fammm_source *source)
{
    const size_t n = frame->table->n_rows;
    size_t low = 0;
    for (size_t i = 0; i < n; i++)
        low += source->values[i] <= -9;
    for (size_t k = 0; low && k < sizeof CODES / sizeof *CODES; k++) {
        size_t count = 0;
        for (size_t i = 0; i < n; i++)
            count += source->values[i] == CODES[k].value;
        if (!count)
            continue;
        const bool is_code = is_plainly_code(n, source->values, CODES[k].value, count);
        if (!source->census.words)
            FAMMM_TRY(note_code(frame, source, CODES[k].text, count, is_code));
        for (size_t i = 0; is_code && i < n; i++)
            source->values[i] = source->values[i] == CODES[k].value ? NAN : source->values[i];
        source->census.numbers -= is_code ? count : 0;
    }
    return FAMMM_OK;
}

/* Among labels, a code is one that no other negative number accompanies. */
static fammm_status blank_level_codes(fammm_frame *frame, fammm_source *source)
{
    int32_t found[sizeof CODES / sizeof *CODES];
    size_t codes = 0, negative = 0;
    for (size_t k = 0; k < sizeof CODES / sizeof *CODES; k++) {
        found[k] = fammm_ids_find(source->labels, NULL, CODES[k].text);
        codes += found[k] >= 0;
    }
    for (size_t l = 0; codes && l < fammm_ids_count(source->labels); l++)
        negative += *fammm_ids_id(source->labels, l) == '-';
    for (size_t k = 0; negative == codes && k < sizeof CODES / sizeof *CODES; k++) {
        size_t count = 0;
        for (size_t i = 0; found[k] >= 0 && i < frame->table->n_rows; i++) {
            if (source->level[i] == found[k]) {
                source->level[i] = FAMMM_ABSENT;
                count++;
            }
        }
        if (count)
            FAMMM_TRY(note_code(frame, source, CODES[k].text, count, true));
    }
    return FAMMM_OK;
}

/* A host's numbers and factors mark their own missing, and a user who names codes needs no guess.
 */
static bool may_hold_codes(const fammm_frame *frame, const fammm_source *source)
{
    return !frame->codes && !source->column->numbers && !source->column->levels;
}

static fammm_status load_values(fammm_frame *frame, fammm_source *source)
{
    if (source->values)
        return FAMMM_OK;
    source->values = FAMMM_NEW(&frame->arena, double, frame->table->n_rows);
    if (!source->values)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_column_numbers(frame->table, source->column, frame->codes, source->values,
                                   &source->census, frame->err));
    return may_hold_codes(frame, source) ? blank_numeric_codes(frame, source) : FAMMM_OK;
}

fammm_status fammm_source_levels(fammm_frame *frame, fammm_source *source)
{
    if (source->level)
        return FAMMM_OK;
    source->level = FAMMM_NEW(&frame->arena, int32_t, frame->table->n_rows);
    if (!source->level)
        return fammm_frame_no_memory(frame);
    const bool is_id = source == frame->people || source->family;
    FAMMM_TRY(fammm_column_levels(frame->table, source->column, source->family,
                                  is_id ? NULL : frame->codes, source->level, &source->labels,
                                  frame->err));
    return !is_id && may_hold_codes(frame, source) ? blank_level_codes(frame, source) : FAMMM_OK;
}

static bool looks_like_measurements(const fammm_ids *labels)
{
    size_t count = 0;
    for (size_t l = 0; l < fammm_ids_count(labels); l++) {
        const char *label = fammm_ids_id(labels, l);
        label += strspn(label, "+-.(<>$ ");
        count += *label >= '0' && *label <= '9';
    }
    return count > MAX_NUMERIC_LEVELS && 2 * count > fammm_ids_count(labels);
}

fammm_status fammm_source_need(fammm_frame *frame, fammm_source *source, fammm_role role)
{
    const fammm_census *census = &source->census;
    if (role == FAMMM_AS_EITHER && source->column->levels)
        role = FAMMM_AS_FACTOR;
    if (role != FAMMM_AS_FACTOR) {
        FAMMM_TRY(load_values(frame, source));
        if (!census->words) {
            source->needs_values = true;
            return FAMMM_OK;
        }
    }
    if (role == FAMMM_AS_NUMBER)
        return fammm_column_refuse_word(source->column, census->first_word, frame->err);
    FAMMM_TRY(fammm_source_levels(frame, source));
    source->needs_level = true;
    if (role == FAMMM_AS_FACTOR ||
        (census->words > census->numbers && !looks_like_measurements(source->labels)))
        return FAMMM_OK;
    const fammm_status status =
        fammm_column_refuse_word(source->column, census->first_word, frame->err);
    fammm_error_append(frame->err, "; correct it, name it with --missing, or write factor(%s)",
                       source->column->name);
    return status;
}

fammm_status fammm_source_truths(fammm_frame *frame, fammm_source *source, const char **yes,
                                 const char **no)
{
    *yes = *no = NULL;
    FAMMM_TRY(load_values(frame, source));
    if (!source->census.words)
        return FAMMM_OK;
    if (source->census.numbers >= source->census.words)
        return fammm_column_refuse_word(source->column, source->census.first_word, frame->err);
    FAMMM_TRY(fammm_source_levels(frame, source));
    for (size_t i = 0; i < frame->table->n_rows; i++) {
        if (source->level[i] < 0)
            continue;
        const char *label = fammm_ids_id(source->labels, source->level[i]);
        const int truth = label == *yes ? 1 : label == *no ? 0 : fammm_cell_truth(label);
        if (truth < 0)
            return fammm_column_fail(
                source->column, i, frame->err, "'%.40s' in the column '%s' is not %s", label,
                source->column->name,
                *yes || *no ? "a yes or a no, as the others are"
                            : "a number, nor a word such as yes, no, case or control");
        *(truth ? yes : no) = label;
        source->values[i] = truth;
    }
    source->census = (fammm_census){.numbers = source->census.words};
    return FAMMM_OK;
}
