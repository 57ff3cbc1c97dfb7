/* Pedigree matrices against the plain tabular method, on random pedigrees in random order. */
#include "dist/random.h"
#include "linalg/matrix.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static constexpr int N = 150;
static constexpr int NONE = FAMMM_NO_PARENT;

/* In order of birth; person i is row `row[i]` of what the library gets. */
typedef struct study {
    int father[N], mother[N], twin_of[N], row[N];
    fammm_sex sex[N];
    double k[N][N];
} study;

static double at(const study *s, int i, int j)
{
    return i == NONE || j == NONE ? 0.0 : s->k[i][j];
}

static void tabulate(study *s, int i, bool x_linked)
{
    const int father = s->father[i], mother = s->mother[i], twin = s->twin_of[i];
    const bool haploid = x_linked && s->sex[i] == FAMMM_SEX_MALE;
    for (int j = 0; j < i; j++) {
        const double inherited =
            haploid ? at(s, mother, j) : (at(s, father, j) + at(s, mother, j)) / 2;
        s->k[i][j] = s->k[j][i] = twin == i ? inherited : s->k[twin][j];
    }
    s->k[i][i] = haploid ? 2.0 : 1.0 + at(s, father, mother) / 2;
}

static int draw_parent(const study *s, int i, int window, fammm_sex sex, fammm_random *random)
{
    const int parent = i - 1 - (int)fammm_random_below(random, window);
    return parent >= 0 && s->sex[parent] == sex ? parent : NONE;
}

static void draw_person(study *s, int i, int window, fammm_random *random)
{
    const int sibling = i && fammm_random_below(random, 4) == 0 ? i - 1 : NONE;
    s->father[i] = s->mother[i] = NONE;
    for (int attempt = 0; attempt < 2 && sibling == NONE && i % 3; attempt++) {
        if (s->father[i] == NONE)
            s->father[i] = draw_parent(s, i, window, FAMMM_SEX_MALE, random);
        if (s->mother[i] == NONE)
            s->mother[i] = draw_parent(s, i, window, FAMMM_SEX_FEMALE, random);
    }
    s->twin_of[i] = i;
    s->sex[i] = fammm_random_below(random, 2) ? FAMMM_SEX_MALE : FAMMM_SEX_FEMALE;
    if (sibling == NONE)
        return;
    s->father[i] = s->father[sibling];
    s->mother[i] = s->mother[sibling];
    if (fammm_random_below(random, 3) == 0) {
        s->twin_of[i] = s->twin_of[sibling];
        s->sex[i] = s->sex[sibling];
    }
}

/* Leaves A in `k`. */
static fammm_pedigree *draw_study(study *s, int seed, bool inbred)
{
    fammm_random random = fammm_random_start(seed, 0);
    for (int i = 0; i < N; i++) {
        draw_person(s, i, 4 + 3 * seed, &random);
        if (!inbred && at(s, s->father[i], s->mother[i]) > 0.0)
            s->father[i] = NONE;
        tabulate(s, i, false);
        const int other = (int)fammm_random_below(&random, i + 1);
        s->row[i] = s->row[other];
        s->row[other] = i;
    }
    int64_t father[N], mother[N], twin[N];
    fammm_sex sex[N];
    for (int i = 0; i < N; i++) {
        father[s->row[i]] = s->father[i] == NONE ? NONE : s->row[s->father[i]];
        mother[s->row[i]] = s->mother[i] == NONE ? NONE : s->row[s->mother[i]];
        twin[s->row[i]] = s->twin_of[i] + 1;
        sex[s->row[i]] = s->sex[i];
    }
    fammm_error err;
    fammm_pedigree *pedigree;
    ASSERT_OK(fammm_pedigree_new(N, father, mother, sex, twin, nullptr, &pedigree, &err));
    return pedigree;
}

static double worse(double worst, double got, double expected)
{
    return fabs(got - expected) <= worst ? worst : fabs(got - expected);
}

static void check_restriction(const study *s, const fammm_matrix *k, int step)
{
    fammm_error err;
    fammm_matrix *part;
    int32_t rows[N];
    int count = 0;
    for (int i = 0; i < N; i += step)
        rows[count++] = s->row[i];
    ASSERT_OK(fammm_matrix_restrict(k, count, rows, &part, &err));
    double worst = 0.0;
    for (int i = 0; i < N; i += step)
        for (int j = 0; j < N; j += step)
            worst = worse(worst, fammm_matrix_get(part, i / step, j / step), s->k[i][j]);
    ck_assert_double_le(worst, 1e-14);
    fammm_matrix_free(part);
}

static void check_products_and_components(const study *s, const fammm_matrix *k)
{
    static double identity[N][N], product[N][N];
    fammm_error err;
    int32_t label[N];
    for (int i = 0; i < N; i++)
        identity[i][i] = 1.0;
    ASSERT_OK(fammm_matrix_multiply(k, N, identity[0], product[0], &err));
    (void)fammm_matrix_components(k, label);
    double worst = 0.0;
    for (int i = 0; i < N; i++) {
        worst = worse(worst, fammm_matrix_diagonal(k)[s->row[i]], s->k[i][i]);
        worst = worse(worst, fammm_matrix_get(k, s->row[i], s->row[i * 7 / 8]), s->k[i][i * 7 / 8]);
        for (int j = 0; j < N; j++) {
            const bool linked = label[s->row[i]] == label[s->row[j]];
            worst = worse(worst, linked ? product[s->row[i]][s->row[j]] : 0.0, s->k[i][j]);
        }
    }
    ck_assert_double_le(worst, 1e-14);
}

static void check_root(const study *s, const fammm_matrix *k)
{
    static double root[N][N];
    memset(root, 0, sizeof root);
    for (int c = 0; c < N; c++) {
        root[c][c] = 1.0;
        ck_assert(fammm_matrix_root(k, root[c]));
    }
    double worst = 0.0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0.0;
            for (int c = 0; c < N; c++)
                sum += root[c][s->row[i]] * root[c][s->row[j]];
            worst = worse(worst, sum, s->k[i][j]);
        }
    ck_assert_double_le(worst, 1e-13);
}

/* Q K = I on one person of each genome, and |Q| is the reciprocal of the product of K's pivots. */
static void check_inverse(study *s, const fammm_matrix *k)
{
    fammm_error err;
    fammm_precision p;
    int person[N];
    ASSERT_OK(fammm_matrix_precision(k, &p, &err));
    for (int i = 0; i < N; i++)
        person[p.node[s->row[i]]] = s->twin_of[i];
    double worst = 0.0, logdet = 0.0;
    for (size_t a = 0; a < p.q.n; a++)
        for (size_t b = 0; b < p.q.n; b++) {
            double sum = 0.0;
            for (int64_t e = p.q.start[a]; e < p.q.start[a + 1]; e++)
                sum += p.q.value[e] * s->k[person[p.q.index[e]]][person[b]];
            worst = worse(worst, sum, a == b);
        }
    ck_assert_double_le(worst, 1e-11);
    for (int c = 0; c < N; c++) {
        if (s->twin_of[c] != c)
            continue;
        logdet -= log(s->k[c][c]);
        for (int i = c + 1; i < N; i++)
            for (int j = c + 1; j < N; j++)
                s->k[i][j] -= s->k[i][c] * s->k[c][j] / s->k[c][c];
    }
    ck_assert_double_eq_tol(p.logdet, logdet, 1e-9);
    fammm_precision_release(&p);
}

START_TEST(additive_and_x_linked_match_the_tabular_method)
{
    static study s;
    fammm_error err;
    fammm_matrix *k;
    const bool x_linked = _i % 2;
    fammm_pedigree *pedigree = draw_study(&s, _i / 2, true);
    for (int i = 0; i < N; i++)
        tabulate(&s, i, x_linked);
    ASSERT_OK(
        fammm_pedigree_matrix(pedigree, x_linked ? FAMMM_X_LINKED : FAMMM_ADDITIVE, &k, &err));
    fammm_pedigree_free(pedigree);
    check_restriction(&s, k, 1);
    check_restriction(&s, k, 7);
    check_products_and_components(&s, k);
    check_root(&s, k);
    check_inverse(&s, k);
    fammm_matrix_free(k);
}
END_TEST

static constexpr int STUDIES = 24;
static constexpr int ALL = STUDIES * N;

/* Study by study, in pairs that take turns, or all mixed. */
static int row_among_all(const study *studies, int s, int i, int layout)
{
    if (i == NONE)
        return NONE;
    if (layout == 2)
        return studies[s].row[i] * STUDIES + s;
    return layout ? s / 2 * 2 * N + i / 10 * 20 + s % 2 * 10 + i % 10 : s * N + i;
}

static fammm_pedigree *join_studies(const study *studies, int layout)
{
    static int64_t father[ALL], mother[ALL], twin[ALL];
    static fammm_sex sex[ALL];
    for (int s = 0; s < STUDIES; s++)
        for (int i = 0; i < N; i++) {
            const int row = row_among_all(studies, s, i, layout);
            father[row] = row_among_all(studies, s, studies[s].father[i], layout);
            mother[row] = row_among_all(studies, s, studies[s].mother[i], layout);
            twin[row] = s * N + studies[s].twin_of[i] + 1;
            sex[row] = studies[s].sex[i];
        }
    fammm_error err;
    fammm_pedigree *pedigree;
    ASSERT_OK(fammm_pedigree_new(ALL, father, mother, sex, twin, nullptr, &pedigree, &err));
    return pedigree;
}

START_TEST(many_families_are_stored_rightly_in_any_order)
{
    static study studies[STUDIES];
    const int layout = _i / 2;
    for (int s = 0; s < STUDIES; s++) {
        fammm_pedigree_free(draw_study(&studies[s], s, true));
        for (int i = 0; i < N; i++)
            tabulate(&studies[s], i, _i % 2);
    }
    fammm_error err;
    fammm_matrix *k, *stored;
    fammm_pedigree *pedigree = join_studies(studies, layout);
    ASSERT_OK(fammm_pedigree_matrix(pedigree, _i % 2 ? FAMMM_X_LINKED : FAMMM_ADDITIVE, &k, &err));
    ASSERT_OK(fammm_matrix_restrict(k, ALL, nullptr, &stored, &err));
    double worst = 0.0;
    int64_t entries = 0;
    for (int s = 0; s < STUDIES; s++)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) {
                const double got = fammm_matrix_get(stored, row_among_all(studies, s, i, layout),
                                                    row_among_all(studies, s, j, layout));
                worst = worse(worst, got, studies[s].k[i][j]);
                entries += studies[s].k[i][j] > 0.0;
            }
    ck_assert_double_le(worst, 1e-14);
    ck_assert_int_eq(fammm_matrix_sparse(stored)->start[ALL], entries);
    fammm_matrix_free(stored);
    fammm_matrix_free(k);
    fammm_pedigree_free(pedigree);
}
END_TEST

START_TEST(dominance_matches_its_formula)
{
    static study s, additive;
    fammm_error err;
    fammm_matrix *d;
    fammm_pedigree *pedigree = draw_study(&s, _i, false);
    const study *a = memcpy(&additive, &s, sizeof s);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            const double same = at(a, s.father[i], s.father[j]) * at(a, s.mother[i], s.mother[j]);
            const double cross = at(a, s.father[i], s.mother[j]) * at(a, s.mother[i], s.father[j]);
            s.k[i][j] = s.twin_of[i] == s.twin_of[j] ? 1.0 : (same + cross) / 4;
        }
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_DOMINANCE, &d, &err));
    check_restriction(&s, d, 1);
    check_restriction(&s, d, 3);
    check_products_and_components(&s, d);
    fammm_matrix_free(d);
    fammm_pedigree_free(pedigree);
}
END_TEST

/* Wright's recurrence for brother-sister mating: F_t = (1 + 2 F_(t-1) + F_(t-2)) / 4. */
START_TEST(sib_mating_follows_wright_and_has_no_dominance_matrix)
{
    int64_t father[40], mother[40];
    double f[40];
    for (int i = 0; i < 40; i++) {
        father[i] = i < 2 ? NONE : i / 2 * 2 - 2;
        mother[i] = i < 2 ? NONE : i / 2 * 2 - 1;
    }
    fammm_error err;
    fammm_pedigree *pedigree;
    fammm_matrix *matrix;
    ASSERT_OK(fammm_pedigree_new(40, father, mother, nullptr, nullptr, nullptr, &pedigree, &err));
    ASSERT_OK(fammm_pedigree_inbreeding(pedigree, f, &err));
    for (int i = 0; i < 40; i++)
        ck_assert_double_eq_tol(f[i], i < 4 ? 0.0 : (1 + 2 * f[i - 2] + f[i - 4]) / 4, 1e-14);
    ASSERT_FAILS(fammm_pedigree_matrix(pedigree, FAMMM_DOMINANCE, &matrix, &err),
                 FAMMM_ERR_UNSUPPORTED, "individual 4 is inbred (F = 0.25)");
    ASSERT_FAILS(fammm_pedigree_matrix(pedigree, FAMMM_X_LINKED, &matrix, &err), FAMMM_ERR_PEDIGREE,
                 "individual 38 is unknown");
    fammm_pedigree_free(pedigree);
}
END_TEST

START_TEST(a_line_of_many_generations_needs_no_deep_stack)
{
    constexpr int SIZE = 400001;
    static int64_t father[SIZE], mother[SIZE];
    for (int i = 0; i < SIZE; i++) {
        father[i] = i % 2 || i == SIZE - 1 ? NONE : i + 2;
        mother[i] = i % 2 || i == SIZE - 1 ? NONE : i + 1;
    }
    fammm_error err;
    fammm_pedigree *pedigree;
    fammm_matrix *a;
    ASSERT_OK(fammm_pedigree_new(SIZE, father, mother, nullptr, nullptr, nullptr, &pedigree, &err));
    ASSERT_OK(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &a, &err));
    ck_assert_double_eq(fammm_matrix_get(a, 0, 6), 0.125);
    fammm_matrix_free(a);
    fammm_pedigree_free(pedigree);
}
END_TEST

static fammm_status use_every_matrix(void *pedigree, fammm_error *err)
{
    static double x[N], y[N];
    fammm_matrix *a = nullptr, *d = nullptr, *part = nullptr;
    fammm_precision precision = {};
    fammm_status status = fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &a, err);
    if (status == FAMMM_OK)
        status = fammm_pedigree_matrix(pedigree, FAMMM_DOMINANCE, &d, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_restrict(a, 4, (int32_t[]){N - 1, 0, N / 2, 1}, &part, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_multiply(a, 1, x, y, err);
    if (status == FAMMM_OK)
        status = fammm_matrix_precision(a, &precision, err);
    fammm_precision_release(&precision);
    fammm_matrix_free(a);
    fammm_matrix_free(d);
    fammm_matrix_free(part);
    return status;
}

START_TEST(any_allocation_may_fail)
{
    static study s;
    fammm_pedigree *pedigree = draw_study(&s, 3, false);
    fail_every_allocation(use_every_matrix, pedigree);
    fammm_pedigree_free(pedigree);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, many_families_are_stored_rightly_in_any_order, 0, 6);
    tcase_add_loop_test(tests, additive_and_x_linked_match_the_tabular_method, 0, 40);
    tcase_add_loop_test(tests, dominance_matches_its_formula, 0, 12);
    tcase_add_test(tests, sib_mating_follows_wright_and_has_no_dominance_matrix);
    tcase_add_test(tests, a_line_of_many_generations_needs_no_deep_stack);
    tcase_add_test(tests, any_allocation_may_fail);
}
