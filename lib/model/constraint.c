#include "model/constraint.h"

#include "core/alloc.h"
#include "core/blanks.h"
#include "core/error.h"
#include "core/number.h"

#include <string.h>

/* The two columns of a correlation may come in either order. */
static bool is_name_of(const fammm_cov *cov, size_t k, const char *text)
{
    const fammm_term *term = fammm_cov_owner(cov, k);
    const char *rest = fammm_skip_name(text, cov->parameter_names[k]);
    if ((!rest || *rest) && term->pattern == &fammm_pattern_us && k - term->first >= term->q) {
        size_t a, b;
        fammm_pair_columns(term->q, k - term->first - term->q, &a, &b);
        const char *const pieces[] = {
            "cor(", term->name, ",", term->column_names[b], ",", term->column_names[a], ")"};
        rest = text;
        for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++)
            rest = fammm_skip_name(rest, pieces[i]);
    }
    return rest && !*rest;
}

static fammm_status find_parameter(const fammm_cov *cov, const char *text, size_t *out,
                                   fammm_error *err)
{
    for (*out = 0; *out < cov->n_theta; ++*out)
        if (is_name_of(cov, *out, text))
            return FAMMM_OK;
    fammm_error_set(err, "no parameter is called '%.60s'; there %s", text,
                    cov->n_theta == 0   ? "are none"
                    : cov->n_theta == 1 ? "is"
                                        : "are");
    for (size_t k = 0; k < cov->n_theta; k++)
        fammm_error_append(err, " %s", cov->parameter_names[k]);
    return FAMMM_ERR_MODEL;
}

/* The '=' that is outside all brackets, since a level's name may hold one. */
static char *find_sign(char *text)
{
    long depth = 0;
    for (char *at = text; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == '=' && depth == 0)
            return at;
    }
    return strchr(text, '='); /* a level such as "(20,30]" leaves them unbalanced */
}

static fammm_status parse_sides(const fammm_cov *cov, const char *text, char *squeezed,
                                fammm_constraint *out, fammm_error *err)
{
    char *sign = find_sign(squeezed);
    if (!sign || sign == squeezed || !sign[1] || strchr("<>!", sign[-1]))
        return fammm_fail(
            err, FAMMM_ERR_MODEL,
            "the constraint '%.100s' is not 'parameter = number' or 'parameter = parameter'", text);
    *sign = '\0';
    const char *left = squeezed, *right = sign + 1 + (sign[1] == '=');
    *out = (fammm_constraint){.other = FAMMM_NONE};
    if (fammm_number_parse(left, &out->value))
        return find_parameter(cov, right, &out->parameter, err);
    FAMMM_TRY(find_parameter(cov, left, &out->parameter, err));
    if (fammm_number_parse(right, &out->value))
        return FAMMM_OK;
    return find_parameter(cov, right, &out->other, err);
}

static fammm_status check_sense(const fammm_cov *cov, const fammm_constraint *constraint,
                                fammm_error *err)
{
    const char *name = cov->parameter_names[constraint->parameter];
    double lower, upper;
    fammm_cov_parameter_range(cov, constraint->parameter, &lower, &upper);
    if (constraint->other == FAMMM_NONE) {
        if (constraint->value < lower || constraint->value > upper)
            return fammm_fail(err, FAMMM_ERR_MODEL, "%s cannot be %g: its range is %g to %g", name,
                              constraint->value, lower, upper);
        return FAMMM_OK;
    }
    double other_upper;
    fammm_cov_parameter_range(cov, constraint->other, &lower, &other_upper);
    if (upper != other_upper)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "%s cannot equal %s: one is a variance and the other a correlation", name,
                          cov->parameter_names[constraint->other]);
    return FAMMM_OK;
}

fammm_status fammm_constraint_parse(const fammm_cov *cov, const char *text, fammm_constraint *out,
                                    fammm_error *err)
{
    char *squeezed = fammm_alloc(strlen(text) + 1, 1);
    if (!squeezed)
        return fammm_no_memory(err, "a constraint");
    size_t length = 0;
    for (const char *at = fammm_skip_blanks(text); *at; at = fammm_skip_blanks(at + 1))
        squeezed[length++] = *at;
    const fammm_status status = parse_sides(cov, text, squeezed, out, err);
    fammm_free(squeezed);
    return status == FAMMM_OK ? check_sense(cov, out, err) : status;
}
