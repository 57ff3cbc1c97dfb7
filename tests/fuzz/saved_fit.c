/* The length and the checksum are mended first, or no change would reach the parser. */
#include "io/saved_fit.h"
#include "core/bytes.h"
#include "fuzz.h"
#include "io/crc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_fit *fit;
    uint8_t *bytes = fammm_duplicate(data, size, 1);
    if (bytes && size >= FAMMM_SAVED_HEADER + FAMMM_SAVED_TRAILER) {
        fammm_crc crc;
        fammm_store(bytes + FAMMM_SAVED_HEADER - 8, size, 8);
        fammm_crc_start(&crc);
        fammm_crc_add(&crc, bytes, size - FAMMM_SAVED_TRAILER);
        fammm_store(bytes + size - FAMMM_SAVED_TRAILER, crc.value, FAMMM_SAVED_TRAILER);
    }
    if (succeeded(fammm_fit_from_bytes(size, bytes, size % 2 ? "id" : nullptr, &fit, &err), &err))
        fit_briefly(fit->design, fit->cov);
    fammm_fit_free(fit);
    fammm_free(bytes);
    return 0;
}
