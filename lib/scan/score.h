/* What the score test shares between threads, and with the tests of sets. */
#ifndef FAMMM_SCAN_SCORE_H
#define FAMMM_SCAN_SCORE_H

#include "scan/cumulants.h"
#include "scan/moments.h"
#include "scan/tester.h"

typedef struct fammm_score_test {
    fammm_procedure procedure;
    const fammm_null *null;
    fammm_tables *tables;
    bool may_round, has_saddlepoint;
    fammm_units units[2]; /* for the dosage, and for its interaction */
} fammm_score_test;

#endif
