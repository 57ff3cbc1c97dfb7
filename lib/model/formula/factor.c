/* Factors over the rows in use. Levels are always sorted, so the order of rows changes nothing. */
#include "core/cell.h"
#include "model/formula/frame.h"

#include <stdlib.h>

typedef struct entry {
    uint64_t key; /* decides most comparisons */
    const char *label, *family;
    int32_t level;
} entry;

/* Labels that are all numbers sort by value. */
typedef struct labelling {
    bool as_levels;
    const fammm_ids *order; /* a host's, which overrides all else; or NULL */
} labelling;

/* Other labels sort by length, then bytewise, which keeps p9 before p10. */
static const labelling AS_GROUPS = {.as_levels = false};
/* Other labels sort bytewise; where all are plain numbers, equal ones merge. */
static const labelling AS_LEVELS = {.as_levels = true};

static int compare(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    const int order = strcmp(a->label, b->label);
    return order || !a->family ? order : strcmp(a->family, b->family);
}

static uint64_t number_key(double value)
{
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

static uint64_t text_key(const char *text)
{
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++)
        key = key << 8 | (*text ? (unsigned char)*text++ : 0);
    return key;
}

static uint64_t group_key(const char *text)
{
    return (uint64_t)strnlen(text, UINT8_MAX) << 56 | text_key(text) >> 8;
}

/* Not a code such as 007, nor too long for a double to tell from its neighbours. */
static bool is_plain(const char *number)
{
    const size_t whole = strspn(number, "0123456789");
    return whole < 16 && (whole < 2 || *number != '0');
}

/* Gives whether every label is a plain number. */
static bool make_keys(size_t count, entry *entries, labelling how)
{
    if (how.order) {
        for (size_t l = 0; l < count; l++)
            entries[l].key = (uint64_t)fammm_ids_find(how.order, nullptr, entries[l].label);
        return false;
    }
    bool numeric = true, plain = true;
    for (size_t l = 0; numeric && l < count; l++) {
        double value = 0.0;
        numeric = fammm_cell_number(entries[l].label, &value);
        plain &= how.as_levels && is_plain(entries[l].label);
        entries[l].key = number_key(value);
    }
    for (size_t l = 0; !numeric && l < count; l++)
        entries[l].key = (how.as_levels ? text_key : group_key)(entries[l].label);
    return numeric && plain;
}

/* Replace `rank`, nonzero for the labels to keep, by their places in a sorted list, which
 * replaces `labels` unless they are all kept and in order. */
static fammm_status sort_labels(fammm_frame *frame, labelling how, entry *entries, int32_t *rank,
                                const fammm_ids **labels)
{
    const fammm_ids *given = *labels;
    size_t count = 0;
    for (size_t l = 0; l < fammm_ids_count(given); l++)
        if (rank[l])
            entries[count++] =
                (entry){0, fammm_ids_id(given, l), fammm_ids_family(given, l), (int32_t)l};
    const bool reprint = make_keys(count, entries, how);
    bool in_order = true;
    for (size_t l = 0; in_order && l < count; l++) {
        in_order = !l || compare(&entries[l - 1], &entries[l]) < 0;
        rank[entries[l].level] = (int32_t)l;
    }
    if (in_order && !reprint && count == fammm_ids_count(given))
        return FAMMM_OK;
    if (!in_order)
        qsort(entries, count, sizeof *entries, compare);
    fammm_ids *sorted;
    FAMMM_TRY(fammm_frame_list(frame, fammm_ids_has_families(given), &sorted));
    *labels = sorted;
    for (const entry *e = entries; e < entries + count; e++) {
        char text[FAMMM_NUMBER_ROOM];
        double value;
        const char *label = e->label;
        if (reprint && fammm_cell_number(label, &value))
            label = fammm_cell_print(value, text);
        FAMMM_TRY(fammm_ids_intern(sorted, e->family, label, &rank[e->level], frame->err));
    }
    return FAMMM_OK;
}

/* `rows` picks the rows in use from `level`, or is NULL if it holds just those. The levels of its
 * first `all` entries are kept, in use or not. */
static fammm_status make_factor(fammm_frame *frame, const int32_t *level, const int32_t *rows,
                                const fammm_ids *labels, labelling how, size_t all,
                                fammm_factor *out)
{
    int32_t *rank = FAMMM_NEW(&frame->arena, int32_t, fammm_ids_count(labels));
    out->level = FAMMM_NEW(&frame->arena, int64_t, frame->n);
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < all; i++)
        if (level[i] >= 0)
            rank[level[i]] = 1;
    for (size_t i = 0; i < frame->n; i++) {
        out->level[i] = rows ? level[rows[i]] : level[i];
        rank[out->level[i]] = 1;
    }
    entry *entries = fammm_alloc(fammm_ids_count(labels), sizeof *entries);
    const fammm_status status =
        entries ? sort_labels(frame, how, entries, rank, &labels) : fammm_frame_no_memory(frame);
    fammm_free(entries);
    FAMMM_TRY(status);
    for (size_t i = 0; i < frame->n; i++)
        out->level[i] = rank[out->level[i]];
    out->labels = labels;
    out->count = fammm_ids_count(labels);
    return FAMMM_OK;
}

/* Such a word is seldom meant as a level, and "?" or "-" would even sort first, as the reference.
 */
static fammm_status note_placeholders(fammm_frame *frame, const char *name,
                                      const fammm_factor *factor)
{
    static const char *const WORDS[] = {"?",       "-",       "--",      "*",
                                        "unknown", "Unknown", "missing", "Missing"};
    for (size_t k = 0; k < sizeof WORDS / sizeof *WORDS; k++)
        if (fammm_ids_find(factor->labels, nullptr, WORDS[k]) != FAMMM_ABSENT)
            FAMMM_TRY(fammm_frame_note(
                frame, "'%s' was taken as a level of '%s', and not as a missing value", WORDS[k],
                name));
    return FAMMM_OK;
}

/* SOLAR writes the household 0 for people who have none. */
static fammm_status note_group_zero(fammm_frame *frame, const char *name,
                                    const fammm_factor *groups)
{
    constexpr int MANY_GROUPS = 10;
    constexpr int TIMES_THE_MEAN = 3;
    const int32_t zero = fammm_ids_find(groups->labels, nullptr, "0");
    size_t rows = 0;
    for (size_t i = 0; zero >= 0 && i < frame->n; i++)
        rows += groups->level[i] == zero;
    if (groups->count < MANY_GROUPS || rows * groups->count <= TIMES_THE_MEAN * frame->n)
        return FAMMM_OK;
    return fammm_frame_note(frame,
                            "the %zu rows whose '%s' is 0 were taken as one group; if 0 means "
                            "none, give each person a group of their own",
                            rows, name);
}

fammm_status fammm_frame_groups(fammm_frame *frame, fammm_input *input, fammm_factor *out)
{
    if (!input->groups.labels) {
        FAMMM_TRY(make_factor(frame, input->level, frame->rows, input->labels, AS_GROUPS, 0,
                              &input->groups));
        FAMMM_TRY(note_placeholders(frame, input->column->name, &input->groups));
        FAMMM_TRY(note_group_zero(frame, input->column->name, &input->groups));
    }
    *out = input->groups;
    return FAMMM_OK;
}

static fammm_status note_lookalikes(fammm_frame *frame, const char *name,
                                    const fammm_factor *factor)
{
    constexpr int MAX_COMPARED = 200;
    for (size_t a = 0; factor->count <= MAX_COMPARED && a < factor->count; a++)
        for (size_t b = a + 1; b < factor->count; b++)
            if (fammm_same_word(fammm_ids_id(factor->labels, a), fammm_ids_id(factor->labels, b)))
                return fammm_frame_note(
                    frame, "'%s' and '%s' are different levels of '%s', though only in letter case",
                    fammm_ids_id(factor->labels, a), fammm_ids_id(factor->labels, b), name);
    return FAMMM_OK;
}

fammm_status fammm_frame_factor(fammm_frame *frame, const fammm_input *input, bool all,
                                fammm_factor *out)
{
    const labelling how = {.as_levels = true, .order = input->column->levels};
    FAMMM_TRY(make_factor(frame, input->level, frame->rows, input->labels, how,
                          all ? frame->table->n_rows : 0, out));
    FAMMM_TRY(note_placeholders(frame, input->column->name, out));
    return note_lookalikes(frame, input->column->name, out);
}

fammm_status fammm_frame_factor_of(fammm_frame *frame, const double *values, bool is_logical,
                                   fammm_factor *out)
{
    fammm_ids *labels;
    int32_t *level = FAMMM_NEW(&frame->arena, int32_t, frame->n);
    if (!level)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_frame_list(frame, false, &labels));
    for (size_t i = 0; i < frame->n; i++) {
        char text[FAMMM_NUMBER_ROOM];
        const char *truth = values[i] != 0 ? "TRUE" : "FALSE";
        FAMMM_TRY(fammm_ids_intern(labels, nullptr,
                                   is_logical ? truth : fammm_cell_print(values[i], text),
                                   &level[i], frame->err));
    }
    return make_factor(frame, level, nullptr, labels, AS_LEVELS, 0, out);
}

/* A stable counting sort of the rows in `from` (NULL for all, in order) by a factor. */
static void sort_rows(size_t n, const fammm_factor *by, const int32_t *from, int32_t *start,
                      int32_t *to)
{
    for (size_t i = 0; i < n; i++)
        start[by->level[i] + 1]++;
    for (size_t l = 0; l < by->count; l++)
        start[l + 1] += start[l];
    for (size_t i = 0; i < n; i++) {
        const int32_t row = from ? from[i] : (int32_t)i;
        to[start[by->level[row]]++] = row;
    }
}

/* "a:b", with a number after it should colons within labels make two alike. */
static fammm_status add_pair(fammm_frame *frame, const char *a, const char *b, fammm_ids *labels)
{
    const size_t count = fammm_ids_count(labels);
    fammm_status status = FAMMM_OK;
    for (size_t repeat = 1; status == FAMMM_OK && fammm_ids_count(labels) == count; repeat++) {
        char *label =
            repeat == 1 ? fammm_format("%s:%s", a, b) : fammm_format("%s:%s.%zu", a, b, repeat);
        status = label ? fammm_ids_intern(labels, nullptr, label, &(int32_t){0}, frame->err)
                       : fammm_frame_no_memory(frame);
        fammm_free(label);
    }
    return status;
}

fammm_status fammm_frame_cross(fammm_frame *frame, const fammm_factor *a, const fammm_factor *b,
                               fammm_factor *out)
{
    fammm_ids *labels;
    int64_t *level = FAMMM_NEW(&frame->arena, int64_t, frame->n);
    int32_t *by_b = FAMMM_NEW(&frame->arena, int32_t, frame->n);
    int32_t *order = FAMMM_NEW(&frame->arena, int32_t, frame->n);
    int32_t *start = FAMMM_NEW(&frame->arena, int32_t, a->count + b->count + 2);
    if (frame->arena.failed)
        return fammm_frame_no_memory(frame);
    FAMMM_TRY(fammm_frame_list(frame, false, &labels));
    sort_rows(frame->n, b, nullptr, start, by_b);
    sort_rows(frame->n, a, by_b, start + b->count + 1, order);
    for (size_t i = 0; i < frame->n; i++) {
        const int64_t left = a->level[order[i]], right = b->level[order[i]];
        if (!i || left != a->level[order[i - 1]] || right != b->level[order[i - 1]])
            FAMMM_TRY(add_pair(frame, fammm_ids_id(a->labels, left), fammm_ids_id(b->labels, right),
                               labels));
        level[order[i]] = (int64_t)fammm_ids_count(labels) - 1;
    }
    *out = (fammm_factor){fammm_ids_count(labels), level, labels};
    return FAMMM_OK;
}
