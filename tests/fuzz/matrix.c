#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

static int expect_symmetry(size_t row, size_t column, double value, void *matrix)
{
    const size_t mirrored_row = column, mirrored_column = row;
    if (!isfinite(value) || fammm_matrix_get(matrix, mirrored_row, mirrored_column) != value)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_matrix *matrix;
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_matrix_read(path, &matrix, &err), &err))
        return 0;
    succeeded(fammm_matrix_walk(matrix, 0, nullptr, expect_symmetry, matrix, &err), &err);
    fammm_matrix_free(matrix);
    return 0;
}
