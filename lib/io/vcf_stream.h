/* A local VCF or BCF file opened through htslib, and positions within it. */
#ifndef FAMMM_IO_VCF_STREAM_H
#define FAMMM_IO_VCF_STREAM_H

#include "io/binary.h"

#include <htslib/vcf.h>

/* Start from {}. */
typedef struct fammm_vcf_stream {
    fammm_binary file;
    htsFile *hts;
    bcf_hdr_t *header; /* of BCF, without its samples */
    size_t samples;
    fammm_bytes names; /* of the samples, each with a NUL */
    bool is_text;
    enum htsCompression compression;
    bool unterminated;             /* plain text whose last line has no ending */
    uint64_t first, first_address; /* of the first record; the former in bytes of the file */
    /* Of the latest record: about how many bytes of the file lie between the first and it; and,
     * except in plain gzip, exactly where it is. */
    uint64_t place, address;
    uint64_t inflated_from, inflated_to; /* in plain gzip, the bytes behind the current buffer */
    kstring_t line;
} fammm_vcf_stream;

/* Close it even after a failure. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_open(const char *path, fammm_vcf_stream *stream,
                                                   fammm_error *err);
void fammm_vcf_stream_close(fammm_vcf_stream *stream);

/* Whether the latest line is the last and has no ending. */
bool fammm_vcf_stream_is_cut(const fammm_vcf_stream *stream);
/* As a reader's `jump`. Not for plain gzip. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_jump(fammm_vcf_stream *stream, uint64_t place,
                                                   fammm_error *err);
/* The next line of VCF into `line`, or the next record of BCF. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_next(fammm_vcf_stream *stream, bcf1_t *record,
                                                   bool *found, fammm_error *err);

#endif
