/* Joining a second table's columns to the first's rows, by person and, if need be, by visit. */
#include "core/cell.h"
#include "core/table.h"

#include <math.h>

/* One of the two tables. A row's key is a number that both sides share, or FAMMM_ABSENT. */
typedef struct side {
    const fammm_table *table;
    const fammm_column *id, *family;
    fammm_ids *people;
    int32_t *key;
} side;

typedef struct join {
    side to, from;
    int32_t *match;     /* for each row of the first table, its row of the second */
    const char **cells; /* of the second table's column in hand */
    fammm_arena arena;
    fammm_error *err;
} join;

/* The column of that name; failing that, and if `any`, one with a usual name. */
static fammm_status find_key(const fammm_table *table, const char *name, const char *const *usual,
                             bool any, const fammm_column **out, fammm_error *err)
{
    *out = nullptr;
    if (name)
        FAMMM_TRY(fammm_table_find(table, name, out, err));
    return *out || !any ? FAMMM_OK : fammm_table_find_any(table, usual, out, err);
}

static fammm_status read_people(join *j, side *s, const char *id, const char *family)
{
    const bool second = s == &j->from;
    FAMMM_TRY(find_key(s->table, id, FAMMM_ID_NAMES, !id || second || !strcmp(id, *FAMMM_ID_NAMES),
                       &s->id, j->err));
    if (!s->id)
        FAMMM_TRY(fammm_table_require(s->table, id ? id : *FAMMM_ID_NAMES, &s->id, j->err));
    if (family)
        FAMMM_TRY(second ? find_key(s->table, family, FAMMM_FAMILY_NAMES, true, &s->family, j->err)
                         : fammm_table_require(s->table, family, &s->family, j->err));
    s->key = FAMMM_NEW(&j->arena, int32_t, s->table->n_rows);
    if (!s->key)
        return fammm_no_memory(j->err, "joining tables");
    return fammm_column_levels(s->table, s->id, s->family, nullptr, s->key, &s->people, j->err);
}

static fammm_status match_people(join *j)
{
    int64_t *position = FAMMM_NEW(&j->arena, int64_t, fammm_ids_count(j->to.people));
    if (!position)
        return fammm_no_memory(j->err, "joining tables");
    FAMMM_TRY(fammm_ids_match(j->to.people, j->from.people, fammm_table_path(j->from.table),
                              position, j->err));
    for (size_t i = 0; i < j->to.table->n_rows; i++)
        if (j->to.key[i] >= 0)
            j->to.key[i] = (int32_t)position[j->to.key[i]];
    return FAMMM_OK;
}

/* One spelling for equal cells. `text` has FAMMM_NUMBER_ROOM bytes. */
static const char *normalise(const char *cell, char *text)
{
    double value;
    if (fammm_cell_number(cell, &value))
        return fammm_cell_print(value, text);
    return fammm_cell_is_missing(cell) ? "" : cell;
}

static fammm_status refine_keys(side *s, const fammm_column *column, fammm_ids *keys,
                                fammm_error *err)
{
    fammm_cursor cursor = {.column = column};
    for (size_t i = 0; i < s->table->n_rows; i++) {
        char old[FAMMM_NUMBER_ROOM], text[FAMMM_NUMBER_ROOM];
        const char *cell = normalise(fammm_cursor_next(&cursor), text);
        (void)fammm_print_integer(old, s->key[i]);
        if (s->key[i] >= 0)
            FAMMM_TRY(fammm_ids_intern(keys, cell, old, &s->key[i], err));
    }
    return FAMMM_OK;
}

/* Make a column that both tables have part of the key. */
static fammm_status refine(join *j, const fammm_column *from, const fammm_column *to)
{
    fammm_ids *keys;
    fammm_status status = fammm_ids_start(true, &keys, j->err);
    if (status == FAMMM_OK)
        status = refine_keys(&j->from, from, keys, j->err);
    if (status == FAMMM_OK)
        status = refine_keys(&j->to, to, keys, j->err);
    fammm_ids_free(keys);
    return status;
}

/* Fill `row_of` for each key, and give the first row whose key repeats, or FAMMM_ABSENT. */
static int32_t index_rows(const side *s, int32_t *row_of)
{
    memset(row_of, 0xFF, s->table->n_rows * sizeof *row_of);
    for (size_t i = 0; i < s->table->n_rows; i++) {
        if (s->key[i] >= 0 && row_of[s->key[i]] >= 0)
            return (int32_t)i;
        if (s->key[i] >= 0)
            row_of[s->key[i]] = (int32_t)i;
    }
    return FAMMM_ABSENT;
}

static fammm_status match_rows(join *j)
{
    const fammm_table *from = j->from.table;
    int32_t *row_of = FAMMM_NEW(&j->arena, int32_t, from->n_rows);
    if (!row_of)
        return fammm_no_memory(j->err, "joining tables");
    int32_t repeat = index_rows(&j->from, row_of);
    for (size_t c = 0; repeat >= 0 && c < from->n_columns; c++) {
        const fammm_column *column = &from->columns[c], *shared;
        FAMMM_TRY(fammm_table_find(j->to.table, column->name, &shared, j->err));
        if (!shared || column == j->from.id || strcmp(column->name, FAMMM_ROW_NAMES) == 0)
            continue;
        FAMMM_TRY(refine(j, column, shared));
        repeat = index_rows(&j->from, row_of);
    }
    if (repeat >= 0)
        return fammm_column_fail(j->from.id, repeat, j->err,
                                 "the ID '%s' repeats, and no column that the data also has, such "
                                 "as visit or family (the family-ID option), tells its rows apart",
                                 fammm_cursor_skip(&(fammm_cursor){.column = j->from.id}, repeat));
    j->match = j->to.key;
    for (size_t i = 0; i < j->to.table->n_rows; i++)
        j->match[i] = j->match[i] >= 0 && (size_t)j->match[i] < from->n_rows ? row_of[j->match[i]]
                                                                             : FAMMM_ABSENT;
    return FAMMM_OK;
}

static fammm_status copy_column(const join *j, const fammm_column *from, fammm_column *to)
{
    const size_t n = j->to.table->n_rows;
    if (from->numbers) {
        to->numbers = fammm_alloc(n, sizeof *to->numbers);
        for (size_t i = 0; to->numbers && i < n; i++)
            to->numbers[i] = j->match[i] >= 0 ? from->numbers[j->match[i]] : NAN;
        return to->numbers ? FAMMM_OK : fammm_no_memory(j->err, "joining tables");
    }
    fammm_cursor cursor = {.column = from};
    for (size_t i = 0; i < j->from.table->n_rows; i++)
        j->cells[i] = fammm_cursor_next(&cursor);
    for (size_t i = 0; i < n; i++) {
        const char *cell = j->match[i] >= 0 ? j->cells[j->match[i]] : "";
        if (!fammm_column_append(to, cell, strlen(cell)))
            return fammm_no_memory(j->err, "joining tables");
    }
    return FAMMM_OK;
}

static bool adds_nothing(size_t n, const fammm_column *old, const fammm_column *added)
{
    fammm_cursor a = {.column = old}, b = {.column = added};
    for (size_t i = 0; i < n; i++) {
        char old_text[FAMMM_NUMBER_ROOM], added_text[FAMMM_NUMBER_ROOM];
        const char *old_cell = normalise(fammm_cursor_next(&a), old_text);
        const char *added_cell = normalise(fammm_cursor_next(&b), added_text);
        if (*added_cell && strcmp(old_cell, added_cell) != 0)
            return false;
    }
    return true;
}

static fammm_status copy_origin(const join *j, const fammm_origin *from, fammm_table *table,
                                fammm_origin **out)
{
    FAMMM_TRY(fammm_table_add_origin(table, from->path, out, j->err));
    (*out)->semicolons = from->semicolons;
    (*out)->line = fammm_alloc(table->n_rows, sizeof *from->line);
    for (size_t i = 0; (*out)->line && i < table->n_rows; i++)
        (*out)->line[i] = j->match[i] >= 0 ? from->line[j->match[i]] : 0;
    return (*out)->line ? FAMMM_OK : fammm_no_memory(j->err, "joining tables");
}

static fammm_status add_columns(join *j, fammm_table *table)
{
    const fammm_table *other = j->from.table;
    const fammm_origin *copied = nullptr;
    fammm_origin *origin = nullptr;
    const size_t before = table->n_columns;
    j->cells = FAMMM_NEW(&j->arena, const char *, other->n_rows);
    if (!j->cells)
        return fammm_no_memory(j->err, "joining tables");
    for (const fammm_column *from = other->columns; from < other->columns + other->n_columns;
         from++) {
        fammm_column *to;
        if (from == j->from.id || from == j->from.family)
            continue;
        if (from->origin && from->origin != copied)
            FAMMM_TRY(copy_origin(j, copied = from->origin, table, &origin));
        FAMMM_TRY(fammm_table_add_column(table, from->name, &to, j->err));
        to->origin = from->origin ? origin : nullptr;
        to->levels = fammm_ids_retain(from->levels);
        FAMMM_TRY(copy_column(j, from, to));
        size_t same = 0;
        while (same < before && !fammm_same_word(table->columns[same].name, from->name))
            same++;
        if (same < before && adds_nothing(table->n_rows, &table->columns[same], to))
            fammm_table_truncate(table, table->n_columns - 1);
    }
    return FAMMM_OK;
}

static fammm_status run(join *j, fammm_table *table, const char *id, const char *family)
{
    FAMMM_TRY(read_people(j, &j->to, id, family));
    FAMMM_TRY(read_people(j, &j->from, id, family));
    FAMMM_TRY(match_people(j));
    FAMMM_TRY(match_rows(j));
    FAMMM_TRY(add_columns(j, table));
    FAMMM_TRY(fammm_notes_extend(&table->notes, &j->from.table->notes, j->err));
    size_t unmatched = 0;
    for (size_t i = 0; i < table->n_rows; i++)
        unmatched += j->match[i] < 0;
    return unmatched ? fammm_notes_add(&table->notes, j->err,
                                       "%s has no row for %zu of the data's %zu rows",
                                       fammm_table_path(j->from.table), unmatched, table->n_rows)
                     : FAMMM_OK;
}

fammm_status fammm_table_join(fammm_table *table, const fammm_table *other, const char *id,
                              const char *family, fammm_error *err)
{
    FAMMM_REQUIRE(table, other);
    join j = {.to.table = table, .from.table = other, .err = err};
    const size_t before = table->n_columns;
    if (table == other)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a table cannot be joined to itself");
    const fammm_status status = run(&j, table, id, family);
    if (status != FAMMM_OK)
        fammm_table_truncate(table, before);
    fammm_ids_free(j.to.people);
    fammm_ids_free(j.from.people);
    fammm_arena_release(&j.arena);
    return status;
}
