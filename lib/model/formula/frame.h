/* The state of building one model from a table.
 *
 * First every part of the formula says which columns it needs. Then rows are left out, stage by
 * stage. Only then are variables evaluated, so transforms and levels see the final rows alone. */
#ifndef FAMMM_MODEL_FORMULA_FRAME_H
#define FAMMM_MODEL_FORMULA_FRAME_H

#include "core/table.h"
#include "model/formula/syntax.h"
#include <fammm/formula.h>

static constexpr int FAMMM_FORMULA_TEXTS = FAMMM_FORMULA_MISSING + 1;
static constexpr int FAMMM_MAX_FIXED = 10000; /* columns, and levels of a factor */

typedef struct fammm_named_matrix {
    struct fammm_named_matrix *next;
    char *name;
    fammm_matrix *matrix;
} fammm_named_matrix;

struct fammm_formula_options {
    fammm_notes text[FAMMM_FORMULA_TEXTS]; /* each a list of strings */
    fammm_family family;
    fammm_unmatched unmatched;
    bool keep_modifiers;
    fammm_named_matrix *matrices;
    const fammm_pedigree *pedigree;
    fammm_ids *people;
    const fammm_design *rows;
};

/* An option that is not a list, or NULL. */
const char *fammm_formula_option(const fammm_formula_options *options, fammm_formula_text which);
/* A new reference to the matrix of that name. */
FAMMM_NODISCARD fammm_status fammm_formula_matrix(const fammm_formula_options *options,
                                                  const char *name, fammm_matrix **out,
                                                  fammm_error *err);

/* Sorted levels, over the rows in use. */
typedef struct fammm_factor {
    size_t count;
    int64_t *level;
    const fammm_ids *labels;
} fammm_factor;

/* A column, over all the table's rows, in whichever forms were asked for. */
typedef struct fammm_input {
    struct fammm_input *next;
    const fammm_column *column;
    const fammm_column *family; /* NULL unless it is part of the key */
    double *values;
    fammm_census census;
    int32_t *level;
    fammm_ids *labels;
    bool needs_values, needs_level; /* a row that lacks them is left out */
    fammm_factor groups;            /* kept by fammm_frame_groups */
} fammm_input;

typedef struct fammm_frame {
    const fammm_table *table;
    const fammm_formula_options *options;
    fammm_arena arena;
    fammm_error *err;
    fammm_notes notes;
    fammm_ids *codes; /* the user's missing-value codes, or NULL */
    fammm_input *inputs;
    size_t n_lists, list_capacity;
    fammm_ids **lists; /* to release at the end */

    fammm_input *people;           /* NULL if there is no column of people */
    const fammm_column *family;    /* NULL, or the column of families, named or recognised */
    const fammm_column *family_id; /* the same, if it was named */

    size_t n;
    int32_t *rows; /* those in use */
    bool *leaving; /* for each of the table's rows: to be left out by fammm_frame_drop */
} fammm_frame;

#define fammm_frame_note(frame, ...) fammm_notes_add(&(frame)->notes, (frame)->err, __VA_ARGS__)
#define fammm_frame_no_memory(frame) fammm_no_memory((frame)->err, "building the model")

/* inputs.c: columns */

typedef enum fammm_role {
    FAMMM_AS_NUMBER,
    FAMMM_AS_FACTOR,
    FAMMM_AS_EITHER /* a factor if it holds words */
} fammm_role;

FAMMM_NODISCARD fammm_status fammm_frame_input(fammm_frame *frame, const fammm_column *column,
                                               const fammm_column *family, fammm_input **out);
FAMMM_NODISCARD fammm_status fammm_frame_named(fammm_frame *frame, const char *name,
                                               fammm_input **out);
FAMMM_NODISCARD fammm_status fammm_input_levels(fammm_frame *frame, fammm_input *input);
/* Load a column that every row must have. */
FAMMM_NODISCARD fammm_status fammm_input_need(fammm_frame *frame, fammm_input *input,
                                              fammm_role role);
/* Load numbers, with words such as TRUE and no as 1 and 0. */
FAMMM_NODISCARD fammm_status fammm_input_truths(fammm_frame *frame, fammm_input *input,
                                                const char **yes, const char **no);
/* An empty list that lasts as long as the frame. */
FAMMM_NODISCARD fammm_status fammm_frame_list(fammm_frame *frame, bool with_families,
                                              fammm_ids **out);

/* rows.c: people and rows */

/* Start with every row. `fallback` is the column of people if the table has no usual one. */
FAMMM_NODISCARD fammm_status fammm_frame_start(fammm_frame *frame, const char *fallback);
/* Leave out the rows that are `leaving`, with a note that counts them and gives the reason. */
FAMMM_NODISCARD fammm_status fammm_frame_drop(fammm_frame *frame, const char *reason);
/* Leave out the incomplete rows, and those of people who are not wanted. */
FAMMM_NODISCARD fammm_status fammm_frame_select(fammm_frame *frame);
/* Refuse an ID that is in two families, unless families are part of the key. */
FAMMM_NODISCARD fammm_status fammm_frame_check_families(fammm_frame *frame);
FAMMM_NODISCARD fammm_status fammm_frame_note_total(fammm_frame *frame);

/* factor.c */

/* A column's levels as opaque text. */
FAMMM_NODISCARD fammm_status fammm_frame_groups(fammm_frame *frame, fammm_input *input,
                                                fammm_factor *out);
/* As a covariate's levels, where 1.0 is 1. With `all`, levels of rows left out count too. */
FAMMM_NODISCARD fammm_status fammm_frame_factor(fammm_frame *frame, const fammm_input *input,
                                                bool all, fammm_factor *out);
FAMMM_NODISCARD fammm_status fammm_frame_factor_of(fammm_frame *frame, const double *values,
                                                   bool is_logical, fammm_factor *out);
/* The combinations that occur. */
FAMMM_NODISCARD fammm_status fammm_frame_cross(fammm_frame *frame, const fammm_factor *a,
                                               const fammm_factor *b, fammm_factor *out);

/* values.c: expressions */

/* Either values or a factor. */
typedef struct fammm_variable {
    const char *name;
    const double *values;
    size_t width; /* the columns of `values`: 1, but for a polynomial */
    fammm_factor factor;
} fammm_variable;

/* Check an expression and load the columns in it. */
FAMMM_NODISCARD fammm_status fammm_frame_need(fammm_frame *frame, const fammm_node *node,
                                              fammm_role role);
/* Finite values over the rows in use, in the frame's arena. */
FAMMM_NODISCARD fammm_status fammm_frame_numbers(fammm_frame *frame, const fammm_node *node,
                                                 double **out);
FAMMM_NODISCARD fammm_status fammm_frame_variable(fammm_frame *frame, const fammm_node *node,
                                                  fammm_role role, fammm_variable *out);
/* Fail with "PATH, line N: TEXT problem (COLUMN is CELL)", for row i of those in use. */
FAMMM_NODISCARD fammm_status fammm_frame_refuse(fammm_frame *frame, const fammm_node *node,
                                                size_t i, const char *problem);
/* A column named by an option, as an expression. */
fammm_node fammm_node_of_column(const char *name);

/* levels.c: expressions that name a level: sex == "M" and relevel(sex, ref = "M") */

bool fammm_node_compares_text(const fammm_node *node);
FAMMM_NODISCARD fammm_status fammm_comparison_need(fammm_frame *frame, const fammm_node *node);
/* 1 where it holds, else 0. */
FAMMM_NODISCARD fammm_status fammm_comparison_values(fammm_frame *frame, const fammm_node *node,
                                                     double *x);
FAMMM_NODISCARD fammm_status fammm_relevel_need(fammm_frame *frame, const fammm_node *node);
FAMMM_NODISCARD fammm_status fammm_relevel_factor(fammm_frame *frame, const fammm_node *node,
                                                  fammm_factor *out);

/* poly.c: poly(x, degree) and poly(x, degree, raw = TRUE) */

FAMMM_NODISCARD fammm_status fammm_poly_need(fammm_frame *frame, const fammm_node *node);
FAMMM_NODISCARD fammm_status fammm_poly_values(fammm_frame *frame, const fammm_node *node,
                                               fammm_variable *out);

/* columns.c: effects as columns */

typedef struct fammm_columns {
    size_t count;
    double *x; /* n by count */
    const char **names;
} fammm_columns;

FAMMM_NODISCARD fammm_status fammm_frame_need_effects(fammm_frame *frame,
                                                      const fammm_effects *effects);
FAMMM_NODISCARD fammm_status fammm_frame_columns(fammm_frame *frame, const fammm_effects *effects,
                                                 size_t limit, fammm_columns *out);

/* response.c */

/* `response` is NULL for a formula without one. */
FAMMM_NODISCARD fammm_status fammm_response_need(fammm_frame *frame, const fammm_node *response);
/* Leave out the rows of no weight. */
FAMMM_NODISCARD fammm_status fammm_response_select(fammm_frame *frame, const fammm_node *response);
FAMMM_NODISCARD fammm_status fammm_response_values(fammm_frame *frame, const fammm_node *response,
                                                   double **y, double **weights);

#endif
