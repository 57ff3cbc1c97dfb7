/* Reading pedigrees and writing matrices, for several commands. */
#ifndef FAMMM_PROGRAM_RELATEDNESS_H
#define FAMMM_PROGRAM_RELATEDNESS_H

#include "command.h"

/* Write a matrix to that output, and commit it. */
fammm_status write_matrix(const common_arguments *common, const fammm_matrix *matrix,
                          fammm_output *output, fammm_error *err);

/* Read a pedigree, and name the parents who had no row. */
fammm_status read_pedigree(const char *path, fammm_pedigree **out, fammm_error *err);

#endif
