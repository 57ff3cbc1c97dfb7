#include "model/design.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/rows.h"

#include <math.h>
#include <string.h>

static fammm_status check_finite(size_t n, const double *values, const char *what, fammm_error *err)
{
    if (!values)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%s is NULL", what);
    for (size_t i = 0; i < n; i++)
        if (!isfinite(values[i]))
            return fammm_fail(err, FAMMM_ERR_DATA, "%s is not finite at observation %zu", what, i);
    return FAMMM_OK;
}

/* Add to `count` named columns of n rows. */
static fammm_status append_column(size_t n, const char *name, const double *values, size_t *count,
                                  char ***names, double **columns, fammm_error *err)
{
    if (!name)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a column's name is NULL");
    FAMMM_TRY(check_finite(n, values, name, err));
    char **more_names = fammm_resize(*names, *count + 1, sizeof *more_names);
    if (more_names)
        *names = more_names;
    double *more_columns = fammm_resize(*columns, *count + 1, n * sizeof *more_columns);
    if (more_columns)
        *columns = more_columns;
    char *copy = more_names && more_columns ? fammm_strdup(name) : nullptr;
    if (!copy)
        return fammm_no_memory(err, "a column of the design");
    more_names[*count] = copy;
    memcpy(more_columns + n * (*count)++, values, n * sizeof *values);
    return FAMMM_OK;
}

static fammm_status fill(fammm_design *design, size_t p, const double *y, const double *x,
                         const char *const *names, fammm_error *err)
{
    const size_t n = design->n;
    FAMMM_TRY(check_finite(n, y, "the response", err));
    design->y = fammm_duplicate(y, n, sizeof *y);
    design->x = fammm_duplicate(x, p, n * sizeof *x);
    design->names = fammm_alloc(p, sizeof *design->names);
    if (!design->y || !design->x || !design->names)
        return fammm_no_memory(err, "the design");
    design->p = p;
    for (size_t j = 0; j < p; j++) {
        design->names[j] = names && names[j] ? fammm_strdup(names[j]) : fammm_format("x%zu", j + 1);
        if (!design->names[j])
            return fammm_no_memory(err, "the design");
        FAMMM_TRY(check_finite(n, x + j * n, design->names[j], err));
    }
    return FAMMM_OK;
}

fammm_status fammm_design_new(size_t n, size_t p, const double *y, const double *x,
                              const char *const *names, fammm_design **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(y);
    if (!n || (p && !x))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, n ? "x is NULL" : "there are no observations");
    if (n > INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "more than %d observations", INT32_MAX);
    fammm_design *design = fammm_alloc(1, sizeof *design);
    if (!design)
        return fammm_no_memory(err, "the design");
    design->n = n;
    const fammm_status status = fill(design, p, y, x, names, err);
    if (status == FAMMM_OK)
        *out = design;
    else
        fammm_design_free(design);
    return status;
}

void fammm_design_free(fammm_design *design)
{
    if (!design)
        return;
    fammm_free(design->y);
    fammm_free(design->x);
    fammm_free(design->weights);
    fammm_free(design->offset);
    fammm_strings_free(design->p, design->names);
    fammm_free(design->person);
    fammm_ids_free(design->people);
    fammm_free(design->people_column);
    fammm_strings_free(design->n_modifiers, design->modifier_names);
    fammm_free(design->modifiers);
    fammm_free(design->table_row);
    fammm_notes_release(&design->notes);
    fammm_free(design);
}

fammm_status fammm_design_set_family(fammm_design *design, fammm_family family, fammm_error *err)
{
    FAMMM_REQUIRE(design);
    if (family != FAMMM_GAUSSIAN && family != FAMMM_BINOMIAL && family != FAMMM_POISSON)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is no family %d", family);
    const bool binomial = family == FAMMM_BINOMIAL;
    for (size_t i = 0; family != FAMMM_GAUSSIAN && i < design->n; i++) {
        const double y = design->y[i];
        if (y < 0 || (binomial ? y > 1 : y != floor(y)))
            return fammm_fail(err, FAMMM_ERR_DATA, "the response at observation %zu is not %s", i,
                              binomial ? "between 0 and 1" : "a count");
    }
    design->family = family;
    return FAMMM_OK;
}

/* NULL values remove the vector. */
static fammm_status replace(size_t n, const double *values, const char *what, double **vector,
                            fammm_error *err)
{
    double *copy = nullptr;
    if (values) {
        FAMMM_TRY(check_finite(n, values, what, err));
        copy = fammm_duplicate(values, n, sizeof *values);
        if (!copy)
            return fammm_no_memory(err, what);
    }
    fammm_free(*vector);
    *vector = copy;
    return FAMMM_OK;
}

fammm_status fammm_design_set_weights(fammm_design *design, const double *weights, fammm_error *err)
{
    FAMMM_REQUIRE(design);
    for (size_t i = 0; weights && i < design->n; i++)
        if (weights[i] <= 0)
            return fammm_fail(err, FAMMM_ERR_DATA, "the weight of observation %zu is not positive",
                              i);
    return replace(design->n, weights, "the weight", &design->weights, err);
}

fammm_status fammm_design_set_offset(fammm_design *design, const double *offset, fammm_error *err)
{
    FAMMM_REQUIRE(design);
    return replace(design->n, offset, "the offset", &design->offset, err);
}

fammm_status fammm_design_set_people(fammm_design *design, const int64_t *person,
                                     const fammm_ids *people, fammm_error *err)
{
    FAMMM_REQUIRE(design, person);
    const int64_t count = people ? (int64_t)fammm_ids_count(people) : INT32_MAX;
    for (size_t i = 0; i < design->n; i++)
        if (person[i] < 0 || person[i] >= count)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                              "observation %zu has person %lld, which is out of range", i,
                              (long long)person[i]);
    int32_t *copy = fammm_resize(design->person, design->n, sizeof *copy);
    if (!copy)
        return fammm_no_memory(err, "the design's people");
    for (size_t i = 0; i < design->n; i++)
        copy[i] = (int32_t)person[i];
    fammm_ids *previous = design->people;
    design->person = copy;
    design->people = fammm_ids_retain(people);
    fammm_ids_free(previous);
    return FAMMM_OK;
}

fammm_status fammm_design_add_modifier(fammm_design *design, const char *name, const double *values,
                                       fammm_error *err)
{
    FAMMM_REQUIRE(design, name, values);
    for (size_t j = 0; j < design->n_modifiers; j++)
        if (strcmp(name, design->modifier_names[j]) == 0)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "'%s' is a modifier already", name);
    return append_column(design->n, name, values, &design->n_modifiers, &design->modifier_names,
                         &design->modifiers, err);
}

fammm_status fammm_design_add_column(fammm_design *design, const char *name, const double *values,
                                     fammm_error *err)
{
    return append_column(design->n, name, values, &design->p, &design->names, &design->x, err);
}

fammm_design_info fammm_design_inspect(const fammm_design *design)
{
    if (!design)
        return (fammm_design_info){};
    return (fammm_design_info){design->n, design->p, (const char *const *)design->names,
                               design->table_row};
}

typedef struct selection {
    size_t n, count;
    const int32_t *rows;
    bool failed;
} selection;

/* The selected rows of some columns; NULL stays NULL. */
static inline void *select_rows(selection *s, const void *from, size_t columns, size_t size)
{
    void *to =
        from ? fammm_pick_from_columns(from, size, s->n, columns, s->count, s->rows) : nullptr;
    s->failed |= from && !to;
    return to;
}

fammm_status fammm_design_copy(const fammm_design *design, size_t count, const int32_t *rows,
                               fammm_design **out, fammm_error *err)
{
    selection s = {design->n, rows ? count : design->n, rows, false};
    fammm_design *copy = fammm_alloc(1, sizeof *copy);
    *out = nullptr;
    if (!copy)
        return fammm_no_memory(err, "the design");
    *copy = (fammm_design){
        .n = s.count, .p = design->p, .family = design->family, .n_modifiers = design->n_modifiers};
    copy->y = select_rows(&s, design->y, 1, sizeof(double));
    copy->x = select_rows(&s, design->x, design->p, sizeof(double));
    copy->weights = select_rows(&s, design->weights, 1, sizeof(double));
    copy->offset = select_rows(&s, design->offset, 1, sizeof(double));
    copy->modifiers = select_rows(&s, design->modifiers, design->n_modifiers, sizeof(double));
    copy->table_row = select_rows(&s, design->table_row, 1, sizeof(int32_t));
    copy->person = select_rows(&s, design->person, 1, sizeof(int32_t));
    if (rows && !design->person) /* row i was sample i */
        s.failed |= !(copy->person = fammm_duplicate(rows, count, sizeof *rows));
    copy->people = fammm_ids_retain(design->people);
    if (design->people_column)
        s.failed |= !(copy->people_column = fammm_strdup(design->people_column));
    copy->names = fammm_strings_copy(design->p, (const char *const *)design->names);
    copy->modifier_names =
        fammm_strings_copy(design->n_modifiers, (const char *const *)design->modifier_names);
    if (s.failed || !copy->names || !copy->modifier_names ||
        fammm_notes_extend(&copy->notes, &design->notes, err) != FAMMM_OK) {
        fammm_design_free(copy);
        return fammm_no_memory(err, "the design");
    }
    *out = copy;
    return FAMMM_OK;
}
