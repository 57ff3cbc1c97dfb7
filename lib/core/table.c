/* A table's columns, and finding them by name. */
#include "core/table.h"

#include "core/cell.h"

#include <math.h>

const char *const FAMMM_ID_NAMES[] = {"id", "iid", nullptr};
const char *const FAMMM_FAMILY_NAMES[] = {"fam", "fid", "famid", "family", nullptr};

fammm_status fammm_table_new(size_t rows, fammm_table **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    if (rows > INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "more than %d rows", INT32_MAX);
    *out = fammm_alloc(1, sizeof **out);
    if (!*out)
        return fammm_no_memory(err, "a table");
    (*out)->n_rows = rows;
    return FAMMM_OK;
}

void fammm_table_truncate(fammm_table *table, size_t count)
{
    while (table->n_columns > count) {
        fammm_column *column = &table->columns[--table->n_columns];
        fammm_free(column->name);
        fammm_free(column->numbers);
        fammm_ids_free(column->levels);
        if (!column->lodged)
            fammm_free(column->text);
    }
}

void fammm_table_free(fammm_table *table)
{
    if (!table)
        return;
    fammm_table_truncate(table, 0);
    while (table->origins) {
        fammm_origin *origin = table->origins;
        table->origins = origin->next;
        fammm_free(origin->path);
        fammm_free(origin->line);
        fammm_free(origin->block);
        fammm_free(origin);
    }
    fammm_free(table->columns);
    fammm_notes_release(&table->notes);
    fammm_free(table);
}

fammm_status fammm_table_add_column(fammm_table *table, const char *name, fammm_column **out,
                                    fammm_error *err)
{
    if (!fammm_reserve(&table->columns, &table->capacity, table->n_columns + 1,
                       sizeof *table->columns))
        return fammm_no_memory(err, "a column");
    *out = &table->columns[table->n_columns];
    **out = (fammm_column){.name = fammm_strdup(name)};
    if (!(*out)->name)
        return fammm_no_memory(err, "a column");
    table->n_columns++;
    return FAMMM_OK;
}

fammm_status fammm_table_add_origin(fammm_table *table, const char *path, fammm_origin **out,
                                    fammm_error *err)
{
    *out = fammm_alloc(1, sizeof **out);
    if (!*out)
        return fammm_no_memory(err, "a table");
    (*out)->next = table->origins;
    table->origins = *out;
    (*out)->path = fammm_strdup(path);
    return (*out)->path ? FAMMM_OK : fammm_no_memory(err, "a table");
}

/* An odd number of cache lines, or the ends of like columns would compete for a few of them. */
static size_t lodging_size(const fammm_column *column, double factor)
{
    return ((size_t)(factor * (double)column->used) / 64 | 1) * 64 + 128;
}

bool fammm_table_lodge(fammm_table *table, double factor)
{
    fammm_column *const end = table->columns + table->n_columns;
    size_t size = 0;
    for (const fammm_column *column = table->columns; column < end; column++)
        size += lodging_size(column, factor);
    char *room = table->origins->block = fammm_resize(nullptr, size, 1);
    if (!room)
        return false;
    for (fammm_column *column = table->columns; column < end; column++) {
        memcpy(room, column->text, column->used);
        fammm_free(column->text);
        column->text = room;
        column->capacity = lodging_size(column, factor);
        column->lodged = true;
        room += column->capacity;
    }
    return true;
}

bool fammm_column_grow(fammm_column *column, size_t needed)
{
    char *text = column->lodged ? nullptr : column->text;
    if (!fammm_reserve(&text, &column->capacity, needed, 1))
        return false;
    if (column->lodged)
        memcpy(text, column->text, column->used);
    column->text = text;
    column->lodged = false;
    return true;
}

static fammm_status add_new_column(fammm_table *table, const char *name, fammm_column **out,
                                   fammm_error *err)
{
    for (size_t j = 0; j < table->n_columns; j++)
        if (strcmp(table->columns[j].name, name) == 0)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is a column '%s' already", name);
    return fammm_table_add_column(table, name, out, err);
}

fammm_status fammm_table_add_numbers(fammm_table *table, const char *name, const double *values,
                                     fammm_error *err)
{
    FAMMM_REQUIRE(table, name, values);
    fammm_column *column;
    for (size_t i = 0; i < table->n_rows; i++)
        if (isinf(values[i]))
            return fammm_fail(err, FAMMM_ERR_DATA, "row %zu: '%s' is infinite", i, name);
    FAMMM_TRY(add_new_column(table, name, &column, err));
    column->numbers = fammm_duplicate(values, table->n_rows, sizeof *values);
    if (column->numbers)
        return FAMMM_OK;
    fammm_table_truncate(table, table->n_columns - 1);
    return fammm_no_memory(err, "a column");
}

fammm_status fammm_table_add_text(fammm_table *table, const char *name, const char *const *values,
                                  fammm_error *err)
{
    FAMMM_REQUIRE(table, name, values);
    fammm_column *column;
    FAMMM_TRY(add_new_column(table, name, &column, err));
    for (size_t i = 0; i < table->n_rows; i++) {
        const char *cell = values[i] ? values[i] : "";
        if (!fammm_column_append(column, cell, strlen(cell))) {
            fammm_table_truncate(table, table->n_columns - 1);
            return fammm_no_memory(err, "a column");
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_table_add_factor(fammm_table *table, const char *name, const int64_t *level,
                                    const fammm_ids *labels, fammm_error *err)
{
    FAMMM_REQUIRE(table, name, level, labels);
    if (fammm_ids_has_families(labels))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the labels of '%s' have families", name);
    for (size_t i = 0; i < table->n_rows; i++)
        if (level[i] < FAMMM_ABSENT || level[i] >= (int64_t)fammm_ids_count(labels))
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "row %zu: '%s' has no level %lld", i, name,
                              (long long)level[i]);
    const char **cells = fammm_alloc(table->n_rows, sizeof *cells);
    if (!cells)
        return fammm_no_memory(err, "a column");
    for (size_t i = 0; i < table->n_rows; i++)
        cells[i] = level[i] < 0 ? nullptr : fammm_ids_id(labels, level[i]);
    const fammm_status status = fammm_table_add_text(table, name, cells, err);
    if (status == FAMMM_OK)
        table->columns[table->n_columns - 1].levels = fammm_ids_retain(labels);
    fammm_free((void *)cells);
    return status;
}

fammm_table_info fammm_table_inspect(const fammm_table *table)
{
    return table ? (fammm_table_info){table->n_rows, table->n_columns} : (fammm_table_info){};
}

const char *fammm_table_name(const fammm_table *table, size_t column)
{
    return table && column < table->n_columns ? table->columns[column].name : nullptr;
}

static const char *origin_path(const fammm_column *column)
{
    return column && column->origin ? column->origin->path : "the table";
}

const char *fammm_table_path(const fammm_table *table)
{
    return origin_path(table->n_columns ? table->columns : nullptr);
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

fammm_status fammm_table_find(const fammm_table *table, const char *name, const fammm_column **out,
                              fammm_error *err)
{
    bool (*const tests[])(const char *, const char *) = {same_text, fammm_same_word};
    *out = nullptr;
    for (size_t t = 0; !*out && t < sizeof tests / sizeof *tests; t++) {
        for (size_t j = 0; j < table->n_columns; j++) {
            if (!tests[t](table->columns[j].name, name))
                continue;
            if (*out && (*out)->origin != table->columns[j].origin)
                return fammm_fail(err, FAMMM_ERR_DATA,
                                  "the column '%s' differs between %s and %s: rename one", name,
                                  origin_path(*out), origin_path(&table->columns[j]));
            if (*out)
                return fammm_fail(err, FAMMM_ERR_DATA, "%s has two columns named '%s': %zu and %zu",
                                  fammm_table_path(table), name,
                                  (size_t)(*out - table->columns) + 1, j + 1);
            *out = &table->columns[j];
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_table_find_any(const fammm_table *table, const char *const *names,
                                  const fammm_column **out, fammm_error *err)
{
    for (*out = nullptr; *names && !*out; names++)
        FAMMM_TRY(fammm_table_find(table, *names, out, err));
    return FAMMM_OK;
}

fammm_status fammm_table_require(const fammm_table *table, const char *name,
                                 const fammm_column **out, fammm_error *err)
{
    FAMMM_TRY(fammm_table_find(table, name, out, err));
    if (*out)
        return FAMMM_OK;
    fammm_error_set(err, "there is no column '%s' in %s", name, fammm_table_path(table));
    for (size_t j = 0; j < table->n_columns; j++)
        if (fammm_same_name(table->columns[j].name, name))
            fammm_error_append(err, " (did you mean `%s`?)", table->columns[j].name);
    for (size_t j = 0; j < table->n_columns && j < sizeof err->message; j++)
        fammm_error_append(err, "%s%s", j ? ", " : "; it has ", table->columns[j].name);
    return FAMMM_ERR_MODEL;
}

fammm_status fammm_table_get_numbers(const fammm_table *table, const char *name, double *values,
                                     fammm_error *err)
{
    FAMMM_REQUIRE(table, name, values);
    const fammm_column *column;
    fammm_census census;
    FAMMM_TRY(fammm_table_require(table, name, &column, err));
    FAMMM_TRY(fammm_column_numbers(table, column, nullptr, values, &census, err));
    return census.words ? fammm_column_refuse_word(column, census.first_word, err) : FAMMM_OK;
}

fammm_status fammm_table_get_text(const fammm_table *table, const char *name, const char **values,
                                  fammm_error *err)
{
    FAMMM_REQUIRE(table, name, values);
    fammm_cursor cursor = {};
    FAMMM_TRY(fammm_table_require(table, name, &cursor.column, err));
    if (cursor.column->numbers)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the column '%s' holds numbers", name);
    for (size_t i = 0; i < table->n_rows; i++)
        values[i] = fammm_cursor_next(&cursor);
    return FAMMM_OK;
}
