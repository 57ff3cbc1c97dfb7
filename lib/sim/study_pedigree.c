/* A study's pedigree: grown from founders, or copied from the host's. */
#include "core/error.h"
#include "core/ids.h"
#include "core/memory.h"
#include "core/print.h"
#include "sim/study.h"

static constexpr int MOST_CHILDREN = 5;
static constexpr int MOST_ROWS = 100000000;
static constexpr int BYTES_PER_ROW = 300; /* of the pedigree, the IDs and the table together */

typedef struct people {
    size_t n;
    int64_t *father, *mother, *twin;
    fammm_sex *sex;
    fammm_random random;
} people;

static fammm_sex draw_sex(people *p)
{
    return fammm_random_below(&p->random, 2) ? FAMMM_SEX_MALE : FAMMM_SEX_FEMALE;
}

static int64_t add_person(people *p, int64_t father, int64_t mother, fammm_sex sex)
{
    p->father[p->n] = father;
    p->mother[p->n] = mother;
    p->sex[p->n] = sex;
    return (int64_t)p->n++;
}

/* Marry somebody to a new founder, and give them children while there is room before `end`. */
static void add_household(people *p, int64_t person, size_t end, double twin_rate)
{
    const bool is_male = p->sex[person] == FAMMM_SEX_MALE;
    const int64_t spouse = add_person(p, FAMMM_NO_PARENT, FAMMM_NO_PARENT,
                                      is_male ? FAMMM_SEX_FEMALE : FAMMM_SEX_MALE);
    const int64_t father = is_male ? person : spouse, mother = is_male ? spouse : person;
    /* One place left over would make a spouse without children, so it goes to a child. */
    for (uint64_t births = 1 + fammm_random_below(&p->random, MOST_CHILDREN);
         p->n < end && (births || p->n + 1 == end); births -= births > 0) {
        const int64_t child = add_person(p, father, mother, draw_sex(p));
        if (p->n < end && fammm_random_uniform(&p->random) < twin_rate)
            p->twin[add_person(p, father, mother, p->sex[child])] = p->twin[child] = child;
    }
}

/* The founder marries first, and then the descendants in order of birth. */
static void grow_family(people *p, size_t size, double twin_rate)
{
    const size_t end = p->n + size;
    const int64_t founder = add_person(p, FAMMM_NO_PARENT, FAMMM_NO_PARENT, draw_sex(p));
    for (int64_t person = founder; p->n < end; person++)
        if (person == founder || p->father[person] != FAMMM_NO_PARENT)
            add_household(p, person, end, twin_rate);
}

static void copy_members(const fammm_pedigree *given, people *p)
{
    for (size_t i = 0; i < given->n; i++) {
        const size_t first_twin = given->member[given->node[i]];
        fammm_sex sex = first_twin < i ? p->sex[first_twin] : given->sex[i];
        if (sex == FAMMM_SEX_UNKNOWN)
            sex = draw_sex(p);
        p->twin[add_person(p, given->father[i], given->mother[i], sex)] = given->node[i] + 1;
    }
}

/* p1, p2, ..., in the families f1, f2, ... unless `family_size` is 0. */
static fammm_status name_members(size_t n, size_t family_size, fammm_ids **ids, fammm_error *err)
{
    FAMMM_TRY(fammm_ids_start(family_size > 0, ids, err));
    for (size_t i = 0; i < n; i++) {
        char id[FAMMM_NUMBER_ROOM + 1] = "p", family[FAMMM_NUMBER_ROOM + 1] = "f";
        int32_t position;
        fammm_print_integer(id + 1, (int64_t)i + 1);
        fammm_print_integer(family + 1, family_size ? (int64_t)(i / family_size) + 1 : 0);
        FAMMM_TRY(fammm_ids_intern(*ids, family, id, &position, err));
    }
    return FAMMM_OK;
}

static fammm_status check_size(size_t n, double visits, fammm_error *err)
{
    const double rows = (double)n * visits;
    if (!n)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the pedigree of a study has no members");
    if (rows > MOST_ROWS)
        return fammm_fail(err, FAMMM_ERR_LIMIT,
                          "%zu people with %g visits exceed the limit of %d rows", n, visits,
                          MOST_ROWS);
    return fammm_memory_require(rows * BYTES_PER_ROW, 0, err, "a study of %zu people", n);
}

fammm_status fammm_study_make_pedigree(const fammm_pedigree *given, fammm_study *study,
                                       fammm_error *err)
{
    const double *setting = study->options.value;
    const size_t size = given ? 0 : (size_t)setting[FAMMM_STUDY_FAMILY_SIZE];
    const size_t n = given ? given->n : size * (size_t)setting[FAMMM_STUDY_FAMILIES];
    FAMMM_TRY(check_size(n, setting[FAMMM_STUDY_VISITS], err));
    fammm_arena arena = {};
    people p = {.random = fammm_study_random(study->seed, FAMMM_DRAW_PEDIGREE, 0)};
    p.father = FAMMM_NEW(&arena, int64_t, n);
    p.mother = FAMMM_NEW(&arena, int64_t, n);
    p.twin = FAMMM_NEW(&arena, int64_t, n);
    p.sex = FAMMM_NEW(&arena, fammm_sex, n);
    fammm_ids *ids = given ? fammm_ids_retain(given->ids) : nullptr;
    fammm_status status = arena.failed ? fammm_no_memory(err, "a pedigree") : FAMMM_OK;
    if (status == FAMMM_OK && !ids)
        status = name_members(n, size, &ids, err);
    if (status == FAMMM_OK) {
        if (given)
            copy_members(given, &p);
        while (p.n < n)
            grow_family(&p, size, setting[FAMMM_STUDY_TWIN_RATE]);
        status =
            fammm_pedigree_new(n, p.father, p.mother, p.sex, p.twin, ids, &study->pedigree, err);
    }
    fammm_ids_free(ids);
    fammm_arena_release(&arena);
    return status;
}
