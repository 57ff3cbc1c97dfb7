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

static fammm_status refill(fammm_zstd_stream *self, fammm_error *err)
{
    const uint64_t left = self->file.size - self->offset;
    const size_t size = left < sizeof self->buffer ? (size_t)left : sizeof self->buffer;
    FAMMM_TRY(fammm_binary_read(&self->file, self->offset, size, self->buffer, err));
    self->input = (ZSTD_inBuffer){self->buffer, size, 0};
    self->offset += size;
    return FAMMM_OK;
}

fammm_status fammm_zstd_stream_read(void *stream, char *bytes, size_t size, size_t *got,
                                    fammm_error *err)
{
    fammm_zstd_stream *self = stream;
    ZSTD_outBuffer output = {.size = size};
    output.dst = bytes;
    while (!output.pos) {
        if (self->input.pos == self->input.size)
            FAMMM_TRY(refill(self, err));
        if (!self->input.size && !self->within_frame)
            break;
        const size_t result = ZSTD_decompressStream(self->context, &output, &self->input);
        if (ZSTD_isError(result) || (!self->input.size && !output.pos && result))
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated or corrupt: %s",
                              self->file.path,
                              ZSTD_isError(result) ? ZSTD_getErrorName(result) : "it ends early");
        self->within_frame = result != 0;
    }
    *got = output.pos;
    return FAMMM_OK;
}
#else
fammm_status fammm_zstd_stream_open(const char *path, fammm_zstd_stream **out, fammm_error *err)
{
    *out = NULL;
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot read %s: this build lacks zstd", path);
}

void fammm_zstd_stream_free(fammm_zstd_stream *stream)
{
    (void)stream;
}

fammm_status fammm_zstd_stream_read(void *stream, char *bytes, size_t size, size_t *got,
                                    fammm_error *err)
{
    (void)stream, (void)bytes, (void)size, (void)got;
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "this build lacks zstd");
}
#endif
