/* Reading a saved design and covariance structure, with all that their builders would check. */
#include "core/alloc.h"
#include "core/ids.h"
#include "io/saved_fit.h"
#include "linalg/matrix.h"
#include "model/levels.h"

#include <string.h>

static void take_people(fammm_intake *in, fammm_design *design)
{
    design->people_column = fammm_take_copy(in);
    design->people = fammm_take_ids(in);
    if (fammm_take_flag(in))
        design->person = fammm_take_indices(
            in, design->n, design->people ? fammm_ids_count(design->people) : INT32_MAX);
    fammm_intake_expect(in, design->person || !design->people, "its people have no rows");
}

fammm_design *fammm_take_design(fammm_intake *in)
{
    fammm_design *design = fammm_alloc(1, sizeof *design);
    if (!fammm_intake_allocated(in, design) || !design)
        return design;
    const size_t n = design->n = fammm_take_length(in, sizeof(double));
    fammm_intake_expect(in, n > 0, "it has no observations");
    const fammm_family family = (fammm_family)fammm_take_count(in, FAMMM_POISSON);
    design->y = fammm_take_reals(in, n, 1);
    design->p = fammm_take_length(in, n * sizeof(double));
    design->names = fammm_take_texts(in, design->p);
    design->x = fammm_take_reals(in, n, design->p);
    design->n_modifiers = fammm_take_length(in, n * sizeof(double));
    design->modifier_names = fammm_take_texts(in, design->n_modifiers);
    design->modifiers = fammm_take_reals(in, n, design->n_modifiers);
    double *weights = fammm_take_flag(in) ? fammm_take_reals(in, n, 1) : nullptr;
    design->offset = fammm_take_flag(in) ? fammm_take_reals(in, n, 1) : nullptr;
    take_people(in, design);
    design->table_row = fammm_take_flag(in) ? fammm_take_indices(in, n, INT32_MAX) : nullptr;
    fammm_take_notes(in, &design->notes);
    if (in->status == FAMMM_OK &&
        fammm_intake_built(in, fammm_design_set_weights(design, weights, in->err)))
        fammm_intake_built(in, fammm_design_set_family(design, family, in->err));
    fammm_free(weights);
    return design;
}

static void take_levels(fammm_intake *in, fammm_cov *cov, size_t t)
{
    fammm_term *term = &cov->terms[t];
    term->n_levels = fammm_take_count(in, INT32_MAX);
    term->level = fammm_take_indices(in, cov->n, term->n_levels);
    const fammm_saved_form form =
        (fammm_saved_form)fammm_take_count(in, t ? FAMMM_SAVED_SHARED : FAMMM_SAVED_PEDIGREE);
    if (form == FAMMM_SAVED_SHARED)
        term->matrix = fammm_matrix_retain(cov->terms[fammm_take_count(in, t - 1)].matrix);
    else if (form != FAMMM_SAVED_ABSENT)
        term->matrix = fammm_take_matrix(in, form, term->n_levels);
    if (!fammm_take_flag(in))
        term->labels = fammm_take_ids(in);
    else if (term->matrix)
        term->labels = fammm_ids_retain(fammm_matrix_ids(term->matrix));
    /* A structure for a subset of rows keeps all its levels, so the rows cannot bound them. */
    const bool sized =
        term->matrix ? fammm_matrix_order(term->matrix) == term->n_levels
                     : form == FAMMM_SAVED_ABSENT && term->n_levels <= fammm_most_levels(cov->n);
    fammm_intake_expect(in,
                        sized && (!term->labels || fammm_ids_count(term->labels) >= term->n_levels),
                        "a term has the wrong number of levels");
}

static void take_columns(fammm_intake *in, size_t n, fammm_term *term)
{
    term->q = fammm_take_count(in, FAMMM_MAX_COLUMNS);
    fammm_intake_expect(in, term->q > 0, "a term has no columns");
    term->column_names = fammm_take_texts(in, term->q);
    term->is_factor = fammm_take_flag(in);
    term->width = term->is_factor ? 1 : term->q;
    if (term->is_factor)
        term->column = fammm_take_indices(in, n, term->q);
    term->z = fammm_take_reals(in, n, term->width);
    if (!term->is_factor && in->status == FAMMM_OK) {
        term->column = fammm_alloc(n * term->width, sizeof *term->column);
        for (size_t i = 0; term->column && i < n * term->width; i++)
            term->column[i] = (int32_t)(i % term->width);
        fammm_intake_allocated(in, term->column);
    }
    term->time_unit = 1;
    if (fammm_take_flag(in)) {
        term->time = fammm_take_reals(in, n, 1);
        term->time_unit = fammm_take_real(in);
    }
}

/* Gives the number of the term's parameters. */
static size_t take_term(fammm_intake *in, fammm_cov *cov, size_t t)
{
    fammm_term *term = &cov->terms[t];
    term->name = fammm_take_copy(in);
    term->pattern = fammm_pattern_find(fammm_take_text(in));
    fammm_intake_expect(in, term->pattern, "a term's pattern is unknown to this release");
    take_levels(in, cov, t);
    take_columns(in, cov->n, term);
    const bool over_times = term->pattern == &fammm_pattern_car1;
    if (!fammm_intake_expect(in,
                             over_times == (term->time != nullptr) && term->time_unit > 0 &&
                                 (!over_times || (term->q == 1 && !term->is_factor)),
                             "a term's times do not suit its pattern"))
        return 0;
    return fammm_term_scale_count(term) + fammm_term_correlation_count(term);
}

static void take_conditions(fammm_intake *in, fammm_cov *cov)
{
    const size_t constraints = fammm_take_length(in, 1);
    for (size_t c = 0; c < constraints; c++) {
        const char *text = fammm_take_text(in);
        if (in->status != FAMMM_OK ||
            !fammm_intake_built(in, fammm_cov_constrain(cov, text, in->err)))
            return;
    }
    if (!fammm_take_flag(in))
        return;
    bool *is_proband = fammm_alloc(cov->n, sizeof *is_proband);
    for (size_t i = 0; is_proband && i < cov->n; i++)
        is_proband[i] = fammm_take_flag(in);
    if (fammm_intake_allocated(in, is_proband))
        fammm_intake_built(in, fammm_cov_set_probands(cov, is_proband, in->err));
    fammm_free(is_proband);
}

fammm_cov *fammm_take_cov(fammm_intake *in, const fammm_design *design)
{
    const size_t terms = fammm_take_count(in, FAMMM_MAX_PARAMETERS);
    fammm_cov *cov = fammm_alloc(1, sizeof *cov);
    if (cov)
        cov->terms = fammm_alloc(terms, sizeof *cov->terms);
    if (!fammm_intake_allocated(in, cov && cov->terms) || !cov)
        return cov;
    const bool gaussian = design->family == FAMMM_GAUSSIAN;
    cov->n = design->n;
    cov->residual = gaussian ? terms - 1 : FAMMM_NONE;
    cov->resolved = true;
    size_t parameters = 0;
    while (in->status == FAMMM_OK && cov->n_terms < terms)
        parameters += take_term(in, cov, cov->n_terms++);
    if (fammm_intake_expect(in, parameters <= FAMMM_MAX_PARAMETERS, "it has too many parameters") &&
        fammm_intake_built(in, fammm_cov_lay_out(cov, in->err)))
        take_conditions(in, cov);
    fammm_intake_expect(in, gaussian ? terms && !cov->terms[terms - 1].matrix : !cov->is_proband,
                        "its terms do not suit its family");
    fammm_take_notes(in, &cov->notes);
    return cov;
}
