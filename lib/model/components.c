/* The independent blocks of V, by union-find over the rows. */
#include "core/alloc.h"
#include "core/error.h"
#include "linalg/matrix.h"
#include "model/cov.h"

static int32_t root_of(int32_t *parent, int32_t i)
{
    while (parent[i] != i)
        i = parent[i] = parent[parent[i]];
    return i;
}

/* Join the rows with the same key, or the same merged[key]. The lower root wins. */
static fammm_status join(size_t n, const int32_t *key, const int32_t *merged, size_t n_keys,
                         int32_t *parent, fammm_error *err)
{
    int32_t *first = fammm_alloc(n_keys, sizeof *first); /* row + 1 */
    if (!first)
        return fammm_no_memory(err, "finding the families");
    for (size_t i = 0; i < n; i++) {
        int32_t *seen = &first[merged ? merged[key[i]] : key[i]];
        if (!*seen) {
            *seen = (int32_t)i + 1;
            continue;
        }
        const int32_t a = root_of(parent, *seen - 1), b = root_of(parent, (int32_t)i);
        parent[a > b ? a : b] = a > b ? b : a;
    }
    fammm_free(first);
    return FAMMM_OK;
}

static fammm_status join_term(size_t n, const fammm_term *term, int32_t *parent, fammm_error *err)
{
    if (!term->matrix)
        return join(n, term->level, NULL, term->n_levels, parent, err);
    int32_t *merged = fammm_alloc(term->n_levels, sizeof *merged);
    size_t count = 0;
    fammm_status status = merged ? fammm_matrix_components(term->matrix, merged, &count, err)
                                 : fammm_no_memory(err, "finding the families");
    if (status == FAMMM_OK)
        status = join(n, term->level, merged, count, parent, err);
    fammm_free(merged);
    return status;
}

fammm_status fammm_cov_components(const fammm_cov *cov, size_t n_groups, const int32_t *group,
                                  int32_t *label, size_t *count, fammm_error *err)
{
    for (size_t i = 0; i < cov->n; i++)
        label[i] = (int32_t)i;
    if (group)
        FAMMM_TRY(join(cov->n, group, NULL, n_groups, label, err));
    for (size_t t = 0; t < cov->n_terms; t++)
        FAMMM_TRY(join_term(cov->n, &cov->terms[t], label, err));
    /* A parent comes before its child, so it already holds its label. */
    *count = 0;
    for (size_t i = 0; i < cov->n; i++)
        label[i] = label[i] == (int32_t)i ? (int32_t)(*count)++ : label[label[i]];
    return FAMMM_OK;
}
