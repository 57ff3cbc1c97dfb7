#include "io/lines.h"

#include "core/alloc.h"
#include "core/error.h"
#include "fammm_config.h"
#include "io/path.h"
#include "io/zstd_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>
#if FAMMM_HAVE_ZLIB
#include <zlib.h>
#endif

static constexpr int CHUNK = 1 << 16;

/* UTF-16 is converted whole. */
static constexpr size_t MAX_UTF16 = (size_t)1 << 30;

struct fammm_lines {
    char *path;
    fammm_zstd_stream *zstd; /* for a .zst; else the descriptor is open */
    int fd;
#if FAMMM_HAVE_ZLIB
    gzFile gz;
#endif
    char *buffer; /* unread text runs from `start` to `end`; every line ending there is \n */
    size_t start, end, capacity;
    size_t number;
    bool started, finished, after_cr;
};

#if FAMMM_HAVE_ZLIB
static fammm_status read_file(fammm_lines *lines, char *bytes, size_t size, size_t *got,
                              fammm_error *err)
{
    if (!lines->gz)
        lines->gz = gzdopen(lines->fd, "rb");
    if (!lines->gz)
        return fammm_no_memory(err, "reading a file");
    const int count = gzread(lines->gz, bytes, (unsigned)size);
    /* After every read, since zlib 1.3.2 forgets a truncation at the next. */
    int code;
    (void)gzerror(lines->gz, &code);
    if (code == Z_ERRNO)
        return fammm_fail_system(err, errno, "read", lines->path);
    if (code == Z_MEM_ERROR)
        return fammm_no_memory(err, "reading a file");
    if (code != Z_OK)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s: the gzip data is %s", lines->path,
                          code == Z_BUF_ERROR ? "truncated" : "corrupt");
    *got = (size_t)count;
    return FAMMM_OK;
}
#else
static fammm_status read_file(fammm_lines *lines, char *bytes, size_t size, size_t *got,
                              fammm_error *err)
{
    const ssize_t count = read(lines->fd, bytes, size);
    if (count < 0)
        return fammm_fail_system(err, errno, "read", lines->path);
    if (!lines->started && !lines->end && count >= 2 && memcmp(bytes, "\x1F\x8B", 2) == 0)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "%s is gzipped, and this build lacks zlib",
                          lines->path);
    *got = (size_t)count;
    return FAMMM_OK;
}
#endif

static fammm_status read_bytes(fammm_lines *lines, char *bytes, size_t size, size_t *got,
                               fammm_error *err)
{
    return lines->zstd ? fammm_zstd_stream_read(lines->zstd, bytes, size, got, err)
                       : read_file(lines, bytes, size, got, err);
}

static fammm_status open_file(fammm_lines *lines, fammm_error *err)
{
    if (!lines->path)
        return fammm_no_memory(err, "reading a file");
    if (fammm_path_ends_with(lines->path, ".zst"))
        return fammm_zstd_stream_open(lines->path, &lines->zstd, err);
    lines->fd = open(lines->path, O_RDONLY | O_CLOEXEC);
    return lines->fd >= 0 ? FAMMM_OK : fammm_fail_system(err, errno, "open", lines->path);
}

fammm_status fammm_lines_open(const char *path, fammm_lines **out, fammm_error *err)
{
    *out = fammm_alloc(1, sizeof **out);
    if (!*out)
        return fammm_no_memory(err, "reading a file");
    **out = (fammm_lines){.path = fammm_strdup(path), .fd = -1};
    const fammm_status status = open_file(*out, err);
    if (status != FAMMM_OK) {
        fammm_lines_free(*out);
        *out = nullptr;
    }
    return status;
}

void fammm_lines_free(fammm_lines *lines)
{
    if (!lines)
        return;
#if FAMMM_HAVE_ZLIB
    if (lines->gz) {
        (void)gzclose(lines->gz);
        lines->fd = -1;
    }
#endif
    if (lines->fd >= 0)
        (void)close(lines->fd);
    fammm_zstd_stream_free(lines->zstd);
    fammm_free(lines->path);
    fammm_free(lines->buffer);
    fammm_free(lines);
}

static fammm_status read_chunk(fammm_lines *lines, fammm_error *err)
{
    size_t got = 0;
    if (!fammm_reserve(&lines->buffer, &lines->capacity,
                       lines->end + CHUNK + 1 + FAMMM_LINE_PADDING, 1))
        return fammm_no_memory(err, "a line of text");
    FAMMM_TRY(read_bytes(lines, lines->buffer + lines->end, CHUNK, &got, err));
    lines->end += got;
    lines->finished = !got;
    return FAMMM_OK;
}

static fammm_status convert_utf16(fammm_lines *lines, fammm_error *err)
{
    while (!lines->finished) {
        if (lines->end > MAX_UTF16)
            return fammm_fail(err, FAMMM_ERR_LIMIT, "%s: over 1 GiB of UTF-16; save it as UTF-8",
                              lines->path);
        FAMMM_TRY(read_chunk(lines, err));
    }
    const size_t capacity = lines->end / 2 * 3 + 1 + FAMMM_LINE_PADDING;
    char *text = fammm_alloc(capacity, 1);
    if (!text)
        return fammm_no_memory(err, "converting UTF-16");
    char *from = lines->buffer, *to = text;
    size_t left = lines->end, room = lines->end / 2 * 3;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter != -1) {
        (void)iconv(converter, &from, &left, &to, &room);
        (void)iconv_close(converter);
    }
    fammm_free(lines->buffer);
    lines->buffer = text;
    lines->capacity = capacity;
    lines->end = (size_t)(to - text);
    if (left)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s: its UTF-16 text cannot be converted",
                          lines->path);
    return FAMMM_OK;
}

static bool starts_with(const fammm_lines *lines, const char *mark)
{
    return lines->end >= strlen(mark) && memcmp(lines->buffer, mark, strlen(mark)) == 0;
}

static fammm_status read_start(fammm_lines *lines, fammm_error *err)
{
    while (lines->end < 3 && !lines->finished)
        FAMMM_TRY(read_chunk(lines, err));
    lines->started = true;
    if (starts_with(lines, "\xFF\xFE") || starts_with(lines, "\xFE\xFF"))
        return convert_utf16(lines, err);
    if (starts_with(lines, "\xEF\xBB\xBF"))
        lines->start = 3;
    return FAMMM_OK;
}

/* Turn \r\n and \r into \n, in the text from `first` on. */
static void unify_endings(fammm_lines *lines, size_t first)
{
    if (!lines->after_cr && !memchr(lines->buffer + first, '\r', lines->end - first))
        return;
    char *to = lines->buffer + first;
    bool after_cr = lines->after_cr;
    for (const char *from = to, *end = lines->buffer + lines->end; from < end; from++) {
        const char c = *from;
        *to = (char)(c == '\r' ? '\n' : c);
        to += c != '\n' || !after_cr;
        after_cr = c == '\r';
    }
    lines->after_cr = after_cr;
    lines->end = (size_t)(to - lines->buffer);
}

static fammm_status refuse_binary(const fammm_lines *lines, size_t first, fammm_error *err)
{
    const char *nul = memchr(lines->buffer + first, 0, lines->end - first);
    if (!nul)
        return FAMMM_OK;
    size_t number = lines->number + 1;
    for (const char *at = lines->buffer + first; at < nul; at++)
        number += *at == '\n';
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%s, line %zu: a NUL byte, so this is not plain text (save a spreadsheet as "
                      "CSV, in UTF-8)",
                      lines->path, number);
}

/* Add text after the unfinished line, which moves to the front. */
static fammm_status refill(fammm_lines *lines, fammm_error *err)
{
    const size_t kept = lines->end - lines->start;
    if (kept > FAMMM_MAX_LINE)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%s, line %zu: longer than the limit of %zu MiB",
                          lines->path, lines->number + 1, FAMMM_MAX_LINE >> 20);
    if (lines->start)
        memmove(lines->buffer, lines->buffer + lines->start, kept);
    lines->start = 0;
    lines->end = kept;
    FAMMM_TRY(lines->started ? read_chunk(lines, err) : read_start(lines, err));
    unify_endings(lines, kept);
    memset(lines->buffer + lines->end, 0, 1 + FAMMM_LINE_PADDING);
    return refuse_binary(lines, kept, err);
}

fammm_status fammm_lines_next(fammm_lines *lines, char **line, size_t *length, fammm_error *err)
{
    char *ending = nullptr;
    *line = nullptr;
    for (size_t searched = 0;;) {
        const size_t held = lines->end - lines->start;
        if (held > searched)
            ending = memchr(lines->buffer + lines->start + searched, '\n', held - searched);
        searched = held;
        if (ending)
            break;
        if (lines->finished && !held)
            return FAMMM_OK;
        if (lines->finished) {
            ending = lines->buffer + lines->end++;
            break;
        }
        FAMMM_TRY(refill(lines, err));
    }
    *ending = '\0';
    *line = lines->buffer + lines->start;
    if (length)
        *length = (size_t)(ending - *line);
    lines->start = (size_t)(ending - lines->buffer) + 1;
    lines->number++;
    return FAMMM_OK;
}

fammm_status fammm_lines_bytes(fammm_lines *lines, char *bytes, size_t size, size_t *got,
                               fammm_error *err)
{
    const fammm_status status = read_bytes(lines, bytes, size, got, err);
    lines->started = true;
    return status;
}

size_t fammm_lines_number(const fammm_lines *lines)
{
    return lines->number;
}

const char *fammm_lines_path(const fammm_lines *lines)
{
    return lines->path;
}

size_t fammm_split_blanks(char *line, size_t most, char **fields)
{
    size_t count = 0;
    for (char *at = line; count < most;) {
        while (*at == ' ' || *at == '\t')
            at++;
        if (!*at)
            break;
        fields[count++] = at;
        while ((unsigned char)*at > ' ' || (*at && *at != ' ' && *at != '\t'))
            at++;
        if (*at)
            *at++ = '\0';
    }
    return count;
}

fammm_status fammm_lines_fields(fammm_lines *lines, size_t most, char **fields, size_t *count,
                                fammm_error *err)
{
    char *line;
    do {
        FAMMM_TRY(fammm_lines_next(lines, &line, nullptr, err));
        *count = line ? fammm_split_blanks(line, most, fields) : 0;
    } while (line && !*count);
    return FAMMM_OK;
}
