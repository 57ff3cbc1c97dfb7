/* Two open-addressed tables: by ID alone and, once an ID repeats, by family and ID. */
#include "core/ids.h"

#include "core/alloc.h"
#include "core/error.h"

#include <stdatomic.h>
#include <string.h>

typedef struct slot {
    uint32_t hash;
    uint32_t entry; /* position + 1; 0 is empty */
} slot;

typedef struct table {
    slot *slots;
    size_t mask, used;
} table;

struct fammm_ids {
    atomic_size_t references;
    bool with_families;
    size_t count, capacity;
    size_t *offset; /* of "id\0", followed by "family\0" if there are families */
    char *text;
    size_t text_used, text_capacity;
    table by_id;   /* the first holder of each ID */
    table by_pair; /* every holder of a repeated ID */
};

static uint32_t hash_text(uint32_t seed, const char *text)
{
    uint64_t hash = 0xCBF29CE484222325U ^ seed;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3U;
    return (uint32_t)((hash * 0x9E3779B97F4A7C15U) >> 32);
}

/* The slot that holds the key, or the empty one where it belongs. */
static slot *probe(const fammm_ids *ids, const table *in, uint32_t hash, const char *family,
                   const char *id)
{
    for (size_t at = hash & in->mask;; at = (at + 1) & in->mask) {
        slot *here = &in->slots[at];
        if (!here->entry ||
            (here->hash == hash && strcmp(fammm_ids_id(ids, here->entry - 1), id) == 0 &&
             (!family || strcmp(fammm_ids_family(ids, here->entry - 1), family) == 0)))
            return here;
    }
}

/* Keep the table under half full after `extra` more keys. */
static bool make_room(table *in, size_t extra)
{
    if (in->slots && 2 * (in->used + extra) <= in->mask)
        return true;
    const size_t mask = in->slots ? 2 * in->mask + 1 : 15;
    slot *slots = fammm_alloc(mask + 1, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; in->slots && i <= in->mask; i++) {
        if (!in->slots[i].entry)
            continue;
        size_t at = in->slots[i].hash & mask;
        while (slots[at].entry)
            at = (at + 1) & mask;
        slots[at] = in->slots[i];
    }
    fammm_free(in->slots);
    in->slots = slots;
    in->mask = mask;
    return true;
}

fammm_status fammm_ids_start(bool with_families, fammm_ids **out, fammm_error *err)
{
    fammm_ids *ids = fammm_alloc(1, sizeof *ids);
    *out = nullptr;
    if (!ids)
        return fammm_no_memory(err, "a list of IDs");
    atomic_init(&ids->references, 1);
    ids->with_families = with_families;
    if (!make_room(&ids->by_id, 0) || !make_room(&ids->by_pair, 0)) {
        fammm_ids_free(ids);
        return fammm_no_memory(err, "a list of IDs");
    }
    *out = ids;
    return FAMMM_OK;
}

static fammm_status append(fammm_ids *ids, const char *family, const char *id, fammm_error *err)
{
    const size_t id_size = strlen(id) + 1;
    const size_t family_size = ids->with_families ? strlen(family) + 1 : 0;
    if (ids->count >= INT32_MAX)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "more than %d distinct IDs", INT32_MAX);
    if (!fammm_reserve(&ids->offset, &ids->capacity, ids->count + 1, sizeof *ids->offset) ||
        !fammm_reserve(&ids->text, &ids->text_capacity, ids->text_used + id_size + family_size, 1))
        return fammm_no_memory(err, "a list of IDs");
    ids->offset[ids->count++] = ids->text_used;
    memcpy(ids->text + ids->text_used, id, id_size);
    if (family_size)
        memcpy(ids->text + ids->text_used + id_size, family, family_size);
    ids->text_used += id_size + family_size;
    return FAMMM_OK;
}

static void occupy(table *in, slot *place, uint32_t hash, size_t entry)
{
    in->used += !place->entry;
    *place = (slot){hash, (uint32_t)entry};
}

fammm_status fammm_ids_intern(fammm_ids *ids, const char *family, const char *id, int32_t *position,
                              fammm_error *err)
{
    if (!make_room(&ids->by_id, 1) || !make_room(&ids->by_pair, 2))
        return fammm_no_memory(err, "a list of IDs");
    const uint32_t hash = hash_text(0, id);
    slot *found = probe(ids, &ids->by_id, hash, nullptr, id);
    if (!found->entry) {
        FAMMM_TRY(append(ids, family, id, err));
        occupy(&ids->by_id, found, hash, ids->count);
    } else if (ids->with_families && strcmp(fammm_ids_family(ids, found->entry - 1), family) != 0) {
        const char *first_family = fammm_ids_family(ids, found->entry - 1);
        const uint32_t first_hash = hash_text(hash, first_family);
        occupy(&ids->by_pair, probe(ids, &ids->by_pair, first_hash, first_family, id), first_hash,
               found->entry);
        const uint32_t pair_hash = hash_text(hash, family);
        found = probe(ids, &ids->by_pair, pair_hash, family, id);
        if (!found->entry) {
            FAMMM_TRY(append(ids, family, id, err));
            occupy(&ids->by_pair, found, pair_hash, ids->count);
        }
    }
    *position = (int32_t)found->entry - 1;
    return FAMMM_OK;
}

int32_t fammm_ids_find(const fammm_ids *ids, const char *family, const char *id)
{
    const uint32_t hash = hash_text(0, id);
    const int32_t first = (int32_t)probe(ids, &ids->by_id, hash, nullptr, id)->entry - 1;
    if (first == FAMMM_ABSENT || !ids->with_families || (!family && !ids->by_pair.used))
        return first;
    const char *first_family = fammm_ids_family(ids, first);
    if (family && strcmp(family, first_family) == 0)
        return first;
    const char *sought = family ? family : first_family;
    const uint32_t entry = probe(ids, &ids->by_pair, hash_text(hash, sought), sought, id)->entry;
    if (family)
        return (int32_t)entry - 1;
    return entry ? FAMMM_AMBIGUOUS : first;
}

fammm_status fammm_ids_new(size_t n, const char *const *families, const char *const *ids,
                           fammm_ids **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    fammm_status status = fammm_ids_start(families != nullptr, out, err);
    for (size_t i = 0; status == FAMMM_OK && i < n; i++) {
        int32_t position = 0;
        if (!ids || !ids[i] || (families && !families[i]))
            status = fammm_fail(err, FAMMM_ERR_ARGUMENT, "ID %zu is NULL", i);
        else
            status = fammm_ids_intern(*out, families ? families[i] : "", ids[i], &position, err);
        if (status == FAMMM_OK && (size_t)position != i)
            status = fammm_fail(err, FAMMM_ERR_DATA, "'%s' is listed twice, at %d and %zu", ids[i],
                                position, i);
    }
    if (status != FAMMM_OK) {
        fammm_ids_free(*out);
        *out = nullptr;
    }
    return status;
}

fammm_ids *fammm_ids_retain(const fammm_ids *ids)
{
    fammm_ids *shared = (fammm_ids *)ids;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void fammm_ids_free(fammm_ids *ids)
{
    if (!ids || atomic_fetch_sub(&ids->references, 1) > 1)
        return;
    fammm_free(ids->offset);
    fammm_free(ids->text);
    fammm_free(ids->by_id.slots);
    fammm_free(ids->by_pair.slots);
    fammm_free(ids);
}

size_t fammm_ids_count(const fammm_ids *ids)
{
    return ids ? ids->count : 0;
}

const char *fammm_ids_id(const fammm_ids *ids, size_t i)
{
    return ids && i < ids->count ? ids->text + ids->offset[i] : nullptr;
}

const char *fammm_ids_family(const fammm_ids *ids, size_t i)
{
    const char *id = fammm_ids_id(ids, i);
    return id && ids->with_families ? id + strlen(id) + 1 : nullptr;
}

bool fammm_ids_has_families(const fammm_ids *ids)
{
    return ids->with_families;
}

bool fammm_ids_repeat(const fammm_ids *ids)
{
    return ids && ids->by_pair.used > 0;
}

static void append_examples(const fammm_ids *ids, bool with_families, fammm_error *err)
{
    for (size_t i = 0; i < ids->count && i < 3; i++)
        fammm_error_append(err, "%s'%.20s%s%.20s'", i ? ", " : "",
                           with_families ? fammm_ids_family(ids, i) : "", with_families ? " " : "",
                           fammm_ids_id(ids, i));
}

/* A VCF has one name for each sample, which PLINK makes by joining the family and the ID. */
static fammm_status match_joined(const fammm_ids *wanted, const fammm_ids *list,
                                 const char *list_name, int64_t *position, size_t *found,
                                 fammm_error *err)
{
    bool *taken = fammm_alloc(list->count, sizeof *taken);
    fammm_status status = taken ? FAMMM_OK : fammm_no_memory(err, "matching people");
    for (size_t i = 0; taken && status == FAMMM_OK && i < wanted->count; i++) {
        char *joined = fammm_format("%s_%s", fammm_ids_family(wanted, i), fammm_ids_id(wanted, i));
        position[i] = joined ? fammm_ids_find(list, nullptr, joined) : FAMMM_ABSENT;
        if (!joined)
            status = fammm_no_memory(err, "matching people");
        fammm_free(joined);
        if (position[i] == FAMMM_ABSENT)
            continue;
        if (taken[position[i]])
            status =
                fammm_fail(err, FAMMM_ERR_DATA, "'%s' in %s fits two pairs of a family and an ID",
                           fammm_ids_id(list, (size_t)position[i]), list_name);
        taken[position[i]] = true;
        ++*found;
    }
    fammm_free(taken);
    return status;
}

/* Files usually list people in one order, and the next few entries are cheaper to try than a hash
 * table that is out of cache. `position` holds the places of those before i. */
static int32_t find_in_order(const fammm_ids *wanted, size_t i, const fammm_ids *list,
                             const int64_t *position)
{
    constexpr int NEAR = 4;
    const char *id = fammm_ids_id(wanted, i), *family = fammm_ids_family(wanted, i);
    const bool in_order = i > 1 && (uint64_t)(position[i - 1] - position[i - 2]) <= NEAR;
    if (in_order && !fammm_ids_repeat(list) && !(family && list->with_families))
        for (int64_t at = position[i - 1] + 1;
             at <= position[i - 1] + NEAR && at < (int64_t)list->count; at++)
            if (strcmp(fammm_ids_id(list, at), id) == 0)
                return (int32_t)at;
    return fammm_ids_find(list, family, id);
}

fammm_status fammm_ids_match(const fammm_ids *wanted, const fammm_ids *list, const char *list_name,
                             int64_t *position, fammm_error *err)
{
    FAMMM_REQUIRE(wanted, list, list_name, position);
    size_t found = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        const char *id = fammm_ids_id(wanted, i);
        position[i] = find_in_order(wanted, i, list, position);
        if (position[i] == FAMMM_AMBIGUOUS)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "the ID '%s' repeats across families in %s: name the data's family "
                              "column with the family-ID option",
                              id, list_name);
        if (position[i] != FAMMM_ABSENT && !list->with_families && fammm_ids_repeat(wanted) &&
            fammm_ids_find(wanted, nullptr, id) == FAMMM_AMBIGUOUS)
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "the ID '%s' repeats across families, but %s names no families", id,
                              list_name);
        found += position[i] != FAMMM_ABSENT;
    }
    if (!found && wanted->with_families && !list->with_families)
        FAMMM_TRY(match_joined(wanted, list, list_name, position, &found, err));
    if (found || !wanted->count)
        return FAMMM_OK;
    const bool by_family = wanted->with_families && list->with_families;
    fammm_error_set(err, "no ID of the data (");
    append_examples(wanted, by_family, err);
    fammm_error_append(err, ") is among those (");
    append_examples(list, by_family, err);
    fammm_error_append(err, ") of %s", list_name);
    if (!wanted->with_families && !list->with_families && list->count &&
        strchr(fammm_ids_id(list, 0), '_'))
        fammm_error_append(err, "; if those are FAMILY_ID, set the family-ID option");
    return FAMMM_ERR_DATA;
}
