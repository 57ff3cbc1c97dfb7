/* The results of recent refits, by dosages. In a few families, nearby variants often have the same.
 */
#ifndef FAMMM_SCAN_SMALL_MEMO_H
#define FAMMM_SCAN_SMALL_MEMO_H

#include "scan/tester.h"

typedef struct fammm_memo_entry {
    size_t count; /* the nested models that were tried; 0 if the entry holds nothing */
    size_t done;  /* and those that have a maximum */
    fammm_effect effects[2];
} fammm_memo_entry;

/* For one thread. */
typedef struct fammm_memo {
    size_t n, size;
    double *dosages; /* of each entry, and then scratch */
    fammm_memo_entry *entries;
} fammm_memo;

/* For variants of n people. Check the arena afterwards. */
fammm_memo fammm_memo_start(size_t n, fammm_arena *arena);
/* The variant's entry, which is emptied for it if it held another. */
fammm_memo_entry *fammm_memo_find(fammm_memo *memo, const fammm_carriers *variant);

#endif
