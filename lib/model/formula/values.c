/* Evaluating a formula's expressions over the rows in use. */
#include "dist/tails.h"
#include "model/formula/frame.h"

#include <math.h>
#include <stdlib.h>

typedef struct ranked {
    double value;
    size_t row;
} ranked;

typedef fammm_status transform_fn(fammm_frame *frame, const fammm_node *node, double *x);
static transform_fn standardise, rank_normalise;

static const struct function {
    const char *name;
    double (*each)(double);
    transform_fn *whole;
} FUNCTIONS[] = {
    {"I", nullptr, nullptr},   {"log", log, nullptr},           {"log2", log2, nullptr},
    {"log10", log10, nullptr}, {"log1p", log1p, nullptr},       {"exp", exp, nullptr},
    {"sqrt", sqrt, nullptr},   {"abs", fabs, nullptr},          {"sin", sin, nullptr},
    {"cos", cos, nullptr},     {"scale", nullptr, standardise}, {"rint", nullptr, rank_normalise}};

static const struct function *find_function(const char *name)
{
    for (size_t k = 0; k < sizeof FUNCTIONS / sizeof *FUNCTIONS; k++)
        if (strcmp(name, FUNCTIONS[k].name) == 0)
            return &FUNCTIONS[k];
    return nullptr;
}

fammm_node fammm_node_of_column(const char *name)
{
    return (fammm_node){.kind = FAMMM_NODE_NAME, .name = name, .text = name};
}

static fammm_status check_call(fammm_frame *frame, const fammm_node *node)
{
    if (fammm_node_is_factor(node) || fammm_node_is_call(node, "offset") ||
        fammm_node_is_call(node, "cbind") || fammm_node_is_call(node, "gr") ||
        fammm_node_is_call(node, "poly") || fammm_node_is_call(node, "relevel"))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL, "%s cannot be used here", node->text);
    const bool is_known = find_function(node->name) != nullptr;
    if (is_known && !node->first->next && !node->first->keyword)
        return FAMMM_OK;
    if (is_known || fammm_node_is_call(node, "factor") || fammm_node_is_call(node, "as.factor"))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                          "%s is not known: %s() takes one plain argument", node->text, node->name);
    fammm_error_set(frame->err,
                    "there is no function %s(); there are factor, relevel, offset, poly",
                    node->name);
    for (size_t k = 0; k < sizeof FUNCTIONS / sizeof *FUNCTIONS; k++)
        fammm_error_append(frame->err, ", %s", FUNCTIONS[k].name);
    return FAMMM_ERR_MODEL;
}

fammm_status fammm_frame_need(fammm_frame *frame, const fammm_node *node, fammm_role role)
{
    if (node->kind == FAMMM_NODE_NAME) {
        fammm_input *input;
        FAMMM_TRY(fammm_frame_named(frame, node->name, &input));
        return fammm_input_need(frame, input, role);
    }
    if (role != FAMMM_AS_NUMBER && fammm_node_is_factor(node))
        return fammm_frame_need(frame, node->first, FAMMM_AS_FACTOR);
    if (role != FAMMM_AS_NUMBER && fammm_node_is_call(node, "relevel"))
        return fammm_relevel_need(frame, node);
    if (fammm_node_compares_text(node))
        return fammm_comparison_need(frame, node);
    if (role == FAMMM_AS_EITHER && fammm_node_is_call(node, "poly"))
        return fammm_poly_need(frame, node);
    if (node->kind == FAMMM_NODE_CALL)
        FAMMM_TRY(check_call(frame, node));
    if (node->kind == FAMMM_NODE_OPERATOR && strchr("|:%", *node->name))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL, "'%s' is not arithmetic", node->text);
    for (const fammm_node *operand = node->first; operand; operand = operand->next)
        FAMMM_TRY(fammm_frame_need(frame, operand, FAMMM_AS_NUMBER));
    return FAMMM_OK;
}

static const fammm_node *first_name(const fammm_node *node)
{
    const fammm_node *found = node->kind == FAMMM_NODE_NAME ? node : nullptr;
    for (const fammm_node *operand = node->first; operand && !found; operand = operand->next)
        found = first_name(operand);
    return found;
}

fammm_status fammm_frame_refuse(fammm_frame *frame, const fammm_node *node, size_t i,
                                const char *problem)
{
    const fammm_node *name = first_name(node);
    fammm_cursor cursor = {};
    if (!name)
        return fammm_fail(frame->err, FAMMM_ERR_MODEL, "%s %s", node->text, problem);
    FAMMM_TRY(fammm_table_require(frame->table, name->name, &cursor.column, frame->err));
    return fammm_column_fail(cursor.column, frame->rows[i], frame->err, "%s %s (%s is %.40s)",
                             node->text, problem, name->text,
                             fammm_cursor_skip(&cursor, frame->rows[i]));
}

static fammm_status standardise(fammm_frame *frame, const fammm_node *node, double *x)
{
    const size_t n = frame->n;
    double shift = 0.0, squares = 0.0;
    for (size_t i = 0; i < n; i++)
        shift += x[i] - x[0]; /* exact for a constant */
    const double mean = x[0] + shift / (double)n;
    for (size_t i = 0; i < n; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    if (!(squares > 0) || isinf(squares))
        return fammm_fail(frame->err, FAMMM_ERR_DATA, "%s is undefined: %s %s", node->text,
                          node->first->text, squares > 0 ? "is too large" : "does not vary");
    const double deviation = sqrt(squares / (double)(n - 1));
    for (size_t i = 0; i < n; i++)
        x[i] = (x[i] - mean) / deviation;
    return FAMMM_OK;
}

static int by_value(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

/* Blom's scores: the normal quantile of (rank - 3/8) / (n + 1/4), with the ranks of ties averaged.
 */
static fammm_status rank_normalise(fammm_frame *frame, const fammm_node *node, double *x)
{
    const size_t n = frame->n;
    ranked *order = fammm_alloc(n, sizeof *order);
    if (!order)
        return fammm_no_memory(frame->err, node->text);
    for (size_t i = 0; i < n; i++)
        order[i] = (ranked){x[i], i};
    qsort(order, n, sizeof *order, by_value);
    for (size_t first = 0, end = 0; first < n; first = end) {
        while (end < n && order[end].value == order[first].value)
            end++;
        const double rank = (double)(first + 1 + end) / 2;
        const double score = fammm_normal_quantile((rank - 0.375) / ((double)n + 0.25));
        for (size_t i = first; i < end; i++)
            x[order[i].row] = score;
    }
    fammm_free(order);
    return FAMMM_OK;
}

static double operate(const char *symbol, double a, double b)
{
    switch (*symbol) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '^':
        return b == 2 ? a * a : pow(a, b);
    case '<':
        return symbol[1] ? a <= b : a < b;
    case '>':
        return symbol[1] ? a >= b : a > b;
    default:
        return (a == b) == (*symbol == '=');
    }
}

static fammm_status evaluate(fammm_frame *frame, const fammm_node *node, double *x);

/* Combine x, which holds the first operand, with the others. */
static fammm_status combine(fammm_frame *frame, const fammm_node *node, double *x)
{
    double *other = fammm_alloc(frame->n, sizeof *other);
    fammm_status status = other ? FAMMM_OK : fammm_frame_no_memory(frame);
    for (const fammm_node *operand = node->first->next; status == FAMMM_OK && operand;
         operand = operand->next) {
        status = evaluate(frame, operand, other);
        for (size_t i = 0; status == FAMMM_OK && i < frame->n; i++)
            x[i] = operate(operand->negated ? "-" : node->name, x[i], other[i]);
    }
    fammm_free(other);
    return status;
}

static fammm_status evaluate(fammm_frame *frame, const fammm_node *node, double *x)
{
    if (fammm_node_compares_text(node))
        return fammm_comparison_values(frame, node, x);
    if (!node->first) {
        fammm_input *input = nullptr;
        if (node->kind == FAMMM_NODE_NAME)
            FAMMM_TRY(fammm_frame_named(frame, node->name, &input));
        for (size_t i = 0; i < frame->n; i++)
            x[i] = input ? input->values[frame->rows[i]] : node->number;
        return FAMMM_OK;
    }
    FAMMM_TRY(evaluate(frame, node->first, x));
    for (size_t i = 0; node->first->negated && i < frame->n; i++)
        x[i] = -x[i];
    if (node->first->next)
        FAMMM_TRY(combine(frame, node, x));
    const struct function *function = find_function(node->name);
    if (function && function->whole)
        FAMMM_TRY(function->whole(frame, node, x));
    for (size_t i = 0; i < frame->n; i++) {
        if (function && function->each)
            x[i] = function->each(x[i]);
        if (!isfinite(x[i]))
            return fammm_frame_refuse(frame, node, i, "is not finite");
    }
    return FAMMM_OK;
}

fammm_status fammm_frame_numbers(fammm_frame *frame, const fammm_node *node, double **out)
{
    *out = FAMMM_NEW(&frame->arena, double, frame->n);
    return *out ? evaluate(frame, node, *out) : fammm_frame_no_memory(frame);
}

static bool is_comparison(const fammm_node *node)
{
    while (node->kind == FAMMM_NODE_PARENTHESES || fammm_node_is_call(node, "I"))
        node = node->first;
    return node->kind == FAMMM_NODE_OPERATOR && strchr("<>=!", *node->name);
}

fammm_status fammm_frame_variable(fammm_frame *frame, const fammm_node *node, fammm_role role,
                                  fammm_variable *out)
{
    if (fammm_node_is_call(node, "poly"))
        return fammm_poly_values(frame, node, out);
    *out = (fammm_variable){.name = node->text, .width = 1};
    for (; fammm_node_is_factor(node); node = node->first)
        role = FAMMM_AS_FACTOR;
    if (fammm_node_is_call(node, "relevel"))
        return fammm_relevel_factor(frame, node, &out->factor);
    if (node->kind == FAMMM_NODE_NAME) {
        fammm_input *input;
        FAMMM_TRY(fammm_frame_named(frame, node->name, &input));
        if (role == FAMMM_AS_FACTOR || input->census.words ||
            (role == FAMMM_AS_EITHER && input->column->levels))
            return fammm_frame_factor(frame, input, false, &out->factor);
        if (frame->n == frame->table->n_rows) {
            out->values = input->values;
            return FAMMM_OK;
        }
    }
    double *values;
    FAMMM_TRY(fammm_frame_numbers(frame, node, &values));
    if (role == FAMMM_AS_FACTOR || (role == FAMMM_AS_EITHER && is_comparison(node)))
        return fammm_frame_factor_of(frame, values, is_comparison(node), &out->factor);
    out->values = values;
    return FAMMM_OK;
}
