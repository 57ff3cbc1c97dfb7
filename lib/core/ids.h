/* Building and searching the ID index; it also serves any set of distinct strings. */
#ifndef FAMMM_CORE_IDS_H
#define FAMMM_CORE_IDS_H

#include <fammm/ids.h>

/* What fammm_ids_find gives for an ID that several families have, when no family is given. */
static constexpr int FAMMM_AMBIGUOUS = -2;

/* An empty list to fill with fammm_ids_intern before it is shared. */
FAMMM_NODISCARD fammm_status fammm_ids_start(bool with_families, fammm_ids **out, fammm_error *err);
/* The position of (family, id), which is appended if new. `family` is unused without families. */
FAMMM_NODISCARD fammm_status fammm_ids_intern(fammm_ids *ids, const char *family, const char *id,
                                              int32_t *position, fammm_error *err);
/* A position, FAMMM_ABSENT or FAMMM_AMBIGUOUS. `family` may be NULL. */
int32_t fammm_ids_find(const fammm_ids *ids, const char *family, const char *id);
bool fammm_ids_has_families(const fammm_ids *ids);
/* Whether some ID is in more than one family, so that the family must be part of the key. */
bool fammm_ids_repeat(const fammm_ids *ids);
/* Another reference, to release with fammm_ids_free. NULL gives NULL. */
fammm_ids *fammm_ids_retain(const fammm_ids *ids);

#endif
