/* Writing a fit's tables, and keeping the fit to scan with it later or elsewhere. doc/saved-fits.md
 * gives the format. A saved fit holds the data that were fitted, with their IDs: protect it as you
 * do them. */
#ifndef FAMMM_SAVED_FIT_H
#define FAMMM_SAVED_FIT_H

#include <fammm/fit.h>
#include <fammm/output.h>

FAMMM_BEGIN_DECLS

/** The files of a fit. */
typedef enum fammm_fit_file {
    FAMMM_FIT_SAVED = 0, /**< The fit itself, for fammm_fit_read(). */
    FAMMM_FIT_BLUPS = 1, /**< The table `term level column estimate se`. */
    /** A table of each observation's row in the data (from 1), person, response, and conditional
     * and marginal fitted values and residuals. */
    FAMMM_FIT_RESIDUALS = 2
} fammm_fit_file;
/** Write one of them. The caller commits @p output. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_fit_write(const fammm_fit *fit, fammm_fit_file which,
                                                       fammm_output *output, fammm_error *err);
/** Save a fit in memory, and give the number of bytes that it takes. Nothing is written if
 * @p bytes is NULL or @p capacity is less. */
FAMMM_API size_t fammm_fit_to_bytes(const fammm_fit *fit, size_t capacity, void *bytes);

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
