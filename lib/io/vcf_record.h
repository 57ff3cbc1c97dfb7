/* The GT and DS fields of one VCF or BCF record, in BCF's encoding. */
#ifndef FAMMM_IO_VCF_RECORD_H
#define FAMMM_IO_VCF_RECORD_H

#include "core/reader.h"

typedef struct fammm_vcf_field {
    size_t values; /* for each sample; 0 if the record lacks the field */
    size_t width;  /* of one value, in bytes */
    bool is_float;
} fammm_vcf_field;

/* What precedes the bytes of GT, and then those of DS, in a batch. */
typedef struct fammm_vcf_prefix {
    fammm_vcf_field gt, ds;
    bool is_packed; /* instead, packed calls follow */
} fammm_vcf_prefix;

/* Pack a GT of two bytes for each sample, which is quicker than copying it. False unless all are
 * diploid and none has a second ALT. */
bool fammm_vcf_pack(const uint8_t *gt, size_t n, uint8_t *packed);

FAMMM_NODISCARD fammm_status fammm_vcf_decode(const fammm_reader *reader, const fammm_raw *raw,
                                              fammm_decoding *to, fammm_error *err);

#endif
