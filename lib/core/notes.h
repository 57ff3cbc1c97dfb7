/* Remarks for the user that are not errors. */
#ifndef FAMMM_CORE_NOTES_H
#define FAMMM_CORE_NOTES_H

#include <fammm/status.h>

/* Start from {}. */
typedef struct fammm_notes {
    size_t count, capacity;
    char **text;
} fammm_notes;

FAMMM_NODISCARD fammm_status fammm_notes_add(fammm_notes *notes, fammm_error *err,
                                             const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool fammm_notes_have(const fammm_notes *notes, const char *text);
/* Add those of `more` that are not there yet. */
FAMMM_NODISCARD fammm_status fammm_notes_extend(fammm_notes *notes, const fammm_notes *more,
                                                fammm_error *err);
void fammm_notes_release(fammm_notes *notes);

#endif
