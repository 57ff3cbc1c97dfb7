#include "io/output.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/print.h"
#include "fammm_config.h"
#include "io/destination.h"
#include "io/path.h"

#include <errno.h>
#include <string.h>
#if FAMMM_HAVE_ZLIB
#include <zlib.h>
#endif

static constexpr int BUFFER_SIZE = 1 << 16;

struct fammm_output {
    fammm_destination to;
    char *name, *format_name;
    int failure; /* the first errno, or EBADF once committed */
    struct z_stream_s *gzip;
    fammm_output *sibling; /* NULL, or a file that shares its fate */
    size_t used;
    char buffer[BUFFER_SIZE];
};

#if FAMMM_HAVE_ZLIB
static fammm_status gzip_start(fammm_output *output, fammm_error *err)
{
    output->gzip = fammm_alloc(1, sizeof *output->gzip);
    if (!output->gzip || deflateInit2(output->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8,
                                      Z_DEFAULT_STRATEGY) != Z_OK)
        return fammm_no_memory(err, "compressing the output");
    return FAMMM_OK;
}

static int gzip_write(fammm_output *output, bool last)
{
    unsigned char packed[BUFFER_SIZE / 4];
    z_stream *gzip = output->gzip;
    gzip->next_in = (unsigned char *)output->buffer;
    gzip->avail_in = (unsigned)output->used;
    int code;
    do {
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        (void)deflate(gzip, last ? Z_FINISH : Z_NO_FLUSH);
        code = fammm_destination_write(&output->to, (char *)packed, gzip->next_out - packed);
    } while (!code && gzip->avail_out == 0);
    return code;
}

static void gzip_free(z_stream *gzip)
{
    if (gzip)
        (void)deflateEnd(gzip);
    fammm_free(gzip);
}
#else
static fammm_status gzip_start(fammm_output *output, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot write %s: this build lacks zlib",
                      output->name);
}
#define gzip_write(output, last) ((void)(last), EINVAL)
#define gzip_free(gzip) ((void)(gzip))
#endif

static fammm_status outcome(const fammm_output *output, fammm_error *err)
{
    if (output->failure == ENOMEM)
        return fammm_no_memory(err, "the output");
    return output->failure ? fammm_fail_system(err, output->failure, "write", output->name)
                           : FAMMM_OK;
}

static fammm_status output_new(const char *name, fammm_output **out, fammm_error *err)
{
    fammm_output *output = fammm_alloc(1, sizeof *output);
    if (output)
        output->name = fammm_strdup(name);
    if (!output || !output->name) {
        fammm_free(output);
        return fammm_no_memory(err, "the output");
    }
    *out = output;
    return FAMMM_OK;
}

fammm_status fammm_output_open(const char *path, fammm_output **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    if (fammm_path_ends_with(path, ".zst"))
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot write %.200s: name a .gz instead",
                          path);
    FAMMM_TRY(output_new(path, out, err));
    (*out)->failure = fammm_destination_open(path, &(*out)->to);
    (*out)->format_name = fammm_path_uncompressed(path);
    fammm_status status =
        (*out)->format_name ? outcome(*out, err) : fammm_no_memory(err, "the output");
    if (status == FAMMM_OK && fammm_path_ends_with(path, ".gz"))
        status = gzip_start(*out, err);
    if (status != FAMMM_OK) {
        fammm_output_free(*out);
        *out = nullptr;
    }
    return status;
}

fammm_status fammm_output_from_stream(FILE *stream, const char *name, fammm_output **out,
                                      fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(stream, name);
    FAMMM_TRY(output_new(name, out, err));
    (*out)->to.stream = stream;
    return FAMMM_OK;
}

const char *fammm_output_format_name(const fammm_output *output)
{
    return output->format_name ? output->format_name : "";
}

bool fammm_output_is_compressed(const fammm_output *output)
{
    return output->gzip != nullptr;
}

fammm_status fammm_output_add_sibling(fammm_output *output, const char *suffix, fammm_output **out,
                                      fammm_error *err)
{
    if (output->sibling)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "%s is already written", output->name);
    char *path = fammm_path_sibling(output->format_name, suffix);
    const fammm_status status =
        path ? fammm_output_open(path, &output->sibling, err) : fammm_no_memory(err, "a file name");
    fammm_free(path);
    *out = output->sibling;
    return status;
}

void fammm_output_free(fammm_output *output)
{
    while (output) {
        fammm_output *sibling = output->sibling;
        fammm_destination_close(&output->to);
        gzip_free(output->gzip);
        fammm_free(output->name);
        fammm_free(output->format_name);
        fammm_free(output);
        output = sibling;
    }
}

static void drain(fammm_output *output, bool last)
{
    if (!output->failure)
        output->failure = output->gzip
                              ? gzip_write(output, last)
                              : fammm_destination_write(&output->to, output->buffer, output->used);
    output->used = 0;
}

fammm_status fammm_output_write(fammm_output *output, const void *bytes, size_t size,
                                fammm_error *err)
{
    FAMMM_REQUIRE(output, bytes);
    if (size >= BUFFER_SIZE / 2 && !output->gzip) { /* not worth copying */
        drain(output, false);
        if (!output->failure)
            output->failure = fammm_destination_write(&output->to, bytes, size);
        return outcome(output, err);
    }
    for (const char *from = bytes; size && !output->failure;) {
        const size_t room = BUFFER_SIZE - output->used, part = size < room ? size : room;
        memcpy(output->buffer + output->used, from, part);
        output->used += part;
        from += part;
        size -= part;
        if (output->used == BUFFER_SIZE)
            drain(output, false);
    }
    return outcome(output, err);
}

fammm_status fammm_output_text(fammm_output *output, const char *text, fammm_error *err)
{
    return fammm_output_write(output, text, strlen(text), err);
}

fammm_status fammm_output_cell(fammm_output *output, const char *text, fammm_error *err)
{
    char usual[256];
    const size_t room = 2 * strlen(text) + 3;
    char *cell = room <= sizeof usual ? usual : fammm_alloc(room, 1);
    if (cell)
        (void)fammm_output_write(output, cell, fammm_print_cell(cell, text) - cell, nullptr);
    else if (!output->failure)
        output->failure = ENOMEM;
    if (cell != usual)
        fammm_free(cell);
    return outcome(output, err);
}

void fammm_output_leading_cell(fammm_output *output, const char *text)
{
    (void)fammm_output_cell(output, text, nullptr);
    (void)fammm_output_text(output, "\t", nullptr);
}

fammm_status fammm_output_number(fammm_output *output, double value, int digits, fammm_error *err)
{
    char text[FAMMM_NUMBER_ROOM];
    const char *end = digits > 0 && digits <= FAMMM_MOST_DIGITS
                          ? fammm_print_real(text, value, digits)
                          : fammm_print_exact(text, value);
    return fammm_output_write(output, text, end - text, err);
}

fammm_status fammm_output_commit(size_t count, fammm_output *const *outputs, fammm_error *err)
{
    FAMMM_REQUIRE(outputs);
    for (size_t i = 0; i < count; i++)
        for (fammm_output *output = outputs[i]; output; output = output->sibling) {
            drain(output, true);
            if (!output->failure)
                output->failure = fammm_destination_settle(&output->to);
            FAMMM_TRY(outcome(output, err));
        }
    for (size_t i = 0; i < count; i++)
        for (fammm_output *output = outputs[i]; output; output = output->sibling) {
            output->failure = fammm_destination_publish(&output->to);
            FAMMM_TRY(outcome(output, err));
            fammm_destination_close(&output->to);
            output->failure = EBADF;
        }
    return FAMMM_OK;
}
