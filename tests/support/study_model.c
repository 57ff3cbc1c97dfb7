/* A study's model, built through the public API. */
#include "support/study.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fammm_design *study_design(const study *s)
{
    static const char *const names[] = {"(Intercept)", "age", "sexM"};
    fammm_error err;
    fammm_design *design;
    ASSERT_OK(fammm_design_new(s->n, s->p, s->y, s->x, names, &design, &err));
    if (s->weights)
        ASSERT_OK(fammm_design_set_weights(design, s->weights, &err));
    ASSERT_OK(fammm_design_set_people(design, s->person, nullptr, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "time", s->time, &err));
    ASSERT_OK(fammm_design_add_modifier(design, "sex", s->sex, &err));
    return design;
}

static void add_levels(const study *s, const study_term *term, const fammm_matrix *relationship,
                       fammm_cov *cov)
{
    fammm_error err;
    fammm_matrix *own = nullptr;
    const fammm_matrix *matrix = term->matrix == s->relationship ? relationship : nullptr;
    if (term->matrix && !matrix) {
        ASSERT_OK(fammm_matrix_from_dense(term->n_levels, term->matrix, nullptr, &own, &err));
        matrix = own;
    }
    if (strcmp(term->name, "residual") != 0)
        ASSERT_OK(fammm_cov_add_term(cov, term->name, term->level, matrix, &err));
    else if (strcmp(term->pattern, "diag") != 0 && term->count > 1)
        ASSERT_OK(fammm_cov_set_levels(cov, "residual", term->level, nullptr, &err));
    fammm_matrix_free(own);
}

static void add_pattern(const study *s, const study_term *term, fammm_cov *cov)
{
    fammm_error err;
    const char *const *names = term->column_names;
    if (term->column)
        ASSERT_OK(fammm_cov_set_factor(cov, term->name, term->q, term->column, names, &err));
    else if (term->q > 1)
        ASSERT_OK(fammm_cov_set_columns(cov, term->name, term->q, term->z, names, &err));
    if (!strcmp(term->pattern, "car1"))
        ASSERT_OK(fammm_cov_set_pattern(cov, term->name, "car1", s->time, &err));
    else
        ASSERT_OK(fammm_cov_set_pattern(cov, term->name, term->pattern, nullptr, &err));
}

static void add_constraint(const study_constraint *rule, fammm_cov *cov)
{
    fammm_error err;
    char value[32], text[160];
    (void)snprintf(value, sizeof value, "%.17g", rule->value);
    (void)snprintf(text, sizeof text, "%s = %s",
                   fammm_cov_inspect(cov).parameter_names[(size_t)rule->parameter],
                   rule->other < 0 ? value
                                   : fammm_cov_inspect(cov).parameter_names[(size_t)rule->other]);
    ASSERT_OK(fammm_cov_constrain(cov, text, &err));
}

fammm_cov *study_cov_with(const study *s, const fammm_matrix *relationship)
{
    fammm_error err;
    fammm_cov *cov;
    ASSERT_OK(fammm_cov_new(s->n, &cov, &err));
    for (size_t t = 0; t < s->n_terms; t++) {
        add_levels(s, &s->terms[t], relationship, cov);
        add_pattern(s, &s->terms[t], cov);
    }
    ck_assert_uint_eq(fammm_cov_inspect(cov).n_parameters, s->n_parameters);
    for (size_t i = 0; i < s->n_constraints; i++)
        add_constraint(&s->constraints[i], cov);
    if (s->is_proband)
        ASSERT_OK(fammm_cov_set_probands(cov, s->is_proband, &err));
    return cov;
}

fammm_cov *study_cov(const study *s)
{
    return study_cov_with(s, nullptr);
}

fammm_cov *study_implied_cov(const study *s)
{
    fammm_error err;
    int64_t *group = study_alloc(s->n_people, sizeof *group);
    for (size_t i = 0; i < s->n_people; i++)
        if (s->twin[i] >= 0) {
            group[s->twin[i]] = group[s->twin[i]] ? group[s->twin[i]] : s->twin[i] + 1;
            group[i] = group[s->twin[i]];
        }
    fammm_pedigree *pedigree;
    fammm_matrix *matrix;
    ASSERT_OK(fammm_pedigree_new(s->n_people, s->father, s->mother, nullptr, group, nullptr,
                                 &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &matrix, &err));
    fammm_cov *cov = study_cov_with(s, matrix);
    fammm_matrix_free(matrix);
    fammm_pedigree_free(pedigree);
    free(group);
    return cov;
}
