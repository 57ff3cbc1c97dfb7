#include "io/set_results.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/print.h"
#include "io/output.h"

#include <string.h>

static constexpr int DIGITS = 6;

typedef struct writer {
    fammm_output *output;
    fammm_status status;
    fammm_error *err;
    char *names;
    size_t capacity;
} writer;

/* The lost markers with commas between them, or NULL without memory. */
static const char *join_lost(writer *self, const fammm_set_result *result)
{
    size_t length = 0;
    for (size_t i = 0; i < result->n_not_found; i++) {
        const size_t size = strlen(result->not_found[i]);
        if (!fammm_reserve(&self->names, &self->capacity, length + size + 1, 1))
            return nullptr;
        memcpy(self->names + length, result->not_found[i], size);
        length += size;
        self->names[length++] = i + 1 < result->n_not_found ? ',' : '\0';
    }
    return length ? self->names : "NA";
}

static char *tab(char *at)
{
    *at = '\t';
    return at + 1;
}

static int write_row(const fammm_set_result *result, void *user)
{
    writer *self = user;
    const double tails[] = {result->log_p_burden, result->log_p_skat, result->log_p_skato,
                            result->log_p_acat};
    const char *lost = join_lost(self, result);
    if (!lost) {
        self->status = fammm_no_memory(self->err, "the markers' names");
        return 1;
    }
    char numbers[10 * FAMMM_NUMBER_ROOM],
        *at = fammm_print_integer(tab(numbers), (int64_t)result->n_variants);
    for (size_t k = 0; k < 4; k++)
        at = fammm_print_exp(tab(at), tails[k], DIGITS);
    at = fammm_print_real(tab(at), result->beta, DIGITS);
    at = fammm_print_real(tab(at), result->standard_error, DIGITS);
    at = fammm_print_integer(tab(at), (int64_t)result->n_unusable);
    at = tab(fammm_print_integer(tab(at), (int64_t)result->n_not_found));

    /* An output's failure is sticky, so the last write reports any. */
    fammm_output_cell(self->output, result->set, self->err);
    fammm_output_write(self->output, numbers, (size_t)(at - numbers), self->err);
    fammm_output_cell(self->output, lost, self->err);
    fammm_output_text(self->output, "\t", self->err);
    fammm_output_text(self->output, result->status, self->err);
    self->status = fammm_output_text(self->output, "\n", self->err);
    return self->status != FAMMM_OK;
}

fammm_status fammm_write_sets(fammm_scan *scan, bool with_header, fammm_output *output,
                              fammm_error *err)
{
    if (with_header)
        FAMMM_TRY(
            fammm_output_text(output,
                              "set\tn_variants\tp_burden\tp_skat\tp_skato\tp_acat\tbeta_burden\t"
                              "standard_error_burden\tn_unusable\tn_not_found\tnot_found\tstatus\n",
                              err));
    fammm_error cause;
    writer self = {.output = output, .err = &cause};
    const fammm_status status = fammm_scan_run_sets(scan, write_row, &self, err);
    fammm_free(self.names);
    return self.status == FAMMM_OK ? status : fammm_fail(err, self.status, "%s", cause.message);
}
