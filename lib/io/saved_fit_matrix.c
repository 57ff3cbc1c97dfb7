/* Reading a saved matrix, in the form that it had, so that it computes the same bits. */
#include "core/ids.h"
#include "io/saved_fit.h"
#include "kinship/flow.h"
#include "linalg/matrix_build.h"

static constexpr int ENTRY_BYTES = 16;
static constexpr int NODE_BYTES = 48;

static void take_sparse(fammm_intake *in, size_t n, const fammm_ids *ids, fammm_matrix **out)
{
    fammm_pairs pairs = {};
    fammm_sparse sparse = {};
    for (size_t j = 0; in->status == FAMMM_OK && j < n; j++) {
        const size_t count = fammm_take_length(in, ENTRY_BYTES);
        for (size_t k = 0, lowest = j; in->status == FAMMM_OK && k < count; k++) {
            const size_t row = fammm_take_count(in, n - 1);
            const double value = fammm_take_real(in);
            if (fammm_intake_expect(in, row >= lowest, "a matrix's rows are out of order"))
                in->status = fammm_pairs_add(&pairs, (int32_t)row, (int32_t)j, value, in->err);
            lowest = row + 1;
        }
    }
    if (in->status == FAMMM_OK)
        in->status = fammm_pairs_sort(&pairs, n, &sparse, in->err);
    if (in->status == FAMMM_OK)
        in->status = fammm_matrix_adopt_sparse(&sparse, ids, out, in->err);
    fammm_free(pairs.pair);
}

static void take_dense(fammm_intake *in, size_t n, const fammm_ids *ids, fammm_matrix **out)
{
    if (!fammm_intake_expect(in, (uint64_t)n * (n + 1) / 2 <= (size_t)(in->end - in->at) / 8,
                             "a matrix is cut"))
        return;
    double *values = fammm_alloc(n, n * sizeof *values);
    for (size_t j = 0; fammm_intake_allocated(in, values) && values && j < n; j++) {
        fammm_fill_reals(in, n - j, values + j + j * n);
        for (size_t i = j + 1; i < n; i++)
            values[j + i * n] = values[i + j * n];
    }
    if (in->status == FAMMM_OK)
        in->status = fammm_matrix_adopt_dense(n, values, ids, out, in->err);
    else
        fammm_free(values);
}

static void take_node(fammm_intake *in, size_t j, fammm_flow *flow)
{
    fammm_flow_node *node = &flow->node[j];
    flow->row_of[j] = (int32_t)fammm_take_count(in, flow->n_rows - 1);
    node->father = (int32_t)fammm_take_count(in, j) - 1;
    node->mother = (int32_t)fammm_take_count(in, j) - 1;
    node->weight = fammm_take_real(in);
    node->sampling = fammm_take_real(in);
    flow->diagonal[j] = fammm_take_real(in);
    fammm_intake_expect(in,
                        (size_t)flow->node_of[flow->row_of[j]] == j &&
                            (node->father != node->mother || node->father < 0) &&
                            (node->weight == 0.5 || node->weight == 1) && node->sampling >= 0 &&
                            flow->diagonal[j] >= node->sampling,
                        "a pedigree is impossible");
}

static void take_pedigree(fammm_intake *in, size_t n, const fammm_ids *ids, fammm_matrix **out)
{
    const size_t nodes = fammm_take_length(in, NODE_BYTES);
    if (!fammm_intake_expect(in, nodes >= 1 && nodes <= n, "a pedigree has the wrong size"))
        return;
    fammm_flow *flow = fammm_flow_alloc(n, nodes);
    if (!fammm_intake_allocated(in, flow) || !flow)
        return;
    for (size_t i = 0; i < n; i++)
        flow->node_of[i] = (int32_t)fammm_take_count(in, nodes - 1);
    for (size_t j = 0; j < nodes; j++)
        take_node(in, j, flow);
    if (in->status == FAMMM_OK)
        in->status = fammm_flow_adopt(flow, ids, out, in->err);
    else
        fammm_flow_free(flow);
}

fammm_matrix *fammm_take_matrix(fammm_intake *in, fammm_saved_form form, size_t order)
{
    fammm_matrix *matrix = nullptr;
    fammm_ids *ids = fammm_take_ids(in);
    const bool fits = order >= 1 && order <= (size_t)(in->end - in->at) / 8;
    if (fammm_intake_expect(in, fits && (!ids || fammm_ids_count(ids) == order),
                            "a matrix has the wrong order")) {
        if (form == FAMMM_SAVED_SPARSE)
            take_sparse(in, order, ids, &matrix);
        else if (form == FAMMM_SAVED_DENSE)
            take_dense(in, order, ids, &matrix);
        else
            take_pedigree(in, order, ids, &matrix);
    }
    fammm_ids_free(ids);
    return matrix;
}
