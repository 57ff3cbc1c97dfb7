/* Tables of named columns, from a file or from a host's arrays. */
#ifndef FAMMM_TABLE_H
#define FAMMM_TABLE_H

#include <fammm/design.h>
#include <fammm/output.h>

FAMMM_BEGIN_DECLS

/** A column is found by its exact name or, failing that, by its name in any letter case. A file's
 * cells stay text until they are used, so `007` can be an ID in one place and 7 in another. */
typedef struct fammm_table fammm_table;

/** A table of @p rows rows, with no columns yet. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_new(size_t rows, fammm_table **out,
                                                       fammm_error *err);
/** Read a file with a header, separated by tabs, commas, semicolons or spaces, gzipped or not.
 * @retval FAMMM_ERR_FORMAT  The message names the line. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_read(const char *path, fammm_table **out,
                                                        fammm_error *err);
FAMMM_API void fammm_table_free(fammm_table *table);

/** Add a column of one number for each row; NaN is missing. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_add_numbers(fammm_table *table, const char *name,
                                                               const double *values,
                                                               fammm_error *err);
/** Add a column of one text for each row, taken as a file's cells are; NULL is missing. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_add_text(fammm_table *table, const char *name,
                                                            const char *const *values,
                                                            fammm_error *err);
/** Add a column that a formula takes as a factor even if its labels are numbers, with the levels in
 * the order of @p labels. The first in use is the reference.
 * @param level  One for each row: a position in @p labels, or FAMMM_ABSENT if missing. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_add_factor(fammm_table *table, const char *name,
                                                              const int64_t *level,
                                                              const fammm_ids *labels,
                                                              fammm_error *err);
/** Add the columns of @p other, matching its rows by ID. Rows without a match get missing values.
 * Where @p other has several rows for a person, the other columns that both tables have (such as
 * `visit`) join the key. Any other shared column is kept once; if the two disagree, using it is an
 * error. The table's columns are unchanged on failure.
 * @param id      The column of IDs; NULL for `id` or `IID`.
 * @param family  NULL, or the column of families if IDs repeat across them.
 * @retval FAMMM_ERR_DATA  The key repeats in @p other, or the tables share nobody. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_join(fammm_table *table,
                                                        const fammm_table *other, const char *id,
                                                        const char *family, fammm_error *err);

/** A table's size. */
typedef struct fammm_table_info {
    size_t rows, columns;
} fammm_table_info;
FAMMM_API fammm_table_info fammm_table_inspect(const fammm_table *table);
/** A column's name, valid as long as the table; NULL for an index out of range. */
FAMMM_API const char *fammm_table_name(const fammm_table *table, size_t column);
/** Copy a column out as numbers, one for each row, with NaN for the missing.
 * @retval FAMMM_ERR_DATA  A cell is not a number; the message quotes it, with its line. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_get_numbers(const fammm_table *table,
                                                               const char *name, double *values,
                                                               fammm_error *err);
/** Point to a column's cells, one for each row. They are valid as long as the table.
 * @retval FAMMM_ERR_ARGUMENT  The host added the column as numbers. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_get_text(const fammm_table *table,
                                                            const char *name, const char **values,
                                                            fammm_error *err);

/** Write the table, tab-separated.
 * @param design  NULL for every row, or a design built from this table for the rows that it uses.
 */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_table_write(const fammm_table *table,
                                                         const fammm_design *design,
                                                         fammm_output *output, fammm_error *err);

FAMMM_END_DECLS

#endif
