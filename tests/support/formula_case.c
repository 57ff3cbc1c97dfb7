#include "support/formula_case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct formula_case made;
fammm_error err;
static char list[4096];

void start_formula_case(void)
{
    enter_scratch_folder();
    ASSERT_OK(fammm_formula_options_new(&made.options, &err));
}

void end_formula_case(void)
{
    fammm_table_free(made.table);
    fammm_formula_options_free(made.options);
    fammm_design_free(made.design);
    fammm_cov_free(made.cov);
    made = (struct formula_case){};
    leave_scratch_folder();
}

void use_table(const char *text)
{
    char *lines = strdup(text);
    ck_assert_ptr_nonnull(lines);
    for (char *at = strchr(lines, '/'); at; at = strchr(at, '/'))
        *at = '\n';
    write_text("data.txt", lines);
    free(lines);
    fammm_table_free(made.table);
    ASSERT_OK(fammm_table_read("data.txt", &made.table, &err));
}

void use_option(fammm_formula_text which, const char *text)
{
    ASSERT_OK(fammm_formula_options_set_text(made.options, which, text, &err));
}

fammm_status build(const char *formula)
{
    fammm_design_free(made.design);
    fammm_cov_free(made.cov);
    return fammm_formula_build(made.table, formula, made.options, &made.design, &made.cov, &err);
}

static void add_to_list(size_t position, const char *item)
{
    const size_t used = position ? strlen(list) : 0;
    (void)snprintf(list + used, sizeof list - used, "%s%s", position ? " " : "", item);
}

const char *fixed_names(void)
{
    list[0] = '\0';
    for (size_t j = 0; j < made.design->p; j++)
        add_to_list(j, made.design->names[j]);
    return list;
}

const char *parameter_names(void)
{
    for (size_t k = 0; k < fammm_cov_inspect(made.cov).n_parameters; k++)
        add_to_list(k, fammm_cov_inspect(made.cov).parameter_names[k]);
    return list;
}

const char *print_values(size_t n, const double *values)
{
    for (size_t i = 0; i < n; i++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.5g", values[i] + 0.0);
        add_to_list(i, text);
    }
    return list;
}

const char *print_levels(const fammm_term *term)
{
    for (size_t i = 0; i < made.cov->n; i++) {
        char text[16];
        (void)snprintf(text, sizeof text, "%d", term->level[i]);
        add_to_list(i, text);
    }
    return list;
}

void assert_note(const char *words)
{
    list[0] = '\0';
    for (size_t i = 0; i < made.design->notes.count; i++)
        add_to_list(i, made.design->notes.text[i]);
    ck_assert_msg(strstr(list, words), "the notes \"%s\" lack \"%s\"", list, words);
}
