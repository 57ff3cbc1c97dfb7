/* Polynomials in a covariate, with the columns that R's poly() gives. */
#include "core/memory.h"
#include "linalg/dense.h"
#include "model/formula/frame.h"

#include <math.h>
#include <string.h>

static constexpr int MAX_DEGREE = 25;

/* With less of its length left than this, a column is a polynomial of lower degree. */
static constexpr double DEPENDENT = 1e-9;

typedef struct arguments {
    size_t degree;
    bool is_raw;
} arguments;

static bool is_word(const fammm_node *node, const char *word, const char *letter)
{
    return node->kind == FAMMM_NODE_NAME &&
           (strcmp(node->name, word) == 0 || strcmp(node->name, letter) == 0);
}

static bool is_degree(const fammm_node *node)
{
    return (!node->keyword || strcmp(node->keyword, "degree") == 0) &&
           node->kind == FAMMM_NODE_NUMBER && node->number >= 1 && node->number <= MAX_DEGREE &&
           node->number == floor(node->number);
}

static bool is_raw_flag(const fammm_node *node)
{
    return node->keyword && strcmp(node->keyword, "raw") == 0 &&
           (is_word(node, "TRUE", "T") || is_word(node, "FALSE", "F"));
}

static fammm_status read_arguments(fammm_frame *frame, const fammm_node *call, arguments *out)
{
    bool understood = !call->first->keyword;
    *out = (arguments){};
    for (const fammm_node *node = call->first->next; understood && node; node = node->next) {
        if (is_raw_flag(node))
            out->is_raw = *node->name == 'T';
        else if (is_degree(node) && !out->degree)
            out->degree = (size_t)node->number;
        else
            understood = false;
    }
    if (understood && out->degree)
        return FAMMM_OK;
    return fammm_fail(
        frame->err, FAMMM_ERR_MODEL,
        "%.100s: write poly(x, degree) or poly(x, degree, raw = TRUE), with a degree from 1 to %d",
        call->text, MAX_DEGREE);
}

fammm_status fammm_poly_need(fammm_frame *frame, const fammm_node *node)
{
    arguments unused;
    FAMMM_TRY(read_arguments(frame, node, &unused));
    return fammm_frame_need(frame, node->first, FAMMM_AS_NUMBER);
}

static fammm_status raise_to_powers(fammm_frame *frame, const fammm_node *node, size_t degree,
                                    const double *x, double *columns)
{
    const size_t n = frame->n;
    for (size_t j = 1; j <= degree; j++)
        for (size_t i = 0; i < n; i++) {
            columns[i + j * n] = x[i] * columns[i + (j - 1) * n];
            if (!isfinite(columns[i + j * n]))
                return fammm_frame_refuse(frame, node, i, "is not finite");
        }
    return FAMMM_OK;
}

/* Onto [-1, 1], where products neither overflow nor cancel. A constant becomes 0. */
static void normalise(size_t n, double *x)
{
    double low = x[0], high = x[0];
    for (size_t i = 0; i < n; i++) {
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    const double middle = low / 2 + high / 2, radius = high / 2 - low / 2;
    for (size_t i = 0; i < n; i++)
        x[i] = radius > 0 ? (x[i] - middle) / radius : 0.0;
}

/* Each column is x times the one before, made orthonormal to all before it. That spans what the
 * powers do, with a positive leading coefficient, but keeps its digits. O(n degree^2). */
static fammm_status orthogonalise(fammm_frame *frame, const fammm_node *node, size_t degree,
                                  double *x, double *columns)
{
    const size_t n = frame->n;
    normalise(n, x);
    (void)fammm_orthonormalise(n, 1, columns);
    for (size_t j = 1; j <= degree; j++) {
        double *column = columns + j * n;
        for (size_t i = 0; i < n; i++)
            column[i] = x[i] * columns[i + (j - 1) * n];
        const double length = fammm_project_out(n, j, columns, n, column);
        if (!(length > DEPENDENT))
            return fammm_fail(frame->err, FAMMM_ERR_DATA,
                              "%.100s needs %zu distinct values, but the rows used have %zu",
                              node->text, degree + 1, j);
        for (size_t i = 0; i < n; i++)
            column[i] /= length;
    }
    return FAMMM_OK;
}

fammm_status fammm_poly_values(fammm_frame *frame, const fammm_node *node, fammm_variable *out)
{
    const size_t n = frame->n;
    arguments given;
    double *x;
    FAMMM_TRY(read_arguments(frame, node, &given));
    FAMMM_TRY(fammm_frame_numbers(frame, node->first, &x));
    const size_t length = n * (given.degree + 1);
    FAMMM_TRY(
        fammm_memory_require((double)length * sizeof(double), 0, frame->err, "%.100s", node->text));
    double *columns = FAMMM_NEW(&frame->arena, double, length); /* from degree 0 */
    if (!columns)
        return fammm_frame_no_memory(frame);
    for (size_t i = 0; i < n; i++)
        columns[i] = 1.0;
    *out = (fammm_variable){.name = node->text, .values = columns + n, .width = given.degree};
    return given.is_raw ? raise_to_powers(frame, node, given.degree, x, columns)
                        : orthogonalise(frame, node, given.degree, x, columns);
}
