/* Columns of K = T D T' by Colleau's two sweeps: up the pedigree for T', and down for T. */
#include "core/simd.h"
#include "kinship/flow.h"

#include <string.h>

fammm_flow_panel fammm_flow_panel_start(const fammm_flow *flow, fammm_arena *arena)
{
    fammm_flow_panel panel = {.flow = flow, .pending = fammm_marks_start(arena, flow->n)};
    int32_t *slots = FAMMM_NEW(arena, int32_t, flow->n + 1);
    panel.order = FAMMM_NEW(arena, int32_t, flow->n);
    panel.slot = slots ? slots + 1 : nullptr;
    panel.value = fammm_alloc_aligned(flow->n + 1, sizeof *panel.value);
    if (!slots || !panel.value)
        arena->failed = 1;
    return panel;
}

void fammm_flow_panel_clear(fammm_flow_panel *panel)
{
    for (size_t k = 0; k < panel->count; k++)
        panel->slot[panel->order[k]] = 0;
    panel->count = 0;
}

void fammm_flow_panel_use_ancestors(fammm_flow_panel *panel)
{
    int32_t *order = panel->order;
    fammm_flow_panel_clear(panel);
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
    double (*value)[FAMMM_FLOW_PANEL] = panel->value;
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
