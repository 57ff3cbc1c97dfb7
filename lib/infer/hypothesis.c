/* Reading linear equations in the coefficients' names. A name may hold any character, so the
 * longest one that ends at an operator wins. */
#include "core/blanks.h"
#include "core/error.h"
#include "core/number.h"
#include "fit/fit.h"
#include <fammm/infer.h>

#include <string.h>

typedef struct reader {
    const fammm_design *design;
    const char *at;
} reader;

static bool ends_operand(const char *at)
{
    return strchr("+-*/=;", *fammm_skip_blanks(at)) != nullptr;
}

static fammm_status unknown_name(const reader *self, fammm_error *err)
{
    int length = (int)strcspn(self->at, "+-*/=;");
    while (length > 0 && self->at[length - 1] == ' ')
        length--;
    if (length == 0)
        return fammm_fail(err, FAMMM_ERR_MODEL, "the hypothesis lacks a name or a number %s%s",
                          *self->at ? "before " : "at its end", self->at);
    fammm_error_set(err, "the hypothesis names '%.*s', but the fixed effects are", length,
                    self->at);
    for (size_t j = 0; j < self->design->p; j++)
        fammm_error_append(err, "%s %s", j ? "," : "", self->design->names[j]);
    return FAMMM_ERR_MODEL;
}

/* A coefficient, or FAMMM_NONE and a number. */
static fammm_status read_operand(reader *self, size_t *coefficient, double *number,
                                 fammm_error *err)
{
    const char *end = nullptr;
    self->at = fammm_skip_blanks(self->at);
    *coefficient = FAMMM_NONE;
    *number = 1.0;
    for (size_t j = 0; j < self->design->p; j++) {
        const char *matched = fammm_skip_name(self->at, self->design->names[j]);
        if (matched && ends_operand(matched) && (!end || matched > end)) {
            end = matched;
            *coefficient = j;
        }
    }
    if (!end)
        end = fammm_number_scan(self->at, '.', number);
    if (!end || !ends_operand(end))
        return unknown_name(self, err);
    self->at = fammm_skip_blanks(end);
    return FAMMM_OK;
}

/* Add a product of numbers and at most one coefficient to the equation c'beta = value. */
static fammm_status read_product(reader *self, double weight, double *contrast, double *value,
                                 fammm_error *err)
{
    size_t named = FAMMM_NONE;
    for (char operation = '*';; operation = *self->at++) {
        size_t coefficient;
        double number;
        FAMMM_TRY(read_operand(self, &coefficient, &number, err));
        if (coefficient != FAMMM_NONE && (named != FAMMM_NONE || operation == '/'))
            return fammm_fail(err, FAMMM_ERR_MODEL, "the hypothesis is not linear in %s",
                              self->design->names[coefficient]);
        named = coefficient == FAMMM_NONE ? named : coefficient;
        weight = operation == '*' ? weight * number : weight / number;
        if (*self->at != '*' && *self->at != '/')
            break;
    }
    if (named == FAMMM_NONE)
        *value -= weight;
    else
        contrast[named] += weight;
    return FAMMM_OK;
}

static fammm_status read_side(reader *self, double side, double *contrast, double *value,
                              fammm_error *err)
{
    self->at = fammm_skip_blanks(self->at);
    do {
        const double sign = *self->at == '-' ? -side : side;
        self->at += *self->at == '-' || *self->at == '+';
        FAMMM_TRY(read_product(self, sign, contrast, value, err));
    } while (*self->at == '+' || *self->at == '-');
    return FAMMM_OK;
}

static fammm_status read_equations(reader *self, double *contrasts, double *values, size_t *count,
                                   fammm_error *err)
{
    for (*count = 0; *fammm_skip_blanks(self->at); ++*count) {
        double *contrast = contrasts + *count * self->design->p;
        FAMMM_TRY(read_side(self, 1.0, contrast, &values[*count], err));
        if (*self->at == '=') {
            self->at += self->at[1] == '=' ? 2 : 1;
            FAMMM_TRY(read_side(self, -1.0, contrast, &values[*count], err));
        }
        if (*self->at == '=')
            return fammm_fail(err, FAMMM_ERR_MODEL,
                              "an equation has one '=': write a = b = c as 'a = b; b = c'");
        self->at += *self->at == ';';
    }
    return FAMMM_OK;
}

fammm_status fammm_fit_test_hypothesis(const fammm_fit *fit, fammm_df df, const char *hypothesis,
                                       fammm_wald *test, fammm_error *err)
{
    FAMMM_REQUIRE(fit, hypothesis, test);
    reader self = {fit->design, hypothesis};
    size_t count = 1;
    for (const char *at = hypothesis; *at; at++)
        count += *at == ';';
    double *values = fammm_alloc(count, (fit->design->p + 1) * sizeof *values);
    if (!values)
        return fammm_no_memory(err, "a hypothesis");
    double *contrasts = values + count;
    fammm_status status = read_equations(&self, contrasts, values, &count, err);
    if (status == FAMMM_OK)
        status = fammm_fit_test_contrasts(fit, df, count, contrasts, values, test, err);
    fammm_free(values);
    return status;
}
