/* Time one fit on the back end that the library chooses, and on each one forced.
 *
 * usage: backends family|blocks|band|scattered SIZE-OR-DENSITY VISITS TERMS SEED
 *
 * `family` is 10,000 people in pedigrees of that size. The others are a stored matrix of 900 people
 * with that share of non-zeros, laid out as named. With 2 terms there are households too. */
#include "timing.h"

#include "core/alloc.h"
#include "dist/random.h"
#include "gls/backend.h"
#include "linalg/matrix.h"
#include <fammm/fammm.h>
#include <string.h>

static constexpr int IN_PEDIGREES = 10000;
static constexpr int IN_MATRIX = 900;
/* A forced back end is not run if its own estimate is this many times the chosen one's time. */
static constexpr double HOPELESS = 20;

static fammm_error err;
static fammm_arena arena;
static fammm_random draws;

static void *allocate(size_t count, size_t size)
{
    void *block = fammm_arena_alloc(&arena, count, size);
    if (!block)
        exit(EXIT_FAILURE);
    return block;
}

/* Each couple is a blood relative and a founder, with up to five children. */
static fammm_matrix *pedigree_matrix(size_t size)
{
    int64_t *father = allocate(IN_PEDIGREES, sizeof *father);
    int64_t *mother = allocate(IN_PEDIGREES, sizeof *mother);
    int64_t next = 0, relative = FAMMM_NO_PARENT, spouse = FAMMM_NO_PARENT;
    for (int64_t i = 0, left = 0; i < IN_PEDIGREES; i++) {
        father[i] = mother[i] = FAMMM_NO_PARENT;
        if (i % (int64_t)size == 0) {
            next = relative = i;
            spouse = FAMMM_NO_PARENT;
            left = size == 2;
        } else if (left == 0) {
            while (next % (int64_t)size && father[next] == FAMMM_NO_PARENT)
                next++;
            relative = next++;
            spouse = i;
            left = 1 + (int64_t)fammm_random_below(&draws, 5);
        } else {
            father[i] = relative;
            mother[i] = spouse;
            left--;
        }
    }
    fammm_pedigree *pedigree;
    fammm_matrix *matrix;
    OR_EXIT(fammm_pedigree_new(IN_PEDIGREES, father, mother, nullptr, nullptr, nullptr, &pedigree,
                               &err));
    OR_EXIT(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &matrix, &err));
    fammm_pedigree_free(pedigree);
    return matrix;
}

static bool is_linked(const char *layout, double density, size_t i, size_t j)
{
    const size_t block = (size_t)(density * IN_MATRIX);
    if (strcmp(layout, "blocks") == 0)
        return i / block == j / block;
    if (strcmp(layout, "band") == 0)
        return (double)(i - j) <= IN_MATRIX * (1 - sqrt(1 - density));
    return fammm_random_uniform(&draws) < density;
}

/* Random signs, small enough for the matrix to be positive definite. */
static fammm_matrix *stored_matrix(const char *layout, double density)
{
    const size_t n = IN_MATRIX;
    const double size = 0.35 / sqrt(density * IN_MATRIX);
    double *k = allocate(n * n, sizeof *k);
    for (size_t j = 0; j < n; j++) {
        k[j + j * n] = 1;
        for (size_t i = j + 1; i < n; i++)
            if (is_linked(layout, density, i, j))
                k[i + j * n] = k[j + i * n] = fammm_random_below(&draws, 2) ? size : -size;
    }
    fammm_matrix *matrix;
    OR_EXIT(fammm_matrix_from_dense(n, k, nullptr, &matrix, &err));
    return matrix;
}

static double *draw_normal(size_t n)
{
    double *z = allocate(n, sizeof *z);
    for (size_t i = 0; i < n; i++)
        z[i] = 0.7 * fammm_random_normal(&draws);
    return z;
}

/* The stored matrices are near the identity, so that K serves as its own square root. */
static double *draw_related(const fammm_matrix *matrix)
{
    const size_t n = fammm_matrix_inspect(matrix).order;
    double *z = draw_normal(n), *product = allocate(n, sizeof *product);
    if (fammm_matrix_root(matrix, z))
        return z;
    OR_EXIT(fammm_matrix_multiply(matrix, 1, z, product, &err));
    return product;
}

typedef struct model {
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit_options *options;
    fammm_backend used;
    double loglik;
} model;

/* Households are fours within a component, so that they join none. */
static model make_model(const fammm_matrix *matrix, size_t component, size_t visits, size_t terms)
{
    const size_t people = fammm_matrix_inspect(matrix).order, n = people * visits;
    int64_t *person = allocate(n, sizeof *person), *home = allocate(n, sizeof *home);
    double *x = allocate(2 * n, sizeof *x), *y = allocate(n, sizeof *y);
    const double *genetic = draw_related(matrix), *shared = draw_normal(people);
    for (size_t i = 0; i < n; i++) {
        person[i] = (int64_t)(i / visits);
        home[i] = i == 0 ? 0 : home[i - 1] + (i % visits == 0 && i / visits % component % 4 == 0);
        y[i] = genetic[person[i]] + (terms > 1 ? shared[home[i]] : 0) + fammm_random_normal(&draws);
        x[i] = 1;
        x[i + n] = fammm_random_normal(&draws);
    }
    model m = {};
    OR_EXIT(fammm_cov_new(n, &m.cov, &err));
    OR_EXIT(fammm_cov_add_term(m.cov, "id", person, matrix, &err));
    if (terms > 1)
        OR_EXIT(fammm_cov_add_term(m.cov, "home", home, nullptr, &err));
    OR_EXIT(fammm_design_new(n, 2, y, x, nullptr, &m.design, &err));
    OR_EXIT(fammm_fit_options_new(&m.options, &err));
    return m;
}

static void fit_once(void *context)
{
    model *m = context;
    fammm_fit *fit;
    OR_EXIT(fammm_fit_new(m->design, m->cov, m->options, &fit, &err));
    m->used = fammm_fit_inspect(fit).backend;
    m->loglik = fammm_fit_inspect(fit).loglik;
    fammm_fit_free(fit);
}

static bool is_worth_running(const model *m, const fammm_backend_ops *ops, double chosen)
{
    fammm_cost cost;
    OR_EXIT(ops->estimate(m->cov, false, &cost, &err));
    return cost.is_possible && cost.setup + 4 * cost.iteration < HOPELESS * chosen;
}

static void compare_backends(model *m)
{
    static const char *const NAMES[] = {"auto", "blocks", "spectral", "sparse"};
    static const fammm_backend_ops *const OPS[] = {&fammm_blocks_ops, &fammm_spectral_ops,
                                                   &fammm_equations_ops, &fammm_direct_ops};
    const double chosen = best_seconds(fit_once, m, 0.15), loglik = m->loglik;
    (void)printf("auto %g %s\n", chosen, NAMES[m->used]);
    fammm_backend last = FAMMM_BACKEND_AUTO;
    for (size_t k = 0; k < sizeof OPS / sizeof *OPS; k++) {
        if (OPS[k]->backend == last || !is_worth_running(m, OPS[k], chosen))
            continue;
        last = OPS[k]->backend;
        fammm_fit_options_set_backend(m->options, last);
        (void)printf("%s %g\n", NAMES[last], best_seconds(fit_once, m, 0.15));
        if (!(fabs(m->loglik - loglik) < 1e-7)) {
            (void)fprintf(stderr, "%s differs by %g\n", NAMES[last], m->loglik - loglik);
            exit(EXIT_FAILURE);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return EXIT_FAILURE;
    const double amount = strtod(argv[2], nullptr);
    const bool is_family = strcmp(argv[1], "family") == 0;
    draws = fammm_random_start(strtoull(argv[5], nullptr, 10), 0);
    fammm_matrix *matrix =
        is_family ? pedigree_matrix((size_t)amount) : stored_matrix(argv[1], amount);
    model m = make_model(matrix, (size_t)(is_family ? amount : amount * IN_MATRIX),
                         strtoul(argv[3], nullptr, 10), strtoul(argv[4], nullptr, 10));
    compare_backends(&m);
    fammm_fit_options_free(m.options);
    fammm_design_free(m.design);
    fammm_cov_free(m.cov);
    fammm_matrix_free(matrix);
    fammm_arena_release(&arena);
    return EXIT_SUCCESS;
}
