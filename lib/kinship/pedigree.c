/* Checking a pedigree, merging its identical twins and putting parents first. */
#include "kinship/pedigree.h"

#include "core/error.h"
#include "core/ids.h"
#include "core/union_find.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void fammm_append_person(const fammm_ids *ids, size_t i, fammm_error *err)
{
    if (!ids)
        fammm_error_append(err, "individual %zu", i);
    else if (fammm_ids_repeat(ids))
        fammm_error_append(err, "'%s' of family '%s'", fammm_ids_id(ids, i),
                           fammm_ids_family(ids, i));
    else
        fammm_error_append(err, "'%s'", fammm_ids_id(ids, i));
}

static void append_member(const fammm_pedigree_links *links, size_t i, const char *then,
                          fammm_error *err)
{
    fammm_append_person(links->ids, i, err);
    if (links->line && links->line[i])
        fammm_error_append(err, " (line %zu)", links->line[i]);
    fammm_error_append(err, "%s", then);
}

/* The message is: before, member i, between, member j, after. */
static fammm_status blame_two(const fammm_pedigree_links *links, const char *before, size_t i,
                              const char *between, size_t j, const char *after, fammm_error *err)
{
    fammm_error_set(err, "%s", before);
    append_member(links, i, between, err);
    append_member(links, j, after, err);
    return FAMMM_ERR_PEDIGREE;
}

static fammm_status copy_parents(size_t n, const int64_t *given, const char *role, int32_t *parent,
                                 fammm_error *err)
{
    for (size_t i = 0; i < n; i++) {
        if (given[i] < FAMMM_NO_PARENT || given[i] >= (int64_t)n)
            return fammm_fail(err, FAMMM_ERR_PEDIGREE,
                              "individual %zu has %s %" PRId64
                              ", but the pedigree has only %zu members",
                              i, role, given[i], n);
        parent[i] = (int32_t)given[i];
    }
    return FAMMM_OK;
}

static fammm_status blame_role(const fammm_pedigree_links *links, int32_t parent, size_t child,
                               fammm_sex role, fammm_error *err)
{
    if (links->sex && links->sex[parent] != FAMMM_SEX_UNKNOWN)
        return blame_two(links, "", parent,
                         role == FAMMM_SEX_MALE ? " is female, but the father of "
                                                : " is male, but the mother of ",
                         child, "", err);
    size_t other = 0;
    while (links->father[other] != parent)
        other++;
    (void)blame_two(links, "", parent, " is both the father of ", other, " and the mother of ",
                    err);
    append_member(links, child, "", err);
    return FAMMM_ERR_PEDIGREE;
}

static fammm_status assign_sexes(const fammm_pedigree_links *links, fammm_pedigree *pedigree,
                                 fammm_error *err)
{
    for (size_t i = 0; links->sex && i < links->n; i++) {
        if ((unsigned)links->sex[i] > FAMMM_SEX_FEMALE)
            return fammm_fail(err, FAMMM_ERR_ARGUMENT, "individual %zu has the sex code %d", i,
                              (int)links->sex[i]);
        pedigree->sex[i] = links->sex[i];
    }
    for (fammm_sex role = FAMMM_SEX_MALE; role <= FAMMM_SEX_FEMALE; role++) {
        const int32_t *parent = role == FAMMM_SEX_MALE ? pedigree->father : pedigree->mother;
        for (size_t i = 0; i < links->n; i++) {
            if (parent[i] == FAMMM_NO_PARENT)
                continue;
            if (pedigree->sex[parent[i]] != FAMMM_SEX_UNKNOWN && pedigree->sex[parent[i]] != role)
                return blame_role(links, parent[i], i, role, err);
            pedigree->sex[parent[i]] = role;
        }
    }
    return FAMMM_OK;
}

typedef struct twin_entry {
    int64_t group;
    int32_t member;
} twin_entry;

static int compare_twins(const void *left, const void *right)
{
    const twin_entry *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->member - b->member;
}

/* Identical twins have one sex, which is known if any of theirs is. */
static fammm_status share_sexes(const fammm_pedigree_links *links, const int32_t *first,
                                fammm_sex *sex, fammm_error *err)
{
    for (size_t i = 0; i < links->n; i++) {
        if (sex[first[i]] == FAMMM_SEX_UNKNOWN)
            sex[first[i]] = sex[i];
        if (sex[i] != FAMMM_SEX_UNKNOWN && sex[i] != sex[first[i]])
            return blame_two(links, "the identical twins ", first[i], " and ", i, " differ in sex",
                             err);
    }
    for (size_t i = 0; i < links->n; i++)
        sex[i] = sex[first[i]];
    return FAMMM_OK;
}

/* Give each member the first of its identical twins, or itself. */
static fammm_status merge_twins(const fammm_pedigree_links *links, int32_t *first, fammm_error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < links->n; i++) {
        first[i] = (int32_t)i;
        count += links->twin && links->twin[i];
    }
    if (!count)
        return FAMMM_OK;
    twin_entry *twins = fammm_alloc(count, sizeof *twins);
    if (!twins)
        return fammm_no_memory(err, "a pedigree's twins");
    for (size_t i = 0, k = 0; i < links->n; i++)
        if (links->twin[i])
            twins[k++] = (twin_entry){links->twin[i], (int32_t)i};
    qsort(twins, count, sizeof *twins, compare_twins);
    for (size_t k = 1; k < count; k++)
        if (twins[k].group == twins[k - 1].group)
            first[twins[k].member] = first[twins[k - 1].member];
    fammm_free(twins);
    for (size_t i = 0; i < links->n; i++)
        if (links->father[i] != links->father[first[i]] ||
            links->mother[i] != links->mother[first[i]])
            return blame_two(links, "the identical twins ", first[i], " and ", i,
                             " have different parents", err);
    return FAMMM_OK;
}

/* Each member of the path is a child of the next, and the last is a child of `ancestor`. */
static fammm_status blame_cycle(const fammm_pedigree_links *links, const int32_t *path,
                                size_t depth, int32_t ancestor, fammm_error *err)
{
    size_t k = 0;
    while (path[k] != ancestor)
        k++;
    fammm_error_set(err, "the pedigree has a cycle, which makes somebody their own ancestor: ");
    for (; k < depth; k++)
        append_member(links, path[k], " is a child of ", err);
    fammm_append_person(links->ids, ancestor, err);
    return FAMMM_ERR_PEDIGREE;
}

static constexpr int UNSEEN = -1;
static constexpr int ON_PATH = -2;

/* Depth first, so that a file that has parents first keeps its order. */
static fammm_status number_nodes(const fammm_pedigree_links *links, const int32_t *first,
                                 int32_t *path, fammm_pedigree *pedigree, fammm_error *err)
{
    int32_t *node = pedigree->node;
    for (size_t i = 0; i < links->n; i++)
        node[i] = UNSEEN;
    for (size_t i = 0; i < links->n; i++) {
        size_t depth = 0;
        if (node[first[i]] == UNSEEN)
            path[depth++] = first[i];
        while (depth) {
            const int32_t here = path[depth - 1];
            int32_t parent = pedigree->father[here];
            node[here] = ON_PATH;
            if (parent < 0 || node[first[parent]] >= 0)
                parent = pedigree->mother[here];
            if (parent < 0 || node[first[parent]] >= 0) {
                node[here] = (int32_t)pedigree->n_nodes;
                pedigree->member[pedigree->n_nodes++] = path[--depth];
            } else if (node[first[parent]] == ON_PATH) {
                return blame_cycle(links, path, depth, first[parent], err);
            } else {
                path[depth++] = first[parent];
            }
        }
        node[i] = node[first[i]];
    }
    return FAMMM_OK;
}

/* Whether parents are on average too far from their children for families to be together. */
static bool is_scattered(const fammm_pedigree *pedigree)
{
    const uint64_t far = 256;
    uint64_t distance = 0;
    for (size_t i = 0; i < pedigree->n; i++) {
        const size_t mother = pedigree->mother[i] < 0 ? i : (size_t)pedigree->mother[i];
        distance += (uint64_t)(pedigree->node[i] - pedigree->node[mother]);
    }
    return distance > far * pedigree->n;
}

/* Renumber the nodes so that each family's are consecutive, and otherwise as they were. The arrays
 * are scratch. */
static void gather_families(fammm_pedigree *pedigree, int32_t *family, int32_t *next)
{
    const size_t n = pedigree->n_nodes;
    fammm_union_start(n, family);
    for (int32_t j = 0; (size_t)j < n; j++) {
        const int32_t i = pedigree->member[j];
        if (pedigree->father[i] >= 0)
            fammm_union_join(family, j, pedigree->node[pedigree->father[i]]);
        if (pedigree->mother[i] >= 0)
            fammm_union_join(family, j, pedigree->node[pedigree->mother[i]]);
    }
    const size_t families = fammm_union_label(n, family);
    memset(next, 0, (families + 1) * sizeof *next);
    for (size_t j = 0; j < n; j++)
        next[family[j] + 1]++;
    for (size_t f = 0; f < families; f++)
        next[f + 1] += next[f];
    int32_t *renumbered = family;
    for (size_t j = 0; j < n; j++)
        renumbered[j] = next[family[j]]++;
    for (size_t i = pedigree->n; i-- > 0;) {
        pedigree->node[i] = renumbered[pedigree->node[i]];
        pedigree->member[pedigree->node[i]] = (int32_t)i;
    }
}

static fammm_status build(const fammm_pedigree_links *links, fammm_arena *scratch,
                          fammm_pedigree *pedigree, fammm_error *err)
{
    const size_t n = links->n;
    pedigree->n = n;
    pedigree->ids = fammm_ids_retain(links->ids);
    pedigree->father = FAMMM_NEW(&pedigree->arena, int32_t, n);
    pedigree->mother = FAMMM_NEW(&pedigree->arena, int32_t, n);
    pedigree->sex = FAMMM_NEW(&pedigree->arena, fammm_sex, n);
    pedigree->node = FAMMM_NEW(&pedigree->arena, int32_t, n);
    pedigree->member = FAMMM_NEW(&pedigree->arena, int32_t, n);
    int32_t *first = FAMMM_NEW(scratch, int32_t, n), *path = FAMMM_NEW(scratch, int32_t, n + 1);
    if (pedigree->arena.failed || scratch->failed)
        return fammm_no_memory(err, "a pedigree");
    FAMMM_TRY(copy_parents(n, links->father, "father", pedigree->father, err));
    FAMMM_TRY(copy_parents(n, links->mother, "mother", pedigree->mother, err));
    FAMMM_TRY(merge_twins(links, first, err));
    FAMMM_TRY(number_nodes(links, first, path, pedigree, err));
    FAMMM_TRY(assign_sexes(links, pedigree, err));
    FAMMM_TRY(share_sexes(links, first, pedigree->sex, err));
    if (is_scattered(pedigree))
        gather_families(pedigree, first, path);
    return FAMMM_OK;
}

fammm_status fammm_pedigree_link(const fammm_pedigree_links *links, fammm_pedigree **out,
                                 fammm_error *err)
{
    *out = nullptr;
    if (links->n > INT32_MAX / 2)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "a pedigree has at most %d members", INT32_MAX / 2);
    if (links->ids && fammm_ids_count(links->ids) != links->n)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the pedigree has %zu members but %zu IDs",
                          links->n, fammm_ids_count(links->ids));
    fammm_pedigree *pedigree = fammm_alloc(1, sizeof *pedigree);
    if (!pedigree)
        return fammm_no_memory(err, "a pedigree");
    fammm_arena scratch = {};
    const fammm_status status = build(links, &scratch, pedigree, err);
    fammm_arena_release(&scratch);
    if (status == FAMMM_OK)
        *out = pedigree;
    else
        fammm_pedigree_free(pedigree);
    return status;
}

fammm_status fammm_pedigree_new(size_t n, const int64_t *father, const int64_t *mother,
                                const fammm_sex *sex, const int64_t *twin, const fammm_ids *ids,
                                fammm_pedigree **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(father, mother);
    const fammm_pedigree_links links = {n, father, mother, twin, sex, ids, nullptr};
    return fammm_pedigree_link(&links, out, err);
}

void fammm_pedigree_free(fammm_pedigree *pedigree)
{
    if (!pedigree)
        return;
    fammm_ids_free(pedigree->ids);
    fammm_arena_release(&pedigree->arena);
    fammm_free(pedigree);
}

fammm_pedigree_info fammm_pedigree_inspect(const fammm_pedigree *pedigree)
{
    if (!pedigree)
        return (fammm_pedigree_info){};
    return (fammm_pedigree_info){pedigree->n, pedigree->n_unlisted, pedigree->ids,
                                 fammm_ids_repeat(pedigree->ids)};
}

fammm_pedigree_member fammm_pedigree_get(const fammm_pedigree *pedigree, size_t i)
{
    if (!pedigree || i >= pedigree->n)
        return (fammm_pedigree_member){FAMMM_NO_PARENT, FAMMM_NO_PARENT, FAMMM_ABSENT,
                                       FAMMM_SEX_UNKNOWN};
    return (fammm_pedigree_member){pedigree->father[i], pedigree->mother[i],
                                   pedigree->member[pedigree->node[i]], pedigree->sex[i]};
}
