/* One record of a .pgen. */
#ifndef FAMMM_IO_PGEN_RECORD_H
#define FAMMM_IO_PGEN_RECORD_H

#include "core/reader.h"

/* The bits of a record's type. */
static constexpr int FAMMM_PGEN_CODING = 0x07;
static constexpr int FAMMM_PGEN_MULTIALLELIC = 0x08;
static constexpr int FAMMM_PGEN_PHASE = 0x10;
static constexpr int FAMMM_PGEN_DOSAGE = 0x60;
static constexpr int FAMMM_PGEN_ALL_DOSAGES = 0x40;
static constexpr int FAMMM_PGEN_PHASED_DOSAGE = 0x80;

/* What precedes the bytes in a batch. A patch comes after a copy of its base, the latest record
 * that is not a patch, so that any thread can decode it alone. */
typedef struct fammm_pgen_prefix {
    uint32_t type, base_type, base_size;
} fammm_pgen_prefix;

static inline bool fammm_pgen_is_patch(unsigned type)
{
    return (type & 6) == 2;
}

FAMMM_NODISCARD fammm_status fammm_pgen_decode(const fammm_reader *reader, const fammm_raw *raw,
                                               fammm_decoding *to, fammm_error *err);

#endif
