/* From rows of IDs to parent indices. */
#include "core/cell.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/number.h"
#include "core/print.h"
#include "kinship/pedigree.h"

#include <math.h>
#include <string.h>

typedef struct resolver {
    const fammm_pedigree_rows *rows;
    fammm_ids *ids;
    size_t listed;  /* the members that have a row; they come first */
    bool by_family; /* the rows' IDs repeat across families */
    bool zero_is_a_person;
    /* For each member. */
    size_t *row, *line;
    int64_t *father, *mother, *twin;
    fammm_sex *sex;
} resolver;

static const char *family_of(const fammm_pedigree_rows *rows, size_t row)
{
    return rows->family && rows->family[row] ? rows->family[row] : "";
}

static bool is_zero(const char *text)
{
    return text && text[0] == '0' && !text[1];
}

/* A parent or a twin group; "" if there is none. */
static const char *named(const char *const *column, size_t row, bool zero_is_a_name)
{
    const char *text = column ? column[row] : nullptr;
    return !text || (is_zero(text) && !zero_is_a_name) ? "" : text;
}

static const char *unit(const fammm_pedigree_rows *rows)
{
    return rows->line ? "line" : "row";
}

static size_t place(const fammm_pedigree_rows *rows, size_t row)
{
    return rows->line ? rows->line[row] : row;
}

static const char *first_difference(const resolver *r, size_t member, size_t row)
{
    const fammm_pedigree_rows *rows = r->rows;
    const size_t first = r->row[member];
    if (strcmp(named(rows->father, first, false), named(rows->father, row, false)) != 0)
        return "fathers";
    if (strcmp(named(rows->mother, first, false), named(rows->mother, row, false)) != 0)
        return "mothers";
    if (strcmp(named(rows->twin, first, false), named(rows->twin, row, false)) != 0)
        return "twin groups";
    if (rows->sex && rows->sex[row] && r->sex[member] && rows->sex[row] != r->sex[member])
        return "sexes";
    return nullptr;
}

static fammm_status add_row(resolver *r, size_t row, fammm_error *err)
{
    const fammm_pedigree_rows *rows = r->rows;
    const char *id = rows->id[row];
    if (!id || !*id)
        return fammm_fail(err, FAMMM_ERR_PEDIGREE, "%s %zu has no individual ID", unit(rows),
                          place(rows, row));
    const bool may_be_parent = is_zero(id) && !rows->is_plink;
    if (may_be_parent && (is_zero(rows->father[row]) || is_zero(rows->mother[row])))
        return fammm_fail(err, FAMMM_ERR_PEDIGREE,
                          "%s %zu uses 0 both as an ID and for an unknown parent", unit(rows),
                          place(rows, row));
    r->zero_is_a_person |= may_be_parent;
    int32_t member;
    FAMMM_TRY(fammm_ids_intern(r->ids, family_of(rows, row), id, &member, err));
    if ((size_t)member == r->listed) {
        r->row[r->listed++] = row;
        r->line[member] = rows->line ? rows->line[row] : 0;
    } else if (first_difference(r, member, row)) {
        return fammm_fail(err, FAMMM_ERR_PEDIGREE,
                          "'%s' is on %s %zu and on %s %zu, with different %s%s", id, unit(rows),
                          place(rows, r->row[member]), unit(rows), place(rows, row),
                          first_difference(r, member, row),
                          rows->family ? "" : "; IDs that repeat need a family column");
    }
    if (rows->sex && rows->sex[row])
        r->sex[member] = rows->sex[row];
    return FAMMM_OK;
}

/* A data frame turns the parent 7 into 7.0, or 100000 into 1e+05, when the column has missing
 * values. `whole` gets the ID that was meant. */
static bool is_float_of_member(const resolver *r, const char *id, char whole[FAMMM_NUMBER_ROOM])
{
    double value;
    return strpbrk(id, ".+") && fammm_number_parse(id, &value) && value == floor(value) &&
           strcmp(fammm_cell_print(value, whole), id) != 0 &&
           fammm_ids_find(r->ids, nullptr, whole) != FAMMM_ABSENT;
}

/* Such as 000 or 0.0, unless somebody has that ID. */
static bool is_padded_zero(const resolver *r, const char *id)
{
    double value;
    return *id == '0' && !r->zero_is_a_person && fammm_number_parse(id, &value) && value == 0.0 &&
           fammm_ids_find(r->ids, nullptr, id) == FAMMM_ABSENT;
}

static fammm_status find_parent(resolver *r, const char *const *column, size_t row, int64_t *parent,
                                fammm_error *err)
{
    const fammm_pedigree_rows *rows = r->rows;
    const char *id = named(column, row, r->zero_is_a_person), *family = family_of(rows, row);
    *parent = FAMMM_NO_PARENT;
    if (!*id)
        return FAMMM_OK;
    int32_t member = r->by_family ? FAMMM_ABSENT : fammm_ids_find(r->ids, nullptr, id);
    if (member < 0 || (size_t)member >= r->listed) {
        if (is_padded_zero(r, id))
            return FAMMM_OK;
        if (member >= 0 && rows->family && !rows->is_plink &&
            strcmp(family, fammm_ids_family(r->ids, member)) != 0)
            return fammm_fail(err, FAMMM_ERR_PEDIGREE,
                              "the parent '%s' (%s %zu) has no row and is named in families '%s' "
                              "and '%s': add one row for one person, or a row in each family",
                              id, unit(rows), place(rows, row), fammm_ids_family(r->ids, member),
                              family);
        FAMMM_TRY(fammm_ids_intern(r->ids, family, id, &member, err));
    }
    char whole[FAMMM_NUMBER_ROOM];
    if ((size_t)member >= r->listed && is_float_of_member(r, id, whole))
        return fammm_fail(err, FAMMM_ERR_PEDIGREE,
                          "the parent '%s' (%s %zu) has no row: IDs are text, so write it as '%s'",
                          id, unit(rows), place(rows, row), whole);
    *parent = member;
    return FAMMM_OK;
}

/* A name that two members of one family share is local to each family; any other is global. */
static fammm_status number_twins(resolver *r, fammm_ids *names, fammm_ids *local, bool *is_local,
                                 fammm_error *err)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < r->listed; i++) {
            const char *name = named(r->rows->twin, r->row[i], false);
            if (!*name)
                continue;
            const size_t known = fammm_ids_count(local);
            int32_t overall, within;
            FAMMM_TRY(fammm_ids_intern(names, "", name, &overall, err));
            FAMMM_TRY(fammm_ids_intern(local, family_of(r->rows, r->row[i]), name, &within, err));
            is_local[overall] |= pass == 0 && (size_t)within < known;
            r->twin[i] = is_local[overall] ? within + 1 : -overall - 1;
        }
    return FAMMM_OK;
}

static fammm_status find_twins(resolver *r, fammm_error *err)
{
    fammm_ids *names = nullptr, *local = nullptr;
    bool *is_local = fammm_alloc(r->listed, sizeof *is_local);
    fammm_status status =
        is_local ? fammm_ids_start(false, &names, err) : fammm_no_memory(err, "a pedigree's twins");
    if (status == FAMMM_OK)
        status = fammm_ids_start(true, &local, err);
    if (status == FAMMM_OK)
        status = number_twins(r, names, local, is_local, err);
    fammm_ids_free(names);
    fammm_ids_free(local);
    fammm_free(is_local);
    return status;
}

static fammm_status resolve(resolver *r, fammm_pedigree **out, fammm_error *err)
{
    const fammm_pedigree_rows *rows = r->rows;
    FAMMM_TRY(fammm_ids_start(rows->family != nullptr, &r->ids, err));
    for (size_t row = 0; row < rows->count; row++)
        FAMMM_TRY(add_row(r, row, err));
    r->by_family = fammm_ids_repeat(r->ids);
    for (size_t i = 0; i < r->listed; i++) {
        FAMMM_TRY(find_parent(r, rows->father, r->row[i], &r->father[i], err));
        FAMMM_TRY(find_parent(r, rows->mother, r->row[i], &r->mother[i], err));
    }
    const size_t n = fammm_ids_count(r->ids);
    for (size_t i = r->listed; i < n; i++)
        r->father[i] = r->mother[i] = FAMMM_NO_PARENT;
    if (rows->twin)
        FAMMM_TRY(find_twins(r, err));
    const fammm_pedigree_links links = {n, r->father, r->mother, r->twin, r->sex, r->ids, r->line};
    FAMMM_TRY(fammm_pedigree_link(&links, out, err));
    (*out)->n_unlisted = n - r->listed;
    return FAMMM_OK;
}

fammm_status fammm_pedigree_resolve(const fammm_pedigree_rows *rows, fammm_pedigree **out,
                                    fammm_error *err)
{
    *out = nullptr;
    if (!rows->id || !rows->father || !rows->mother)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a pedigree needs IDs, fathers and mothers");
    const size_t most = 3 * rows->count; /* each row may bring two parents without a row */
    fammm_arena arena = {};
    resolver r = {.rows = rows};
    r.row = FAMMM_NEW(&arena, size_t, rows->count);
    r.line = FAMMM_NEW(&arena, size_t, most);
    r.father = FAMMM_NEW(&arena, int64_t, most);
    r.mother = FAMMM_NEW(&arena, int64_t, most);
    r.twin = FAMMM_NEW(&arena, int64_t, most);
    r.sex = FAMMM_NEW(&arena, fammm_sex, most);
    const fammm_status status =
        arena.failed ? fammm_no_memory(err, "a pedigree") : resolve(&r, out, err);
    fammm_ids_free(r.ids);
    fammm_arena_release(&arena);
    return status;
}

fammm_status fammm_pedigree_from_ids(size_t rows, const char *const *family, const char *const *id,
                                     const char *const *father, const char *const *mother,
                                     const fammm_sex *sex, const char *const *twin,
                                     fammm_pedigree **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(id, father, mother);
    const fammm_pedigree_rows given = {rows, family, id, father, mother, twin, sex, nullptr, false};
    return fammm_pedigree_resolve(&given, out, err);
}
