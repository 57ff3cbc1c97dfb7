/* Scratch numbers that are kept between uses, and grow as needed. */
#ifndef FAMMM_CORE_WORKSPACE_H
#define FAMMM_CORE_WORKSPACE_H

#include "core/alloc.h"
#include "core/error.h"

/* Start from {}, and release `values` with fammm_free. */
typedef struct fammm_workspace {
    double *values;
    size_t length;
} fammm_workspace;

/* Room for `length` numbers; the contents are lost. */
FAMMM_NODISCARD static inline fammm_status fammm_workspace_fit(fammm_workspace *work, size_t length,
                                                               fammm_error *err)
{
    if (work->values && work->length >= length)
        return FAMMM_OK;
    fammm_free(work->values);
    *work = (fammm_workspace){fammm_alloc_aligned(length, sizeof *work->values), length};
    return work->values ? FAMMM_OK : fammm_no_memory(err, "the solver's workspace");
}

#endif
