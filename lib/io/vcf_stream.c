#include "io/vcf_stream.h"

#include "core/error.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/kseq.h>
#include <unistd.h>

enum {
    LONGEST_BLOCK = 1 << 16,
    BLOCK_HEADER = 18
};

/* htslib takes some names for URLs, follows some contents to other files, and looks for an index
 * beside the name it is given. So it gets a descriptor, a known format and an impossible name. */
static fammm_status open_locally(fammm_vcf_stream *stream, fammm_error *err)
{
    const char *path = stream->file.path;
    const int descriptor = fcntl(stream->file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return fammm_fail_system(err, errno, "open", path);
    hFILE *file = hdopen(descriptor, "r");
    if (!file) {
        (void)close(descriptor);
        return fammm_no_memory(err, "reading a file");
    }
    htsFormat format;
    if (hts_detect_format(file, &format) == 0 && (format.format == vcf || format.format == bcf))
        stream->hts = hts_hopen(file, "/dev/null/genotypes", "r");
    if (!stream->hts) {
        hclose_abruptly(file);
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s is neither BCF nor VCF (plain or gzipped, starting with "
                          "##fileformat=VCF)",
                          path);
    }
    stream->is_text = format.format == vcf;
    stream->has_places =
        format.compression == bgzf || (stream->is_text && format.compression == no_compression);
    return FAMMM_OK;
}

/* Within a BGZF block, the position is interpolated, so that small files also divide evenly. */
static uint64_t position(const fammm_vcf_stream *stream)
{
    if (!stream->hts->is_bgzf)
        return htell(stream->hts->fp.hfile);
    const BGZF *blocks = stream->hts->fp.bgzf;
    const int64_t within = blocks->block_offset * (htell(blocks->fp) - blocks->block_address);
    return blocks->block_address + (blocks->block_length ? within / blocks->block_length : 0);
}

fammm_status fammm_vcf_stream_open(const char *path, fammm_vcf_stream *stream, fammm_error *err)
{
    FAMMM_TRY(fammm_binary_open(path, &stream->file, err));
    FAMMM_TRY(open_locally(stream, err));
    if (hts_check_EOF(stream->hts) == 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated: it lacks BGZF's end marker",
                          path);
    stream->header = bcf_hdr_read(stream->hts);
    if (!stream->header)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s: the header is malformed or truncated, or lists a sample twice",
                          path);
    char last = '\n';
    if (!stream->hts->is_bgzf)
        FAMMM_TRY(fammm_binary_read(&stream->file, stream->file.size - 1, 1, &last, err));
    stream->unterminated = last != '\n' && last != '\r';
    stream->first = position(stream);
    if (stream->unterminated && stream->first == stream->file.size)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated within its header", path);
    return FAMMM_OK;
}

void fammm_vcf_stream_close(fammm_vcf_stream *stream)
{
    if (stream->header)
        bcf_hdr_destroy(stream->header);
    if (stream->hts)
        (void)hts_close(stream->hts);
    ks_free(&stream->line);
    fammm_binary_close(&stream->file);
    *stream = (fammm_vcf_stream){0};
}

uint64_t fammm_vcf_stream_place(const fammm_vcf_stream *stream)
{
    return position(stream) - stream->first;
}

static fammm_status damaged(const fammm_vcf_stream *stream, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated or corrupt", stream->file.path);
}

/* Move on to the next BGZF block's header, or to `limit`. Ten of its bytes are fixed. */
static fammm_status find_block(fammm_binary *file, uint64_t limit, uint64_t *at, fammm_error *err)
{
    for (; *at < limit; ++*at) {
        uint8_t header[BLOCK_HEADER];
        FAMMM_TRY(fammm_binary_read(file, *at, sizeof header, header, err));
        if (memcmp(header, "\x1F\x8B\x08\x04", 4) == 0 && memcmp(header + 10, "\6\0BC\2\0", 6) == 0)
            break;
    }
    return FAMMM_OK;
}

/* Text can be entered anywhere, by dropping the rest of a line. BCF has no such mark. */
fammm_status fammm_vcf_stream_approach(fammm_vcf_stream *stream, uint64_t place, fammm_error *err)
{
    const uint64_t margin = stream->hts->is_bgzf ? 3 * LONGEST_BLOCK : 1;
    if (!stream->is_text || !stream->has_places || place <= margin)
        return FAMMM_OK;
    uint64_t at = stream->first + place - margin;
    if (stream->hts->is_bgzf) {
        FAMMM_TRY(find_block(&stream->file, at + LONGEST_BLOCK, &at, err));
        if (bgzf_seek(stream->hts->fp.bgzf, (int64_t)(at << 16), SEEK_SET) < 0)
            return damaged(stream, err);
    } else if (hseek(stream->hts->fp.hfile, (off_t)at, SEEK_SET) < 0) {
        return damaged(stream, err);
    }
    bool found;
    return fammm_vcf_stream_next(stream, NULL, &found, err);
}

fammm_status fammm_vcf_stream_next(fammm_vcf_stream *stream, bcf1_t *record, bool *found,
                                   fammm_error *err)
{
    const int result = stream->is_text ? hts_getline(stream->hts, KS_SEP_LINE, &stream->line)
                                       : bcf_read(stream->hts, stream->header, record);
    *found = result >= 0;
    const bool failed = stream->hts->is_bgzf ? stream->hts->fp.bgzf->errcode != 0
                                             : herrno(stream->hts->fp.hfile) != 0;
    return result < -1 || failed ? damaged(stream, err) : FAMMM_OK;
}
