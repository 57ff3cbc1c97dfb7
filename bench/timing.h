/* For the benchmark programs, which print "seconds X" for bench/run to read. */
#ifndef FAMMM_BENCH_TIMING_H
#define FAMMM_BENCH_TIMING_H

#include <fammm/status.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Expects a `fammm_error err` in scope. */
#define OR_EXIT(call) exit_on_failure(call, &err)

static inline void exit_on_failure(fammm_status status, const fammm_error *err)
{
    if (status != FAMMM_OK) {
        (void)fprintf(stderr, "%s\n", err->message);
        exit(EXIT_FAILURE);
    }
}

static inline double cpu_seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The least CPU time of the work, over as many runs as start within `budget` seconds. */
static inline double best_seconds(void (*work)(void *context), void *context, double budget)
{
    const double end = cpu_seconds() + budget;
    double best = INFINITY;
    do {
        const double started = cpu_seconds();
        work(context);
        best = fmin(best, cpu_seconds() - started);
    } while (cpu_seconds() < end);
    return best;
}

#endif
