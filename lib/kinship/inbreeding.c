/* The diagonal of K, generation by generation:
 *     K_jj = base_j + 2 w_j^2 K[father, mother],   d_j = base_j - w_j^2 (K_ff + K_mm).
 * K[father, mother] comes from Colleau's indirect method, for a panel of fathers at a time and on
 * only the ancestors of them and their mates. Parents whom no earlier generation connects are
 * unrelated, which spares most human pedigrees the sweeps altogether. */
#include "core/error.h"
#include "core/union_find.h"
#include "kinship/flow.h"

typedef struct work {
    fammm_flow *flow;
    fammm_flow_panel panel;
    int32_t *depth;
    int32_t *linked; /* sets of nodes that the generations so far connect */
    /* Linked lists of nodes plus 1, ending in 0: each generation's, and each father's children in
     * this generation who may be inbred. */
    int32_t *first_of_depth, *next_of_depth, *first_child, *next_child;
    int32_t *fathers;
} work;

static void list_generations(work *w)
{
    const fammm_flow *flow = w->flow;
    for (size_t j = 0; j < flow->n; j++) {
        const fammm_flow_node *node = &flow->node[j];
        const int32_t by_father = node->father < 0 ? 0 : w->depth[node->father] + 1;
        const int32_t by_mother = node->mother < 0 ? 0 : w->depth[node->mother] + 1;
        w->depth[j] = by_father > by_mother ? by_father : by_mother;
    }
    for (size_t j = flow->n; j-- > 0;) {
        w->next_of_depth[j] = w->first_of_depth[w->depth[j]];
        w->first_of_depth[w->depth[j]] = (int32_t)j + 1;
    }
}

/* Set each d, and return how many fathers may be related to a mate. */
static size_t open_generation(work *w, size_t depth)
{
    const double *diagonal = w->flow->diagonal;
    size_t count = 0;
    for (int32_t j = w->first_of_depth[depth] - 1; j >= 0; j = w->next_of_depth[j] - 1) {
        fammm_flow_node *node = &w->flow->node[j];
        const int32_t father = node->father, mother = node->mother;
        const double inherited =
            (father < 0 ? 0.0 : diagonal[father]) + (mother < 0 ? 0.0 : diagonal[mother]);
        const double sampling = diagonal[j] - node->weight * node->weight * inherited;
        node->sampling = sampling > 0.0 ? sampling : 0.0;
        if (father < 0 || mother < 0 ||
            fammm_union_root(w->linked, father) != fammm_union_root(w->linked, mother))
            continue;
        if (!w->first_child[father])
            w->fathers[count++] = father;
        w->next_child[j] = w->first_child[father];
        w->first_child[father] = j + 1;
    }
    return count;
}

static void inbreed_children(work *w, size_t width, const int32_t *fathers)
{
    const fammm_flow_node *node = w->flow->node;
    fammm_flow_panel *panel = &w->panel;
    for (size_t c = 0; c < width; c++) {
        fammm_marks_add(&panel->pending, fathers[c]);
        for (int32_t j = w->first_child[fathers[c]] - 1; j >= 0; j = w->next_child[j] - 1)
            fammm_marks_add(&panel->pending, node[j].mother);
    }
    fammm_flow_panel_use_ancestors(panel);
    fammm_flow_panel_compute(panel, width, fathers);
    for (size_t c = 0; c < width; c++) {
        for (int32_t j = w->first_child[fathers[c]] - 1; j >= 0; j = w->next_child[j] - 1)
            w->flow->diagonal[j] += 2.0 * node[j].weight * node[j].weight *
                                    panel->value[panel->slot[node[j].mother]][c];
        w->first_child[fathers[c]] = 0;
    }
}

static void inbreed(work *w)
{
    list_generations(w);
    fammm_union_start(w->flow->n, w->linked);
    for (size_t depth = 0; w->first_of_depth[depth]; depth++) {
        const size_t count = open_generation(w, depth);
        for (size_t first = 0; first < count; first += FAMMM_FLOW_PANEL)
            inbreed_children(w, count - first < FAMMM_FLOW_PANEL ? count - first : FAMMM_FLOW_PANEL,
                             w->fathers + first);
        for (int32_t j = w->first_of_depth[depth] - 1; j >= 0; j = w->next_of_depth[j] - 1) {
            const fammm_flow_node *node = &w->flow->node[j];
            if (node->father >= 0)
                fammm_union_join(w->linked, j, node->father);
            if (node->mother >= 0)
                fammm_union_join(w->linked, j, node->mother);
        }
    }
}

fammm_status fammm_flow_inbreed(fammm_flow *flow, fammm_error *err)
{
    fammm_arena arena = {};
    work w = {.flow = flow, .panel = fammm_flow_panel_start(flow, &arena)};
    w.depth = FAMMM_NEW(&arena, int32_t, flow->n);
    w.linked = FAMMM_NEW(&arena, int32_t, flow->n);
    w.first_of_depth = FAMMM_NEW(&arena, int32_t, flow->n + 1);
    w.next_of_depth = FAMMM_NEW(&arena, int32_t, flow->n);
    w.first_child = FAMMM_NEW(&arena, int32_t, flow->n);
    w.next_child = FAMMM_NEW(&arena, int32_t, flow->n);
    w.fathers = FAMMM_NEW(&arena, int32_t, flow->n);
    const fammm_status status = arena.failed ? fammm_no_memory(err, "inbreeding") : FAMMM_OK;
    if (status == FAMMM_OK)
        inbreed(&w);
    fammm_free(w.panel.value);
    fammm_arena_release(&arena);
    return status;
}
