/* Writing a saved fit. A first pass only counts, since the header states the length. */
#include "core/bytes.h"
#include "core/ids.h"
#include "io/crc.h"
#include "io/saved_fit.h"
#include "kinship/flow.h"

typedef struct sink {
    fammm_output *output; /* or else `memory`, or else neither, to count */
    uint8_t *memory;
    size_t size, buffered;
    fammm_crc crc;
    uint8_t buffer[4096];
} sink;

static void flush(sink *to)
{
    if (to->output || to->memory)
        fammm_crc_add(&to->crc, to->buffer, to->buffered);
    if (to->output)
        fammm_output_write(to->output, to->buffer, to->buffered, nullptr);
    else if (to->memory)
        memcpy(to->memory + to->size, to->buffer, to->buffered);
    to->size += to->buffered;
    to->buffered = 0;
}

static inline void put(sink *to, uint64_t value, size_t width)
{
    if (to->buffered + width > sizeof to->buffer)
        flush(to);
    fammm_store(to->buffer + to->buffered, value, width);
    to->buffered += width;
}

static void put_count(sink *to, size_t count)
{
    put(to, count, 8);
}

static bool put_flag(sink *to, bool flag)
{
    put(to, flag, 1);
    return flag;
}

static void put_real(sink *to, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(to, bits, 8);
}

static void put_reals(sink *to, size_t count, const double *values)
{
    for (size_t i = 0; i < count; i++)
        put_real(to, values[i]);
}

static void put_indices(sink *to, size_t count, const int32_t *values)
{
    for (size_t i = 0; i < count; i++)
        put(to, (uint32_t)values[i], 4);
}

static void put_text(sink *to, const char *text)
{
    do
        put(to, (uint8_t)*text, 1);
    while (*text++);
}

static void put_list(sink *to, size_t count, char *const *texts)
{
    put_count(to, count);
    for (size_t i = 0; i < count; i++)
        put_text(to, texts[i]);
}

static void put_ids(sink *to, const fammm_ids *ids)
{
    if (!put_flag(to, ids))
        return;
    const bool families = put_flag(to, fammm_ids_has_families(ids));
    put_count(to, fammm_ids_count(ids));
    for (size_t i = 0; i < fammm_ids_count(ids); i++) {
        if (families)
            put_text(to, fammm_ids_family(ids, i));
        put_text(to, fammm_ids_id(ids, i));
    }
}

static void put_design(sink *to, const fammm_design *design)
{
    const size_t n = design->n;
    put_count(to, n);
    put_count(to, design->family);
    put_reals(to, n, design->y);
    put_list(to, design->p, design->names);
    put_reals(to, n * design->p, design->x);
    put_list(to, design->n_modifiers, design->modifier_names);
    put_reals(to, n * design->n_modifiers, design->modifiers);
    if (put_flag(to, design->weights))
        put_reals(to, n, design->weights);
    if (put_flag(to, design->offset))
        put_reals(to, n, design->offset);
    put_text(to, design->people_column ? design->people_column : "");
    put_ids(to, design->people);
    if (put_flag(to, design->person))
        put_indices(to, n, design->person);
    if (put_flag(to, design->table_row))
        put_indices(to, n, design->table_row);
    put_list(to, design->notes.count, design->notes.text);
}

static void put_sparse(sink *to, const fammm_sparse *sparse)
{
    for (size_t j = 0; j < sparse->n; j++) {
        int64_t k = sparse->start[j];
        while (k < sparse->start[j + 1] && (size_t)sparse->index[k] < j)
            k++;
        const size_t count = (size_t)(sparse->start[j + 1] - k);
        put_count(to, count);
        for (; k < sparse->start[j + 1]; k++) {
            put_count(to, sparse->index[k]);
            put_real(to, sparse->value[k]);
        }
    }
}

static void put_pedigree(sink *to, const fammm_flow *flow)
{
    put_count(to, flow->n);
    for (size_t i = 0; i < flow->n_rows; i++)
        put_count(to, flow->node_of[i]);
    for (size_t j = 0; j < flow->n; j++) {
        const fammm_flow_node *node = &flow->node[j];
        put_count(to, flow->row_of[j]);
        put_count(to, node->father + 1);
        put_count(to, node->mother + 1);
        put_reals(to, 3, (const double[]){node->weight, node->sampling, flow->diagonal[j]});
    }
}

static void put_matrix(sink *to, const fammm_cov *cov, size_t t)
{
    const fammm_matrix *matrix = cov->terms[t].matrix;
    size_t owner = 0;
    while (cov->terms[owner].matrix != matrix)
        owner++;
    if (!matrix || owner < t) {
        put_count(to, matrix ? FAMMM_SAVED_SHARED : FAMMM_SAVED_ABSENT);
        if (matrix)
            put_count(to, owner);
        return;
    }
    const size_t n = fammm_matrix_order(matrix);
    const fammm_sparse *sparse = fammm_matrix_sparse(matrix);
    const double *dense = fammm_matrix_dense(matrix);
    put_count(to, sparse ? FAMMM_SAVED_SPARSE : dense ? FAMMM_SAVED_DENSE : FAMMM_SAVED_PEDIGREE);
    put_ids(to, fammm_matrix_ids(matrix));
    if (sparse)
        put_sparse(to, sparse);
    else if (!dense)
        put_pedigree(to, fammm_matrix_flow(matrix));
    for (size_t j = 0; dense && j < n; j++)
        put_reals(to, n - j, dense + j + j * n);
}

static void put_term(sink *to, const fammm_cov *cov, size_t t)
{
    const fammm_term *term = &cov->terms[t];
    put_text(to, term->name);
    put_text(to, term->pattern->name);
    put_count(to, term->n_levels);
    put_indices(to, cov->n, term->level);
    put_matrix(to, cov, t);
    if (!put_flag(to, term->matrix && term->labels == fammm_matrix_ids(term->matrix)))
        put_ids(to, term->labels);
    put_list(to, term->q, term->column_names);
    if (put_flag(to, term->is_factor))
        put_indices(to, cov->n, term->column);
    put_reals(to, cov->n * term->width, term->z);
    if (put_flag(to, term->time)) {
        put_reals(to, cov->n, term->time);
        put_real(to, term->time_unit);
    }
}

static void put_cov(sink *to, const fammm_cov *cov)
{
    put_count(to, cov->n_terms);
    for (size_t t = 0; t < cov->n_terms; t++)
        put_term(to, cov, t);
    put_list(to, cov->n_constraints, cov->constraints);
    put_flag(to, cov->is_proband);
    for (size_t i = 0; cov->is_proband && i < cov->n; i++)
        put_flag(to, cov->is_proband[i]);
    put_list(to, cov->notes.count, cov->notes.text);
}

static void put_estimates(sink *to, const fammm_fit *fit)
{
    const size_t k = fit->cov->n_theta, p = fit->design->p;
    put_count(to, fit->options.method);
    put_count(to, fit->options.algorithm);
    put_count(to, fit->options.backend);
    put_count(to,
              fit->options.max_iterations < INT32_MAX ? fit->options.max_iterations : INT32_MAX);
    put_count(to, k);
    for (size_t i = 0; i < k; i++)
        put_real(to, fammm_cov_usable_parameter(fit->cov, i, fit->theta));
    put_reals(to, k, fit->theta);
    put_reals(to, k * k, fit->information);
    put_reals(to, p, fit->beta);
    put_reals(to, p * p, fit->beta_cov);
    put_real(to, fit->loglik);
    put_count(to, fit->iterations);
    put_flag(to, fit->converged);
    if (fit->design->family != FAMMM_GAUSSIAN) {
        put_reals(to, fit->design->n, fit->working_y);
        put_reals(to, fit->design->n, fit->working_variance);
    }
    put_list(to, fit->notes.count, fit->notes.text);
}

static size_t put_fit(sink *to, const fammm_fit *fit, size_t length)
{
    fammm_crc_start(&to->crc);
    put(to, fammm_load((const uint8_t *)FAMMM_SAVED_MAGIC, 8), 8);
    put_count(to, FAMMM_SAVED_VERSION);
    put_count(to, length);
    put_design(to, fit->design);
    put_cov(to, fit->cov);
    put_estimates(to, fit);
    flush(to);
    put(to, to->crc.value, FAMMM_SAVED_TRAILER);
    flush(to);
    return to->size;
}

fammm_status fammm_write_saved_fit(const fammm_fit *fit, fammm_output *output, fammm_error *err)
{
    put_fit(&(sink){.output = output}, fit, fammm_fit_to_bytes(fit, 0, nullptr));
    return fammm_output_write(output, "", 0, err); /* reports any earlier failure */
}

size_t fammm_fit_to_bytes(const fammm_fit *fit, size_t capacity, void *bytes)
{
    const size_t size = fit ? put_fit(&(sink){}, fit, 0) : 0;
    if (fit && bytes && capacity >= size)
        put_fit(&(sink){.memory = bytes}, fit, size);
    return size;
}
