/* A study's pedigree, its tabular kinship, and genes dropped through it. */
#include "support/study.h"

#include <math.h>
#include <stdlib.h>

static bool chance(study *s, double p)
{
    return study_uniform(s, 0, 1) < p;
}

static int64_t add_person(study *s, int64_t family, int64_t father, int64_t mother, bool is_male)
{
    const int64_t i = (int64_t)s->n_people++;
    s->father[i] = father;
    s->mother[i] = mother;
    s->twin[i] = -1;
    s->family[i] = family;
    s->household[i] = i;
    s->is_male[i] = is_male;
    return i;
}

/* Two to four children, of whom the second may be the first's identical twin. */
static void add_children(study *s, int64_t family, int64_t father, int64_t mother)
{
    const int count = (int)study_uniform(s, 2, 5);
    for (int k = 0; k < count; k++) {
        const int64_t child = add_person(s, family, father, mother, chance(s, 0.5));
        if (k == 1 && chance(s, 0.2) && study_kind_has_twins(s->kind)) {
            s->twin[child] = child - 1;
            s->is_male[child] = s->is_male[child - 1];
        }
        if (mother >= 0 && chance(s, 0.6))
            s->household[child] = s->household[mother];
    }
}

/* The person has children with a sibling, with somebody unknown, or with a newcomer. */
static void add_marriage(study *s, int64_t person, int64_t sibling)
{
    const int64_t family = s->family[person];
    int64_t mate = -1;
    if (s->is_male[person] != s->is_male[sibling] && chance(s, 0.3))
        mate = sibling;
    else if (chance(s, 0.8))
        mate = add_person(s, family, -1, -1, !s->is_male[person]);
    add_children(s, family, s->is_male[person] ? person : mate, s->is_male[person] ? mate : person);
}

/* One loner, or two or three generations of at most 16 people. */
static void add_family(study *s, int64_t family)
{
    const int64_t father = add_person(s, family, -1, -1, true);
    if (chance(s, 0.15))
        return;
    const int64_t mother = add_person(s, family, -1, -1, false), eldest = mother + 1;
    s->household[mother] = father;
    add_children(s, family, father, mother);
    if (chance(s, 0.5))
        add_marriage(s, eldest, eldest + 1);
    if (chance(s, 0.4))
        add_marriage(s, eldest + 1, eldest);
    if (family % 2 && chance(s, 0.4)) /* the youngest lodges with the family before */
        s->household[s->n_people - 1] = s->household[father - 1];
}

static void tabulate_relationship(study *s)
{
    const size_t n = s->n_people;
    double *a = s->relationship = study_alloc(n * n, sizeof *a);
    for (size_t i = 0, first = 0; i < n; i++) {
        const int64_t father = s->father[i], mother = s->mother[i], twin = s->twin[i];
        if (s->family[i] != s->family[first])
            first = i;
        for (size_t j = first; j < i; j++) {
            const double parents =
                (father < 0 ? 0 : a[j + father * n]) + (mother < 0 ? 0 : a[j + mother * n]);
            a[i + j * n] = a[j + i * n] = twin < 0 ? parents / 2 : a[j + twin * n];
        }
        a[i + i * n] = 1 + (father < 0 || mother < 0 ? 0 : a[father + mother * n] / 2);
    }
}

void study_make_people(study *s, size_t size, bool *has_rows)
{
    const size_t room = 2 * size + 32;
    s->father = study_alloc(room, sizeof *s->father);
    s->mother = study_alloc(room, sizeof *s->mother);
    s->twin = study_alloc(room, sizeof *s->twin);
    s->family = study_alloc(room, sizeof *s->family);
    s->household = study_alloc(room, sizeof *s->household);
    s->is_male = study_alloc(room, sizeof *s->is_male);
    size_t chosen = 0;
    for (int64_t family = 0; chosen < size; family++) {
        size_t i = s->n_people;
        for (add_family(s, family); i < s->n_people; i++) {
            has_rows[i] = chosen < size && (2 * chosen < i || chance(s, 0.88));
            chosen += has_rows[i];
        }
    }
    tabulate_relationship(s);
}

/* The founder allele in each of everybody's two places, to release with free(). */
static size_t *drop_alleles(study *s)
{
    size_t *allele = study_alloc(2 * s->n_people, sizeof *allele);
    for (size_t place = 0; place < 2 * s->n_people; place++) {
        const size_t i = place / 2;
        const int64_t parent = place % 2 ? s->mother[i] : s->father[i];
        if (s->twin[i] >= 0)
            allele[place] = allele[2 * (size_t)s->twin[i] + place % 2];
        else
            allele[place] = parent < 0 ? place : allele[2 * parent + chance(s, 0.5)];
    }
    return allele;
}

void study_genotype(study *s, double frequency, double *dosage)
{
    size_t *allele = drop_alleles(s);
    bool *carries = study_alloc(2 * s->n_people, sizeof *carries);
    for (size_t place = 0; place < 2 * s->n_people; place++)
        carries[place] = chance(s, frequency);
    for (size_t i = 0; i < s->n_people; i++)
        dosage[i] = carries[allele[2 * i]] + carries[allele[2 * i + 1]];
    free(allele);
    free(carries);
}

void study_variant(study *s, double *dosage)
{
    for (;;) {
        study_genotype(s, 0.005 * pow(100, study_uniform(s, 0, 1)), dosage);
        for (size_t i = 1; i < s->n; i++)
            if (dosage[s->person[i]] != dosage[s->person[0]])
                return;
    }
}

void study_make_sharing(study *s)
{
    const size_t n = s->n_people;
    size_t *allele = drop_alleles(s);
    s->other_matrix = study_alloc(n * n, sizeof *s->other_matrix);
    for (size_t b = 0; b < 2 * n; b++)
        for (size_t a = 0; a < 2 * n; a++)
            s->other_matrix[a / 2 + b / 2 * n] += allele[a] == allele[b] ? 0.5 : 0.0;
    free(allele);
}

void study_make_grm(study *s)
{
    const size_t n = s->n_people, n_loci = 200;
    double *dosage = study_alloc(n, sizeof *dosage);
    s->other_matrix = study_alloc(n * n, sizeof *s->other_matrix);
    for (size_t locus = 0; locus < n_loci; locus++) {
        study_genotype(s, 0.5, dosage);
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < n; i++)
                s->other_matrix[i + j * n] +=
                    2 * (dosage[i] - 1) * (dosage[j] - 1) / (double)n_loci;
    }
    free(dosage);
}
