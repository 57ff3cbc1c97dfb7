/* D[i, j] = (A[f, f'] A[m, m'] + A[f, m'] A[m, f']) / 4 over the two pairs of parents, and 1 within
 * a genome. Only A among parents is formed, and j runs over the children of f's relatives. */
#include "kinship/dominance.h"

#include "core/error.h"
#include "core/marks.h"
#include "linalg/matrix_build.h"

#include <string.h>

/* Lists are linked and end in -1. */
typedef struct work {
    const fammm_pedigree *pedigree;
    size_t n_parents;
    int32_t *parents; /* members who have a child with both parents known */
    int32_t *place;   /* of each member among `parents`, or -1 */
    fammm_collector among_parents;
    int32_t *first_link, *next_link; /* by place: link 2i is from i's father, 2i + 1 its mother */
    int32_t *first_twin, *next_twin; /* by node */
    double *to_mother;               /* A[., m], by place */
    fammm_marks present;
    double *sum, *value;
    int32_t *index;
} work;

static int32_t linked_parent(const fammm_pedigree *pedigree, size_t link)
{
    return link % 2 ? pedigree->mother[link / 2] : pedigree->father[link / 2];
}

static void index_families(work *w)
{
    const fammm_pedigree *pedigree = w->pedigree;
    memset(w->place, -1, pedigree->n * sizeof *w->place);
    memset(w->first_link, -1, pedigree->n * sizeof *w->first_link);
    memset(w->first_twin, -1, pedigree->n * sizeof *w->first_twin);
    for (size_t link = 0; link < 2 * pedigree->n; link++) {
        const int32_t parent = linked_parent(pedigree, link);
        if (parent < 0 || linked_parent(pedigree, link ^ 1) < 0)
            continue;
        if (w->place[parent] < 0) {
            w->place[parent] = (int32_t)w->n_parents;
            w->parents[w->n_parents++] = parent;
        }
        w->next_link[link] = w->first_link[w->place[parent]];
        w->first_link[w->place[parent]] = (int32_t)link;
    }
    for (size_t i = 0; i < pedigree->n; i++) {
        w->next_twin[i] = w->first_twin[pedigree->node[i]];
        w->first_twin[pedigree->node[i]] = (int32_t)i;
    }
}

static void add_relatives(work *w, int32_t father, int32_t mother)
{
    const fammm_sparse *a = &w->among_parents.sparse;
    for (int64_t k = a->start[mother]; k < a->start[mother + 1]; k++)
        w->to_mother[a->index[k]] = a->value[k];
    for (int64_t k = a->start[father]; k < a->start[father + 1]; k++)
        for (int32_t link = w->first_link[a->index[k]]; link >= 0; link = w->next_link[link]) {
            const double other = w->to_mother[w->place[linked_parent(w->pedigree, link ^ 1)]];
            if (other > 0.0) {
                w->sum[link / 2] += 0.25 * a->value[k] * other;
                fammm_marks_add(&w->present, link / 2);
            }
        }
    for (int64_t k = a->start[mother]; k < a->start[mother + 1]; k++)
        w->to_mother[a->index[k]] = 0.0;
}

static size_t compute_column(work *w, size_t i)
{
    const fammm_pedigree *pedigree = w->pedigree;
    if (pedigree->father[i] >= 0 && pedigree->mother[i] >= 0)
        add_relatives(w, w->place[pedigree->father[i]], w->place[pedigree->mother[i]]);
    for (int32_t j = w->first_twin[pedigree->node[i]]; j >= 0; j = w->next_twin[j]) {
        w->sum[j] = 1.0;
        fammm_marks_add(&w->present, j);
    }
    const size_t used = fammm_marks_drain(&w->present, w->index);
    for (size_t k = 0; k < used; k++) {
        w->value[k] = w->sum[w->index[k]];
        w->sum[w->index[k]] = 0.0;
    }
    return used;
}

static fammm_status compute(work *w, const fammm_matrix *additive, fammm_collector *d,
                            fammm_error *err)
{
    index_families(w);
    w->among_parents.sparse.n = w->n_parents;
    FAMMM_TRY(fammm_matrix_columns(additive, w->n_parents, w->parents, fammm_collect_column,
                                   &w->among_parents, err));
    for (size_t i = 0; i < w->pedigree->n; i++) {
        const size_t used = compute_column(w, i);
        FAMMM_TRY(fammm_collect_column(i, used, w->index, w->value, d, err));
    }
    return FAMMM_OK;
}

static fammm_status refuse_inbreeding(const fammm_pedigree *pedigree, const double *diagonal,
                                      fammm_error *err)
{
    for (size_t i = 0; i < pedigree->n; i++)
        if (diagonal[i] > 1.0) {
            fammm_error_set(err,
                            "the dominance matrix D needs a pedigree without inbreeding, but ");
            fammm_append_person(pedigree->ids, i, err);
            fammm_error_append(err,
                               " is inbred (F = %g): under inbreeding, dominance is no longer one "
                               "variance times one matrix",
                               diagonal[i] - 1.0);
            return FAMMM_ERR_UNSUPPORTED;
        }
    return FAMMM_OK;
}

fammm_status fammm_dominance_matrix(const fammm_pedigree *pedigree, const fammm_matrix *additive,
                                    fammm_matrix **out, fammm_error *err)
{
    const size_t n = pedigree->n;
    *out = nullptr;
    FAMMM_TRY(refuse_inbreeding(pedigree, fammm_matrix_diagonal(additive), err));
    fammm_arena arena = {};
    fammm_collector d = {.sparse.n = n};
    work w = {.pedigree = pedigree, .present = fammm_marks_start(&arena, n)};
    w.parents = FAMMM_NEW(&arena, int32_t, n);
    w.place = FAMMM_NEW(&arena, int32_t, n);
    w.first_link = FAMMM_NEW(&arena, int32_t, n);
    w.next_link = FAMMM_NEW(&arena, int32_t, 2 * n);
    w.first_twin = FAMMM_NEW(&arena, int32_t, n);
    w.next_twin = FAMMM_NEW(&arena, int32_t, n);
    w.to_mother = FAMMM_NEW(&arena, double, n);
    w.sum = FAMMM_NEW(&arena, double, n);
    w.value = FAMMM_NEW(&arena, double, n);
    w.index = FAMMM_NEW(&arena, int32_t, n);
    fammm_status status = arena.failed ? fammm_no_memory(err, "the dominance matrix")
                                       : compute(&w, additive, &d, err);
    fammm_sparse_release(&w.among_parents.sparse);
    fammm_arena_release(&arena);
    if (status == FAMMM_OK)
        status = fammm_matrix_store(&d.sparse, pedigree->ids, out, err);
    fammm_sparse_release(&d.sparse);
    return status;
}
