#include "io/inflate.h"

#include "fammm_config.h"

#if FAMMM_HAVE_LIBDEFLATE
#include <libdeflate.h>
#elif FAMMM_HAVE_ZLIB
#include <zlib.h>
#endif
#if FAMMM_HAVE_ZSTD
#include <zstd.h>
#endif

const char *fammm_inflate_lacks(fammm_compression compression)
{
    const bool has_zlib = FAMMM_HAVE_LIBDEFLATE + FAMMM_HAVE_ZLIB > 0;
    if (compression == FAMMM_ZSTD && !FAMMM_HAVE_ZSTD)
        return "zstd";
    return compression == FAMMM_ZLIB && !has_zlib ? "zlib" : nullptr;
}

#if FAMMM_HAVE_LIBDEFLATE || FAMMM_HAVE_ZSTD
/* Whether the codec needs a new state: the files of one source may differ in compression. */
static bool switch_to(fammm_codec *codec, void (*release)(void *state))
{
    if (codec->state && codec->release == release)
        return false;
    if (codec->state)
        codec->release(codec->state);
    codec->release = release;
    return true;
}
#endif

#if FAMMM_HAVE_LIBDEFLATE
static void release_libdeflate(void *state)
{
    libdeflate_free_decompressor(state);
}
#endif

#if FAMMM_HAVE_ZSTD
static void release_zstd(void *state)
{
    ZSTD_freeDCtx(state);
}
#endif

fammm_status fammm_inflate(fammm_compression compression, const uint8_t *from, size_t from_size,
                           fammm_codec *codec, uint8_t *to, size_t size)
{
    (void)codec;
    bool whole = compression == FAMMM_UNCOMPRESSED && from_size == size;
    if (whole)
        memcpy(to, from, size);
#if FAMMM_HAVE_LIBDEFLATE
    if (compression == FAMMM_ZLIB) {
        if (switch_to(codec, release_libdeflate))
            codec->state = libdeflate_alloc_decompressor();
        if (!codec->state)
            return FAMMM_ERR_NO_MEMORY;
        whole = libdeflate_zlib_decompress(codec->state, from, from_size, to, size, nullptr) ==
                LIBDEFLATE_SUCCESS;
    }
#elif FAMMM_HAVE_ZLIB
    if (compression == FAMMM_ZLIB) {
        uLongf got = size;
        const int code = uncompress(to, &got, from, from_size);
        if (code == Z_MEM_ERROR)
            return FAMMM_ERR_NO_MEMORY;
        whole = code == Z_OK && got == size;
    }
#endif
#if FAMMM_HAVE_ZSTD
    if (compression == FAMMM_ZSTD) {
        if (switch_to(codec, release_zstd))
            codec->state = ZSTD_createDCtx();
        if (!codec->state)
            return FAMMM_ERR_NO_MEMORY;
        whole = ZSTD_decompressDCtx(codec->state, to, size, from, from_size) == size;
    }
#endif
    return whole ? FAMMM_OK : FAMMM_ERR_FORMAT;
}
