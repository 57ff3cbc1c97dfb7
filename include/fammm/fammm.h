/* libfammm: mixed models for family studies. This header includes all the others. */
#ifndef FAMMM_FAMMM_H
#define FAMMM_FAMMM_H

#include <fammm/cov.h>
#include <fammm/design.h>
#include <fammm/fit.h>
#include <fammm/formula.h>
#include <fammm/genotypes.h>
#include <fammm/gls.h>
#include <fammm/grm.h>
#include <fammm/ids.h>
#include <fammm/infer.h>
#include <fammm/kinship.h>
#include <fammm/matrix.h>
#include <fammm/output.h>
#include <fammm/overview.h>
#include <fammm/predict.h>
#include <fammm/sampler.h>
#include <fammm/saved_fit.h>
#include <fammm/scan.h>
#include <fammm/sets.h>
#include <fammm/simulate.h>
#include <fammm/status.h>
#include <fammm/table.h>
#include <fammm/varcomp.h>

#endif
