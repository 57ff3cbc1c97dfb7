/* Choosing a back end. */
#include "gls/backend.h"

#include "core/error.h"

fammm_status fammm_backend_choose(const fammm_cov *cov, fammm_backend wanted, bool with_diagonal,
                                  const fammm_backend_ops **out, fammm_error *err)
{
    (void)cov;
    (void)with_diagonal;
    if (wanted == FAMMM_BACKEND_SPARSE)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "this build has no sparse back end");
    *out = wanted == FAMMM_BACKEND_SPECTRAL ? &fammm_spectral_ops : &fammm_blocks_ops;
    return FAMMM_OK;
}
