/* MODEL: the options that describe a model, and the steps from them to a fit. */
#ifndef FAMMM_PROGRAM_MODEL_H
#define FAMMM_PROGRAM_MODEL_H

#include "command.h"

typedef struct model_arguments {
    const char *data, *formula, *pedigree, *residual, *weights, *id, *family_id, *proband;
    const char *rows_used;
    text_list covariates, matrices, constraints, missing;
    int family, unmatched, algorithm, approximation, backend;
    bool ml;
    size_t max_iterations;
} model_arguments;
extern const option MODEL_OPTIONS[];

/* Start from {}, and pass to close_model() whatever happens. */
typedef struct model {
    const model_arguments *arguments;
    fammm_table *table;
    fammm_pedigree *pedigree;
    fammm_formula_options *options; /* a command may add to these before build_model() */
    fammm_fit_options *fit_options;
    fammm_design *design;
    fammm_cov *cov;
} model;

/* Read the files, and set both kinds of options. */
fammm_status open_model(const model_arguments *arguments, const common_arguments *common, model *m,
                        fammm_error *err);
/* Read the matrix that NAME=FILE gives. */
fammm_status add_matrix(fammm_formula_options *options, const char *text, fammm_error *err);
/* Fill `design` and `cov`, and write --rows-used. */
fammm_status build_model(model *m, fammm_error *err);
/* After build_model(): another model on the same rows. Each of the three replaces the model's own,
 * unless it is NULL or empty. */
fammm_status build_null_model(model *m, const char *formula, const char *residual,
                              const text_list *constraints, fammm_design **design, fammm_cov **cov,
                              fammm_error *err);
void close_model(model *m);

/* Fit with the model's options, printing the notes. A fit that does not converge is a failure. */
fammm_status fit_model(const model *m, const fammm_design *design, const fammm_cov *cov,
                       fammm_fit **fit, fammm_error *err);
/* The last two steps of that. */
void print_fit_notes(const fammm_fit *fit);
fammm_status require_convergence(const fammm_fit *fit, const model_arguments *arguments,
                                 fammm_error *err);

#endif
