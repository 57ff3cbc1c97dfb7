/* Loading a model's columns: what is a number, what is a level, and what is missing. */
#include "core/cell.h"
#include "model/formula/frame.h"

#include <math.h>

/* With more levels than this that start as numbers do, a column is a damaged measurement. */
static constexpr int MAX_NUMERIC_LEVELS = 30;

static const struct {
    const char *text;
    double value;
} CODES[] = {{"-9999", -9999}, {"-999", -999}, {"-99", -99}, {"-9", -9}};

fammm_status fammm_frame_input(fammm_frame *frame, const fammm_column *column,
                               const fammm_column *family, fammm_input **out)
{
    fammm_input **link = &frame->inputs;
    while (*link && ((*link)->column != column || (*link)->family != family))
        link = &(*link)->next;
    if (!*link)
        *link = FAMMM_NEW(&frame->arena, fammm_input, 1);
    if (!*link)
        return fammm_frame_no_memory(frame);
    (*link)->column = column;
    (*link)->family = family;
    *out = *link;
    return FAMMM_OK;
}

fammm_status fammm_frame_named(fammm_frame *frame, const char *name, fammm_input **out)
{
    const fammm_column *column;
    FAMMM_TRY(fammm_table_require(frame->table, name, &column, frame->err));
    return fammm_frame_input(frame, column, nullptr, out);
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

static fammm_status note_code(fammm_frame *frame, const fammm_input *input, const char *code,
                              size_t count, bool is_code)
{
    return fammm_frame_note(frame,
                            is_code ? "%s in '%s' (%zu row%s) was taken as a missing-value code; "
                                      "set the missing-value option to NA to make it a value"
                                    : "%s in '%s' (%zu row%s) was taken as a value; if it is a "
                                      "missing-value code, say so with the missing-value option",
                            code, input->column->name, count, count == 1 ? "" : "s");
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

static fammm_status blank_numeric_codes(fammm_frame *frame, fammm_input *input)
{
    const size_t n = frame->table->n_rows;
    size_t low = 0;
    for (size_t i = 0; i < n; i++)
        low += input->values[i] <= -9;
    for (size_t k = 0; low && k < sizeof CODES / sizeof *CODES; k++) {
        size_t count = 0;
        for (size_t i = 0; i < n; i++)
            count += input->values[i] == CODES[k].value;
        if (!count)
            continue;
        const bool is_code = is_plainly_code(n, input->values, CODES[k].value, count);
        if (!input->census.words)
            FAMMM_TRY(note_code(frame, input, CODES[k].text, count, is_code));
        for (size_t i = 0; is_code && i < n; i++)
            input->values[i] = input->values[i] == CODES[k].value ? NAN : input->values[i];
        input->census.numbers -= is_code ? count : 0;
    }
    return FAMMM_OK;
}

/* Among labels, a code is one that no other negative number accompanies. */
static fammm_status blank_level_codes(fammm_frame *frame, fammm_input *input)
{
    int32_t found[sizeof CODES / sizeof *CODES];
    size_t codes = 0, negative = 0;
    for (size_t k = 0; k < sizeof CODES / sizeof *CODES; k++) {
        found[k] = fammm_ids_find(input->labels, nullptr, CODES[k].text);
        codes += found[k] >= 0;
    }
    for (size_t l = 0; codes && l < fammm_ids_count(input->labels); l++)
        negative += *fammm_ids_id(input->labels, l) == '-';
    for (size_t k = 0; negative == codes && k < sizeof CODES / sizeof *CODES; k++) {
        size_t count = 0;
        for (size_t i = 0; found[k] >= 0 && i < frame->table->n_rows; i++) {
            if (input->level[i] == found[k]) {
                input->level[i] = FAMMM_ABSENT;
                count++;
            }
        }
        if (count)
            FAMMM_TRY(note_code(frame, input, CODES[k].text, count, true));
    }
    return FAMMM_OK;
}

/* A host's numbers and factors mark their own missing, and a user who names codes needs no guess.
 */
static bool may_hold_codes(const fammm_frame *frame, const fammm_input *input)
{
    return !frame->codes && !input->column->numbers && !input->column->levels;
}

static fammm_status load_values(fammm_frame *frame, fammm_input *input)
{
    if (input->values)
        return FAMMM_OK;
    input->values = FAMMM_NEW(&frame->arena, double, frame->table->n_rows);
    if (!input->values)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_column_numbers(frame->table, input->column, frame->codes, input->values,
                                   &input->census, frame->err));
    return may_hold_codes(frame, input) ? blank_numeric_codes(frame, input) : FAMMM_OK;
}

fammm_status fammm_input_levels(fammm_frame *frame, fammm_input *input)
{
    if (input->level)
        return FAMMM_OK;
    input->level = FAMMM_NEW(&frame->arena, int32_t, frame->table->n_rows);
    if (!input->level)
        return fammm_frame_no_memory(frame);
    const bool is_id = input == frame->people || input->family;
    FAMMM_TRY(fammm_column_levels(frame->table, input->column, input->family,
                                  is_id ? nullptr : frame->codes, input->level, &input->labels,
                                  frame->err));
    return !is_id && may_hold_codes(frame, input) ? blank_level_codes(frame, input) : FAMMM_OK;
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

fammm_status fammm_input_need(fammm_frame *frame, fammm_input *input, fammm_role role)
{
    const fammm_census *census = &input->census;
    if (role == FAMMM_AS_EITHER && input->column->levels)
        role = FAMMM_AS_FACTOR;
    if (role != FAMMM_AS_FACTOR) {
        FAMMM_TRY(load_values(frame, input));
        if (!census->words) {
            input->needs_values = true;
            return FAMMM_OK;
        }
    }
    if (role == FAMMM_AS_NUMBER)
        return fammm_column_refuse_word(input->column, census->first_word, frame->err);
    FAMMM_TRY(fammm_input_levels(frame, input));
    input->needs_level = true;
    if (role == FAMMM_AS_FACTOR ||
        (census->words > census->numbers && !looks_like_measurements(input->labels)))
        return FAMMM_OK;
    const fammm_status status =
        fammm_column_refuse_word(input->column, census->first_word, frame->err);
    fammm_error_append(frame->err,
                       "; correct it, name it with the missing-value option, or write factor(%s)",
                       input->column->name);
    return status;
}

fammm_status fammm_input_truths(fammm_frame *frame, fammm_input *input, const char **yes,
                                const char **no)
{
    *yes = *no = nullptr;
    FAMMM_TRY(load_values(frame, input));
    if (!input->census.words)
        return FAMMM_OK;
    if (input->census.numbers >= input->census.words)
        return fammm_column_refuse_word(input->column, input->census.first_word, frame->err);
    FAMMM_TRY(fammm_input_levels(frame, input));
    for (size_t i = 0; i < frame->table->n_rows; i++) {
        if (input->level[i] < 0)
            continue;
        const char *label = fammm_ids_id(input->labels, input->level[i]);
        const int truth = label == *yes ? 1 : label == *no ? 0 : fammm_cell_truth(label);
        if (truth < 0)
            return fammm_column_fail(
                input->column, i, frame->err, "'%.40s' in the column '%s' is not %s", label,
                input->column->name,
                *yes || *no ? "a yes or a no, as the others are"
                            : "a number, nor a word such as yes, no, case or control");
        *(truth ? yes : no) = label;
        input->values[i] = truth;
    }
    input->census = (fammm_census){.numbers = input->census.words};
    return FAMMM_OK;
}
