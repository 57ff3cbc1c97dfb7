/* The saved-fit format of doc/saved-fits.md: what its writer and its readers share. */
#ifndef FAMMM_IO_SAVED_FIT_H
#define FAMMM_IO_SAVED_FIT_H

#include "core/error.h"
#include "fit/fit.h"

#include <fammm/saved_fit.h>

#define FAMMM_SAVED_MAGIC "\211FAMMM\r\n"

static constexpr int FAMMM_SAVED_VERSION = 1;
static constexpr int FAMMM_SAVED_MAGIC_SIZE = 8;
static constexpr int FAMMM_SAVED_HEADER = 24; /* the magic, the version and the whole length */
static constexpr int FAMMM_SAVED_TRAILER = 4; /* the checksum */

typedef enum fammm_saved_form {
    FAMMM_SAVED_ABSENT,
    FAMMM_SAVED_SPARSE,
    FAMMM_SAVED_DENSE,
    FAMMM_SAVED_PEDIGREE,
    FAMMM_SAVED_SHARED /* that of an earlier term */
} fammm_saved_form;

/* The unread bytes. After a failure, which `status` and `err` keep, every read gives zero or NULL.
 * Nothing is allocated for more items than the bytes left can hold. */
typedef struct fammm_intake {
    const uint8_t *at, *end;
    const char *name;
    fammm_status status;
    fammm_error *err;
} fammm_intake;

/* Each gives whether all is still well. */
bool fammm_intake_expect(fammm_intake *in, bool holds, const char *what);
bool fammm_intake_allocated(fammm_intake *in, bool all_there);
/* For a builder that was passed `in->err`; what it refuses makes the file corrupt. */
bool fammm_intake_built(fammm_intake *in, fammm_status status);

size_t fammm_take_count(fammm_intake *in, size_t most);
/* A count of things that each take at least `size` of the bytes left. */
size_t fammm_take_length(fammm_intake *in, size_t size);
bool fammm_take_flag(fammm_intake *in);
double fammm_take_real(fammm_intake *in);      /* finite */
const char *fammm_take_text(fammm_intake *in); /* within the bytes; "" after a failure */
void fammm_fill_reals(fammm_intake *in, size_t count, double *values);
void fammm_take_notes(fammm_intake *in, fammm_notes *notes);

/* These are the caller's to release, even after a failure. Reals are finite. */
double *fammm_take_reals(fammm_intake *in, size_t rows, size_t columns);
int32_t *fammm_take_indices(fammm_intake *in, size_t count, size_t limit);
char *fammm_take_copy(fammm_intake *in); /* of a text */
char **fammm_take_texts(fammm_intake *in, size_t count);
fammm_ids *fammm_take_ids(fammm_intake *in); /* NULL if absent */
fammm_matrix *fammm_take_matrix(fammm_intake *in, fammm_saved_form form, size_t order);
fammm_design *fammm_take_design(fammm_intake *in);
fammm_cov *fammm_take_cov(fammm_intake *in, const fammm_design *design);

FAMMM_NODISCARD fammm_status fammm_write_saved_fit(const fammm_fit *fit, fammm_output *output,
                                                   fammm_error *err);

#endif
