/* A study's table: who came to which visit, their families and households, and covariates. */
#include "core/print.h"
#include "core/table.h"
#include "core/union_find.h"
#include "sim/study.h"

#include <math.h>

typedef enum column {
    ID,
    FAMILY,
    HOUSEHOLD,
    VISIT,
    TIME,
    SEX,
    AGE,
    MEDICATION,
    COLUMNS
} column;

static const char *const NAMES[COLUMNS] = {"id",   "fam", "hhid", "visit",
                                           "time", "sex", "age",  "med"};

/* Families follow from parent links. A couple shares a household with their childless children. */
static void group_members(const fammm_pedigree *pedigree, int32_t *family, int32_t *household,
                          bool *is_parent)
{
    fammm_union_start(pedigree->n, family);
    fammm_union_start(pedigree->n, household);
    for (int32_t i = 0; (size_t)i < pedigree->n; i++) {
        const int32_t parents[] = {pedigree->father[i], pedigree->mother[i]};
        fammm_union_join(family, i, pedigree->member[pedigree->node[i]]);
        for (size_t k = 0; k < 2; k++)
            if (parents[k] >= 0) {
                is_parent[parents[k]] = true;
                fammm_union_join(family, i, parents[k]);
            }
        if (parents[0] >= 0 && parents[1] >= 0 && household[parents[0]] == parents[0] &&
            household[parents[1]] == parents[1])
            fammm_union_join(household, parents[0], parents[1]);
    }
    for (int32_t i = 0; (size_t)i < pedigree->n; i++)
        if (!is_parent[i] && pedigree->mother[i] >= 0)
            fammm_union_join(household, i, pedigree->mother[i]);
    (void)fammm_union_label(pedigree->n, family);
    (void)fammm_union_label(pedigree->n, household);
}

static bool append_text(fammm_table *table, column which, const char *text)
{
    return fammm_column_append(&table->columns[which], text, strlen(text));
}

static bool append_number(fammm_table *table, column which, const char *prefix, double value)
{
    char text[FAMMM_NUMBER_ROOM + 1] = {prefix[0]};
    fammm_print_real(text + strlen(prefix), value, 10);
    return append_text(table, which, text);
}

/* Visits are about one unit of time, or four years, apart. */
static bool append_visits(fammm_study *study, size_t i, int32_t family, int32_t household)
{
    const double *setting = study->options.value;
    const fammm_ids *ids = study->pedigree->ids;
    fammm_table *table = study->table;
    fammm_random random = fammm_study_random(study->seed, FAMMM_DRAW_VISITS, i);
    const double first_age = 20.0 + 50.0 * fammm_random_uniform(&random);
    bool fits = true;
    for (int visit = 0; fits && visit < (int)setting[FAMMM_STUDY_VISITS]; visit++) {
        const double time = visit ? visit + 0.6 * (fammm_random_uniform(&random) - 0.5) : 0.0;
        const bool medicated = fammm_random_uniform(&random) < 0.2;
        if (visit && fammm_random_uniform(&random) < setting[FAMMM_STUDY_DROPOUT])
            continue;
        study->person[table->n_rows++] = (int32_t)i;
        fits = append_text(table, ID, fammm_ids_id(ids, i)) &&
               (fammm_ids_has_families(ids) ? append_text(table, FAMILY, fammm_ids_family(ids, i))
                                            : append_number(table, FAMILY, "f", family + 1)) &&
               append_number(table, HOUSEHOLD, "h", household + 1) &&
               append_number(table, VISIT, "", visit + 1) &&
               append_number(table, TIME, "", round(100.0 * time) / 100.0) &&
               append_text(table, SEX, study->pedigree->sex[i] == FAMMM_SEX_MALE ? "M" : "F") &&
               append_number(table, AGE, "", round(10.0 * (first_age + 4.0 * time)) / 10.0) &&
               append_number(table, MEDICATION, "", medicated);
    }
    return fits;
}

static fammm_status fill_table(fammm_study *study, fammm_arena *arena, fammm_error *err)
{
    const size_t n = study->pedigree->n;
    int32_t *family = FAMMM_NEW(arena, int32_t, n), *household = FAMMM_NEW(arena, int32_t, n);
    bool *is_parent = FAMMM_NEW(arena, bool, n);
    study->person =
        fammm_alloc(n * (size_t)study->options.value[FAMMM_STUDY_VISITS], sizeof *study->person);
    if (arena->failed || !study->person)
        return fammm_no_memory(err, "a study's table");
    FAMMM_TRY(fammm_table_new(0, &study->table, err));
    for (column which = 0; which < COLUMNS; which++) {
        fammm_column *added;
        FAMMM_TRY(fammm_table_add_column(study->table, NAMES[which], &added, err));
    }
    group_members(study->pedigree, family, household, is_parent);
    for (size_t i = 0; i < n; i++)
        if (!append_visits(study, i, family[i], household[i]))
            return fammm_no_memory(err, "a study's table");
    return FAMMM_OK;
}

fammm_status fammm_study_make_table(fammm_study *study, fammm_error *err)
{
    fammm_arena arena = {};
    const fammm_status status = fill_table(study, &arena, err);
    fammm_arena_release(&arena);
    return status;
}
