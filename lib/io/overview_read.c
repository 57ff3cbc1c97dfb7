/* Streaming a scan's table into an overview: ours, or another program's with the usual names. */
#include "core/alloc.h"
#include "core/cell.h"
#include "io/rows.h"
#include "scan/overview/overview.h"

#include <float.h>
#include <math.h>
#include <string.h>

static constexpr int ROWS_PER_REPORT = 1 << 16;

static const char *const HEIGHT_NAMES[] = {"neg_log_10_p_value", "neg_log10_p", "log10p", nullptr};
static const char *const P_NAMES[] = {"p_value", "p",       "pval", "p_lrt",
                                      "p_wald",  "p_score", nullptr};
static const char *const CHROMOSOME_NAMES[] = {"chromosome", "chrom", "chr", nullptr};
static const char *const POSITION_NAMES[] = {
    "base_pair_location", "position", "pos", "bp", "genpos", "ps", nullptr};
static const char *const MARKER_NAMES[] = {"marker", "rsid", "snp",        "markerid",
                                           "id",     "rs",   "variant_id", nullptr};
static const char *const FREQUENCY_NAMES[] = {
    "effect_allele_frequency", "a1_freq", "af_allele2", "af1", "af", "eaf", "maf", nullptr};
static const char *const TRAIT_NAMES[] = {"trait", nullptr};

/* A column that is absent is -1. */
typedef struct reader {
    fammm_overview *overview;
    const char *chosen_trait, *chosen_column; /* or NULL */
    fammm_rows *rows;
    int64_t p, chromosome, position, marker, frequency, trait;
    bool is_height;
    char *p_name; /* to know the header when it comes again, in files joined by cat */
} reader;

static fammm_status find_columns(reader *self, fammm_error *err)
{
    const fammm_rows *rows = self->rows;
    const char *const chosen[] = {self->chosen_column, nullptr};
    const int64_t height = fammm_rows_find(rows, HEIGHT_NAMES);
    self->p = height >= 0 && !*chosen ? height : fammm_rows_find(rows, *chosen ? chosen : P_NAMES);
    if (self->p < 0) {
        fammm_error_set(err, "%s has no column '%s'; it has", rows->path,
                        *chosen ? *chosen : *P_NAMES);
        for (size_t j = 0; j < rows->width; j++)
            fammm_error_append(err, "%s %s", j ? "," : "", rows->field[j]);
        return FAMMM_ERR_FORMAT;
    }
    self->is_height = self->p == height;
    self->chromosome = fammm_rows_find(rows, CHROMOSOME_NAMES);
    self->position = fammm_rows_find(rows, POSITION_NAMES);
    self->marker = fammm_rows_find(rows, MARKER_NAMES);
    self->frequency = fammm_rows_find(rows, FREQUENCY_NAMES);
    self->trait = fammm_rows_find(rows, TRAIT_NAMES);
    if (self->trait < 0 && self->chosen_trait)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has no column 'trait'", rows->path);
    self->p_name = fammm_strdup(rows->field[self->p]);
    return self->p_name ? FAMMM_OK : fammm_no_memory(err, "reading a scan");
}

/* NaN for a missing cell or column. */
static fammm_status read_number(const fammm_rows *rows, int64_t field, double *value,
                                fammm_error *err)
{
    *value = NAN;
    if (field < 0 || fammm_cell_is_missing(rows->field[field]))
        return FAMMM_OK;
    return fammm_rows_number(rows, (size_t)field, value, err);
}

/* Below a double's range, the mantissa and the exponent are read apart. */
static fammm_status read_log_p(const reader *self, double *log_p, fammm_error *err)
{
    char *text = self->rows->field[self->p];
    double value, mantissa, exponent;
    FAMMM_TRY(read_number(self->rows, self->p, &value, err));
    if (value < 0.0 || (!self->is_height && value > 1.0))
        return fammm_rows_fail(self->rows, err, FAMMM_ERR_FORMAT, "%s cannot be %.40s",
                               self->p_name, text);
    *log_p = self->is_height ? -M_LN10 * value : log(value);
    char *mark = !self->is_height && value < DBL_MIN ? strpbrk(text, "eE") : nullptr;
    if (mark) {
        *mark = '\0';
        if (fammm_cell_number(text, &mantissa) && fammm_cell_number(mark + 1, &exponent))
            *log_p = mantissa > 0.0 ? log(mantissa) + M_LN10 * exponent : -INFINITY;
    }
    return FAMMM_OK;
}

static fammm_status read_site(const reader *self, fammm_site *site, fammm_error *err)
{
    char *const *field = self->rows->field;
    double position;
    FAMMM_TRY(read_number(self->rows, self->position, &position, err));
    if (position > 0x1p53)
        return fammm_rows_fail(self->rows, err, FAMMM_ERR_FORMAT, "'%.40s' is not a position",
                               field[self->position]);
    *site = (fammm_site){.marker = self->marker >= 0 ? field[self->marker] : nullptr};
    if (position >= 0.0 && self->chromosome >= 0 &&
        !fammm_cell_is_missing(field[self->chromosome])) {
        site->chromosome = field[self->chromosome];
        site->position = (int64_t)position;
    }
    return FAMMM_OK;
}

/* Traits are never mixed in one figure. */
static fammm_status check_trait(const reader *self, bool *wanted, fammm_error *err)
{
    fammm_overview *overview = self->overview;
    const char *chosen = self->chosen_trait;
    const char *trait = self->trait >= 0 ? self->rows->field[self->trait] : nullptr;
    *wanted = !trait || !chosen || strcmp(trait, chosen) == 0;
    if (!trait || chosen)
        return FAMMM_OK;
    if (!overview->trait_seen)
        overview->trait_seen = fammm_strdup(trait);
    if (!overview->trait_seen)
        return fammm_no_memory(err, "reading a scan");
    if (strcmp(trait, overview->trait_seen) != 0)
        return fammm_rows_fail(self->rows, err, FAMMM_ERR_DATA,
                               "there are several traits, such as '%.40s' and '%.40s'; choose one",
                               overview->trait_seen, trait);
    return FAMMM_OK;
}

static fammm_status add_row(const reader *self, fammm_error *err)
{
    const char *p = self->rows->field[self->p];
    if (*p == *self->p_name && strcmp(p, self->p_name) == 0)
        return FAMMM_OK;
    bool wanted;
    FAMMM_TRY(check_trait(self, &wanted, err));
    if (!wanted)
        return FAMMM_OK;
    fammm_site site;
    double frequency, log_p;
    FAMMM_TRY(read_site(self, &site, err));
    FAMMM_TRY(read_number(self->rows, self->frequency, &frequency, err));
    FAMMM_TRY(read_log_p(self, &log_p, err));
    fammm_error cause;
    const fammm_status status = fammm_overview_add(self->overview, &site, frequency, log_p, &cause);
    if (status == FAMMM_OK)
        return FAMMM_OK;
    return fammm_rows_fail(self->rows, err,
                           status == FAMMM_ERR_ARGUMENT ? FAMMM_ERR_FORMAT : status, "%s",
                           cause.message);
}

static fammm_status add_rows(reader *self, fammm_progress_fn *progress, void *user,
                             fammm_error *err)
{
    FAMMM_TRY(find_columns(self, err));
    for (size_t done = 1;; done++) {
        FAMMM_TRY(fammm_rows_next(self->rows, err));
        if (!self->rows->field)
            return FAMMM_OK;
        FAMMM_TRY(add_row(self, err));
        if (progress && done % ROWS_PER_REPORT == 0 && progress(done, 0, user))
            return fammm_fail(err, FAMMM_ERR_CANCELLED, "cancelled");
    }
}

fammm_status fammm_overview_add_file(fammm_overview *overview, const char *path, const char *trait,
                                     const char *column, fammm_progress_fn *progress, void *user,
                                     fammm_error *err)
{
    FAMMM_REQUIRE(overview, path);
    reader self = {.overview = overview, .chosen_trait = trait, .chosen_column = column};
    FAMMM_TRY(fammm_rows_open(path, 1, &self.rows, err));
    const fammm_status status = add_rows(&self, progress, user, err);
    fammm_rows_free(self.rows);
    fammm_free(self.p_name);
    return status;
}
