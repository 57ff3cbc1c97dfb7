/* Lists of names in an option's value. */
#ifndef FAMMM_PROGRAM_NAMES_H
#define FAMMM_PROGRAM_NAMES_H

#include "command.h"

/* The items of a repeated option, split at commas outside parentheses. */
typedef struct names {
    size_t count;
    char **item;
} names;

/* Start `out` from {}, and pass it to free_names() whatever happens. */
fammm_status split_names(const char *flag, const text_list *lists, names *out, fammm_error *err);
void free_names(names *list);

#endif
