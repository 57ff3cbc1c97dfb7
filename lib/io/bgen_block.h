/* The genotype probabilities of one BGEN variant. */
#ifndef FAMMM_IO_BGEN_BLOCK_H
#define FAMMM_IO_BGEN_BLOCK_H

#include "io/inflate.h"

/* `raw` holds what follows the block's stored length; its index is the variant's offset. */
FAMMM_NODISCARD fammm_status fammm_bgen_decode(const fammm_reader *reader, unsigned layout,
                                               fammm_compression compression, const fammm_raw *raw,
                                               fammm_decoding *to, fammm_error *err);

#endif
