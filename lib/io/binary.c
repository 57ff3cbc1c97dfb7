#include "io/binary.h"

#include "core/error.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr int NARROWEST = 1 << 10;
static constexpr int DIRECT = 1 << 13; /* a read this large is not worth copying twice */
static constexpr int WIDEST = 1 << 16;

fammm_status fammm_binary_open(const char *path, fammm_binary *file, fammm_error *err)
{
    struct stat about;
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fammm_fail_system(err, errno, "open", path);
    *file = (fammm_binary){.path = path, .descriptor = descriptor};
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        fammm_binary_close(file);
        return fammm_fail(err, FAMMM_ERR_IO, "cannot read %s: it is not a regular file", path);
    }
    file->size = about.st_size;
    return FAMMM_OK;
}

void fammm_binary_close(fammm_binary *file)
{
    if (file->path)
        (void)close(file->descriptor);
    fammm_free(file->window);
    *file = (fammm_binary){};
}

static fammm_status truncated(const fammm_binary *file, uint64_t offset, uint64_t size,
                              fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%s is truncated or corrupt: it ends before the %" PRIu64
                      " bytes expected at offset %" PRIu64,
                      file->path, size, offset);
}

fammm_status fammm_binary_check(const fammm_binary *file, uint64_t offset, uint64_t size,
                                fammm_error *err)
{
    return offset > file->size || size > file->size - offset ? truncated(file, offset, size, err)
                                                             : FAMMM_OK;
}

static fammm_status read_fully(const fammm_binary *file, uint64_t offset, size_t size, uint8_t *to,
                               fammm_error *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file->descriptor, to + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return truncated(file, offset, size, err);
        if (got < 0 && errno != EINTR)
            return fammm_fail_system(err, errno, "read", file->path);
        done += got > 0 ? got : 0;
    }
    return FAMMM_OK;
}

static fammm_status move_window(fammm_binary *file, uint64_t offset, size_t size, fammm_error *err)
{
    if (!file->window)
        file->window = fammm_alloc_aligned(WIDEST, 1);
    if (!file->window)
        return fammm_no_memory(err, "reading a file");
    const bool in_order = offset - file->window_start <= file->window_size + NARROWEST;
    size_t width = size + (in_order ? 2 * file->window_size : 0) + NARROWEST;
    width = width < WIDEST ? width : WIDEST;
    width = width < file->size - offset ? width : (size_t)(file->size - offset);
    file->window_size = 0;
    FAMMM_TRY(read_fully(file, offset, width, file->window, err));
    file->window_start = offset;
    file->window_size = width;
    return FAMMM_OK;
}

fammm_status fammm_binary_read(fammm_binary *file, uint64_t offset, size_t size, void *to,
                               fammm_error *err)
{
    FAMMM_TRY(fammm_binary_check(file, offset, size, err));
    if (size >= DIRECT || !size)
        return read_fully(file, offset, size, to, err);
    if (offset < file->window_start || offset + size > file->window_start + file->window_size)
        FAMMM_TRY(move_window(file, offset, size, err));
    memcpy(to, file->window + (offset - file->window_start), size);
    return FAMMM_OK;
}

fammm_status fammm_binary_append(fammm_binary *file, uint64_t offset, size_t size, fammm_bytes *to,
                                 fammm_error *err)
{
    FAMMM_TRY(fammm_binary_check(file, offset, size, err));
    uint8_t *room = fammm_bytes_extend(to, size);
    return room ? fammm_binary_read(file, offset, size, room, err)
                : fammm_no_memory(err, "reading a file");
}

fammm_status fammm_binary_integer(fammm_binary *file, uint64_t *offset, size_t width,
                                  uint64_t *value, fammm_error *err)
{
    uint8_t bytes[8] = {};
    FAMMM_TRY(fammm_binary_read(file, *offset, width, bytes, err));
    *offset += width;
    *value = fammm_load(bytes, sizeof bytes);
    return FAMMM_OK;
}
