/* libfammm: mixed models for family studies. This header includes all the others.
 *
 * Most hosts need a dozen calls, and a _free for each handle. NULL options are the defaults.
 *
 *   read   fammm_table_read, fammm_pedigree_read
 *   model  fammm_formula_options_new, fammm_formula_options_set_pedigree, fammm_formula_build
 *   fit    fammm_fit_new, fammm_fit_converged, fammm_fit_count, fammm_fit_get
 *   scan   fammm_genotypes_open, fammm_scan_new, fammm_scan_run
 *
 * A host with arrays of its own makes the model by fammm_design_new, fammm_cov_new and
 * fammm_cov_add_term instead, and the genotypes by fammm_genotypes_from_dosages. */
#ifndef FAMMM_FAMMM_H
#define FAMMM_FAMMM_H

/* The rules that every function keeps */
#include <fammm/status.h>

/* What most hosts need, in the order of use */
/* clang-format off */
#include <fammm/table.h>
#include <fammm/kinship.h>
#include <fammm/formula.h>
#include <fammm/fit.h>
#include <fammm/genotypes.h>
#include <fammm/scan.h>
/* clang-format on */

/* A model from arrays, or with a matrix that no pedigree gives */
#include <fammm/cov.h>
#include <fammm/design.h>
#include <fammm/grm.h>
#include <fammm/ids.h>
#include <fammm/matrix.h>

/* More from a fit: tests, intervals, predictions, sets of variants */
#include <fammm/infer.h>
#include <fammm/predict.h>
#include <fammm/sets.h>

/* Files and figures */
#include <fammm/output.h>
#include <fammm/overview.h>
#include <fammm/saved_fit.h>

/* Simulation */
#include <fammm/sampler.h>
#include <fammm/simulate.h>

/* Single steps of a fit */
#include <fammm/gls.h>
#include <fammm/varcomp.h>

#endif
