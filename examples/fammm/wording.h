/* The library names a setting in words that suit any host; the program names its own option. */
#ifndef FAMMM_PROGRAM_WORDING_H
#define FAMMM_PROGRAM_WORDING_H

/* A message or a note of the library's, as the program says it. Valid until the next call. */
const char *reword(const char *text);

#endif
