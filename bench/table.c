/* Times a table's reading. With only a file, every column is converted too, as fread does; with a
 * formula, the model is built. */
#include "core/table.h"
#include "timing.h"

#include <fammm/formula.h>

static void convert_columns(const fammm_table *table)
{
    fammm_error err;
    double *values = fammm_alloc(table->n_rows, sizeof *values);
    int32_t *level = fammm_alloc(table->n_rows, sizeof *level);
    OR_EXIT(values && level ? FAMMM_OK : fammm_no_memory(&err, "a column"));
    for (size_t j = 0; j < table->n_columns; j++) {
        fammm_census census;
        fammm_ids *labels = nullptr;
        OR_EXIT(fammm_column_numbers(table, &table->columns[j], nullptr, values, &census, &err));
        if (census.words)
            OR_EXIT(fammm_column_levels(table, &table->columns[j], nullptr, nullptr, level, &labels,
                                        &err));
        fammm_ids_free(labels);
    }
    fammm_free(values);
    fammm_free(level);
}

int main(int argc, char **argv)
{
    fammm_error err;
    fammm_table *table;
    fammm_design *design = nullptr;
    fammm_cov *cov = nullptr;
    if (argc != 2 && argc != 3) {
        (void)fputs("usage: table FILE [FORMULA]\n", stderr);
        return EXIT_FAILURE;
    }
    const double started = cpu_seconds();
    OR_EXIT(fammm_table_read(argv[1], &table, &err));
    (void)printf("reading %.6f\n", cpu_seconds() - started);
    if (argc == 3)
        OR_EXIT(fammm_formula_build(table, argv[2], nullptr, &design, &cov, &err));
    else
        convert_columns(table);
    (void)printf("seconds %.6f\n", cpu_seconds() - started);
    fammm_design_free(design);
    fammm_cov_free(cov);
    fammm_table_free(table);
    return EXIT_SUCCESS;
}
