#include "scan/eigenbasis.h"

#include "core/error.h"
#include "core/sizes.h"
#include "dist/random.h"
#include "linalg/dense.h"
#include "linalg/matrix.h"

#include <math.h>
#include <string.h>

static constexpr int LEAST_PAIRS = 2; /* a person, below which the forms are cheap anyway */
/* Its eigenvectors are still quick to find, and stay in the cache. */
static constexpr int LARGEST_FAMILY = 300;
/* What a diagonal form may leave out, as a share of its largest weight. */
static constexpr double LEFT_OUT = 1e-10;
/* Eigenvalues this near, as a share of the largest, are the same. */
static constexpr double SAME_VALUE = 1e-13;
/* Below these shares of the mean and the largest, an eigenvalue's weight would cancel too much. */
static constexpr double SMALL_BESIDE_MEAN = 0.25;
static constexpr double SMALL_BESIDE_LARGEST = 1.0 / 32;

typedef struct search {
    const fammm_forms *forms;
    fammm_eigenbasis *basis;
    bool is_known; /* the basis is only compared with the matrix, not filled */
    size_t offset; /* of the present family's matrices */
    double *diagonal;
    const fammm_matrix *matrix;
    int32_t *rows;   /* of that, for each place */
    double *family;  /* the present one's part of it */
    double *scratch; /* four vectors */
} search;

/* U'W U x in place, for quadratic form f of the family from place `first` on. */
static void apply_form(const search *self, size_t f, size_t first, size_t size, double *x)
{
    const fammm_forms *forms = self->forms;
    const double *u = self->basis->vectors + self->offset;
    double *g = self->scratch, *product = g + size;
    fammm_gemm(false, false, size, 1, size, 1.0, u, size, x, size, 0.0, g, size);
    for (size_t i = 0; i < size; i++) {
        const size_t person = (size_t)forms->families->people[first + i];
        const double *pair = forms->pair + forms->families->member[person].row * forms->pair_stride;
        product[i] = forms->single[person * forms->stride + f] * g[i];
        for (size_t j = 0; j < i; j++) {
            product[i] += 0.5 * pair[j * forms->pair_stride + f] * g[j];
            product[j] += 0.5 * pair[j * forms->pair_stride + f] * g[i];
        }
    }
    fammm_gemm(true, false, size, 1, size, 1.0, u, size, product, size, 0.0, x, size);
}

/* A diagonal matrix gives its diagonal from a vector of ones, and scales a random vector by it. */
static bool is_diagonal(const search *self, size_t f, size_t first, size_t size)
{
    const size_t kept = fammm_eigenbasis_kept(self->basis, first, size);
    double *x = self->scratch + 2 * size, *weight = x + size;
    double largest = 0.0, worst = 0.0;
    for (size_t i = 0; i < size; i++)
        weight[i] = 1.0;
    apply_form(self, f, first, size, weight);
    fammm_random random = fammm_random_start(1, first), again = random;
    for (size_t i = 0; i < size; i++) {
        weight[i] = weight[fammm_least(i, kept)];
        largest = fmax(largest, fabs(weight[i]));
        x[i] = fammm_random_uniform(&random);
    }
    apply_form(self, f, first, size, x);
    for (size_t i = 0; i < size; i++)
        worst = fmax(worst, fabs(x[i] - weight[i] * fammm_random_uniform(&again)));
    const size_t step = self->forms->n_quadratic;
    double *diagonal = self->diagonal + self->basis->start[first].square * step + f;
    for (size_t i = 0; i <= kept; i++)
        diagonal[i * step] = i < kept ? weight[i] - weight[kept] : weight[kept];
    return worst <= LEFT_OUT * largest;
}

/* Move the vectors of the commonest eigenvalue that is not small to the end, and count the others.
 * The values ascend. */
static size_t set_aside_commonest(size_t size, const double *values, double *vectors)
{
    const double same = SAME_VALUE * fabs(values[size - 1]);
    double mean = 0.0;
    for (size_t i = 0; i < size; i++)
        mean += values[i] / (double)size;
    const double least = fmax(SMALL_BESIDE_MEAN * mean, SMALL_BESIDE_LARGEST * values[size - 1]);
    size_t from = size - 1, count = 1;
    for (size_t i = size, end = size; i-- > 0;) {
        if (values[i] < least)
            break;
        end = values[end - 1] - values[i] <= same ? end : i + 1;
        if (end - i > count) {
            from = i;
            count = end - i;
        }
    }
    for (size_t i = (from + count) * size; i-- > from * size;) {
        double *later = vectors + i + (size - from - count) * size;
        const double moved = *later;
        *later = vectors[i];
        vectors[i] = moved;
    }
    return size - count;
}

static fammm_status decompose(const search *self, size_t first, size_t size, fammm_error *err)
{
    const size_t bytes = size * size * sizeof(double);
    memcpy(self->basis->matrix + self->offset, self->family, bytes);
    double *vectors = memcpy(self->basis->vectors + self->offset, self->family, bytes);
    FAMMM_TRY(fammm_eigen(size, vectors, true, self->scratch, err));
    const size_t kept = set_aside_commonest(size, self->scratch, vectors);
    fammm_basis_start *start = self->basis->start + first;
    start[size] = (fammm_basis_start){start->square + kept + 1, start->weight + kept * size};
    return FAMMM_OK;
}

/* FAMMM_ERR_CANCELLED ends the search at the first family that the basis does not suit. */
static fammm_status finish_family(search *self, size_t first, size_t size, fammm_error *err)
{
    const fammm_eigenbasis *basis = self->basis;
    if (!self->is_known)
        FAMMM_TRY(decompose(self, first, size, err));
    if (memcmp(basis->matrix + self->offset, self->family, size * size * sizeof(double)) != 0)
        return FAMMM_ERR_CANCELLED;
    for (size_t f = 0; f < self->forms->n_quadratic; f++)
        if (!is_diagonal(self, f, first, size))
            return FAMMM_ERR_CANCELLED;
    self->offset += size * size;
    return FAMMM_OK;
}

static fammm_status take_column(size_t place, size_t count, const int32_t *index,
                                const double *value, void *context, fammm_error *err)
{
    search *self = context;
    const fammm_families *families = self->forms->families;
    const size_t rank = families->rank[place], first = place - rank;
    const size_t size = fammm_family_size_at(families, place);
    double *column = memset(self->family + rank * size, 0, size * sizeof *column);
    for (size_t e = 0; e < count; e++)
        if ((size_t)index[e] - first < size)
            column[(size_t)index[e] - first] = value[e];
    return rank + 1 == size ? finish_family(self, first, size, err) : FAMMM_OK;
}

static const fammm_term *only_matrix(const fammm_cov *cov)
{
    const fammm_term *found = nullptr;
    for (const fammm_term *term = cov->terms; term < cov->terms + cov->n_terms; term++) {
        if (term->matrix && found)
            return nullptr;
        found = term->matrix ? term : found;
    }
    return found;
}

/* The matrix's row for each place. False if two people share one. */
static bool find_rows(const fammm_forms *forms, const fammm_term *term, int32_t *rows,
                      bool *is_used)
{
    const fammm_null *null = forms->crossing->null;
    for (size_t i = 0; i < null->fit->cov->n; i++)
        rows[forms->families->place[null->person[i]]] = term->level[i];
    for (size_t place = 0; place < forms->families->n; place++) {
        if (is_used[rows[place]])
            return false;
        is_used[rows[place]] = true;
    }
    return true;
}

static fammm_status try_basis(search *self, fammm_eigenbasis *basis, bool is_known,
                              fammm_error *err)
{
    self->basis = basis;
    self->is_known = is_known;
    self->offset = 0;
    return fammm_matrix_columns(self->matrix, basis->n, self->rows, take_column, self, err);
}

static fammm_status find_basis(search *self, fammm_eigenbasis **known, fammm_error *err)
{
    const fammm_families *families = self->forms->families;
    for (fammm_eigenbasis *old = *known; old; old = old->next) {
        if (old->n != families->n ||
            memcmp(old->rank, families->rank, old->n * sizeof *old->rank) != 0)
            continue;
        const fammm_status status = try_basis(self, old, true, err);
        if (status != FAMMM_ERR_CANCELLED)
            return status;
    }
    fammm_eigenbasis *basis = fammm_alloc(1, sizeof *basis);
    const size_t length = families->n + 2 * families->n_pairs;
    if (basis)
        *basis = (fammm_eigenbasis){
            .n = families->n,
            .rank = fammm_duplicate(families->rank, families->n, sizeof *basis->rank),
            .matrix = fammm_alloc(length, sizeof(double)),
            .vectors = fammm_alloc(length, sizeof(double)),
            .start = fammm_alloc(families->n + 1, sizeof *basis->start)};
    const fammm_status status =
        basis && basis->rank && basis->matrix && basis->vectors && basis->start
            ? try_basis(self, basis, false, err)
            : fammm_no_memory(err, "the scan's tables");
    if (status != FAMMM_OK) {
        fammm_eigenbases_free(basis);
        return status;
    }
    basis->next = *known;
    *known = basis;
    return FAMMM_OK;
}

fammm_status fammm_eigenbasis_find(const fammm_forms *forms, fammm_eigenbasis **known,
                                   fammm_eigenbasis **out, double *diagonal, fammm_error *err)
{
    const fammm_families *families = forms->families;
    const fammm_term *term = only_matrix(forms->crossing->null->fit->cov);
    *out = nullptr;
    if (!term || !forms->pair || families->n_pairs < LEAST_PAIRS * families->n ||
        families->largest > LARGEST_FAMILY)
        return FAMMM_OK;
    fammm_arena arena = {};
    search self = {.forms = forms,
                   .matrix = term->matrix,
                   .rows = FAMMM_NEW(&arena, int32_t, families->n),
                   .family = FAMMM_NEW(&arena, double, (families->largest * families->largest)),
                   .scratch = FAMMM_NEW(&arena, double, 4 * families->largest)};
    self.diagonal = diagonal;
    bool *is_used = FAMMM_NEW(&arena, bool, term->n_levels);
    fammm_status status = FAMMM_ERR_CANCELLED;
    if (arena.failed)
        status = fammm_no_memory(err, "the scan's tables");
    else if (find_rows(forms, term, self.rows, is_used))
        status = find_basis(&self, known, err);
    fammm_arena_release(&arena);
    *out = status == FAMMM_OK ? self.basis : nullptr;
    return status == FAMMM_ERR_CANCELLED ? FAMMM_OK : status;
}

void fammm_eigenbases_free(fammm_eigenbasis *list)
{
    while (list) {
        fammm_eigenbasis *next = list->next;
        fammm_free(list->rank);
        fammm_free(list->matrix);
        fammm_free(list->vectors);
        fammm_free(list->start);
        fammm_free(list->rounded);
        fammm_free(list);
        list = next;
    }
}
