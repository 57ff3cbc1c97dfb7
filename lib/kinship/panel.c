/* Columns of K = T D T' by Colleau's two sweeps: up the pedigree for T', and down for T. */
#include "core/error.h"
#include "core/simd.h"
#include "kinship/flow.h"

#include <string.h>

fammm_flow_panel fammm_flow_panel_start(const fammm_flow *flow, fammm_arena *arena)
{
    fammm_flow_panel panel = {.flow = flow, .pending = fammm_marks_start(arena, flow->n)};
    int32_t *slots = FAMMM_NEW(arena, int32_t, flow->n + 1);
    panel.order = FAMMM_NEW(arena, int32_t, flow->n);
    panel.slot = slots ? slots + 1 : NULL;
    panel.value = fammm_alloc_aligned(flow->n + 1, sizeof *panel.value);
    if (!slots || !panel.value)
        arena->failed = 1;
    return panel;
}

void fammm_flow_panel_use_ancestors(fammm_flow_panel *panel)
{
    int32_t *order = panel->order;
    for (size_t k = 0; k < panel->count; k++)
        panel->slot[order[k]] = 0;
    fammm_marks pending = panel->pending;
    size_t count = 0;
    for (int32_t j; (j = fammm_marks_take_last(&pending)) >= 0;) {
        const fammm_flow_node *node = &panel->flow->node[j];
        order[count++] = j;
        if (node->father >= 0)
            fammm_marks_add(&pending, node->father);
        if (node->mother >= 0)
            fammm_marks_add(&pending, node->mother);
    }
    for (size_t k = 0; k < count / 2; k++) {
        const int32_t swapped = order[k];
        order[k] = order[count - 1 - k];
        order[count - 1 - k] = swapped;
    }
    panel->pending = pending;
    panel->count = count;
}

FAMMM_VECTORISED void fammm_flow_panel_compute(fammm_flow_panel *panel, size_t width,
                                               const int32_t *nodes)
{
    double(*value)[FAMMM_FLOW_PANEL] = panel->value;
    int32_t *slot = panel->slot;
    size_t last = 0;
    for (size_t k = 0; k < panel->count; k++)
        slot[panel->order[k]] = (int32_t)k + 1;
    memset(value, 0, (panel->count + 1) * sizeof *value);
    for (size_t c = 0; c < width; c++) {
        value[slot[nodes[c]]][c] = 1.0;
        last = (size_t)slot[nodes[c]] > last ? (size_t)slot[nodes[c]] : last;
    }
    for (size_t k = last; k > 0; k--) {
        const fammm_flow_node node = panel->flow->node[panel->order[k - 1]];
        double *father = value[slot[node.father]], *mother = value[slot[node.mother]];
        if (father == mother)
            continue; /* both are row 0 */
#pragma omp simd
        for (size_t c = 0; c < FAMMM_FLOW_PANEL; c++) {
            father[c] += node.weight * value[k][c];
            mother[c] += node.weight * value[k][c];
        }
    }
    memset(value, 0, sizeof *value);
    for (size_t k = 1; k <= panel->count; k++) {
        const fammm_flow_node node = panel->flow->node[panel->order[k - 1]];
        const double *father = value[slot[node.father]], *mother = value[slot[node.mother]];
#pragma omp simd
        for (size_t c = 0; c < FAMMM_FLOW_PANEL; c++)
            value[k][c] = node.sampling * value[k][c] + node.weight * (father[c] + mother[c]);
    }
}

enum {
    GATHERED = 4
};

/* The wanted rows, and the children through whom genes reach them, as linked lists ending in -1. */
typedef struct selection {
    int32_t *first_place, *next_place; /* a node's places among the wanted rows */
    int32_t *first_link, *next_link;   /* link 2j is from j's father to j, 2j + 1 its mother */
    fammm_marks present;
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

/* A column is non-zero just on the descendants of its node's ancestors, so the sweeps cost in
 * proportion to the non-zeros of the pedigree that is left when pruned to the rows' ancestors. */
static fammm_status emit_columns(fammm_flow_panel *panel, size_t count, const int32_t *rows,
                                 selection *s, fammm_column_fn *receive, void *context,
                                 fammm_error *err)
{
    const fammm_flow *flow = panel->flow;
    link_selection(flow, count, rows, s);
    for (size_t first = 0; first < count; first += FAMMM_FLOW_PANEL) {
        const size_t width = count - first < FAMMM_FLOW_PANEL ? count - first : FAMMM_FLOW_PANEL;
        int32_t nodes[FAMMM_FLOW_PANEL];
        for (size_t c = 0; c < width; c++) {
            nodes[c] = flow->node_of[rows[first + c]];
            fammm_marks_add(&panel->pending, nodes[c]);
        }
        fammm_flow_panel_use_ancestors(panel);
        const size_t reached = use_descendants(panel, s);
        fammm_flow_panel_compute(panel, width, nodes);
        for (size_t k = 0; k < reached; k++)
            s->slot[k] = panel->slot[flow->node_of[rows[s->place[k]]]];
        for (size_t c = 0, used[GATHERED]; c < width; c++) {
            const size_t k = c % GATHERED;
            if (k == 0)
                gather_columns(panel, c, reached, s, used);
            FAMMM_TRY(receive(first + c, used[k], s->index + k * reached, s->value + k * reached,
                              context, err));
        }
    }
    return FAMMM_OK;
}

fammm_status fammm_flow_columns(const void *data, size_t count, const int32_t *rows,
                                fammm_column_fn *receive, void *context, fammm_error *err)
{
    const fammm_flow *flow = data;
    fammm_arena arena = {0};
    fammm_flow_panel panel = fammm_flow_panel_start(flow, &arena);
    selection s = {.present = fammm_marks_start(&arena, count)};
    s.first_place = FAMMM_NEW(&arena, int32_t, flow->n);
    s.next_place = FAMMM_NEW(&arena, int32_t, count);
    s.first_link = FAMMM_NEW(&arena, int32_t, flow->n);
    s.next_link = FAMMM_NEW(&arena, int32_t, 2 * flow->n);
    s.place = FAMMM_NEW(&arena, int32_t, count);
    s.slot = FAMMM_NEW(&arena, int32_t, count);
    s.index = FAMMM_NEW(&arena, int32_t, GATHERED * count);
    s.value = FAMMM_NEW(&arena, double, GATHERED *count);
    const fammm_status status = arena.failed || !panel.slot
                                    ? fammm_no_memory(err, "the columns of a relationship matrix")
                                    : emit_columns(&panel, count, rows, &s, receive, context, err);
    fammm_free(panel.value);
    fammm_arena_release(&arena);
    return status;
}
