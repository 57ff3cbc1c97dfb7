/* Expressions that name one level of a factor. */
#include "model/formula/frame.h"

#include <string.h>

/* The level that the node's second operand names. */
static fammm_status find_level(fammm_frame *frame, const fammm_node *node, const fammm_ids *labels,
                               int32_t *out)
{
    const fammm_node *level = node->first->next;
    *out = fammm_ids_find(labels, nullptr, level->name);
    if (*out >= 0)
        return FAMMM_OK;
    fammm_error_set(frame->err, "%.80s: there is no level %.40s", node->text, level->text);
    for (size_t l = 0; l < fammm_ids_count(labels) && l < sizeof(fammm_error); l++)
        fammm_error_append(frame->err, "%s %s", l ? "," : "; there are", fammm_ids_id(labels, l));
    return FAMMM_ERR_MODEL;
}

bool fammm_node_compares_text(const fammm_node *node)
{
    return node->kind == FAMMM_NODE_OPERATOR && node->first->next->kind == FAMMM_NODE_TEXT;
}

fammm_status fammm_comparison_need(fammm_frame *frame, const fammm_node *node)
{
    if (node->first->kind != FAMMM_NODE_NAME || !strchr("=!", *node->name))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                          "%.120s: text is compared with a column, by == or !=", node->text);
    return fammm_frame_need(frame, node->first, FAMMM_AS_FACTOR);
}

fammm_status fammm_comparison_values(fammm_frame *frame, const fammm_node *node, double *x)
{
    fammm_input *input;
    int32_t level;
    FAMMM_TRY(fammm_frame_named(frame, node->first->name, &input));
    FAMMM_TRY(find_level(frame, node, input->labels, &level));
    for (size_t i = 0; i < frame->n; i++)
        x[i] = (input->level[frame->rows[i]] == level) == (*node->name == '=');
    return FAMMM_OK;
}

fammm_status fammm_relevel_need(fammm_frame *frame, const fammm_node *node)
{
    const fammm_node *level = node->first->next;
    if (node->first->keyword || !level || level->kind != FAMMM_NODE_TEXT || level->next ||
        (level->keyword && strcmp(level->keyword, "ref") != 0))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                          "%.120s: write relevel(column, ref = \"level\")", node->text);
    return fammm_frame_need(frame, node->first, FAMMM_AS_FACTOR);
}

/* The reference moves to the front, and the others keep their order. */
fammm_status fammm_relevel_factor(fammm_frame *frame, const fammm_node *node, fammm_factor *out)
{
    fammm_variable inner;
    fammm_ids *labels;
    int32_t reference, unused;
    FAMMM_TRY(fammm_frame_variable(frame, node->first, FAMMM_AS_FACTOR, &inner));
    *out = inner.factor;
    FAMMM_TRY(find_level(frame, node, out->labels, &reference));
    FAMMM_TRY(fammm_frame_list(frame, false, &labels));
    FAMMM_TRY(fammm_ids_intern(labels, nullptr, node->first->next->name, &unused, frame->err));
    for (size_t l = 0; l < out->count; l++)
        FAMMM_TRY(
            fammm_ids_intern(labels, nullptr, fammm_ids_id(out->labels, l), &unused, frame->err));
    for (size_t i = 0; i < frame->n; i++)
        out->level[i] =
            out->level[i] == reference ? 0 : out->level[i] + (out->level[i] < reference);
    out->labels = labels;
    return FAMMM_OK;
}
