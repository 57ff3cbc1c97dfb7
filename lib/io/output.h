/* Results that consist of several files. */
#ifndef FAMMM_IO_OUTPUT_H
#define FAMMM_IO_OUTPUT_H

#include <fammm/output.h>

/* Commit them all, naming none until each has been written in full. */
FAMMM_NODISCARD fammm_status fammm_output_commit_all(size_t count, fammm_output *const *outputs,
                                                     fammm_error *err);

#endif
