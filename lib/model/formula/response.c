/* The response and its weights, for each family. */
#include "model/formula/frame.h"

#include <math.h>

static bool is_cbind(const fammm_node *response)
{
    return response && fammm_node_is_call(response, "cbind");
}

static const char *weights_name(const fammm_frame *frame)
{
    return fammm_formula_option(frame->options, FAMMM_FORMULA_WEIGHTS);
}

static fammm_status need_counts(fammm_frame *frame, const fammm_node *response)
{
    const fammm_node *failures = response->first->next;
    if (frame->options->family != FAMMM_BINOMIAL || !failures || failures->next)
        return fammm_fail(
            frame->err, FAMMM_ERR_MODEL,
            "%s must be cbind(successes, failures), with the binomial family; several "
            "traits go in long form",
            response->text);
    if (weights_name(frame))
        return fammm_fail(frame->err, FAMMM_ERR_MODEL,
                          "%s gives the trials already, so there can be no weights",
                          response->text);
    FAMMM_TRY(fammm_frame_need(frame, response->first, FAMMM_AS_NUMBER));
    return fammm_frame_need(frame, failures, FAMMM_AS_NUMBER);
}

/* PLINK writes 1 for a control, 2 for a case and 0 for missing. A few 2s among many 0s and 1s are
 * more likely mistakes. Other values are left for check_range. */
static fammm_status recode_binary(fammm_frame *frame, fammm_input *input)
{
    const char *name = input->column->name;
    size_t count[3] = {}, first_two = 0;
    for (size_t i = 0; i < frame->table->n_rows; i++) {
        const double y = input->values[i];
        if (y != 0 && y != 1 && y != 2 && !isnan(y))
            return FAMMM_OK;
        if (!isnan(y) && !count[(size_t)y]++ && y == 2)
            first_two = i;
    }
    if (!count[2])
        return weights_name(frame)
                   ? FAMMM_OK
                   : fammm_frame_note(frame, "in '%s', 1 is a case and 0 a control", name);
    if (count[0] > count[2])
        return fammm_column_fail(
            input->column, first_two, frame->err,
            "the binary trait '%s' is 2 here, but it also has %zu zeros; if "
            "they are missing values, as in PLINK, set the missing-value option to 0",
            name, count[0]);
    for (size_t i = 0; i < frame->table->n_rows; i++)
        input->values[i] = input->values[i] == 0 ? NAN : input->values[i] - 1;
    return fammm_frame_note(frame, "in '%s', 2 is a case and 1 a control%s", name,
                            count[0] ? "; 0 is missing, as in PLINK" : "");
}

static fammm_status need_column(fammm_frame *frame, const char *name)
{
    const bool binomial = frame->options->family == FAMMM_BINOMIAL;
    const char *yes, *no;
    fammm_input *input;
    FAMMM_TRY(fammm_frame_named(frame, name, &input));
    FAMMM_TRY(fammm_input_truths(frame, input, &yes, &no));
    input->needs_values = true;
    if (!yes && !no)
        return binomial ? recode_binary(frame, input) : FAMMM_OK;
    return fammm_frame_note(frame,
                            binomial ? "in '%s', %s is a case and %s a control"
                                     : "in '%s', %s was taken as 1 and %s as 0; a binary trait is "
                                       "better fitted with the binomial family",
                            input->column->name, yes ? yes : "nothing", no ? no : "nothing");
}

fammm_status fammm_response_need(fammm_frame *frame, const fammm_node *response)
{
    if (is_cbind(response))
        return need_counts(frame, response);
    if (response)
        FAMMM_TRY(response->kind == FAMMM_NODE_NAME
                      ? need_column(frame, response->name)
                      : fammm_frame_need(frame, response, FAMMM_AS_NUMBER));
    const fammm_node weights = fammm_node_of_column(weights_name(frame));
    return weights.name ? fammm_frame_need(frame, &weights, FAMMM_AS_NUMBER) : FAMMM_OK;
}

static fammm_status take_amounts(fammm_frame *frame, const fammm_node *node, bool whole, double **x)
{
    FAMMM_TRY(fammm_frame_numbers(frame, node, x));
    for (size_t i = 0; i < frame->n; i++)
        if ((*x)[i] < 0 || (whole && (*x)[i] != floor((*x)[i])))
            return fammm_frame_refuse(frame, node, i, whole ? "is not a count" : "is negative");
    return FAMMM_OK;
}

/* The weights, or NULL; for cbind, the successes too. */
static fammm_status take_weights(fammm_frame *frame, const fammm_node *response, double **successes,
                                 double **weights)
{
    const fammm_node column = fammm_node_of_column(weights_name(frame));
    *weights = nullptr;
    if (!is_cbind(response))
        return column.name
                   ? take_amounts(frame, &column, frame->options->family == FAMMM_BINOMIAL, weights)
                   : FAMMM_OK;
    FAMMM_TRY(take_amounts(frame, response->first, true, successes));
    FAMMM_TRY(take_amounts(frame, response->first->next, true, weights));
    for (size_t i = 0; i < frame->n; i++)
        (*weights)[i] += (*successes)[i];
    return FAMMM_OK;
}

fammm_status fammm_response_select(fammm_frame *frame, const fammm_node *response)
{
    double *successes, *weights;
    FAMMM_TRY(take_weights(frame, response, &successes, &weights));
    if (!weights)
        return FAMMM_OK;
    for (size_t i = 0; i < frame->n; i++)
        frame->leaving[frame->rows[i]] = weights[i] == 0;
    return fammm_frame_drop(frame, frame->options->family == FAMMM_BINOMIAL ? "for having no trials"
                                                                            : "for a weight of 0");
}

static fammm_status check_range(fammm_frame *frame, const fammm_node *response, const double *y,
                                bool has_trials)
{
    for (size_t i = 0; i < frame->n; i++) {
        if (has_trials && (y[i] < 0 || y[i] > 1))
            return fammm_frame_refuse(frame, response, i, "must be a proportion of the trials");
        if (!has_trials && (y[i] < 0 || y[i] > 2 || y[i] != floor(y[i])))
            return fammm_frame_refuse(
                frame, response, i,
                "must be 0/1, 1/2, TRUE/FALSE or yes/no, unless the weights option or "
                "cbind() gives trials");
    }
    for (size_t i = 0; i < frame->n; i++)
        if (y[i] == 2) /* not recoded */
            return fammm_frame_refuse(frame, response, i, "must be 0 or 1");
    return FAMMM_OK;
}

fammm_status fammm_response_values(fammm_frame *frame, const fammm_node *response, double **y,
                                   double **weights)
{
    FAMMM_TRY(take_weights(frame, response, y, weights));
    if (!response)
        return fammm_frame_numbers(frame, &(fammm_node){.kind = FAMMM_NODE_NUMBER}, y);
    if (*weights && is_cbind(response)) {
        for (size_t i = 0; i < frame->n; i++)
            (*y)[i] /= (*weights)[i];
        return FAMMM_OK;
    }
    if (frame->options->family == FAMMM_POISSON)
        return take_amounts(frame, response, true, y);
    FAMMM_TRY(fammm_frame_numbers(frame, response, y));
    return frame->options->family == FAMMM_BINOMIAL
               ? check_range(frame, response, *y, *weights != nullptr)
               : FAMMM_OK;
}
