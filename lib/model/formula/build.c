/* Building a design and a covariance structure from a table and a formula. */
#include "model/design.h"
#include "model/formula/random.h"

#include <math.h>

typedef struct model {
    fammm_frame frame;
    const fammm_node *response;
    fammm_effects fixed;
    fammm_random_term *terms;
    fammm_design *design;
    fammm_cov *cov;
} model;

static fammm_status parse_model(model *m, const char *formula)
{
    fammm_frame *frame = &m->frame;
    const fammm_node *body;
    FAMMM_TRY(fammm_formula_parse(formula, &frame->arena, &m->response, &body, frame->err));
    FAMMM_TRY(fammm_effects_expand(body, &frame->arena, &m->fixed, frame->err));
    for (size_t v = 0; m->response && v < m->fixed.variables.count; v++)
        if (strcmp(m->fixed.variables.item[v]->text, m->response->text) == 0)
            return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                              "%s is both the response and a covariate", m->response->text);
    return fammm_random_term_parse(frame, &m->fixed.random, &m->terms);
}

/* Whether a term's levels are people, or lie within people. */
static bool groups_by_people(const fammm_frame *frame, const fammm_random_term *term)
{
    for (size_t k = 0; frame->people && k < term->n_groups; k++)
        if (term->groups[k]->column == frame->people->column)
            return true;
    return false;
}

static fammm_status load_columns(model *m)
{
    fammm_frame *frame = &m->frame;
    const fammm_formula_options *options = frame->options;
    const fammm_random_term *with_matrix = m->terms;
    while (with_matrix && !with_matrix->matrix_name)
        with_matrix = with_matrix->next;
    FAMMM_TRY(fammm_frame_start(frame, with_matrix ? with_matrix->group_names[0] : nullptr));
    if (!with_matrix && (options->pedigree || options->matrices) && !options->rows)
        FAMMM_TRY(fammm_frame_note(frame,
                                   "no term uses the %s; for that, write (1 | gr(id, cov = %s))",
                                   options->pedigree ? "pedigree" : "matrix",
                                   options->pedigree ? "A" : options->matrices->name));
    FAMMM_TRY(fammm_response_need(frame, m->response));
    FAMMM_TRY(fammm_frame_need_effects(frame, &m->fixed));
    bool id_is_key = options->people;
    /* Terms with a matrix come first, since it tells whether their column needs the family. */
    for (fammm_random_term *term = m->terms; term; term = term->next)
        if (term->matrix_name)
            FAMMM_TRY(fammm_random_term_need(frame, term));
    for (fammm_random_term *term = m->terms; term; term = term->next) {
        if (!term->matrix_name)
            FAMMM_TRY(fammm_random_term_need(frame, term));
        id_is_key |= term->n_groups == 1 && groups_by_people(frame, term);
    }
    const fammm_notes *modifiers = &options->text[FAMMM_FORMULA_MODIFIER];
    for (size_t k = 0; k < modifiers->count; k++) {
        const fammm_node column = fammm_node_of_column(modifiers->text[k]);
        FAMMM_TRY(fammm_frame_need(frame, &column, FAMMM_AS_EITHER));
    }
    return id_is_key ? fammm_frame_check_families(frame) : FAMMM_OK;
}

static fammm_status select_rows(model *m)
{
    FAMMM_TRY(fammm_frame_select(&m->frame));
    FAMMM_TRY(fammm_response_select(&m->frame, m->response));
    for (fammm_random_term *term = m->terms; term; term = term->next)
        if (term->matrix)
            FAMMM_TRY(fammm_random_term_match(&m->frame, term));
    return fammm_frame_note_total(&m->frame);
}

static fammm_status set_offset(model *m)
{
    double *sum = nullptr;
    for (size_t k = 0; k < m->fixed.offsets.count; k++) {
        double *values;
        FAMMM_TRY(fammm_frame_numbers(&m->frame, m->fixed.offsets.item[k]->first, &values));
        for (size_t i = 0; sum && i < m->frame.n; i++)
            values[i] += sum[i];
        sum = values;
    }
    return fammm_design_set_offset(m->design, sum, m->frame.err);
}

static fammm_status add_modifier(model *m, const char *name)
{
    fammm_frame *frame = &m->frame;
    const fammm_node column = fammm_node_of_column(name);
    fammm_variable v;
    FAMMM_TRY(fammm_frame_variable(frame, &column, FAMMM_AS_EITHER, &v));
    if (!v.values) {
        if (v.factor.count != 2)
            return fammm_fail(frame->err, FAMMM_ERR_DATA,
                              "an interaction needs a number or two levels, but '%s' has %zu", name,
                              v.factor.count);
        double *indicator = FAMMM_NEW(&frame->arena, double, frame->n);
        if (!indicator)
            return fammm_frame_no_memory(frame);
        for (size_t i = 0; i < frame->n; i++)
            indicator[i] = (double)v.factor.level[i];
        v.values = indicator;
        FAMMM_TRY(fammm_frame_note(frame, "in interactions with '%s', %s is 0 and %s is 1", name,
                                   fammm_ids_id(v.factor.labels, 0),
                                   fammm_ids_id(v.factor.labels, 1)));
    }
    return fammm_design_add_modifier(m->design, name, v.values, frame->err);
}

/* Whichever of the model's own columns could be modifiers, silently and without losing a row. */
static fammm_status keep_modifiers(model *m)
{
    fammm_frame *frame = &m->frame;
    const fammm_notes notes = frame->notes;
    fammm_status status = FAMMM_OK;
    frame->notes = (fammm_notes){};
    for (const fammm_input *input = frame->inputs; input && status != FAMMM_ERR_NO_MEMORY;
         input = input->next) {
        const fammm_node column = fammm_node_of_column(input->column->name);
        if (input == frame->people || input->groups.count ||
            !(input->needs_values || input->needs_level) ||
            (m->response && strcmp(m->response->text, column.name) == 0))
            continue;
        status = fammm_frame_need(frame, &column, FAMMM_AS_EITHER);
        if (status == FAMMM_OK)
            status = add_modifier(m, column.name);
    }
    fammm_notes_release(&frame->notes);
    frame->notes = notes;
    return status == FAMMM_ERR_NO_MEMORY ? status : FAMMM_OK;
}

static fammm_status note_repeats(model *m, size_t repeats)
{
    fammm_frame *frame = &m->frame;
    bool through_matrix = false;
    for (const fammm_random_term *term = m->terms; term; term = term->next) {
        if (groups_by_people(frame, term) && !term->matrix)
            return FAMMM_OK;
        through_matrix |= groups_by_people(frame, term);
    }
    if (!repeats)
        return FAMMM_OK;
    return fammm_frame_note(frame, "IDs repeat (%zu further row%s), but %s; consider (1 | %s)",
                            repeats, repeats == 1 ? "" : "s",
                            through_matrix
                                ? "only a term with a matrix links a person's visits, which "
                                  "overstates its share"
                                : "no term allows for repeated visits",
                            frame->people->column->name);
}

/* Rows with no ID belong to "NA", whom no genotypes have. */
static fammm_status set_people(model *m)
{
    fammm_frame *frame = &m->frame;
    fammm_input *input = frame->people;
    size_t nameless = 0;
    for (size_t i = 0; i < frame->n; i++) {
        int32_t *level = &input->level[frame->rows[i]];
        if (*level >= 0)
            continue;
        nameless++;
        FAMMM_TRY(fammm_ids_intern(input->labels, "NA", "NA", level, frame->err));
    }
    fammm_factor people;
    FAMMM_TRY(fammm_frame_groups(frame, input, &people));
    FAMMM_TRY(note_repeats(m, frame->n - nameless - (people.count - (nameless > 0))));
    m->design->people_column = fammm_strdup(input->column->name);
    if (!m->design->people_column)
        return fammm_frame_no_memory(frame);
    return fammm_design_set_people(m->design, people.level, people.labels, frame->err);
}

static fammm_status build_design(model *m)
{
    fammm_frame *frame = &m->frame;
    double *y, *weights;
    fammm_columns x;
    FAMMM_TRY(fammm_response_values(frame, m->response, &y, &weights));
    FAMMM_TRY(fammm_frame_columns(frame, &m->fixed, FAMMM_MAX_FIXED, &x));
    FAMMM_TRY(fammm_design_new(frame->n, x.count, y, x.x, x.names, &m->design, frame->err));
    FAMMM_TRY(fammm_design_set_weights(m->design, weights, frame->err));
    FAMMM_TRY(fammm_design_set_family(m->design, frame->options->family, frame->err));
    FAMMM_TRY(set_offset(m));
    const fammm_notes *modifiers = &frame->options->text[FAMMM_FORMULA_MODIFIER];
    for (size_t k = 0; k < modifiers->count; k++)
        FAMMM_TRY(add_modifier(m, modifiers->text[k]));
    m->design->table_row = fammm_duplicate(frame->rows, frame->n, sizeof *frame->rows);
    if (!m->design->table_row)
        return fammm_frame_no_memory(frame);
    return frame->people ? set_people(m) : FAMMM_OK;
}

/* A missing mark means "not a proband". */
static fammm_status set_probands(model *m, const char *name)
{
    fammm_frame *frame = &m->frame;
    const fammm_node column = fammm_node_of_column(name);
    const char *yes, *no;
    fammm_input *input;
    FAMMM_TRY(fammm_frame_named(frame, name, &input));
    FAMMM_TRY(fammm_input_truths(frame, input, &yes, &no));
    bool *is_proband = FAMMM_NEW(&frame->arena, bool, frame->n);
    if (!is_proband)
        return fammm_frame_no_memory(frame);
    size_t count = 0;
    for (size_t i = 0; i < frame->n; i++) {
        const double mark = input->values[frame->rows[i]];
        if (mark != 0 && mark != 1 && !isnan(mark))
            return fammm_frame_refuse(frame, &column, i, "must be 1 for a proband, or else 0");
        is_proband[i] = mark == 1;
        count += is_proband[i];
    }
    if (!count)
        return fammm_fail(frame->err, FAMMM_ERR_DATA, "'%s' marks no proband among the rows used",
                          name);
    return fammm_cov_set_probands(m->cov, is_proband, frame->err);
}

static fammm_status build_cov(model *m)
{
    fammm_frame *frame = &m->frame;
    FAMMM_TRY(fammm_cov_new(frame->n, &m->cov, frame->err));
    for (const fammm_random_term *term = m->terms; term; term = term->next)
        FAMMM_TRY(fammm_random_term_add(frame, term, m->cov));
    const fammm_notes *constraints = &frame->options->text[FAMMM_FORMULA_CONSTRAINT];
    for (size_t k = 0; k < constraints->count; k++)
        FAMMM_TRY(fammm_cov_constrain(m->cov, constraints->text[k], frame->err));
    const char *proband = fammm_formula_option(frame->options, FAMMM_FORMULA_PROBAND);
    return proband ? set_probands(m, proband) : FAMMM_OK;
}

static fammm_status build(model *m, const char *formula)
{
    FAMMM_TRY(parse_model(m, formula));
    FAMMM_TRY(load_columns(m));
    FAMMM_TRY(select_rows(m));
    FAMMM_TRY(build_design(m));
    FAMMM_TRY(build_cov(m));
    if (m->frame.options->keep_modifiers)
        FAMMM_TRY(keep_modifiers(m));
    return fammm_notes_extend(&m->design->notes, &m->frame.notes, m->frame.err);
}

static void release(model *m)
{
    fammm_frame *frame = &m->frame;
    fammm_design_free(m->design);
    fammm_cov_free(m->cov);
    fammm_random_term_release(m->terms);
    for (fammm_input *input = frame->inputs; input; input = input->next)
        fammm_ids_free(input->labels);
    for (size_t k = 0; k < frame->n_lists; k++)
        fammm_ids_free(frame->lists[k]);
    fammm_free((void *)frame->lists);
    fammm_notes_release(&frame->notes);
    fammm_arena_release(&frame->arena);
}

fammm_status fammm_formula_build(const fammm_table *table, const char *formula,
                                 const fammm_formula_options *options, fammm_design **design,
                                 fammm_cov **cov, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(design);
    FAMMM_REQUIRE_OUT(cov);
    FAMMM_REQUIRE(table, formula);
    if (options && (unsigned)options->unmatched > FAMMM_UNMATCHED_UNRELATED)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the rule for unmatched people is unknown");
    static const fammm_formula_options DEFAULTS;
    model m = {.frame = {.table = table, .options = options ? options : &DEFAULTS, .err = err}};
    fammm_status status = build(&m, formula);
    if (m.frame.arena.failed) /* some name or message is missing */
        status = fammm_frame_no_memory(&m.frame);
    if (status == FAMMM_OK) {
        *design = m.design;
        *cov = m.cov;
        m.design = nullptr;
        m.cov = nullptr;
    }
    release(&m);
    return status;
}
