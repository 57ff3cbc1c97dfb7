#include "core/notes.h"

#include "core/alloc.h"
#include "core/error.h"

#include <string.h>

fammm_status fammm_notes_add(fammm_notes *notes, fammm_error *err, const char *format, ...)
{
    if (!fammm_reserve(&notes->text, &notes->capacity, notes->count + 1, sizeof *notes->text))
        return fammm_no_memory(err, "a note");
    va_list args;
    va_start(args, format);
    char *text = fammm_vformat(format, args);
    va_end(args);
    if (!text)
        return fammm_no_memory(err, "a note");
    notes->text[notes->count++] = text;
    return FAMMM_OK;
}

bool fammm_notes_have(const fammm_notes *notes, const char *text)
{
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->text[i], text) == 0)
            return true;
    return false;
}

fammm_status fammm_notes_extend(fammm_notes *notes, const fammm_notes *more, fammm_error *err)
{
    for (size_t i = 0; i < more->count; i++)
        if (!fammm_notes_have(notes, more->text[i]))
            FAMMM_TRY(fammm_notes_add(notes, err, "%s", more->text[i]));
    return FAMMM_OK;
}

void fammm_notes_release(fammm_notes *notes)
{
    fammm_strings_free(notes->count, notes->text);
    *notes = (fammm_notes){};
}
