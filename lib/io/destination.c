/* A file is written beside its target and renamed over it. Where the file system has O_TMPFILE it
 * has no name meanwhile, so that even a killed process leaves nothing. */
#include "io/destination.h"

#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr int MOST_LINKS = 40;
static constexpr int MOST_NAMES = 10000;
static constexpr int LINK_SIZE = 32;
static constexpr int SEND_BYTES = 2 << 20;

/* N for /dev/fd/N, where /dev/stdout and a shell's >(...) lead; else -1. */
static int named_descriptor(const char *path)
{
    const int folder = fammm_path_folder_length(path);
    if (strncmp(path, "/dev/fd/", folder) != 0 && strncmp(path, "/proc/self/fd/", folder) != 0)
        return -1;
    char *end;
    const long number = strtol(path + folder, &end, 10);
    const bool whole = folder > 4 && strncmp(path + folder - 4, "/fd/", 4) == 0;
    return whole && end > path + folder && !*end && number <= INT_MAX ? (int)number : -1;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static int follow_links(char path[PATH_MAX])
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[PATH_MAX];
        const ssize_t length = named_descriptor(path) < 0 ? readlink(path, next, PATH_MAX) : -1;
        if (length <= 0)
            return 0;
        const int kept = next[0] == '/' ? 0 : fammm_path_folder_length(path);
        if (kept + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(path + kept, next, length);
        path[kept + length] = '\0';
    }
    return ELOOP;
}

static void link_to(int descriptor, char link[LINK_SIZE])
{
    (void)snprintf(link, LINK_SIZE, "/proc/self/fd/%d", descriptor);
}

static int link_unnamed(const fammm_destination *to, const char *name)
{
    char link[LINK_SIZE];
    link_to(to->descriptor, link);
    return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

static int create_named(fammm_destination *to, const char *name)
{
    to->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    to->owned = to->descriptor >= 0;
    return to->owned ? 0 : errno;
}

/* Give the file a free hidden name, creating it if there is none yet. */
static int take_temporary_name(fammm_destination *to)
{
    int code = EEXIST;
    for (int attempt = 0; code == EEXIST && attempt < MOST_NAMES; attempt++) {
        if (snprintf(to->temporary, PATH_MAX, "%.*s.fammm-%ld-%d.partial",
                     fammm_path_folder_length(to->target), to->target, (long)getpid(),
                     attempt) >= PATH_MAX)
            code = ENAMETOOLONG;
        else
            code = to->owned ? link_unnamed(to, to->temporary) : create_named(to, to->temporary);
    }
    if (code)
        to->temporary[0] = '\0';
    return code;
}

static int create(fammm_destination *to)
{
#ifdef O_TMPFILE
    char folder[PATH_MAX + 1], link[LINK_SIZE];
    (void)snprintf(folder, sizeof folder, "%.*s.", fammm_path_folder_length(to->target),
                   to->target);
    to->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    link_to(to->descriptor, link);
    to->owned = to->descriptor >= 0 && access(link, F_OK) == 0;
    if (to->owned)
        return 0;
    if (to->descriptor >= 0)
        (void)close(to->descriptor);
#endif
    return take_temporary_name(to);
}

static int open_directly(fammm_destination *to)
{
    to->descriptor = named_descriptor(to->target);
    if (to->descriptor < 0) {
        to->descriptor = open(to->target, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        to->owned = to->descriptor >= 0;
    }
    to->target[0] = '\0';
    return to->descriptor >= 0 ? 0 : errno;
}

int fammm_destination_open(const char *path, fammm_destination *to)
{
    if (snprintf(to->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    int code = path[0] ? follow_links(to->target) : ENOENT;
    if (code)
        return code;
    struct stat earlier;
    if (stat(to->target, &earlier) != 0)
        return errno == ENOENT ? create(to) : errno;
    if (!S_ISREG(earlier.st_mode) || named_descriptor(to->target) >= 0)
        return open_directly(to);
    if (faccessat(AT_FDCWD, to->target, W_OK, AT_EACCESS) != 0)
        return errno;
    to->replaces = true;
    code = create(to);
    /* The group's permissions are only for the same group. */
    if (!code) {
        const bool same_group = fchown(to->descriptor, (uid_t)-1, earlier.st_gid) == 0;
        (void)fchmod(to->descriptor, earlier.st_mode & (same_group ? 0777 : 0707));
    }
    return code;
}

static int write_all(const fammm_destination *to, const char *bytes, size_t size)
{
    if (to->stream) {
        errno = EIO;
        return fwrite(bytes, 1, size, to->stream) == size && fflush(to->stream) == 0 ? 0 : errno;
    }
    while (size) {
        const ssize_t written = write(to->descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = to->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* A file that replaces another is synced at the end. Starting that early leaves little to wait for.
 */
static void send_ahead(fammm_destination *to, size_t size)
{
    to->unsent += size;
    if (!to->replaces || to->unsent < SEND_BYTES)
        return;
    to->unsent = 0;
#ifdef SYNC_FILE_RANGE_WRITE
    (void)sync_file_range(to->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

/* A closed pipe and a file size limit each raise a fatal signal. It is blocked in this thread and
 * taken back, which leaves the host's handlers alone. */
int fammm_destination_write(fammm_destination *to, const char *bytes, size_t size)
{
    sigset_t blocked, before, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const int code = write_all(to, bytes, size);
    int raised = code == EPIPE ? SIGPIPE : SIGXFSZ;
    if (code && sigpending(&pending) == 0 && sigismember(&pending, raised))
        (void)sigwait(&blocked, &raised);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    send_ahead(to, size);
    return code;
}

int fammm_destination_settle(fammm_destination *to)
{
    if (!to->target[0])
        return 0;
    /* Not even a power cut may swap an earlier result for an empty file. */
    if (to->replaces && fsync(to->descriptor) != 0 && errno != EINVAL)
        return errno;
    /* A network file system reports a full disk on closing. */
    const int copy = fcntl(to->descriptor, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0 ? 0 : errno;
}

int fammm_destination_publish(fammm_destination *to)
{
    if (!to->target[0])
        return 0;
    if (!to->temporary[0]) {
        int code = link_unnamed(to, to->target);
        if (code != EEXIST)
            return code;
        code = take_temporary_name(to);
        if (code)
            return code;
    }
    if (rename(to->temporary, to->target) != 0)
        return errno;
    to->temporary[0] = '\0';
    return 0;
}

void fammm_destination_close(fammm_destination *to)
{
    if (to->owned)
        (void)close(to->descriptor);
    if (to->temporary[0])
        (void)unlink(to->temporary);
    to->owned = false;
    to->temporary[0] = '\0';
}
