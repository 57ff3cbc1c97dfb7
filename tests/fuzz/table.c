#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_table *table;
    fammm_design *design;
    fammm_cov *cov;
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_table_read(path, &table, &err), &err))
        return 0;
    double *values = calloc(fammm_table_inspect(table).rows + 1, sizeof *values);
    for (size_t j = 0; values && j < fammm_table_inspect(table).columns; j++)
        succeeded(fammm_table_get_numbers(table, fammm_table_name(table, j), values, &err), &err);
    free(values);
    succeeded(fammm_table_join(table, small_table(), nullptr, nullptr, &err), &err);
    if (succeeded(fammm_formula_build(table, "y ~ sex + (1 | id)", nullptr, &design, &cov, &err),
                  &err)) {
        fammm_design_free(design);
        fammm_cov_free(cov);
    }
    fammm_table_free(table);
    return 0;
}
