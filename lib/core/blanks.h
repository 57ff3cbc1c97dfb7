/* Reading typed names, in which spaces and tabs do not matter. */
#ifndef FAMMM_CORE_BLANKS_H
#define FAMMM_CORE_BLANKS_H

#include <string.h>

static inline const char *fammm_skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* What follows `name` at the start of `text`, and any blanks; NULL if it is not there, or for NULL.
 */
static inline const char *fammm_skip_name(const char *text, const char *name)
{
    for (; text; text++, name++) {
        text = fammm_skip_blanks(text);
        name = fammm_skip_blanks(name);
        if (!*name || *text != *name)
            return *name ? nullptr : text;
    }
    return nullptr;
}

#endif
