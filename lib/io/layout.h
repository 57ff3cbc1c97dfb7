/* Working out how a table was saved, from its first lines. */
#ifndef FAMMM_IO_LAYOUT_H
#define FAMMM_IO_LAYOUT_H

#include <stddef.h>

static constexpr int FAMMM_SAMPLE_LINES = 64;

typedef struct fammm_layout {
    char separator;
    size_t width;
    size_t first;  /* the line of the first row; those before it are titles */
    size_t indent; /* characters before that row's first field: a header's '#' */
    bool has_row_names;
} fammm_layout;

/* From up to FAMMM_SAMPLE_LINES padded lines (io/lines.h), of which the first is not blank. */
fammm_layout fammm_layout_detect(size_t count, char *const *lines, size_t min_width);

#endif
