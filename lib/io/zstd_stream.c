#include "io/zstd_stream.h"

#include "core/error.h"
#include "fammm_config.h"
#include "io/binary.h"

#if FAMMM_HAVE_ZSTD
#include <zstd.h>

struct fammm_zstd_stream {
    fammm_binary file;
    uint64_t offset;
    ZSTD_DCtx *context;
    ZSTD_inBuffer input;
    bool within_frame;
    uint8_t buffer[1 << 16];
};

fammm_status fammm_zstd_stream_open(const char *path, fammm_zstd_stream **out, fammm_error *err)
{
    *out = fammm_alloc(1, sizeof **out);
    if (*out)
        (*out)->context = ZSTD_createDCtx();
    if (!*out || !(*out)->context)
        return fammm_no_memory(err, "reading a .zst file");
    return fammm_binary_open(path, &(*out)->file, err);
}

void fammm_zstd_stream_free(fammm_zstd_stream *stream)
{
    if (!stream)
        return;
    fammm_binary_close(&stream->file);
    ZSTD_freeDCtx(stream->context);
    fammm_free(stream);
}

static fammm_status refill(fammm_zstd_stream *stream, fammm_error *err)
{
    const uint64_t left = stream->file.size - stream->offset;
    const size_t size = left < sizeof stream->buffer ? (size_t)left : sizeof stream->buffer;
    FAMMM_TRY(fammm_binary_read(&stream->file, stream->offset, size, stream->buffer, err));
    stream->input = (ZSTD_inBuffer){stream->buffer, size, 0};
    stream->offset += size;
    return FAMMM_OK;
}

fammm_status fammm_zstd_stream_read(fammm_zstd_stream *stream, char *bytes, size_t size,
                                    size_t *got, fammm_error *err)
{
    ZSTD_outBuffer output = {.size = size};
    output.dst = bytes;
    while (!output.pos) {
        if (stream->input.pos == stream->input.size)
            FAMMM_TRY(refill(stream, err));
        if (!stream->input.size && !stream->within_frame)
            break;
        const size_t result = ZSTD_decompressStream(stream->context, &output, &stream->input);
        if (ZSTD_isError(result) || (!stream->input.size && !output.pos && result))
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated or corrupt: %s",
                              stream->file.path,
                              ZSTD_isError(result) ? ZSTD_getErrorName(result) : "it ends early");
        stream->within_frame = result != 0;
    }
    *got = output.pos;
    return FAMMM_OK;
}
#else
fammm_status fammm_zstd_stream_open(const char *path, fammm_zstd_stream **out, fammm_error *err)
{
    *out = nullptr;
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot read %s: this build lacks zstd", path);
}

void fammm_zstd_stream_free(fammm_zstd_stream *)
{
}

fammm_status fammm_zstd_stream_read(fammm_zstd_stream *, char *, size_t, size_t *, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "this build lacks zstd");
}
#endif
