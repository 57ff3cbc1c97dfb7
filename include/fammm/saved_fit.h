/* Keeping a fit, to scan with it later or elsewhere. doc/saved-fits.md gives the format.
 * A saved fit holds the data that were fitted, with their IDs: protect it as you do them. */
#ifndef FAMMM_SAVED_FIT_H
#define FAMMM_SAVED_FIT_H

#include <fammm/fit.h>
#include <fammm/output.h>

FAMMM_BEGIN_DECLS

/** Write a fit to @p output, which the caller commits. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_write(const fammm_fit *fit, fammm_output *output,
                                                       fammm_error *err);
/** The number of bytes that a saved fit takes. */
FAMMM_API size_t fammm_fit_saved_size(const fammm_fit *fit);
/** Write the same bytes to memory.
 * @retval FAMMM_ERR_ARGUMENT  @p capacity is below fammm_fit_saved_size(). */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_to_bytes(const fammm_fit *fit, size_t capacity,
                                                          void *bytes, fammm_error *err);

/** Read a fit that this or an earlier release saved, on any machine.
 * @param people  NULL for the people that it was saved with. Otherwise the column whose IDs are
 *                matched to genotypes: that same one, or the group of a random term.
 * @retval FAMMM_ERR_FORMAT       It is not a saved fit, or is truncated or corrupt.
 * @retval FAMMM_ERR_UNSUPPORTED  It has a later version of the format. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_read(const char *path, const char *people,
                                                      fammm_fit **out, fammm_error *err);
/** The same from memory; @p people may again be NULL. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_from_bytes(size_t size, const void *bytes,
                                                            const char *people, fammm_fit **out,
                                                            fammm_error *err);

FAMMM_END_DECLS

#endif
