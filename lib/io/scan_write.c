/* A scan's results as a table. Rows are formatted on the scan's threads, and written in order. */
#include "core/error.h"
#include "core/print.h"
#include "io/output.h"
#include "io/set_results.h"
#include "scan/scan.h"

#include <math.h>
#include <string.h>

enum {
    DIGITS = 7, /* of estimates and statistics, where rounding must not eat into the promise */
    FEW_DIGITS = 6,
    NUMBERS_ROOM = 16 * FAMMM_NUMBER_ROOM
};

static const char HEADER[] =
    "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\t"
    "effect_allele_frequency\tp_value\tmarker\tn\tneg_log_10_p_value\tstatistic\t"
    "minor_allele_count\tstatus";
static const char INTERACTION_HEADER[] =
    "\tbeta_interaction\tstandard_error_interaction\tp_interaction\tp_joint";

typedef struct writer {
    const char *const *traits;
    bool has_interaction;
    fammm_output *output;
} writer;

/* Each of these ends its cell with a tab. */

static char *put_text(char *at, const char *text)
{
    at = fammm_print_cell(at, text);
    *at = '\t';
    return at + 1;
}

static char *put_integer(char *at, int64_t value)
{
    at = fammm_print_integer(at, value);
    *at = '\t';
    return at + 1;
}

static char *put_real(char *at, double value, int digits)
{
    at = fammm_print_real(at, value, digits);
    *at = '\t';
    return at + 1;
}

static char *put_p(char *at, double log_p)
{
    at = fammm_print_exp(at, log_p, FEW_DIGITS);
    *at = '\t';
    return at + 1;
}

static char *put_row(const writer *self, const fammm_scan_result *row, char *at)
{
    at = put_text(at, row->chromosome);
    at = put_integer(at, row->position);
    at = put_text(at, row->effect_allele);
    at = put_text(at, row->other_allele);
    at = put_real(at, row->beta, DIGITS);
    at = put_real(at, row->standard_error, DIGITS);
    at = put_real(at, row->effect_allele_frequency, FEW_DIGITS);
    at = put_p(at, row->log_p);
    at = put_text(at, row->marker);
    at = put_integer(at, (int64_t)row->n);
    at = put_real(at, -M_LOG10E * row->log_p, DIGITS);
    at = put_real(at, row->statistic, DIGITS);
    at = put_real(at, row->minor_allele_count, DIGITS);
    at = put_text(at, row->status);
    if (self->has_interaction) {
        at = put_real(at, row->beta_interaction, DIGITS);
        at = put_real(at, row->standard_error_interaction, DIGITS);
        at = put_p(at, row->log_p_interaction);
        at = put_p(at, row->log_p_joint);
    }
    if (self->traits)
        at = put_text(at, self->traits[row->trait]);
    at[-1] = '\n';
    return at;
}

static fammm_status format_page(const void *context, fammm_page *page, fammm_error *err)
{
    const writer *self = context;
    page->length = 0;
    for (const fammm_scan_result *row = page->results; row < page->results + page->count; row++) {
        const size_t text = strlen(row->chromosome) + strlen(row->effect_allele) +
                            strlen(row->other_allele) + strlen(row->marker) +
                            (self->traits ? strlen(self->traits[row->trait]) : 0);
        const size_t room = page->length + 2 * text + NUMBERS_ROOM;
        if (room > page->capacity && !fammm_reserve(&page->text, &page->capacity, room, 1))
            return fammm_no_memory(err, "the scan's results");
        page->length = (size_t)(put_row(self, row, page->text + page->length) - page->text);
    }
    return FAMMM_OK;
}

static fammm_status write_page(void *context, const fammm_page *page, fammm_error *err)
{
    const writer *self = context;
    return page->length ? fammm_output_write(self->output, page->text, page->length, err)
                        : FAMMM_OK;
}

fammm_status fammm_scan_write(fammm_scan *scan, const char *const *traits, bool with_header,
                              fammm_output *output, fammm_error *err)
{
    FAMMM_REQUIRE(scan, output);
    if (scan->selection)
        return fammm_write_sets(scan, with_header, output, err);
    if (scan->n_traits > 1 && !traits)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a table of several traits needs their names");
    for (size_t t = 0; traits && t < scan->n_traits; t++)
        FAMMM_REQUIRE(traits[t]);
    writer self = {traits, scan->options.interaction != NULL, output};
    if (with_header) {
        (void)fammm_output_text(output, HEADER, NULL);
        (void)fammm_output_text(output, self.has_interaction ? INTERACTION_HEADER : "", NULL);
        FAMMM_TRY(fammm_output_text(output, traits ? "\ttrait\n" : "\n", err));
    }
    return fammm_scan_pour(scan, &(fammm_sink){format_page, write_page, &self}, err);
}
