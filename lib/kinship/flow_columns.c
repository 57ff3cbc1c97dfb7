/* The non-zeros of a relationship matrix on chosen rows, column by column. */
#include "core/error.h"
#include "core/sizes.h"
#include "kinship/flow.h"

#include <string.h>

static constexpr int GATHERED = 4;
static constexpr int SMALL_SPAN = 256;

/* The ways to a column. */
enum {
    SWEPT,
    ALONE,     /* related to no other row */
    AS_SIBLING /* from the last column that is not alone */
};

/* Consecutive nodes that have no relative outside. */
typedef struct span {
    uint32_t first, end;
} span;

/* The wanted rows, and the children through whom genes reach them, as linked lists ending in -1. */
typedef struct selection {
    int32_t *first_place, *next_place; /* a node's places among the wanted rows */
    int32_t *first_link, *next_link;   /* link 2j is from j's father to j, 2j + 1 its mother */
    span *spans, in_use;               /* of each node; and the panel's nodes, or empty */
    uint8_t *way;                      /* of each wanted row */
    fammm_marks present;
    size_t reached;
    int32_t *place, *slot; /* of the wanted rows that a panel reaches */
    int32_t *index;        /* GATHERED columns */
    double *value;
} selection;

static void link_selection(const fammm_flow *flow, size_t count, const int32_t *rows, selection *s)
{
    memset(s->first_place, -1, flow->n * sizeof *s->first_place);
    memset(s->first_link, -1, flow->n * sizeof *s->first_link);
    for (size_t i = 0; i < count; i++) {
        const int32_t j = flow->node_of[rows[i]];
        s->next_place[i] = s->first_place[j];
        s->first_place[j] = (int32_t)i;
    }
    for (size_t link = 2 * flow->n; link-- > 0;) {
        const size_t j = link / 2;
        const int32_t parent = link % 2 ? flow->node[j].mother : flow->node[j].father;
        if (parent >= 0 && (s->first_place[j] >= 0 || s->first_link[j] >= 0)) {
            s->next_link[link] = s->first_link[parent];
            s->first_link[parent] = (int32_t)link;
        }
    }
}

/* Add the descendants of the nodes in use, and list the wanted rows among them all. */
static size_t use_descendants(fammm_flow_panel *panel, selection *s)
{
    fammm_marks pending = panel->pending, present = s->present;
    size_t count = 0;
    for (size_t k = 0; k < panel->count; k++)
        fammm_marks_add(&pending, panel->order[k]);
    for (int32_t j; (j = fammm_marks_take_first(&pending)) >= 0;) {
        panel->order[count++] = j;
        for (int32_t link = s->first_link[j]; link >= 0; link = s->next_link[link])
            fammm_marks_add(&pending, link / 2);
        for (int32_t i = s->first_place[j]; i >= 0; i = s->next_place[i])
            fammm_marks_add(&present, i);
    }
    panel->count = count;
    return fammm_marks_drain(&present, s->place);
}

/* The non-zeros of GATHERED columns from `first` on, each `reached` apart. Together, since one
 * alone would wait on its own count at every step. */
static void gather_columns(const fammm_flow_panel *panel, size_t first, size_t reached,
                           const selection *s, size_t *used)
{
    int32_t *restrict index = s->index;
    double *restrict value = s->value;
    size_t end[GATHERED];
    for (size_t c = 0; c < GATHERED; c++)
        end[c] = c * reached;
    for (size_t k = 0; k < reached; k++) {
        const double *row = panel->value[s->slot[k]] + first;
        const int32_t place = s->place[k];
        for (size_t c = 0; c < GATHERED; c++) {
            uint64_t bits; /* no entry is -0 */
            memcpy(&bits, row + c, sizeof bits);
            memcpy(value + end[c], &bits, sizeof bits);
            index[end[c]] = place;
            end[c] += bits != 0;
        }
    }
    for (size_t c = 0; c < GATHERED; c++)
        used[c] = end[c] - c * reached;
}

/* Cut the nodes wherever no later one has an earlier parent. */
static void find_spans(const fammm_flow *flow, span *spans)
{
    uint32_t earliest = UINT32_MAX; /* which is also no parent */
    for (uint32_t j = (uint32_t)flow->n, end = j; j-- > 0;) {
        end = earliest > j ? j + 1 : end;
        spans[j].end = end;
        earliest = (uint32_t)fammm_least(
            earliest, fammm_least((uint32_t)flow->node[j].father, (uint32_t)flow->node[j].mother));
    }
    for (uint32_t j = 0, first = 0; j < flow->n; j++) {
        spans[j].first = first;
        first = spans[j].end == j + 1 ? j + 1 : first;
    }
}

static size_t use_span(fammm_flow_panel *panel, span whole, selection *s)
{
    fammm_marks present = s->present;
    fammm_flow_panel_clear(panel);
    panel->count = whole.end - whole.first;
    for (size_t k = 0; k < panel->count; k++) {
        panel->order[k] = (int32_t)(whole.first + k);
        for (int32_t i = s->first_place[whole.first + k]; i >= 0; i = s->next_place[i])
            fammm_marks_add(&present, i);
    }
    return fammm_marks_drain(&present, s->place);
}

/* Many of those who have no child need no sweep. */
static void choose_ways(const fammm_flow *flow, size_t count, const int32_t *rows, selection *s)
{
    const fammm_flow_node *sibling = nullptr;
    for (size_t i = 0; i < count; i++) {
        const int32_t j = flow->node_of[rows[i]];
        const fammm_flow_node *node = &flow->node[j];
        const bool is_leaf =
            s->first_link[j] < 0 && (size_t)s->first_place[j] == i && s->next_place[i] < 0;
        if (is_leaf && node->father < 0 && node->mother < 0) {
            s->way[i] = ALONE;
            continue;
        }
        const bool is_sibling = is_leaf && sibling && sibling->father == node->father &&
                                sibling->mother == node->mother && sibling->weight == node->weight;
        s->way[i] = is_sibling ? AS_SIBLING : SWEPT;
        sibling = is_leaf ? node : nullptr;
    }
}

/* The wanted rows from `first` to `end`, of which `width` are swept. */
typedef struct batch {
    size_t first, end, width;
    int32_t nodes[FAMMM_FLOW_PANEL];
    span whole; /* holds those */
} batch;

/* It ends early rather than sweep two families that are quicker apart. */
static batch take_batch(const fammm_flow *flow, size_t first, size_t count, const int32_t *rows,
                        const selection *s)
{
    batch b = {.first = first, .end = first, .whole.first = UINT32_MAX};
    for (; b.end < count; b.end++) {
        if (s->way[b.end] != SWEPT)
            continue;
        const int32_t j = flow->node_of[rows[b.end]];
        const span own = s->spans[j];
        const size_t length = b.width ? b.whole.end - b.whole.first : 0;
        const bool is_apart =
            own.first >= b.whole.end && length > FAMMM_FLOW_PANEL && length <= SMALL_SPAN;
        if (b.width == FAMMM_FLOW_PANEL || is_apart)
            break;
        b.nodes[b.width++] = j;
        b.whole.first = (uint32_t)fammm_least(b.whole.first, own.first);
        b.whole.end = (uint32_t)fammm_most(b.whole.end, own.end);
    }
    return b;
}

/* A column is non-zero just on the descendants of its node's ancestors, so the sweeps cost in
 * proportion to the non-zeros of the pedigree that is left when pruned to the rows' ancestors. A
 * small family is quicker to sweep whole than to search. */
static void sweep_batch(fammm_flow_panel *panel, const batch *b, const int32_t *rows, selection *s)
{
    const bool same_nodes = b->whole.first == s->in_use.first && b->whole.end == s->in_use.end;
    if (b->whole.end - b->whole.first > SMALL_SPAN) {
        for (size_t c = 0; c < b->width; c++)
            fammm_marks_add(&panel->pending, b->nodes[c]);
        fammm_flow_panel_use_ancestors(panel);
        s->in_use = (span){};
        s->reached = use_descendants(panel, s);
    } else if (!same_nodes) {
        s->in_use = b->whole;
        s->reached = use_span(panel, b->whole, s);
    }
    fammm_flow_panel_compute(panel, b->width, b->nodes);
    for (size_t k = 0; !same_nodes && k < s->reached; k++)
        s->slot[k] = panel->slot[panel->flow->node_of[rows[s->place[k]]]];
}

typedef struct column {
    size_t row, count;
    size_t diagonal; /* the entry of `row`, or an earlier one */
    const int32_t *index;
    double *value;
} column;

static size_t find_entry(const column *c, size_t from, size_t row)
{
    while (from < c->count && (size_t)c->index[from] < row)
        from++;
    return from;
}

/* The columns of two childless full siblings differ only in their own two entries. */
static void pass_to_sibling(column *c, size_t row)
{
    const size_t old = find_entry(c, c->diagonal, c->row);
    c->row = row;
    c->diagonal = find_entry(c, old, row);
    if (c->diagonal == c->count)
        return;
    const double own = c->value[old];
    c->value[old] = c->value[c->diagonal];
    c->value[c->diagonal] = own;
}

static fammm_status emit_batch(const fammm_flow_panel *panel, const batch *b, const int32_t *rows,
                               const selection *s, fammm_column_fn *receive, void *context,
                               fammm_error *err)
{
    const fammm_flow *flow = panel->flow;
    size_t swept = 0, used[GATHERED];
    column last = {.index = s->index, .value = s->value};
    for (size_t i = b->first; i < b->end; i++) {
        if (s->way[i] == ALONE) {
            const double *own = &flow->diagonal[flow->node_of[rows[i]]];
            FAMMM_TRY(receive(i, 1, &(int32_t){(int32_t)i}, own, context, err));
            continue;
        }
        if (s->way[i] == SWEPT) {
            const size_t k = swept % GATHERED;
            if (k == 0)
                gather_columns(panel, swept, s->reached, s, used);
            last = (column){i, used[k], 0, s->index + k * s->reached, s->value + k * s->reached};
            swept++;
        } else {
            pass_to_sibling(&last, i);
        }
        FAMMM_TRY(receive(i, last.count, last.index, last.value, context, err));
    }
    return FAMMM_OK;
}

static fammm_status emit_columns(fammm_flow_panel *panel, size_t count, const int32_t *rows,
                                 selection *s, fammm_column_fn *receive, void *context,
                                 fammm_error *err)
{
    link_selection(panel->flow, count, rows, s);
    find_spans(panel->flow, s->spans);
    choose_ways(panel->flow, count, rows, s);
    for (batch b = {}; b.end < count;) {
        b = take_batch(panel->flow, b.end, count, rows, s);
        if (b.width)
            sweep_batch(panel, &b, rows, s);
        FAMMM_TRY(emit_batch(panel, &b, rows, s, receive, context, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_flow_columns(const void *data, size_t count, const int32_t *rows,
                                fammm_column_fn *receive, void *context, fammm_error *err)
{
    const fammm_flow *flow = data;
    fammm_arena arena = {};
    fammm_flow_panel panel = fammm_flow_panel_start(flow, &arena);
    selection s = {.present = fammm_marks_start(&arena, count)};
    s.first_place = FAMMM_NEW(&arena, int32_t, flow->n);
    s.next_place = FAMMM_NEW(&arena, int32_t, count);
    s.first_link = FAMMM_NEW(&arena, int32_t, flow->n);
    s.next_link = FAMMM_NEW(&arena, int32_t, 2 * flow->n);
    s.spans = FAMMM_NEW(&arena, span, flow->n);
    s.way = FAMMM_NEW(&arena, uint8_t, count);
    s.place = FAMMM_NEW(&arena, int32_t, count);
    s.slot = FAMMM_NEW(&arena, int32_t, count);
    s.index = FAMMM_NEW(&arena, int32_t, (GATHERED * count));
    s.value = FAMMM_NEW(&arena, double, (GATHERED * count));
    const fammm_status status = arena.failed || !panel.slot
                                    ? fammm_no_memory(err, "the columns of a relationship matrix")
                                    : emit_columns(&panel, count, rows, &s, receive, context, err);
    fammm_free(panel.value);
    fammm_arena_release(&arena);
    return status;
}
