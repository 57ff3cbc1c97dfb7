/* The forms in single precision, as scan/panel.h reads them.
 *
 * They are stored in groups. Each group holds, person by person, the weights of its forms: for a
 * quadratic one those of the earlier relatives and then the person's own. In an eigenbasis a
 * quadratic form has one weight for each square, and a family's eigenvectors are stored as if they
 * were linear forms over that family. */
#ifndef FAMMM_SCAN_PANEL_TABLES_H
#define FAMMM_SCAN_PANEL_TABLES_H

#include "scan/eigenbasis.h"

/* Forms at a time: with a row's vectors, as many sums as fit in registers. */
static constexpr int FAMMM_PANEL_GROUP = 3;

/* Copy filled tables into `forms->rounded`, and set the rest of that. With a list of `known` bases,
 * which must outlive the forms, one is looked for. */
FAMMM_NODISCARD fammm_status fammm_panel_tabulate(fammm_forms *forms, fammm_eigenbasis **known,
                                                  fammm_error *err);

static inline size_t fammm_quadratic_length(const fammm_forms *forms)
{
    if (forms->rounded.basis)
        return forms->rounded.basis->start[forms->families->n].square;
    return forms->pair ? forms->families->n + forms->families->n_pairs : 0;
}

/* The weights of the group that starts with that form. */
static inline const float *fammm_quadratic_group(const fammm_forms *forms, size_t form)
{
    return forms->rounded.weights + form * fammm_quadratic_length(forms);
}

static inline const float *fammm_linear_group(const fammm_forms *forms, size_t form)
{
    return fammm_quadratic_group(forms, forms->n_quadratic) +
           (form - forms->first_linear) * forms->families->n;
}

#endif
