/* The data as functions of theta, so that no variant need solve for the covariates.
 *
 * With C = X'V^-1 X, let X(theta) = X C^-1/2 and y(theta) = y - X C^-1 X'V^-1 y. Then for any theta
 *
 *     g'P y = g'V^-1 y(theta),      g'P h = g'V^-1 h - (X(theta)'V^-1 g)' (X(theta)'V^-1 h). */
#ifndef FAMMM_SCAN_WHITEN_H
#define FAMMM_SCAN_WHITEN_H

#include "scan/forms.h"

/* Turn a stage's linear forms with [X y] into those with [X(theta) y(theta)], and set that stage of
 * the jet `r` of y'P y. `forms` lists the stages. `gram` is the jet of [X y]'V^-1 [X y];
 * the stage's part of it is overwritten, and stage 1 needs what
 * stage 0 left there. O(people p^2) for each part. */
void fammm_forms_whiten(const fammm_forms *forms, int stage, double *gram, double *r);

#endif
