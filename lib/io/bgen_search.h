/* Finding a variant from anywhere in a BGEN file, which does not mark where one starts. */
#ifndef FAMMM_IO_BGEN_SEARCH_H
#define FAMMM_IO_BGEN_SEARCH_H

#include "io/binary.h"
#include "io/inflate.h"

typedef struct fammm_bgen_form {
    unsigned layout;
    fammm_compression compression;
} fammm_bgen_form;

/* Move `offset` on to the start of a variant, or to the end of the file. */
FAMMM_NODISCARD fammm_status fammm_bgen_search(fammm_binary *file, fammm_bgen_form form,
                                               size_t samples, uint64_t *offset, fammm_error *err);

#endif
