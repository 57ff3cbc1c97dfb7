/* libfammm: mixed models for family studies. This header includes all the others. */
#ifndef FAMMM_FAMMM_H
#define FAMMM_FAMMM_H

/* Basics */
#include <fammm/status.h>

/* People and results */
#include <fammm/ids.h>
#include <fammm/output.h>

/* Relatedness */
#include <fammm/grm.h>
#include <fammm/kinship.h>
#include <fammm/matrix.h>

/* A model from arrays */
#include <fammm/cov.h>
#include <fammm/design.h>

/* A model from a table */
#include <fammm/formula.h>
#include <fammm/table.h>

/* Fits */
#include <fammm/fit.h>
#include <fammm/infer.h>
#include <fammm/predict.h>
#include <fammm/saved_fit.h>

/* Single steps of a fit */
#include <fammm/gls.h>
#include <fammm/varcomp.h>

/* Scans */
#include <fammm/genotypes.h>
#include <fammm/overview.h>
#include <fammm/scan.h>
#include <fammm/sets.h>

/* Simulation */
#include <fammm/sampler.h>
#include <fammm/simulate.h>

#endif
