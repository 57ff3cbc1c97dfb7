#include "report.h"

#include "process.h"
#include "wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static constexpr int BAR_WIDTH = 30;
static constexpr double REDRAW_SECONDS = 0.2;

static bool bad_usage;
static struct {
    const char *label;
    double started, drawn;
    bool visible;
} bar;

void set_message(fammm_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void mark_bad_usage(void)
{
    bad_usage = true;
}

bool usage_was_bad(void)
{
    return bad_usage;
}

void note(const char *format, ...)
{
    clear_progress();
    va_list args;
    va_start(args, format);
    (void)fputs("fammm: ", stderr);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
    va_end(args);
}

void print_notes(const char *about, size_t count, const char *const *notes)
{
    for (size_t i = 0; i < count; i++)
        note("%s%s%s", about ? about : "", about ? ": " : "", reword(notes[i]));
}

static double seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void start_progress(const char *label)
{
    clear_progress();
    bar.label = isatty(STDERR_FILENO) ? label : nullptr;
    bar.started = bar.drawn = seconds();
}

void clear_progress(void)
{
    if (bar.visible)
        (void)fputs("\r\033[K", stderr);
    bar.visible = false;
}

static void draw_bar(size_t done, size_t total)
{
    bar.visible = true;
    bar.drawn = seconds();
    if (done == 0 || done > total) {
        (void)fprintf(stderr, "\r%s: %zu\033[K", bar.label, done);
        return;
    }
    const double share = (double)done / (double)total;
    const long left = (long)((bar.drawn - bar.started) * (1 - share) / share + 0.5);
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < share * BAR_WIDTH ? '#' : '.';
    (void)fprintf(stderr, "\r%s [%s] %3.0f%%  %ld:%02ld left\033[K", bar.label, cells, 100 * share,
                  left / 60, left % 60);
}

int show_progress(size_t done, size_t total, void *)
{
    if (done == total)
        clear_progress();
    else if (bar.label && seconds() - bar.drawn >= REDRAW_SECONDS)
        draw_bar(done, total);
    return interrupted();
}
