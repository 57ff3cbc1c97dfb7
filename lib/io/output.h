/* The library's own ways to write: text, cells and numbers, and results of several files. */
#ifndef FAMMM_IO_OUTPUT_H
#define FAMMM_IO_OUTPUT_H

#include <fammm/output.h>

/* Append a string. */
fammm_status fammm_output_text(fammm_output *output, const char *text, fammm_error *err);
/* Append a user's text, such as an ID, as one cell of a tab-separated table: in quotes if it
 * holds a tab, a line break or a quote. */
fammm_status fammm_output_cell(fammm_output *output, const char *text, fammm_error *err);
/* The same, and a tab. A failure stays with the output, for the row's last write to report. */
void fammm_output_leading_cell(fammm_output *output, const char *text);

/* Append a number as "%g" would in the C locale, with NaN as NA.
 * `digits` is 1 to 17 significant digits, or 0 for as many as read back to the same value. */
fammm_status fammm_output_number(fammm_output *output, double value, int digits, fammm_error *err);

/* The name that it was opened by, without any compression's ending; "" for a stream. */
const char *fammm_output_format_name(const fammm_output *output);
bool fammm_output_is_compressed(const fammm_output *output);
/* Open the file whose name has `suffix` for its last extension. It belongs to `output`, and
 * fammm_output_commit names both or neither. */
FAMMM_NODISCARD fammm_status fammm_output_add_sibling(fammm_output *output, const char *suffix,
                                                      fammm_output **out, fammm_error *err);

#endif
