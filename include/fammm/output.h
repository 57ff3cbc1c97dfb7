/* Where results go: a file that appears under its name only when complete, or a host's stream. */
#ifndef FAMMM_OUTPUT_H
#define FAMMM_OUTPUT_H

#include <fammm/status.h>
#include <stdio.h>

FAMMM_BEGIN_DECLS

/** A buffered destination, for one thread at a time. After a failed write, every later call gives
 * the same failure, so it is enough to check fammm_output_commit(). A full disk or a closed pipe
 * is FAMMM_ERR_IO, and raises no signal. */
typedef struct fammm_output fammm_output;

/** Start the file @p path. Nothing changes under that name before fammm_output_commit().
 * A symbolic link is followed and an earlier file's permissions are kept. A device, a pipe or a
 * descriptor's /dev/fd/N is written to directly. A name that ends in ".gz" gives a gzip file. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_output_open(const char *path, fammm_output **out,
                                                         fammm_error *err);
/** Write to a host's stream, such as stdout, which stays open.
 * @param name  What to call it in a message. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_output_from_stream(FILE *stream, const char *name,
                                                                fammm_output **out,
                                                                fammm_error *err);
/** Release the output. A file that was not committed is discarded without trace. */
FAMMM_API void fammm_output_free(fammm_output *output);

/** Append @p size bytes. */
FAMMM_API fammm_status fammm_output_write(fammm_output *output, const void *bytes, size_t size,
                                          fammm_error *err);

/** Write what @p count outputs still buffer, and then give the files their names, replacing any
 * earlier ones. If one cannot be written, none is named. An entry may be NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_output_commit(size_t count,
                                                           fammm_output *const *outputs,
                                                           fammm_error *err);

FAMMM_END_DECLS

#endif
