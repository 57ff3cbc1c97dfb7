/* Writing the rows of a table that a model uses, or all of them. */
#include "core/table.h"
#include "io/output.h"
#include "model/design.h"

/* Failures stay with the output until it is committed. */
static void write_cell(fammm_output *output, const char *cell, bool is_last)
{
    fammm_output_cell(output, *cell ? cell : "NA", nullptr);
    fammm_output_text(output, is_last ? "\n" : "\t", nullptr);
}

static void write_rows(const fammm_table *table, const fammm_design *design, fammm_cursor *cursors,
                       fammm_output *output)
{
    const size_t width = table->n_columns;
    for (size_t j = 0; j < width; j++) {
        cursors[j].column = &table->columns[j];
        write_cell(output, table->columns[j].name, j + 1 == width);
    }
    for (size_t row = 0, i = 0; i < (design ? design->n : table->n_rows); row++) {
        const bool used = !design || (int64_t)row == fammm_design_table_row(design, i);
        for (size_t j = 0; j < width; j++) {
            const char *cell = fammm_cursor_next(&cursors[j]);
            if (used)
                write_cell(output, cell, j + 1 == width);
        }
        i += used;
    }
}

fammm_status fammm_table_write(const fammm_table *table, const fammm_design *design,
                               fammm_output *output, fammm_error *err)
{
    FAMMM_REQUIRE(table, output);
    if (design && (size_t)fammm_design_table_row(design, design->n - 1) >= table->n_rows)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the design was not built from this table");
    fammm_cursor *cursors = fammm_alloc(table->n_columns, sizeof *cursors);
    if (!cursors)
        return fammm_no_memory(err, "writing a table");
    write_rows(table, design, cursors, output);
    fammm_free(cursors);
    return fammm_output_write(output, "", 0, err); /* reports any earlier failure */
}
