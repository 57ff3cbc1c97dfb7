/* Files for one test, in a folder that goes when the test ends. */
#ifndef FAMMM_TESTS_SCRATCH_H
#define FAMMM_TESTS_SCRATCH_H

#include <stddef.h>

/* Make an empty folder the current one, so that the test can use plain file names. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);
size_t count_scratch_files(void);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* The whole file and a NUL, to release with free(). `size` may be NULL. */
char *read_bytes(const char *path, size_t *size);
void assert_file_holds(const char *path, const char *text);

#endif
