/* Writing a table, tab-separated. */
#ifndef FAMMM_IO_TABLE_WRITE_H
#define FAMMM_IO_TABLE_WRITE_H

#include <fammm/design.h>
#include <fammm/output.h>
#include <fammm/table.h>

/* The rows that `design` uses, or all for NULL. Failed writes show when the output is committed. */
FAMMM_NODISCARD fammm_status fammm_table_write(const fammm_table *table, const fammm_design *design,
                                               fammm_output *output, fammm_error *err);

#endif
