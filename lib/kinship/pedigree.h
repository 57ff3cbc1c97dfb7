/* A checked pedigree, and the two ways to build one. */
#ifndef FAMMM_KINSHIP_PEDIGREE_H
#define FAMMM_KINSHIP_PEDIGREE_H

#include "core/alloc.h"

#include <fammm/kinship.h>

/* A node is a genome: identical twins share one. Nodes come after their parents' nodes. */
struct fammm_pedigree {
    fammm_arena arena;
    size_t n, n_nodes;
    size_t n_unlisted;        /* the last members, who were named as parents but had no row */
    int32_t *father, *mother; /* members, or FAMMM_NO_PARENT */
    fammm_sex *sex;
    int32_t *node;   /* of each member */
    int32_t *member; /* the first of each node */
    fammm_ids *ids;
};

/* The node of a member, or FAMMM_NO_PARENT for that. */
static inline int32_t fammm_pedigree_node(const fammm_pedigree *pedigree, int32_t member)
{
    return member < 0 ? FAMMM_NO_PARENT : pedigree->node[member];
}

/* The arguments of fammm_pedigree_new. */
typedef struct fammm_pedigree_links {
    size_t n;
    const int64_t *father, *mother, *twin;
    const fammm_sex *sex;
    const fammm_ids *ids;
    const size_t *line; /* NULL, or each member's line for messages: 0 without one */
} fammm_pedigree_links;

FAMMM_NODISCARD fammm_status fammm_pedigree_link(const fammm_pedigree_links *links,
                                                 fammm_pedigree **out, fammm_error *err);

/* The arguments of fammm_pedigree_from_ids. */
typedef struct fammm_pedigree_rows {
    size_t count;
    const char *const *family, *const *id, *const *father, *const *mother, *const *twin;
    const fammm_sex *sex;
    const size_t *line; /* NULL, or each row's */
    /* PLINK's rules: a parent without a row is of the child's family, and 0 is never a parent. */
    bool is_plink;
} fammm_pedigree_rows;

FAMMM_NODISCARD fammm_status fammm_pedigree_resolve(const fammm_pedigree_rows *rows,
                                                    fammm_pedigree **out, fammm_error *err);

/* Continue a message with "'p7'", "'7' of family 'f2'" or "individual 6". */
void fammm_append_person(const fammm_ids *ids, size_t i, fammm_error *err);

#endif
