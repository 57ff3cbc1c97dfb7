#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fammm_error_null(fammm_error *err, const char *function, const char *names, size_t place)
{
    for (; place; place--)
        names += strcspn(names, " ") + 1;
    fammm_error_set(err, "%s: '%.*s' is NULL", function, (int)strcspn(names, ","), names);
}

__attribute__((format(printf, 3, 0))) static void write_from(fammm_error *err, size_t used,
                                                             const char *format, va_list args)
{
    const size_t room = sizeof err->message - used;
    if (vsnprintf(err->message + used, room, format, args) < (int)room)
        return;
    size_t end = sizeof err->message - sizeof "...";
    while (end > 0 && ((unsigned char)err->message[end] & 0xC0) == 0x80)
        end--; /* not within a UTF-8 character */
    memcpy(err->message + end, "...", sizeof "...");
}

void fammm_error_set(fammm_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    write_from(err, 0, format, args);
    va_end(args);
}

void fammm_error_append(fammm_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    write_from(err, strlen(err->message), format, args);
    va_end(args);
}

void fammm_error_name_source(fammm_error *err, const char *source)
{
    if (!err)
        return;
    const fammm_error cause = *err;
    fammm_error_set(err, "%s: %s", source, cause.message);
}
