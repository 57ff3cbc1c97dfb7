/* What the program says on standard error: failures, notes and progress. */
#ifndef FAMMM_PROGRAM_REPORT_H
#define FAMMM_PROGRAM_REPORT_H

#include <fammm/status.h>

/* Pass a failure up, from a function that holds nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const fammm_status tried = (call);                                                         \
        if (tried != FAMMM_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

void set_message(fammm_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
void mark_bad_usage(void);
bool usage_was_bad(void);

/* Macros, so that static analysis sees which status comes back. */
#define fail(err, status, ...) (set_message(err, __VA_ARGS__), (status))
#define no_memory(err) fail(err, FAMMM_ERR_NO_MEMORY, "out of memory")
#define usage_error(err, ...) (mark_bad_usage(), fail(err, FAMMM_ERR_ARGUMENT, __VA_ARGS__))

/* One line, after "fammm: ". */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The library's notes, each after "ABOUT: " unless that is NULL. */
void print_notes(const char *about, size_t count, const char *const *notes);

/* Name the work that show_progress() reports next, such as "scanning"; NULL for no bar. */
void start_progress(const char *label);
/* For the library's progress callbacks, with any `user`. Draws a bar on a terminal, and cancels
 * the work after an interrupt. */
int show_progress(size_t done, size_t total, void *user);
/* Erase the bar; needed only before printing a result. */
void clear_progress(void);

#endif
