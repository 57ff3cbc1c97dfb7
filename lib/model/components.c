/* The independent blocks of V, by union-find over the rows. */
#include "core/alloc.h"
#include "core/error.h"
#include "core/union_find.h"
#include "linalg/matrix.h"
#include "model/cov.h"

/* Join the rows with the same key, or the same merged[key]. */
static fammm_status join(size_t n, const int32_t *key, const int32_t *merged, size_t n_keys,
                         int32_t *parent, fammm_error *err)
{
    int32_t *first = fammm_alloc(n_keys, sizeof *first); /* row + 1 */
    if (!first)
        return fammm_no_memory(err, "finding the families");
    for (size_t i = 0; i < n; i++) {
        int32_t *seen = &first[merged ? merged[key[i]] : key[i]];
        if (*seen)
            fammm_union_join(parent, *seen - 1, (int32_t)i);
        else
            *seen = (int32_t)i + 1;
    }
    fammm_free(first);
    return FAMMM_OK;
}

static fammm_status join_term(size_t n, const fammm_term *term, int32_t *parent, fammm_error *err)
{
    if (!term->matrix)
        return join(n, term->level, nullptr, term->n_levels, parent, err);
    int32_t *merged = fammm_alloc(term->n_levels, sizeof *merged);
    if (!merged)
        return fammm_no_memory(err, "finding the families");
    const size_t count = fammm_matrix_components(term->matrix, merged);
    const fammm_status status = join(n, term->level, merged, count, parent, err);
    fammm_free(merged);
    return status;
}

fammm_status fammm_cov_components(const fammm_cov *cov, size_t n_groups, const int32_t *group,
                                  int32_t *label, size_t *count, fammm_error *err)
{
    fammm_union_start(cov->n, label);
    if (group)
        FAMMM_TRY(join(cov->n, group, nullptr, n_groups, label, err));
    for (size_t t = 0; t < cov->n_terms; t++)
        FAMMM_TRY(join_term(cov->n, &cov->terms[t], label, err));
    *count = fammm_union_label(cov->n, label);
    return FAMMM_OK;
}
