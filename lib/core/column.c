/* Taking a column's cells as numbers or as levels. */
#include "core/cell.h"
#include "core/number.h"
#include "core/table.h"

#include <math.h>

const char *fammm_cursor_next(fammm_cursor *cursor)
{
    if (cursor->column->numbers) {
        const double value = cursor->column->numbers[cursor->at++];
        if (isnan(value))
            return "";
        return fammm_cell_print(value, cursor->number);
    }
    const char *cell = cursor->column->text + cursor->at;
    cursor->at += strlen(cell) + 1;
    return cell;
}

const char *fammm_cursor_skip(fammm_cursor *cursor, size_t row)
{
    if (cursor->column->numbers)
        cursor->at = row;
    else
        for (size_t i = 0; i < row; i++)
            (void)fammm_cursor_next(cursor);
    return fammm_cursor_next(cursor);
}

void fammm_column_locate(const fammm_column *column, size_t row, fammm_error *err)
{
    if (column->origin)
        fammm_error_set(err, "%s, line %u: ", column->origin->path, column->origin->line[row]);
    else
        fammm_error_set(err, "row %zu: ", row);
}

fammm_status fammm_column_refuse_word(const fammm_column *column, size_t row, fammm_error *err)
{
    fammm_cursor cursor = {.column = column};
    return fammm_column_fail(column, row, err, "'%.40s' in the column '%s' is not a number",
                             fammm_cursor_skip(&cursor, row), column->name);
}

static bool is_missing(const char *cell, const fammm_ids *codes)
{
    return fammm_cell_is_missing(cell) || (codes && fammm_ids_find(codes, nullptr, cell) >= 0);
}

/* How the numbers of a column use one mark. */
typedef struct mark_use {
    size_t count, first; /* the cells that have it, and the row of the first */
    bool is_decimal;     /* in some cell it cannot be grouping thousands */
} mark_use;

static mark_use find_mark(const fammm_table *table, const fammm_column *column, char mark)
{
    static const char DIGITS[] = "0123456789";
    mark_use use = {};
    fammm_cursor cursor = {.column = column};
    if (column->numbers || !memchr(column->text, mark, column->used))
        return use;
    for (size_t i = 0; i < table->n_rows; i++) {
        const char *cell = fammm_cursor_next(&cursor);
        double value;
        if (!strchr(cell, mark) || !fammm_cell_number(cell, &value))
            continue;
        if (!use.count++)
            use.first = i;
        cell += strcspn(cell, ".,0123456789");
        const size_t whole = strspn(cell, DIGITS);
        use.is_decimal |= whole < 1 || whole > 3 || *cell == '0' || strlen(cell + whole) != 4 ||
                          strspn(cell + whole + 1, DIGITS) != 3;
    }
    return use;
}

static bool file_has_decimal(const fammm_table *table, const fammm_origin *origin, char mark)
{
    for (size_t j = 0; j < table->n_columns; j++)
        if (table->columns[j].origin == origin &&
            find_mark(table, &table->columns[j], mark).is_decimal)
            return true;
    return false;
}

static fammm_status refuse_mark(const fammm_column *column, size_t row, const char *why,
                                fammm_error *err)
{
    fammm_cursor cursor = {.column = column};
    return fammm_column_fail(column, row, err, "'%.40s' in the column '%s' is ambiguous: %s",
                             fammm_cursor_skip(&cursor, row), column->name, why);
}

/* 1,234 and 1.234 are taken as decimals only where the file shows that they are. */
static fammm_status check_marks(const fammm_table *table, const fammm_column *column,
                                fammm_error *err)
{
    const bool semicolons = column->origin && column->origin->semicolons;
    const mark_use comma = find_mark(table, column, ',');
    if (!comma.count && !semicolons)
        return FAMMM_OK;
    const mark_use point = find_mark(table, column, '.');
    if (comma.count && point.count)
        return refuse_mark(column, comma.count <= point.count ? comma.first : point.first,
                           "the column has both commas and points; use one decimal mark, and none "
                           "between thousands",
                           err);
    if (comma.count && !comma.is_decimal && !file_has_decimal(table, column->origin, ',') &&
        (!semicolons || file_has_decimal(table, column->origin, '.')))
        return refuse_mark(column, comma.first,
                           "its comma may group thousands; remove it, or write a decimal point",
                           err);
    if (point.count && !point.is_decimal && !file_has_decimal(table, column->origin, '.'))
        return refuse_mark(column, point.first,
                           "between semicolons its point may group thousands; remove it, or write "
                           "a decimal comma",
                           err);
    return FAMMM_OK;
}

static void convert_text(const fammm_column *column, size_t n, const fammm_ids *codes,
                         double *values, fammm_census *census)
{
    const char *cell = column->text, *end = cell + column->used;
    for (size_t i = 0; i < n; i++) {
        const bool is_word = *cell >= 'A' && *cell <= 'z';
        i += is_word ? 0 : fammm_number_parse_run(&cell, end, n - i, values + i);
        if (i == n)
            break;
        const bool missing = is_missing(cell, codes);
        if (missing || is_word || !fammm_cell_number(cell, &values[i])) {
            values[i] = NAN;
            if (!missing && !census->words++)
                census->first_word = i;
        }
        cell += strlen(cell) + 1;
    }
}

fammm_status fammm_column_numbers(const fammm_table *table, const fammm_column *column,
                                  const fammm_ids *codes, double *values, fammm_census *census,
                                  fammm_error *err)
{
    const size_t n = table->n_rows;
    *census = (fammm_census){};
    if (!n)
        return FAMMM_OK;
    if (column->numbers)
        memcpy(values, column->numbers, n * sizeof *values);
    else
        convert_text(column, n, codes, values, census);
    for (size_t k = 0; codes && k < fammm_ids_count(codes); k++) {
        double code;
        if (!fammm_cell_number(fammm_ids_id(codes, k), &code))
            continue;
        for (size_t i = 0; i < n; i++)
            values[i] = values[i] == code ? NAN : values[i];
    }
    for (size_t i = 0; i < n; i++)
        census->numbers += !isnan(values[i]);
    return census->numbers && !census->words ? check_marks(table, column, err) : FAMMM_OK;
}

fammm_status fammm_column_levels(const fammm_table *table, const fammm_column *column,
                                 const fammm_column *family, const fammm_ids *codes, int32_t *level,
                                 fammm_ids **labels, fammm_error *err)
{
    fammm_cursor cells = {.column = column}, families = {.column = family};
    fammm_status status = fammm_ids_start(family != nullptr, labels, err);
    for (size_t i = 0; status == FAMMM_OK && i < table->n_rows; i++) {
        const char *cell = fammm_cursor_next(&cells);
        const char *group = family ? fammm_cursor_next(&families) : nullptr;
        const int32_t last = i ? level[i - 1] : FAMMM_ABSENT;
        if (last >= 0 && strcmp(cell, fammm_ids_id(*labels, last)) == 0 &&
            (!group || strcmp(group, fammm_ids_family(*labels, last)) == 0))
            level[i] = last; /* visits are usually together */
        else if (is_missing(cell, codes) || (group && fammm_cell_is_missing(group)))
            level[i] = FAMMM_ABSENT;
        else
            status = fammm_ids_intern(*labels, group, cell, &level[i], err);
    }
    if (status != FAMMM_OK) {
        fammm_ids_free(*labels);
        *labels = nullptr;
    }
    return status;
}
