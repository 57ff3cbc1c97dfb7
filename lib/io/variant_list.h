/* Streaming a .bim or a .pvar, which may be compressed. */
#ifndef FAMMM_IO_VARIANT_LIST_H
#define FAMMM_IO_VARIANT_LIST_H

#include "core/reader.h"

typedef struct fammm_variant_list fammm_variant_list;

/* Open it at variant `first`. With `lists_alleles`, commas separate ALT alleles. */
FAMMM_NODISCARD fammm_status fammm_variant_list_open(const char *path, bool lists_alleles,
                                                     uint64_t first, fammm_variant_list **out,
                                                     fammm_error *err);
void fammm_variant_list_free(fammm_variant_list *list);
/* The record's place is its index. It is an error if the list has ended. */
FAMMM_NODISCARD fammm_status fammm_variant_list_next(fammm_variant_list *list, fammm_record *record,
                                                     fammm_error *err);
/* All its variants, by reading on to the end of `open` or, if that is NULL, from the start. */
FAMMM_NODISCARD fammm_status fammm_variant_list_count(const char *path, fammm_variant_list *open,
                                                      size_t *count, fammm_error *err);

/* Cut "A,C,G" in place at its commas, and count the alleles. */
size_t fammm_split_alleles(char *alleles);
/* A whole number, perhaps as R writes it (1e+05). */
bool fammm_parse_position(const char *text, int64_t *position);

#endif
