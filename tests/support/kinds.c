/* The model of each kind of study. */
#include "support/study.h"

#include <math.h>
#include <string.h>

typedef enum grouping {
    NO_TERM,
    FAM,
    HOUSE,
    ID,
    ID_A,
    ID_IBD,
    ID_GRM,
    BATCH, /* crossed with everything */
    ROW
} grouping;

typedef enum columns {
    ONE,
    SLOPE,
    CURVE,
    SEX,
    VISIT
} columns;

typedef struct term_recipe {
    grouping group;
    columns columns;
    const char *pattern; /* NULL for "us" */
} term_recipe;

typedef struct recipe {
    const char *name;
    int visits;
    term_recipe terms[STUDY_MAX_TERMS]; /* the last is the residual */
    size_t n_constraints;
    study_constraint constraints[STUDY_MAX_CONSTRAINTS];
} recipe;

// clang-format off
#define PLAIN(name) {.group = (name)}
#define MODEL(title, count, ...) .name = (title), .visits = (count), .terms = {__VA_ARGS__}
#define AS_TERM(pattern, group) MODEL(pattern " term", 4, {group, VISIT, pattern}, PLAIN(ROW))
#define AS_RESIDUAL(pattern) MODEL(pattern " residual", 4, PLAIN(ID_A), {ID, VISIT, pattern})
#define HOUSEHOLD(title) MODEL(title, 1, PLAIN(ID_A), PLAIN(HOUSE), PLAIN(ROW))
#define SEX_SPECIFIC(title) MODEL(title, 1, {ID_A, SEX, "us"}, {ROW, SEX, "diag"})
#define SLOPES(title) MODEL(title, 4, PLAIN(ID_A), {ID, SLOPE, "us"}, PLAIN(ROW))
#define FIX(k, value) .n_constraints = 1, .constraints = {{k, -1, value}}
#define TIE(k, other) .n_constraints = 1, .constraints = {{k, other, 0}}

static const recipe RECIPES[STUDY_KINDS] = {
    [STUDY_INDEPENDENT] = {MODEL("independent", 1, PLAIN(ROW))},
    [STUDY_POLYGENIC] = {MODEL("polygenic", 1, PLAIN(ID_A), PLAIN(ROW))},
    [STUDY_HOUSEHOLD] = {HOUSEHOLD("household")},
    [STUDY_MULTILEVEL] = {MODEL("multilevel", 3, PLAIN(FAM), PLAIN(ID_A), PLAIN(ID), PLAIN(ROW))},
    [STUDY_LINKAGE] = {MODEL("linkage", 1, PLAIN(ID_A), PLAIN(ID_IBD), PLAIN(ROW))},
    [STUDY_DENSE] = {MODEL("dense", 1, PLAIN(ID_GRM), PLAIN(ROW))},
    [STUDY_CROSSED] = {MODEL("crossed", 2, PLAIN(ID_A), PLAIN(BATCH), PLAIN(ROW))},
    [STUDY_PROBANDS] = {MODEL("probands", 1, PLAIN(ID_A), PLAIN(ROW))},
    [STUDY_PROBANDS_VISITS] = {MODEL("probands with visits", 3, PLAIN(ID_A), PLAIN(ID), PLAIN(ROW))},
    [STUDY_SLOPES] = {SLOPES("slopes")},
    [STUDY_SLOPES_DIAG] = {MODEL("uncorrelated slopes", 4, PLAIN(FAM), {ID, SLOPE, "diag"}, PLAIN(ROW))},
    [STUDY_CURVES] = {MODEL("curves", 4, {ID, CURVE, "us"}, PLAIN(ROW))},
    [STUDY_GENETIC_SLOPES] = {MODEL("genetic slopes", 3, {ID_A, SLOPE, "us"}, PLAIN(ID), PLAIN(ROW))},
    [STUDY_SEX_SPECIFIC] = {SEX_SPECIFIC("sex-specific")},
    [STUDY_TWO_TRAITS] = {MODEL("two traits", 2, {ID_A, VISIT, "us"}, {ID, VISIT, "us"})},
    [STUDY_TERM_CS] = {AS_TERM("cs", ID_A)},
    [STUDY_TERM_CSH] = {AS_TERM("csh", HOUSE)},
    [STUDY_TERM_AR1] = {AS_TERM("ar1", ID)},
    [STUDY_TERM_ARH1] = {AS_TERM("arh1", ID_A)},
    [STUDY_TERM_TOEP] = {AS_TERM("toep", HOUSE)},
    [STUDY_TERM_TOEPH] = {AS_TERM("toeph", ID_A)},
    [STUDY_TERM_CAR1] = {MODEL("car1 term", 4, {ID, ONE, "car1"}, PLAIN(ROW))},
    [STUDY_RESIDUAL_DIAG] = {MODEL("diag residual", 3, PLAIN(ID_A), {ROW, VISIT, "diag"})},
    [STUDY_RESIDUAL_US] = {MODEL("us residual", 3, PLAIN(ID_A), {ID, VISIT, "us"})},
    [STUDY_RESIDUAL_CS] = {AS_RESIDUAL("cs")},
    [STUDY_RESIDUAL_CSH] = {AS_RESIDUAL("csh")},
    [STUDY_RESIDUAL_AR1] = {AS_RESIDUAL("ar1")},
    [STUDY_RESIDUAL_ARH1] = {AS_RESIDUAL("arh1")},
    [STUDY_RESIDUAL_TOEP] = {AS_RESIDUAL("toep")},
    [STUDY_RESIDUAL_TOEPH] = {AS_RESIDUAL("toeph")},
    [STUDY_RESIDUAL_CAR1] = {MODEL("car1 residual", 4, PLAIN(ID_A), {ID, ONE, "car1"})},
    [STUDY_FIXED_VARIANCE] = {HOUSEHOLD("fixed variance"), FIX(0, 1.25)},
    [STUDY_ZERO_VARIANCE] = {HOUSEHOLD("variance of zero"), FIX(1, 0)},
    [STUDY_EQUAL_TERMS] = {HOUSEHOLD("equal terms"), TIE(1, 0)},
    [STUDY_EQUAL_VARIANCES] = {SEX_SPECIFIC("equal variances"), TIE(1, 0)},
    [STUDY_FIXED_IN_US] = {SLOPES("fixed slope variance"), FIX(2, 0.25)},
    [STUDY_CORRELATION_ZERO] = {SLOPES("correlation 0"), FIX(3, 0)},
    [STUDY_CORRELATION_HALF] = {SEX_SPECIFIC("correlation 0.5"), FIX(2, 0.5)},
    [STUDY_CORRELATION_ONE] = {SEX_SPECIFIC("correlation 1"), FIX(2, 1)},
    [STUDY_CORRELATION_MINUS_ONE] = {SLOPES("correlation -1"), FIX(3, -1)},
    [STUDY_NO_INTERACTION] = {SEX_SPECIFIC("no interaction"), .n_constraints = 2,
                              .constraints = {{1, 0, 0}, {2, -1, 1}}},
    [STUDY_EQUAL_CORRELATIONS] = {MODEL("equal correlations", 2, {ID_A, VISIT, "us"}, {ID, VISIT, "us"}),
                                  TIE(5, 2)},
    [STUDY_FIXED_AR1] = {MODEL("fixed ar1", 4, PLAIN(ID_A), {ID, VISIT, "ar1"}), FIX(2, 0.4)},
    [STUDY_EQUAL_IN_ARH1] = {MODEL("equal in arh1", 3, PLAIN(FAM), {ID, VISIT, "arh1"}), TIE(3, 1)},
    [STUDY_AS_PUBLISHED] = {MODEL("as published", 3, PLAIN(FAM), PLAIN(ID_A), {ID, VISIT, "cs"}, PLAIN(ROW))},
};
// clang-format on

int study_kind_visits(study_kind kind)
{
    return RECIPES[kind].visits;
}

/* An unstructured residual can turn singular along a few twins' differences, and the likelihood
 * then has no maximum. */
bool study_kind_has_twins(study_kind kind)
{
    return kind != STUDY_TWO_TRAITS && kind != STUDY_RESIDUAL_US &&
           kind != STUDY_EQUAL_CORRELATIONS;
}

static void set_levels(study *s, grouping group, study_term *term)
{
    static const char *const names[] = {[FAM] = "fam",     [HOUSE] = "hhid",    [ID] = "id",
                                        [ID_A] = "id.A",   [ID_IBD] = "id.IBD", [ID_GRM] = "id.GRM",
                                        [BATCH] = "batch", [ROW] = "residual"};
    term->name = names[group];
    term->level = study_alloc(s->n, sizeof *term->level);
    for (size_t i = 0; i < s->n; i++) {
        const int64_t person = s->person[i];
        term->level[i] = group == FAM     ? s->family[person]
                         : group == HOUSE ? s->household[person]
                         : group == BATCH ? (int64_t)(i % 7)
                         : group == ROW   ? (int64_t)i
                                          : person;
        if ((size_t)term->level[i] >= term->n_levels)
            term->n_levels = (size_t)term->level[i] + 1;
    }
    if (group == ID_IBD)
        study_make_sharing(s);
    if (group == ID_GRM)
        study_make_grm(s);
    if (group == ID_A || group == ID_IBD || group == ID_GRM) {
        term->matrix = group == ID_A ? s->relationship : s->other_matrix;
        term->n_levels = s->n_people;
    }
}

static void set_columns(const study *s, columns kind, study_term *term)
{
    static const char *const powers[] = {"(Intercept)", "time", "time2"};
    static const char *const sexes[] = {"sexF", "sexM"};
    static const char *const visits[] = {"visit1", "visit2", "visit3", "visit4"};
    const size_t orders[] = {1, 2, 3, 2, (size_t)study_kind_visits(s->kind)};
    term->q = orders[kind];
    term->column_names = kind == SEX ? sexes : kind == VISIT ? visits : powers;
    term->z = study_alloc(s->n * term->q, sizeof *term->z);
    if (kind == SEX || kind == VISIT)
        term->column = study_alloc(s->n, sizeof *term->column);
    for (size_t i = 0; i < s->n; i++) {
        if (term->column)
            term->column[i] = kind == SEX ? s->is_male[s->person[i]] : s->visit[i];
        for (size_t a = 0; a < term->q; a++)
            term->z[i + a * s->n] =
                term->column ? term->column[i] == (int64_t)a : pow(s->time[i], (double)a);
    }
}

static size_t correlation_count(const study_term *term)
{
    if (!strcmp(term->pattern, "us"))
        return term->q * (term->q - 1) / 2;
    if (!strncmp(term->pattern, "toep", 4))
        return term->q - 1;
    return strcmp(term->pattern, "diag") != 0;
}

/* Correlations that stay near a common one keep Sigma definite up to order 4. */
static void set_parameters(study *s, study_term *term)
{
    const bool one_variance = strcmp(term->pattern, "us") != 0 &&
                              strcmp(term->pattern, "diag") != 0 && !strchr(term->pattern, 'h');
    term->first = s->n_parameters;
    term->n_variances = one_variance ? 1 : term->q;
    term->count = term->n_variances + correlation_count(term);
    const double common = study_uniform(s, 0.05, 0.7);
    for (size_t k = 0; k < term->count; k++) {
        const double spread = strcmp(term->pattern, "car1") ? study_uniform(s, -0.25, 0.25) : 0;
        const double variance = study_uniform(s, 0.5, 2) * (term->column ? 1 : pow(0.2, (double)k));
        s->truth[s->n_parameters++] =
            k < term->n_variances ? variance : common + (1 - common) * spread;
    }
}

void study_make_model(study *s)
{
    const recipe *model = &RECIPES[s->kind];
    s->name = model->name;
    for (; s->n_terms < STUDY_MAX_TERMS && model->terms[s->n_terms].group; s->n_terms++) {
        const term_recipe *wanted = &model->terms[s->n_terms];
        study_term *term = &s->terms[s->n_terms];
        term->pattern = wanted->pattern ? wanted->pattern : "us";
        set_levels(s, wanted->group, term);
        set_columns(s, wanted->columns, term);
        set_parameters(s, term);
    }
    s->terms[s->n_terms - 1].name = "residual";
    if (s->n_terms > 1 && study_uniform(s, 0, 1) < 0.25) {
        const study_term *term = &s->terms[(size_t)study_uniform(s, 0, (double)s->n_terms - 1)];
        s->truth[term->first + term->n_variances - 1] = 0.0;
    }
    s->n_constraints = model->n_constraints;
    memcpy(s->constraints, model->constraints, sizeof s->constraints);
    for (const study_constraint *r = s->constraints; r < s->constraints + s->n_constraints; r++)
        s->truth[r->parameter] = r->other < 0 ? r->value : s->truth[r->other];
}
