/* A local VCF or BCF file opened through htslib, and positions within it. */
#ifndef FAMMM_IO_VCF_STREAM_H
#define FAMMM_IO_VCF_STREAM_H

#include "io/binary.h"

#include <htslib/vcf.h>

/* Start from {0}. */
typedef struct fammm_vcf_stream {
    fammm_binary file;
    htsFile *hts;
    bcf_hdr_t *header;
    bool is_text;
    bool has_places;   /* plain text or BGZF, where a position in the file is known */
    bool unterminated; /* plain text whose last line has no ending */
    uint64_t first;    /* the position of the first record */
    kstring_t line;
} fammm_vcf_stream;

/* Close it even after a failure. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_open(const char *path, fammm_vcf_stream *stream,
                                                   fammm_error *err);
void fammm_vcf_stream_close(fammm_vcf_stream *stream);

/* How many bytes of the file lie between the first record and the next to be read. */
uint64_t fammm_vcf_stream_place(const fammm_vcf_stream *stream);
/* From the start, jump to a record shortly before `place`, if the file allows that. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_approach(fammm_vcf_stream *stream, uint64_t place,
                                                       fammm_error *err);
/* The next line of VCF into `line`, or the next record of BCF. */
FAMMM_NODISCARD fammm_status fammm_vcf_stream_next(fammm_vcf_stream *stream, bcf1_t *record,
                                                   bool *found, fammm_error *err);

#endif
