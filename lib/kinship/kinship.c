/* The matrices and coefficients that hosts ask of a pedigree. */
#include "core/error.h"
#include "kinship/dominance.h"
#include "kinship/flow.h"

static fammm_status require_sexes(const fammm_pedigree *pedigree, fammm_error *err)
{
    for (size_t i = 0; i < pedigree->n; i++)
        if (pedigree->sex[i] == FAMMM_SEX_UNKNOWN) {
            fammm_error_set(err, "the X-linked matrix needs everybody's sex, but that of ");
            fammm_append_person(pedigree->ids, i, err);
            fammm_error_append(err, " is unknown");
            return FAMMM_ERR_PEDIGREE;
        }
    return FAMMM_OK;
}

fammm_status fammm_pedigree_matrix(const fammm_pedigree *pedigree, fammm_relationship kind,
                                   fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(pedigree);
    if ((unsigned)kind > FAMMM_X_LINKED)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "there is no kind of matrix %d", kind);
    if (kind == FAMMM_X_LINKED)
        FAMMM_TRY(require_sexes(pedigree, err));
    if (kind != FAMMM_DOMINANCE)
        return fammm_flow_matrix(pedigree, kind == FAMMM_X_LINKED, 1.0, out, err);
    fammm_matrix *additive;
    FAMMM_TRY(fammm_flow_matrix(pedigree, false, 1.0, &additive, err));
    const fammm_status status = fammm_dominance_matrix(pedigree, additive, out, err);
    fammm_matrix_free(additive);
    return status;
}

fammm_status fammm_pedigree_inbreeding(const fammm_pedigree *pedigree, double *inbreeding,
                                       fammm_error *err)
{
    FAMMM_REQUIRE(pedigree, inbreeding);
    fammm_matrix *additive;
    FAMMM_TRY(fammm_pedigree_matrix(pedigree, FAMMM_ADDITIVE, &additive, err));
    const double *diagonal = fammm_matrix_diagonal(additive);
    for (size_t i = 0; i < pedigree->n; i++)
        inbreeding[i] = diagonal[i] - 1.0;
    fammm_matrix_free(additive);
    return FAMMM_OK;
}

fammm_status fammm_kinship_compute(size_t n, const int64_t *father, const int64_t *mother,
                                   fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(father, mother);
    fammm_pedigree *pedigree;
    fammm_matrix *implied;
    FAMMM_TRY(fammm_pedigree_new(n, father, mother, nullptr, nullptr, nullptr, &pedigree, err));
    fammm_status status = fammm_flow_matrix(pedigree, false, 0.5, &implied, err);
    fammm_pedigree_free(pedigree);
    if (status == FAMMM_OK)
        status = fammm_matrix_restrict(implied, n, nullptr, out, err);
    fammm_matrix_free(implied);
    return status;
}
