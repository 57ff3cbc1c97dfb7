/* The readers of matrix files. Each fills a draft, which matrix_read.c checks and stores. */
#ifndef FAMMM_IO_MATRIX_FORMATS_H
#define FAMMM_IO_MATRIX_FORMATS_H

#include "io/rows.h"
#include "linalg/matrix_build.h"

/* Start from {}. Whatever a reader leaves here is released for it, on failure too. */
typedef struct fammm_matrix_draft {
    fammm_ids *ids;
    fammm_pairs pairs;
    fammm_pairs unknown; /* listed without an estimate */
    double *square;      /* if set, used instead of `pairs` */
} fammm_matrix_draft;

typedef fammm_status fammm_matrix_reader(const char *path, fammm_matrix_draft *draft,
                                         fammm_error *err);

/* These get a draft whose IDs have been read from the file beside `path`. */
fammm_matrix_reader fammm_read_binary_rows; /* .grm.bin, .rel.bin */
fammm_matrix_reader fammm_read_text_rows;   /* .rel, .cXX.txt, .sXX.txt */
fammm_matrix_reader fammm_read_grm_sparse;  /* .grm.sp */
fammm_matrix_reader fammm_read_grm_list;    /* .grm */

/* These find their own. */
fammm_matrix_reader fammm_read_solar_phi2;
fammm_matrix_reader fammm_read_matrix_table; /* pairs, KING's among them, or a square */

/* Whether a file of that name, without its compression, can be read as a table. */
bool fammm_names_matrix_table(const char *name);

/* A square table, from its header on. */
FAMMM_NODISCARD fammm_status fammm_read_square(fammm_rows *rows, fammm_matrix_draft *draft,
                                               fammm_error *err);
/* Lines that start with two indices, from `base`, and have the value in field `value_field`. */
FAMMM_NODISCARD fammm_status fammm_read_indexed_pairs(const char *path, int base,
                                                      size_t value_field, fammm_matrix_draft *draft,
                                                      fammm_error *err);
/* Give the draft a square of zeros, one row for each of its IDs. */
FAMMM_NODISCARD fammm_status fammm_draft_start_square(const char *path, fammm_matrix_draft *draft,
                                                      fammm_error *err);
/* Append somebody to the draft's IDs, who must be new. */
FAMMM_NODISCARD fammm_status fammm_draft_add_person(const char *path, size_t line,
                                                    const char *family, const char *id,
                                                    fammm_matrix_draft *draft, fammm_error *err);

#endif
