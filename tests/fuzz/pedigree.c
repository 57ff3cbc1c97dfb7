#include "fuzz.h"

#include <stdlib.h>

static int expect_relationship(size_t row, size_t column, double value, void *)
{
    if (column > row || !(value >= 0 && value <= 2))
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_pedigree *pedigree;
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_pedigree_read(path, &pedigree, &err), &err))
        return 0;
    for (fammm_relationship kind = FAMMM_ADDITIVE; kind <= FAMMM_X_LINKED; kind++) {
        fammm_matrix *matrix;
        if (succeeded(fammm_pedigree_matrix(pedigree, kind, &matrix, &err), &err))
            succeeded(fammm_matrix_walk(matrix, 0, nullptr, expect_relationship, nullptr, &err),
                      &err);
        fammm_matrix_free(matrix);
    }
    fammm_pedigree_free(pedigree);
    return 0;
}
