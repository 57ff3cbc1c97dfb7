/* A relationship matrix that is implied by its pedigree, and never formed. */
#include "kinship/flow.h"

#include "core/error.h"
#include "core/simd.h"
#include "core/union_find.h"
#include "linalg/matrix_build.h"

#include <math.h>
#include <string.h>

static fammm_status keep_entry(size_t column, size_t count, const int32_t *index,
                               const double *value, void *entry, fammm_error *)
{
    if (column == 1)
        *(double *)entry = count && index[0] == 0 ? value[0] : 0.0;
    return FAMMM_OK;
}

static double flow_get(const void *data, size_t row, size_t column)
{
    const fammm_flow *flow = data;
    if (flow->node_of[row] == flow->node_of[column])
        return flow->diagonal[flow->node_of[row]];
    const int32_t rows[] = {(int32_t)row, (int32_t)column};
    double entry = NAN;
    return fammm_flow_columns(flow, 2, rows, keep_entry, &entry, nullptr) == FAMMM_OK ? entry : NAN;
}

static constexpr int WIDE = 8;

/* Y = E T D T' E' X for `width` columns. Node j has row j + 1 of `work`, and no parent row 0. */
FAMMM_INLINE void sweep(const fammm_flow *flow, size_t width, const double *x, double *y,
                        double *work)
{
    double *u = work + width;
    const ptrdiff_t stride = (ptrdiff_t)width;
    memset(work, 0, (flow->n + 1) * width * sizeof *work);
    for (size_t i = 0; i < flow->n_rows; i++)
        for (size_t c = 0; c < width; c++)
            u[flow->node_of[i] * width + c] += x[i + c * flow->n_rows];
    for (size_t j = flow->n; j-- > 0;) {
        const fammm_flow_node node = flow->node[j];
        double *father = u + node.father * stride, *mother = u + node.mother * stride;
#pragma omp simd
        for (size_t c = 0; c < width; c++) {
            father[c] += node.weight * u[j * width + c];
            mother[c] += node.weight * u[j * width + c];
        }
    }
    memset(work, 0, width * sizeof *work);
    for (size_t j = 0; j < flow->n; j++) {
        const fammm_flow_node node = flow->node[j];
        const double *father = u + node.father * stride, *mother = u + node.mother * stride;
#pragma omp simd
        for (size_t c = 0; c < width; c++)
            u[j * width + c] =
                node.sampling * u[j * width + c] + node.weight * (father[c] + mother[c]);
    }
    for (size_t i = 0; i < flow->n_rows; i++)
        for (size_t c = 0; c < width; c++)
            y[i + c * flow->n_rows] = u[flow->node_of[i] * width + c];
}

FAMMM_VECTORISED static void sweep_all(const fammm_flow *flow, size_t m, const double *x, double *y,
                                       double *work)
{
    size_t c = 0;
    for (; c + WIDE <= m; c += WIDE)
        sweep(flow, WIDE, x + c * flow->n_rows, y + c * flow->n_rows, work);
    for (; c < m; c++)
        sweep(flow, 1, x + c * flow->n_rows, y + c * flow->n_rows, work);
}

static fammm_status flow_multiply(const void *data, size_t m, const double *x, double *y,
                                  fammm_error *err)
{
    const fammm_flow *flow = data;
    double *work = fammm_alloc_aligned(flow->n + 1, (m < WIDE ? 1 : WIDE) * sizeof *work);
    if (!work)
        return fammm_no_memory(err, "a product with a relationship matrix");
    sweep_all(flow, m, x, y, work);
    fammm_free(work);
    return FAMMM_OK;
}

static void flow_link(const void *data, int32_t *sets)
{
    const fammm_flow *flow = data;
    for (int32_t i = 0; (size_t)i < flow->n_rows; i++) {
        const fammm_flow_node *node = &flow->node[flow->node_of[i]];
        fammm_union_join(sets, i, flow->row_of[flow->node_of[i]]);
        if (node->father >= 0)
            fammm_union_join(sets, i, flow->row_of[node->father]);
        if (node->mother >= 0)
            fammm_union_join(sets, i, flow->row_of[node->mother]);
    }
}

/* Henderson's rules: K^-1 = sum over nodes of v v' / d, with v = e_j - w e_father - w e_mother. */
static fammm_status list_contributions(const fammm_flow *flow, fammm_pairs *pairs, double *logdet,
                                       fammm_error *err)
{
    for (int32_t j = 0; (size_t)j < flow->n; j++) {
        const fammm_flow_node node = flow->node[j];
        const int32_t at[] = {j, node.father, node.mother};
        const double v[] = {1.0, -node.weight, -node.weight};
        if (node.sampling < 1e-12)
            return fammm_fail(err, FAMMM_ERR_NUMERICAL,
                              "the pedigree has a completely inbred line, so its relationship "
                              "matrix has no inverse");
        *logdet -= log(node.sampling);
        for (size_t a = 0; a < 3; a++)
            for (size_t b = a; b < 3; b++)
                if (at[a] >= 0 && at[b] >= 0)
                    FAMMM_TRY(
                        fammm_pairs_add(pairs, at[a], at[b], v[a] * v[b] / node.sampling, err));
    }
    return FAMMM_OK;
}

static void sum_repeats(fammm_sparse *a)
{
    int64_t used = 0, k = 0;
    for (size_t j = 0; j < a->n; j++) {
        for (; k < a->start[j + 1]; k++)
            if (used > a->start[j] && a->index[used - 1] == a->index[k]) {
                a->value[used - 1] += a->value[k];
            } else {
                a->index[used] = a->index[k];
                a->value[used++] = a->value[k];
            }
        a->start[j + 1] = used;
    }
}

static fammm_status flow_precision(const void *data, fammm_precision *out, fammm_error *err)
{
    const fammm_flow *flow = data;
    fammm_pairs pairs = {};
    out->node = fammm_duplicate(flow->node_of, flow->n_rows, sizeof *out->node);
    fammm_status status = out->node ? list_contributions(flow, &pairs, &out->logdet, err)
                                    : fammm_no_memory(err, "the inverse of a relationship matrix");
    if (status == FAMMM_OK)
        status = fammm_pairs_sort(&pairs, flow->n, &out->q, err);
    if (status == FAMMM_OK)
        sum_repeats(&out->q);
    else
        fammm_precision_release(out);
    fammm_free(pairs.pair);
    return status;
}

/* L = E T D^(1/2). Each node is kept in its first row. */
static void flow_root(const void *data, double *x)
{
    const fammm_flow *flow = data;
    const int32_t *row = flow->row_of;
    for (size_t j = 0; j < flow->n; j++) {
        const fammm_flow_node node = flow->node[j];
        const double father = node.father < 0 ? 0.0 : x[row[node.father]];
        const double mother = node.mother < 0 ? 0.0 : x[row[node.mother]];
        x[row[j]] = sqrt(node.sampling) * x[row[j]] + node.weight * (father + mother);
    }
    for (size_t i = 0; i < flow->n_rows; i++)
        x[i] = x[row[flow->node_of[i]]];
}

void fammm_flow_free(void *data)
{
    fammm_arena_release(&((fammm_flow *)data)->arena);
    fammm_free(data);
}

fammm_flow *fammm_flow_alloc(size_t n_rows, size_t n)
{
    fammm_flow *flow = fammm_alloc(1, sizeof *flow);
    if (!flow)
        return nullptr;
    flow->n_rows = n_rows;
    flow->n = n;
    flow->node_of = FAMMM_NEW(&flow->arena, int32_t, n_rows);
    flow->row_of = FAMMM_NEW(&flow->arena, int32_t, n);
    flow->node = FAMMM_NEW(&flow->arena, fammm_flow_node, n);
    flow->diagonal = FAMMM_NEW(&flow->arena, double, n);
    if (!flow->arena.failed)
        return flow;
    fammm_flow_free(flow);
    return nullptr;
}

/* The new founders get the mean diagonal of the old ones, which for A is 1. */
static void *flow_extend(const void *data, size_t extra)
{
    const fammm_flow *old = data;
    fammm_flow *flow = fammm_flow_alloc(old->n_rows + extra, old->n + extra);
    if (!flow)
        return nullptr;
    memcpy(flow->node_of, old->node_of, old->n_rows * sizeof *flow->node_of);
    double sum = 0.0, founders = 0.0;
    for (size_t j = 0; j < old->n; j++) {
        const bool is_founder = old->node[j].father < 0 && old->node[j].mother < 0;
        flow->row_of[j] = old->row_of[j];
        flow->node[j] = old->node[j];
        flow->diagonal[j] = old->diagonal[j];
        sum += is_founder * old->diagonal[j];
        founders += is_founder;
    }
    for (size_t i = old->n_rows, j = old->n; j < flow->n; i++, j++) {
        flow->node_of[i] = (int32_t)j;
        flow->row_of[j] = (int32_t)i;
        flow->diagonal[j] = old->n ? sum / founders : 1.0;
        flow->node[j] = (fammm_flow_node){FAMMM_NO_PARENT, FAMMM_NO_PARENT, 0.5, flow->diagonal[j]};
    }
    return flow;
}

static const fammm_matrix_form IMPLIED = {
    .get = flow_get,
    .columns = fammm_flow_columns,
    .multiply = flow_multiply,
    .link = flow_link,
    .precision = flow_precision,
    .root = flow_root,
    .extend = flow_extend,
    .free = fammm_flow_free,
};

fammm_status fammm_flow_adopt(fammm_flow *flow, const fammm_ids *ids, fammm_matrix **out,
                              fammm_error *err)
{
    return fammm_matrix_adopt(flow->n_rows, &IMPLIED, flow, ids, out, err);
}

const fammm_flow *fammm_matrix_flow(const fammm_matrix *matrix)
{
    return fammm_matrix_data(matrix, &IMPLIED);
}

static fammm_status fill_flow(const fammm_pedigree *pedigree, bool x_linked, double scale,
                              fammm_flow *flow, fammm_error *err)
{
    memcpy(flow->node_of, pedigree->node, flow->n_rows * sizeof *flow->node_of);
    for (size_t j = 0; j < flow->n; j++) {
        const int32_t i = pedigree->member[j];
        const bool haploid = x_linked && pedigree->sex[i] == FAMMM_SEX_MALE;
        flow->row_of[j] = i;
        flow->node[j] = (fammm_flow_node){
            .father =
                haploid ? FAMMM_NO_PARENT : fammm_pedigree_node(pedigree, pedigree->father[i]),
            .mother = fammm_pedigree_node(pedigree, pedigree->mother[i]),
            .weight = haploid ? 1.0 : 0.5};
        flow->diagonal[j] = haploid ? 2.0 * scale : scale;
    }
    return fammm_flow_inbreed(flow, err);
}

fammm_status fammm_flow_matrix(const fammm_pedigree *pedigree, bool x_linked, double scale,
                               fammm_matrix **out, fammm_error *err)
{
    fammm_flow *flow = fammm_flow_alloc(pedigree->n, pedigree->n_nodes);
    *out = nullptr;
    if (!flow)
        return fammm_no_memory(err, "a relationship matrix");
    const fammm_status status = fill_flow(pedigree, x_linked, scale, flow, err);
    if (status == FAMMM_OK)
        return fammm_flow_adopt(flow, pedigree->ids, out, err);
    fammm_flow_free(flow);
    return status;
}
