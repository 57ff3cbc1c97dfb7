/* Pedigrees, and the relationship matrices that follow from them. */
#ifndef FAMMM_KINSHIP_H
#define FAMMM_KINSHIP_H

#include <fammm/matrix.h>

FAMMM_BEGIN_DECLS

/** An unknown parent: a founder who is related to nobody else. */
#define FAMMM_NO_PARENT (-1)

/** The kinship coefficients of @p n individuals, as a stored matrix: 0.5 on the diagonal without
 * inbreeding. Parents are indices or FAMMM_NO_PARENT, and may come after their children. Time and
 * memory follow the number of non-zeros.
 * @retval FAMMM_ERR_PEDIGREE  An index is out of range, or somebody is their own ancestor. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_kinship_compute(size_t n, const int64_t *father,
                                                             const int64_t *mother,
                                                             fammm_matrix **out, fammm_error *err);

/** An immutable pedigree, known to be possible. */
typedef struct fammm_pedigree fammm_pedigree;

/** A member's sex. */
typedef enum fammm_sex {
    FAMMM_SEX_UNKNOWN = 0,
    FAMMM_SEX_MALE = 1,
    FAMMM_SEX_FEMALE = 2
} fammm_sex;

/** A pedigree of @p n members, in any order, from parent indices.
 * @param sex   NULL, or each member's. A parent's unknown sex follows from the role.
 * @param twin  NULL, or for each member 0 or a number that identical twins share.
 * @param ids   NULL, or the members' IDs, for matrices and messages.
 * @retval FAMMM_ERR_PEDIGREE  A cycle, a parent of the wrong sex or of both, or twins who differ
 *                             in parents or sex. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_pedigree_new(size_t n, const int64_t *father,
                                                          const int64_t *mother,
                                                          const fammm_sex *sex, const int64_t *twin,
                                                          const fammm_ids *ids,
                                                          fammm_pedigree **out, fammm_error *err);
/** A pedigree from @p rows rows of IDs. Identical rows merge, and parents without a row become
 * founders, after the other members.
 * @param family  NULL, or each row's family. It is part of the key only if IDs repeat across
 *                families; parents are then sought within the family.
 * @param father  Each NULL, "" or "0" if unknown; likewise @p mother.
 * @param twin    NULL, or for each row NULL, "", "0" or a name that identical twins share. */
FAMMM_API FAMMM_NODISCARD fammm_status
fammm_pedigree_from_ids(size_t rows, const char *const *family, const char *const *id,
                        const char *const *father, const char *const *mother, const fammm_sex *sex,
                        const char *const *twin, fammm_pedigree **out, fammm_error *err);
/** Read a table with a header (SOLAR's and PLINK's .psam among them), a .fam or a LINKAGE file. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_pedigree_read(const char *path, fammm_pedigree **out,
                                                           fammm_error *err);
FAMMM_API void fammm_pedigree_free(fammm_pedigree *pedigree);

/** A pedigree's size and people. */
typedef struct fammm_pedigree_info {
    size_t n_members;
    /** How many of the last members were named as parents but had no row. Tell the user of them: a
     * mistyped parent is one. */
    size_t n_unlisted;
    const fammm_ids *ids; /**< NULL if the members have none. */
    bool ids_repeat;      /**< Whether some ID is in more than one family. */
} fammm_pedigree_info;
FAMMM_API fammm_pedigree_info fammm_pedigree_inspect(const fammm_pedigree *pedigree);

/** One member. */
typedef struct fammm_pedigree_member {
    int64_t father, mother; /**< Indices, or FAMMM_NO_PARENT. */
    int64_t twin;           /**< The first of the member's identical twins, or else the member. */
    fammm_sex sex;          /**< As given, or as follows from being a parent. */
} fammm_pedigree_member;
FAMMM_API fammm_pedigree_member fammm_pedigree_get(const fammm_pedigree *pedigree, size_t i);

/** The matrices that a pedigree implies. */
typedef enum fammm_relationship {
    FAMMM_ADDITIVE = 0,  /**< A: twice the kinship. */
    FAMMM_DOMINANCE = 1, /**< D: the chance of sharing both alleles by descent. */
    FAMMM_X_LINKED = 2   /**< X: twice the X-linked kinship, so 2 on a male's diagonal. */
} fammm_relationship;

/** A relationship matrix over the members, with their IDs. A and X are implied by the pedigree
 * and take memory in proportion to its size, however many non-zeros they have.
 * @retval FAMMM_ERR_UNSUPPORTED  D is asked of a pedigree with inbreeding.
 * @retval FAMMM_ERR_PEDIGREE     X is asked, and somebody's sex is unknown. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_pedigree_matrix(const fammm_pedigree *pedigree,
                                                             fammm_relationship kind,
                                                             fammm_matrix **out, fammm_error *err);
/** The inbreeding coefficients.
 * @param[out] inbreeding  One for each member. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_pedigree_inbreeding(const fammm_pedigree *pedigree,
                                                                 double *inbreeding,
                                                                 fammm_error *err);

/** The tables of a pedigree. */
typedef enum fammm_pedigree_file {
    FAMMM_PEDIGREE_MEMBERS = 0,   /**< `id father mother sex mztwin`, after any `fam`. */
    FAMMM_PEDIGREE_INBREEDING = 1 /**< `id inbreeding`, and `fam` if IDs repeat across families. */
} fammm_pedigree_file;
/** Write one of them. The pedigree must have IDs. The caller commits @p output. */
FAMMM_API FAMMM_NODISCARD fammm_status fammm_pedigree_write(const fammm_pedigree *pedigree,
                                                            fammm_pedigree_file which,
                                                            fammm_output *output, fammm_error *err);

FAMMM_END_DECLS

#endif
