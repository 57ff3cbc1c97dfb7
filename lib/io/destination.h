/* The unbuffered side of an output. Functions return 0 or an errno value. */
#ifndef FAMMM_IO_DESTINATION_H
#define FAMMM_IO_DESTINATION_H

#include <limits.h>
#include <stdio.h>

typedef struct fammm_destination {
    FILE *stream; /* the host's, or NULL to use the descriptor */
    int descriptor;
    bool owned, replaces;
    size_t unsent;            /* bytes written since the disk was last set to work */
    char target[PATH_MAX];    /* the name to take when complete; empty if written directly */
    char temporary[PATH_MAX]; /* the name until then; empty while it has none */
} fammm_destination;

/* Start from {}. */
int fammm_destination_open(const char *path, fammm_destination *to);
int fammm_destination_write(fammm_destination *to, const char *bytes, size_t size);
/* Bring out the failures that a file system reports late. */
int fammm_destination_settle(fammm_destination *to);
int fammm_destination_publish(fammm_destination *to);
void fammm_destination_close(fammm_destination *to);

#endif
