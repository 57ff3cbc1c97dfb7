/* Finding a record from anywhere in a BCF file, which does not mark where one starts. */
#ifndef FAMMM_IO_BCF_SEARCH_H
#define FAMMM_IO_BCF_SEARCH_H

#include <fammm/status.h>

#include <htslib/bgzf.h>

/* Read on to the start of a record, or to the end of the file. Gives FAMMM_ERR_FORMAT or
 * FAMMM_ERR_NO_MEMORY; the caller words the message. */
FAMMM_NODISCARD fammm_status fammm_bcf_search(BGZF *file, size_t contigs, size_t samples);

#endif
