/* A study's rows and trait. */
#include "support/oracle.h"

#include <math.h>
#include <stdlib.h>

void *study_alloc(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

int study_seed_count(int usual)
{
    const char *asked = getenv("FAMMM_TEST_SEEDS");
    return asked ? (int)strtol(asked, nullptr, 10) : usual;
}

/* SplitMix64. */
double study_uniform(study *s, double low, double high)
{
    uint64_t z = s->random += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return low + (high - low) * ldexp((double)((z ^ (z >> 31)) >> 12) + 0.5, -52);
}

double study_normal(study *s)
{
    const double radius = sqrt(-2 * log(study_uniform(s, 0, 1)));
    return radius * cos(study_uniform(s, 0, 2 * M_PI));
}

/* Everybody chosen keeps one visit, and misses a fifth of the others. */
static void make_rows(study *s, const bool *has_rows)
{
    const int visits = study_kind_visits(s->kind);
    s->person = study_alloc(s->n_people * (size_t)visits, sizeof *s->person);
    s->visit = study_alloc(s->n_people * (size_t)visits, sizeof *s->visit);
    for (size_t person = 0; person < s->n_people; person++) {
        const int kept = (int)study_uniform(s, 0, visits);
        for (int visit = 0; has_rows[person] && visit < visits; visit++) {
            if (visit != kept && study_uniform(s, 0, 1) < 0.2)
                continue;
            const size_t place = (size_t)study_uniform(s, 0, (double)s->n + 1);
            s->person[s->n] = s->person[place];
            s->visit[s->n++] = s->visit[place];
            s->person[place] = (int64_t)person;
            s->visit[place] = visit;
        }
    }
}

static void make_covariates(study *s)
{
    const size_t n = s->n;
    s->p = 3;
    s->y = study_alloc(n, sizeof *s->y);
    s->x = study_alloc(n * s->p, sizeof *s->x);
    s->time = study_alloc(n, sizeof *s->time);
    s->sex = s->x + 2 * n;
    if (study_uniform(s, 0, 1) < 0.25)
        s->weights = study_alloc(n, sizeof *s->weights);
    for (size_t i = 0; i < n; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `visit` has all the rows */
        s->time[i] = (double)s->visit[i] + study_uniform(s, 0, 0.5);
        s->x[i] = 1.0;
        /* Were twins' ages to differ, beta could fit a lone pair exactly, and ML be unbounded. */
        const int64_t twin = s->twin[s->person[i]];
        s->x[i + n] = (double)(20 + (twin < 0 ? s->person[i] : twin) * 37 % 50 + s->visit[i]);
        s->sex[i] = s->is_male[s->person[i]];
        if (s->weights)
            s->weights[i] = study_uniform(s, 0.5, 2);
    }
}

/* All the rows of one person in each family, but for every fourth family. */
static void choose_probands(study *s)
{
    int64_t *chosen = study_alloc(s->n_people, sizeof *chosen);
    s->is_proband = study_alloc(s->n, sizeof *s->is_proband);
    for (size_t i = 0; i < s->n; i++)
        chosen[s->family[s->person[i]]] = s->person[i];
    for (size_t i = 0; i < s->n; i++) {
        const int64_t family = s->family[s->person[i]];
        s->is_proband[i] = family % 4 != 3 && chosen[family] == s->person[i];
    }
    free(chosen);
}

static bool covary(const study *s, size_t i, size_t j)
{
    for (const study_term *term = s->terms; term < s->terms + s->n_terms; term++)
        if (term->matrix ? term->matrix[term->level[j] + term->level[i] * term->n_levels] != 0
                         : term->level[i] == term->level[j])
            return true;
    return false;
}

static void move_probands_first(const study *s, size_t *first, const size_t *end)
{
    for (size_t *row = first; s->is_proband && row < end; row++) {
        if (s->is_proband[*row]) {
            const size_t displaced = *first;
            *first++ = *row;
            *row = displaced;
        }
    }
}

/* Breadth first; `order` is the queue, with the rows not yet reached behind it. */
static void find_blocks(study *s)
{
    s->start = study_alloc(s->n + 1, sizeof *s->start);
    s->order = study_alloc(s->n, sizeof *s->order);
    for (size_t i = 0; i < s->n; i++)
        s->order[i] = i;
    for (size_t head = 0, reached = 1; head < s->n; head++) {
        for (size_t k = reached; k < s->n; k++) {
            const size_t row = s->order[k];
            if (covary(s, s->order[head], row)) {
                s->order[k] = s->order[reached];
                s->order[reached++] = row;
            }
        }
        if (head + 1 == reached) {
            move_probands_first(s, s->order + s->start[s->n_blocks], s->order + reached);
            s->start[++s->n_blocks] = reached++;
        }
    }
}

void study_draw_trait(study *s)
{
    for (size_t i = 0; i < s->n; i++)
        s->y[i] = 5 + 0.02 * s->x[i + s->n] - 0.5 * s->sex[i];
    for (size_t b = 0; b < s->n_blocks; b++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `start` ends with the total */
        const size_t m = s->start[b + 1] - s->start[b], *rows = s->order + s->start[b];
        double *root = study_alloc(m * m, sizeof *root);
        oracle_block(s, s->truth, m, rows, root);
        oracle_cholesky(m, root);
        for (size_t k = 0; k < m; k++) {
            const double normal = study_normal(s);
            for (size_t r = k; r < m; r++)
                s->y[rows[r]] += root[k + r * m] * normal;
        }
        free(root);
    }
}

study *study_new(uint64_t seed, study_kind kind, size_t size)
{
    study *s = study_alloc(1, sizeof *s);
    s->seed = seed;
    s->random = seed * STUDY_KINDS + kind;
    s->kind = kind;
    const double largest = kind == STUDY_DENSE || kind == STUDY_CROSSED ? 150 : 1000;
    if (size == 0)
        size = (size_t)(30 * pow(largest / 30, pow(study_uniform(s, 0, 1), 2)));
    bool *has_rows = study_alloc(2 * size + 32, sizeof *has_rows);
    study_make_people(s, size, has_rows);
    make_rows(s, has_rows);
    free(has_rows);
    make_covariates(s);
    if (kind == STUDY_PROBANDS || kind == STUDY_PROBANDS_VISITS)
        choose_probands(s);
    study_make_model(s);
    find_blocks(s);
    study_draw_trait(s);
    return s;
}

void study_free(study *s)
{
    if (!s)
        return;
    void *owned[] = {s->father, s->mother, s->twin,  s->family,  s->household,    s->is_male,
                     s->person, s->visit,  s->time,  s->y,       s->relationship, s->other_matrix,
                     s->x,      s->start,  s->order, s->weights, s->is_proband};
    for (size_t k = 0; k < sizeof owned / sizeof *owned; k++)
        free(owned[k]);
    for (size_t t = 0; t < s->n_terms; t++) {
        free(s->terms[t].level);
        free(s->terms[t].z);
        free(s->terms[t].column);
    }
    free(s);
}

void study_column(const study *s, const double *dosage, const double *modifier, double *column)
{
    for (size_t i = 0; i < s->n; i++)
        column[i] = dosage[s->person[i]] * (modifier ? modifier[i] : 1.0);
}

void study_add_effect(study *s, const double *dosage, double effect)
{
    for (size_t i = 0; i < s->n; i++)
        s->y[i] += effect * dosage[s->person[i]];
}
