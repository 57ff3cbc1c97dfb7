/* Lists of people, and the one rule by which they are matched. */
#ifndef FAMMM_IDS_H
#define FAMMM_IDS_H

#include <fammm/status.h>

FAMMM_BEGIN_DECLS

/** An immutable list of distinct IDs, each with an optional family. IDs are opaque text. */
typedef struct fammm_ids fammm_ids;

/** The position of somebody who is not in a list. */
#define FAMMM_ABSENT (-1)

/** Make a list of @p n people.
 * @param families  NULL, or each person's family; an ID may then repeat across families.
 * @retval FAMMM_ERR_DATA  Somebody is listed twice. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_ids_new(size_t n, const char *const *families,
                                                     const char *const *ids, fammm_ids **out,
                                                     fammm_error *err);
FAMMM_API void fammm_ids_free(fammm_ids *ids);

/** The number of people. */
FAMMM_API size_t fammm_ids_count(const fammm_ids *ids);
/** The ID at position @p i, valid as long as the list. */
FAMMM_API const char *fammm_ids_id(const fammm_ids *ids, size_t i);
/** The family at position @p i, or NULL if the list has no families. */
FAMMM_API const char *fammm_ids_family(const fammm_ids *ids, size_t i);

/** Find each of @p wanted in @p list. The key is (family, ID) when both lists have families, and
 * otherwise the ID alone. If that finds nobody and only @p wanted has families, the key is
 * FAMILY_ID, as PLINK names the samples of a VCF.
 * @param list_name      What to call @p list in a message, such as its file's name.
 * @param[out] position  One for each of @p wanted: its place in @p list, or FAMMM_ABSENT.
 * @retval FAMMM_ERR_DATA  The lists share nobody, or an ID alone is ambiguous. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_ids_match(const fammm_ids *wanted,
                                                       const fammm_ids *list, const char *list_name,
                                                       int64_t *position, fammm_error *err);

FAMMM_END_DECLS

#endif
