#include "io/vcf_stream.h"

#include "core/error.h"
#include "core/sizes.h"
#include "io/bcf_search.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/kseq.h>
#include <unistd.h>
#include <zlib.h> /* for the layout of the stream that htslib keeps */

static constexpr int LONGEST_BLOCK = 1 << 16;
static constexpr int BLOCK_HEADER = 18;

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
    stream->compression = format.compression;
    return FAMMM_OK;
}

/* The position of the next byte. Within a compressed block it is interpolated, so that small files
 * also divide evenly. */
static uint64_t position(fammm_vcf_stream *stream)
{
    if (!stream->hts->is_bgzf)
        return htell(stream->hts->fp.hfile);
    const BGZF *blocks = stream->hts->fp.bgzf;
    uint64_t from = blocks->block_address, to = htell(blocks->fp);
    if (stream->compression == gzip) {
        to -= blocks->gz_stream ? blocks->gz_stream->avail_in : 0;
        if (to != stream->inflated_to)
            stream->inflated_from = stream->inflated_to;
        stream->inflated_to = to;
        from = blocks->block_length ? stream->inflated_from : to;
    }
    return from +
           (blocks->block_length ? blocks->block_offset * (to - from) / blocks->block_length : 0);
}

static uint64_t address(fammm_vcf_stream *stream)
{
    return stream->compression == bgzf ? (uint64_t)bgzf_tell(stream->hts->fp.bgzf)
                                       : position(stream);
}

/* The text that follows BCF's magic number and a length, with a NUL. */
static fammm_status read_bcf_text(BGZF *file, fammm_bytes *text)
{
    uint8_t opening[9];
    if (bgzf_read(file, opening, sizeof opening) != sizeof opening ||
        memcmp(opening, "BCF\2\2", 5) != 0)
        return FAMMM_ERR_FORMAT;
    for (size_t left = (size_t)fammm_load(opening + 5, 4), step; left; left -= step) {
        step = fammm_least(left, LONGEST_BLOCK);
        uint8_t *room = fammm_bytes_extend(text, step);
        if (!room)
            return FAMMM_ERR_NO_MEMORY;
        if (bgzf_read(file, room, step) != (ssize_t)step)
            return FAMMM_ERR_FORMAT;
    }
    return fammm_bytes_append(text, "", 1) ? FAMMM_OK : FAMMM_ERR_NO_MEMORY;
}

/* htslib does not need the samples to read BCF, and would take long to index them. */
static fammm_status read_bcf_header(fammm_vcf_stream *stream)
{
    static const char LAST_COLUMNS[] = "\tINFO\tFORMAT\t";
    FAMMM_TRY(read_bcf_text(stream->hts->fp.bgzf, &stream->names));
    char *text = (char *)stream->names.data, *columns = strstr(text, "\n#CHROM\t");
    char *last = columns ? strstr(columns, LAST_COLUMNS) : nullptr;
    if (last)
        memcpy(last + strlen("\tINFO"), "\n", 2);
    stream->header = bcf_hdr_init("r");
    if (!stream->header || bcf_hdr_parse(stream->header, text) < 0)
        return FAMMM_ERR_FORMAT;
    if (!last)
        return FAMMM_OK;
    const char *names = last + strlen(LAST_COLUMNS);
    const size_t length = strcspn(names, "\n");
    memmove(text, names, length);
    text[length] = '\t';
    for (size_t i = 0; i <= length; i++) {
        stream->samples += text[i] == '\t';
        text[i] = (char)(text[i] == '\t' ? 0 : text[i]);
    }
    return FAMMM_OK;
}

static fammm_status read_vcf_header(fammm_vcf_stream *stream)
{
    stream->header = bcf_hdr_read(stream->hts);
    if (!stream->header)
        return FAMMM_ERR_FORMAT;
    for (; stream->samples < (size_t)bcf_hdr_nsamples(stream->header); stream->samples++) {
        const char *name = stream->header->samples[stream->samples];
        if (!fammm_bytes_append(&stream->names, name, strlen(name) + 1))
            return FAMMM_ERR_NO_MEMORY;
    }
    return FAMMM_OK;
}

fammm_status fammm_vcf_stream_open(const char *path, fammm_vcf_stream *stream, fammm_error *err)
{
    FAMMM_TRY(fammm_binary_open(path, &stream->file, err));
    FAMMM_TRY(open_locally(stream, err));
    if (hts_check_EOF(stream->hts) == 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated: it lacks BGZF's end marker",
                          path);
    const fammm_status status = stream->is_text ? read_vcf_header(stream) : read_bcf_header(stream);
    if (status == FAMMM_ERR_NO_MEMORY)
        return fammm_no_memory(err, "reading a header");
    if (status != FAMMM_OK)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s: the header is malformed or truncated, or lists a sample twice",
                          path);
    char last = '\n';
    if (!stream->hts->is_bgzf)
        FAMMM_TRY(fammm_binary_read(&stream->file, stream->file.size - 1, 1, &last, err));
    stream->unterminated = last != '\n' && last != '\r';
    stream->first = position(stream);
    stream->first_address = address(stream);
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
    fammm_free(stream->names.data);
    ks_free(&stream->line);
    fammm_binary_close(&stream->file);
    *stream = (fammm_vcf_stream){};
}

bool fammm_vcf_stream_is_cut(const fammm_vcf_stream *stream)
{
    return stream->unterminated && (uint64_t)htell(stream->hts->fp.hfile) == stream->file.size;
}

static fammm_status damaged(const fammm_vcf_stream *stream, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated or corrupt", stream->file.path);
}

/* The address of a position, by way of the BGZF block that holds it. Ten bytes of a block's header
 * are fixed and its length follows; its last four are the length of its data. */
static fammm_status find_address(fammm_vcf_stream *stream, uint64_t at, uint64_t *found,
                                 fammm_error *err)
{
    for (uint64_t block = at < LONGEST_BLOCK ? 0 : at - LONGEST_BLOCK; block <= at; block++) {
        uint8_t header[BLOCK_HEADER];
        FAMMM_TRY(fammm_binary_read(&stream->file, block, sizeof header, header, err));
        const uint64_t stored = fammm_load(header + 16, 2) + 1;
        if (memcmp(header, "\x1F\x8B\x08\x04", 4) != 0 ||
            memcmp(header + 10, "\6\0BC\2\0", 6) != 0 || block + stored <= at)
            continue;
        uint64_t trailer = block + stored - 4, length;
        FAMMM_TRY(fammm_binary_integer(&stream->file, &trailer, 4, &length, err));
        *found = block << 16 | (at - block) * length / stored;
        return length <= LONGEST_BLOCK ? FAMMM_OK : damaged(stream, err);
    }
    return damaged(stream, err);
}

static bool seek(fammm_vcf_stream *stream, uint64_t to)
{
    if (!stream->hts->is_bgzf)
        return hseek(stream->hts->fp.hfile, (off_t)to, SEEK_SET) >= 0;
    return bgzf_seek(stream->hts->fp.bgzf, (int64_t)(stream->compression == bgzf ? to : to << 16),
                     SEEK_SET) >= 0;
}

fammm_status fammm_vcf_stream_jump(fammm_vcf_stream *stream, uint64_t place, fammm_error *err)
{
    uint64_t to = place ? stream->first + place : stream->first_address;
    if (place && stream->compression == bgzf)
        FAMMM_TRY(find_address(stream, to, &to, err));
    stream->place = 0;
    if (!seek(stream, to))
        return damaged(stream, err);
    if (!place)
        return FAMMM_OK;
    bool found;
    if (stream->is_text) /* drop the rest of a line */
        return fammm_vcf_stream_next(stream, nullptr, &found, err);
    const fammm_status status =
        fammm_bcf_search(stream->hts->fp.bgzf, stream->header->n[BCF_DT_CTG], stream->samples);
    if (status == FAMMM_ERR_NO_MEMORY)
        return fammm_no_memory(err, "reading BCF");
    return status == FAMMM_OK ? FAMMM_OK : damaged(stream, err);
}

fammm_status fammm_vcf_stream_next(fammm_vcf_stream *stream, bcf1_t *record, bool *found,
                                   fammm_error *err)
{
    /* Entering the record's block gives it one address, however it was reached. */
    if (stream->hts->is_bgzf && bgzf_peek(stream->hts->fp.bgzf) < -1)
        return damaged(stream, err);
    const uint64_t at = position(stream);
    if (at > stream->first + stream->place)
        stream->place = at - stream->first;
    stream->address = address(stream);
    const int result = stream->is_text ? hts_getline(stream->hts, KS_SEP_LINE, &stream->line)
                                       : bcf_read(stream->hts, stream->header, record);
    *found = result >= 0;
    const bool failed = stream->hts->is_bgzf ? stream->hts->fp.bgzf->errcode != 0
                                             : herrno(stream->hts->fp.hfile) != 0;
    return result < -1 || failed ? damaged(stream, err) : FAMMM_OK;
}
