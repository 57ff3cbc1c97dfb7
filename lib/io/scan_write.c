/* A scan's results as a table. Rows are formatted on the scan's threads, and written in order. */
#include "core/error.h"
#include "core/print.h"
#include "core/simd.h"
#include "core/sizes.h"
#include "io/output.h"
#include "io/set_results.h"
#include "scan/scan.h"

#include <math.h>
#include <string.h>

/* Of estimates and statistics, where rounding must not eat into the promise. */
static constexpr int DIGITS = 7;
static constexpr int FEW_DIGITS = 6;
static constexpr int SHORT_TEXT = 16; /* bytes, which one move copies; no row is as short */
static constexpr int NUMBERS_ROOM = 16 * FAMMM_NUMBER_ROOM;
static constexpr int BLOCK = FAMMM_COLUMN_LENGTH; /* rows whose numbers are printed together */

static const char HEADER[] =
    "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\t"
    "effect_allele_frequency\tp_value\tmarker\tn\tneg_log_10_p_value\tstatistic\t"
    "minor_allele_count\tstatus";
static const char INTERACTION_HEADER[] =
    "\tbeta_interaction\tstandard_error_interaction\tp_interaction\tp_joint";

typedef enum form {
    PLAIN,
    EXPONENTIAL,
    MINUS_LOG10
} form;

static constexpr int BEFORE_MARKER = 4;
static constexpr int BEFORE_STATUS = 7;
static constexpr int ALL_NUMBERS = 11;

static const struct {
    size_t offset;
    form form;
    int digits;
} NUMBERS[ALL_NUMBERS] = {
    {offsetof(fammm_scan_result, beta), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, standard_error), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, effect_allele_frequency), PLAIN, FEW_DIGITS},
    {offsetof(fammm_scan_result, log_p), EXPONENTIAL, FEW_DIGITS},
    {offsetof(fammm_scan_result, log_p), MINUS_LOG10, DIGITS},
    {offsetof(fammm_scan_result, statistic), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, minor_allele_count), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, beta_interaction), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, standard_error_interaction), PLAIN, DIGITS},
    {offsetof(fammm_scan_result, log_p_interaction), EXPONENTIAL, FEW_DIGITS},
    {offsetof(fammm_scan_result, log_p_joint), EXPONENTIAL, FEW_DIGITS},
};

typedef struct writer {
    const char *const *traits;
    size_t longest_trait;
    bool interacts;
    fammm_output *output;
} writer;

static size_t number_count(const writer *self)
{
    return self->interacts ? ALL_NUMBERS : BEFORE_STATUS;
}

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

FAMMM_INLINE char *put_printed(char *at, const fammm_printed *numbers, size_t row)
{
    const size_t length = numbers->length[row];
    memcpy(at, numbers->text[row], SHORT_TEXT);
    if (__builtin_expect(length > SHORT_TEXT, 0))
        memcpy(at, numbers->text[row], FAMMM_NUMBER_ROOM);
    at[length] = '\t';
    return at + length + 1;
}

FAMMM_INLINE void print_number(size_t number, const fammm_scan_result *const *rows,
                               fammm_printed *out)
{
    const size_t offset = NUMBERS[number].offset;
    const form shown = NUMBERS[number].form;
    double raw[BLOCK], values[BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        raw[i] = *(const double *)((const char *)rows[i] + offset);
    for (size_t i = 0; shown == MINUS_LOG10 && i < BLOCK; i++)
        values[i] = -M_LOG10E * raw[i];
    for (size_t i = 0; shown == EXPONENTIAL && i < BLOCK; i++)
        values[i] = exp(raw[i]);
    fammm_print_column(shown == PLAIN ? raw : values, NUMBERS[number].digits, out);
    for (size_t i = 0; shown == EXPONENTIAL && i < BLOCK; i++)
        if (raw[i] < FAMMM_LEAST_LOG)
            out->length[i] =
                (size_t)(fammm_print_exp(out->text[i], raw[i], FEW_DIGITS) - out->text[i]);
}

/* A last block is filled up with its first row. */
FAMMM_INLINE void print_block(const writer *self, const fammm_scan_result *const *rows,
                              size_t count, fammm_printed *numbers)
{
    const fammm_scan_result *filled[BLOCK];
    for (size_t i = 0; count < BLOCK && i < BLOCK; i++)
        filled[i] = rows[i < count ? i : 0];
    for (size_t k = 0; k < number_count(self); k++)
        print_number(k, count < BLOCK ? filled : rows, &numbers[k]);
}

/* Where some cells lie in the page, for the rows of the variant's other traits to copy. */
typedef struct span {
    size_t from, length;
} span;

typedef char *cells_fn(const fammm_scan_result *row, char *at);

static char *put_site(const fammm_scan_result *row, char *at)
{
    at = put_text(at, row->chromosome);
    at = put_integer(at, row->position);
    at = put_text(at, row->effect_allele);
    return put_text(at, row->other_allele);
}

static char *put_marker(const fammm_scan_result *row, char *at)
{
    return put_integer(put_text(at, row->marker), (int64_t)row->n);
}

FAMMM_INLINE char *put_once(const fammm_page *page, cells_fn *put, const fammm_scan_result *row,
                            span *cells, char *at)
{
    if (!cells->length)
        *cells = (span){(size_t)(at - page->text), (size_t)(put(row, at) - at)};
    else if (cells->length <= SHORT_TEXT)
        memcpy(at, page->text + cells->from, SHORT_TEXT);
    else
        memcpy(at, page->text + cells->from, cells->length);
    return at + cells->length;
}

/* `shared` has the spans of the site and of the marker. */
FAMMM_INLINE void put_row(const writer *self, fammm_page *page, size_t i,
                          const fammm_printed *numbers, span *shared)
{
    const fammm_scan_result *row = page->rows[i];
    char *at = put_once(page, put_site, row, &shared[0], page->text + page->length);
    size_t k = 0;
    for (; k < BEFORE_MARKER; k++)
        at = put_printed(at, &numbers[k], i % BLOCK);
    at = put_once(page, put_marker, row, &shared[1], at);
    for (; k < BEFORE_STATUS; k++)
        at = put_printed(at, &numbers[k], i % BLOCK);
    at = put_text(at, row->status);
    for (; k < number_count(self); k++)
        at = put_printed(at, &numbers[k], i % BLOCK);
    if (self->traits)
        at = put_text(at, self->traits[row->trait]);
    at[-1] = '\n';
    page->length = (size_t)(at - page->text);
}

static size_t row_room(const writer *self, const fammm_scan_result *row)
{
    return NUMBERS_ROOM +
           2 * (strlen(row->chromosome) + strlen(row->effect_allele) + strlen(row->other_allele) +
                strlen(row->marker) + self->longest_trait);
}

FAMMM_VECTORISED static fammm_status format_page(const void *context, fammm_page *page,
                                                 fammm_error *err)
{
    const writer *self = context;
    fammm_printed numbers[ALL_NUMBERS];
    span shared[2] = {};
    page->length = 0;
    for (size_t i = 0, room = 0; i < page->count; i++) {
        const fammm_scan_result *const *rows = page->rows + i;
        if (i % BLOCK == 0)
            print_block(self, rows, page->count - i, numbers);
        if (i == 0 || rows[0]->variant != rows[-1]->variant || rows[0]->n != rows[-1]->n) {
            shared[0].length = shared[1].length = 0;
            room = row_room(self, rows[0]);
        }
        if (page->length + room > page->capacity &&
            !fammm_reserve(&page->text, &page->capacity, page->length + room, 1))
            return fammm_no_memory(err, "the scan's results");
        put_row(self, page, i, numbers, shared);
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
    writer self = {traits, 0, scan->options.interaction != nullptr, output};
    for (size_t t = 0; traits && t < scan->n_traits; t++) {
        FAMMM_REQUIRE(traits[t]);
        self.longest_trait = fammm_most(self.longest_trait, strlen(traits[t]));
    }
    if (with_header) {
        (void)fammm_output_text(output, HEADER, nullptr);
        (void)fammm_output_text(output, self.interacts ? INTERACTION_HEADER : "", nullptr);
        FAMMM_TRY(fammm_output_text(output, traits ? "\ttrait\n" : "\n", err));
    }
    return fammm_scan_pour(scan, &(fammm_sink){format_page, write_page, &self}, err);
}
