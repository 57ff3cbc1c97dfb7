/* usage: kinship PEDIGREE. Times the whole sparse kinship matrix, from parent indices. */
#include "timing.h"

#include <fammm/kinship.h>

typedef struct parents {
    size_t n;
    int64_t *father, *mother;
} parents;

static void compute(void *context)
{
    const parents *p = context;
    fammm_error err;
    fammm_matrix *phi;
    OR_EXIT(fammm_kinship_compute(p->n, p->father, p->mother, &phi, &err));
    fammm_matrix_free(phi);
}

int main(int argc, char **argv)
{
    fammm_error err;
    fammm_pedigree *pedigree;
    OR_EXIT(fammm_pedigree_read(argc == 2 ? argv[1] : nullptr, &pedigree, &err));
    const size_t n = fammm_pedigree_inspect(pedigree).n_members;
    int64_t *links = calloc(2 * n, sizeof *links);
    if (!links)
        return EXIT_FAILURE;
    parents p = {n, links, links + n};
    for (size_t i = 0; i < n; i++) {
        p.father[i] = fammm_pedigree_get(pedigree, i).father;
        p.mother[i] = fammm_pedigree_get(pedigree, i).mother;
    }
    printf("seconds %g\n", best_seconds(compute, &p, 0.3));
    free(links);
    fammm_pedigree_free(pedigree);
    return EXIT_SUCCESS;
}
