/* Inside a scan. */
#ifndef FAMMM_SCAN_SCAN_H
#define FAMMM_SCAN_SCAN_H

#include "scan/tester.h"

struct fammm_scan_options {
    fammm_scan_test test;
    double tolerance;
    bool saddlepoint, ml;
    double filter[FAMMM_SCAN_MAX_FREQUENCY + 1];
    char *interaction;
    fammm_notes conditions;
};

fammm_scan_options fammm_scan_defaults(void);
/* Whether a variant of n people passes the filters. */
bool fammm_scan_passes(const fammm_scan_options *options, size_t n, const fammm_carriers *variant);

typedef struct fammm_trait {
    fammm_null null;
    fammm_procedure *procedure;
    size_t leader; /* the first trait with the same cohort */
} fammm_trait;

struct fammm_scan {
    fammm_genotypes *genotypes;
    fammm_scan_options options; /* with its own `interaction`, and no `conditions` */
    size_t n_conditions;
    fammm_variant *conditions;
    size_t n_traits, trait_capacity;
    fammm_trait **traits;
    struct fammm_selection *selection; /* NULL, unless it tests sets */
    struct fammm_eigenbasis *bases;
    size_t tally[FAMMM_SCAN_TALLIES];
    fammm_arena arena;
};

/* Find the options' markers, wherever they are in the source, and keep their dosages. */
FAMMM_NODISCARD fammm_status fammm_scan_find_conditions(fammm_scan *scan,
                                                        const fammm_scan_options *options,
                                                        fammm_error *err);

/* The results of one batch of variants, and the text that a sink may make of them. */
typedef struct fammm_page {
    size_t count;
    const fammm_scan_result **rows; /* in order, and without those filtered out */
    char *text;
    size_t length, capacity;
} fammm_page;

typedef struct fammm_sink {
    /* Runs on any thread, for several pages at once. May be NULL. */
    fammm_status (*prepare)(const void *context, fammm_page *page, fammm_error *err);
    /* Runs on the caller's thread, in order. */
    fammm_status (*take)(void *context, const fammm_page *page, fammm_error *err);
    void *context;
} fammm_sink;

FAMMM_NODISCARD fammm_status fammm_scan_pour(fammm_scan *scan, const fammm_sink *sink,
                                             fammm_error *err);

#endif
