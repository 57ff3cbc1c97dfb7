/* What a back end provides. The front (solver.c) checks the arguments, and supplies each optional
 * operation from the others. Operations mean what solver.h says. */
#ifndef FAMMM_GLS_BACKEND_H
#define FAMMM_GLS_BACKEND_H

#include "gls/solver.h"
#include "model/multiply.h"

/* A back end's plan starts with a fammm_plan, and its solver with this. It allocates them zeroed;
 * the front fills in and releases these common parts. */
struct fammm_solver {
    const fammm_plan *plan;
    fammm_kernel *kernels; /* of the latest factorisation, one for each term */
    bool is_factored;
    fammm_workspace scratch; /* for any operation but `apply` */
    fammm_workspace levels;  /* for products in the rows' basis */
};

/* Rough needs, with times in seconds on a core that multiplies matrices at 40 GFLOP/s. */
typedef struct fammm_cost {
    bool is_possible; /* false if the back end cannot represent the model */
    double setup;     /* the plan */
    double iteration; /* one factorisation with its traces */
    double column;    /* one solve */
    double bytes;     /* the peak for the plan and one solver */
} fammm_cost;

typedef struct fammm_backend_ops {
    fammm_backend backend;
    /* Cheap; never forms an implied matrix. */
    fammm_status (*estimate)(const fammm_cov *cov, bool with_diagonal, fammm_cost *out,
                             fammm_error *err);
    /* Ignores probands. On failure, *out is NULL or half built, for the front to free. */
    fammm_status (*plan_new)(const fammm_cov *cov, bool with_diagonal, fammm_plan **out,
                             fammm_error *err);
    void (*plan_free)(fammm_plan *plan); /* never given NULL */
    /* As plan_new. */
    fammm_status (*solver_new)(const fammm_plan *plan, fammm_solver **out, fammm_error *err);
    void (*solver_free)(fammm_solver *solver);

    /* solver->kernels are already those of theta, and all is finite. */
    fammm_status (*factor)(fammm_solver *solver, const double *theta, const double *diagonal,
                           double *logdet, fammm_error *err);
    fammm_status (*solve)(fammm_solver *solver, size_t m, const double *x, double *out,
                          fammm_error *err);
    fammm_status (*traces)(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                           double *out, fammm_error *err);
    fammm_status (*trace_products)(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                                   double *out, fammm_error *err);
    fammm_status (*inverse_diagonal)(fammm_solver *solver, double *out, fammm_error *err);

    /* All three are NULL if the basis is the rows themselves. Otherwise plan_new may set `size`,
     * which is cov->n if left at 0. */
    fammm_status (*enter)(const fammm_plan *plan, size_t m, const double *rows, double *basis,
                          fammm_error *err);
    fammm_status (*leave)(const fammm_plan *plan, size_t m, const double *basis, double *rows,
                          fammm_error *err);
    fammm_status (*apply)(fammm_solver *solver, const fammm_kernel *kernel, size_t m,
                          const double *u, double *out, fammm_error *err);

    /* Optional. With plan_cost, `estimate` is only a lower bound and the plan knows the rest. */
    fammm_cost (*plan_cost)(const fammm_plan *plan);
    fammm_status (*enter_roughly)(const fammm_plan *plan, size_t m, const double *rows,
                                  double *basis, fammm_error *err);
    fammm_status (*quadratics)(fammm_solver *solver, size_t count, const fammm_kernel *kernels,
                               size_t m, const double *u, double *out, fammm_error *err);
    fammm_status (*conditional_variances)(fammm_solver *solver, size_t term, double *out,
                                          fammm_error *err);
} fammm_backend_ops;

/* The last two are both FAMMM_BACKEND_SPARSE: on the mixed-model equations, and on V itself. */
extern const fammm_backend_ops fammm_blocks_ops, fammm_nested_ops, fammm_spectral_ops,
    fammm_equations_ops, fammm_direct_ops;

/* A plan from the back end that was asked for, or the cheapest, ignoring probands. Refuses a job
 * that cannot fit (choose.c). */
FAMMM_NODISCARD fammm_status fammm_plan_choose(const fammm_cov *cov, fammm_backend wanted,
                                               bool with_diagonal, fammm_plan **out,
                                               fammm_error *err);

/* fammm_solver_conditional_variances by solves, for a back end that overrides only some terms. It
 * costs one solve for each coefficient, or each row, of the largest connected component. */
FAMMM_NODISCARD fammm_status fammm_conditional_variances_by_solves(fammm_solver *solver,
                                                                   size_t term, double *out,
                                                                   fammm_error *err);

/* A plan from one back end, ignoring probands; and one that conditions on them (proband.c). */
FAMMM_NODISCARD fammm_status fammm_plan_with(const fammm_backend_ops *ops, const fammm_cov *cov,
                                             bool with_diagonal, fammm_plan **out,
                                             fammm_error *err);
FAMMM_NODISCARD fammm_status fammm_proband_plan_new(const fammm_cov *cov, fammm_backend wanted,
                                                    bool with_diagonal, fammm_plan **out,
                                                    fammm_error *err);

/* How many of m columns to work on together: enough for GEMM, within a few megabytes. */
static inline size_t fammm_columns_at_once(size_t length, size_t m)
{
    const size_t fit = 1 + ((size_t)1 << 19) / (length + 1), most = fit < 256 ? fit : 256;
    return m > most ? most : m + (m == 0);
}

#endif
