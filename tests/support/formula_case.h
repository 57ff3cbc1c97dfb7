/* Building a model from a table given as text. Needs a scratch folder. */
#ifndef FAMMM_TESTS_FORMULA_CASE_H
#define FAMMM_TESTS_FORMULA_CASE_H

#include "model/cov.h"
#include "model/design.h"
#include "support/scratch.h"
#include "support/testing.h"

/* The state of the test in hand, between the two fixtures. */
extern struct formula_case {
    fammm_table *table;
    fammm_formula_options *options;
    fammm_design *design;
    fammm_cov *cov;
} made;
extern fammm_error err;

void start_formula_case(void);
void end_formula_case(void);

/* Lines end in '/' here, to keep tables short. The file is data.txt. */
void use_table(const char *text);
void use_option(fammm_formula_text which, const char *text);
/* Replaces the design and the structure. */
fammm_status build(const char *formula);

/* Lists are joined by spaces. */
const char *fixed_names(void);
const char *parameter_names(void);
const char *print_values(size_t n, const double *values);
const char *print_levels(const fammm_term *term);
void assert_note(const char *words);

#endif
