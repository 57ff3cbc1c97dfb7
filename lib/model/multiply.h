/* Products and quadratic forms with a kernel's matrix, in the rows' own order and in time linear in
 * the rows, apart from K and terms over times. */
#ifndef FAMMM_MODEL_MULTIPLY_H
#define FAMMM_MODEL_MULTIPLY_H

#include "core/workspace.h"
#include "model/term.h"

/* As fammm_kernel_multiply. */
FAMMM_NODISCARD fammm_status fammm_kernel_multiply_in(fammm_workspace *work, const fammm_term *term,
                                                      const fammm_kernel *kernel, size_t n,
                                                      size_t m, const double *x, double *y,
                                                      fammm_error *err);
/* G Z'x, n_levels by q, for a term that is not over times. */
FAMMM_NODISCARD fammm_status fammm_kernel_effects(fammm_workspace *work, const fammm_term *term,
                                                  const fammm_kernel *kernel, size_t n,
                                                  const double *x, double *out, fammm_error *err);
/* out[j + k m] = x_j' A_k x_j, for `count` kernels of one term. */
FAMMM_NODISCARD fammm_status fammm_kernel_quadratics(fammm_workspace *work, const fammm_term *term,
                                                     size_t count, const fammm_kernel *kernels,
                                                     size_t n, size_t m, const double *x,
                                                     double *out, fammm_error *err);
/* fammm_kernel_multiply for a term over times (multiply_times.c). */
FAMMM_NODISCARD fammm_status fammm_multiply_over_times(const fammm_term *term,
                                                       const fammm_kernel *kernel, size_t n,
                                                       size_t m, const double *x, double *y,
                                                       fammm_error *err);

#endif
