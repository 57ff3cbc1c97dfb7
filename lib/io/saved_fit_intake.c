/* Reading the basic values of a saved fit. */
#include "core/bytes.h"
#include "core/ids.h"
#include "io/saved_fit.h"

#include <math.h>

static constexpr int MOST_NOTES = 100000;

bool fammm_intake_expect(fammm_intake *in, bool holds, const char *what)
{
    if (!holds && in->status == FAMMM_OK)
        in->status = fammm_fail(in->err, FAMMM_ERR_FORMAT, "%s is corrupt: %s", in->name, what);
    return in->status == FAMMM_OK;
}

bool fammm_intake_allocated(fammm_intake *in, bool all_there)
{
    if (!all_there && in->status == FAMMM_OK)
        in->status = fammm_no_memory(in->err, "a saved fit");
    return in->status == FAMMM_OK;
}

bool fammm_intake_built(fammm_intake *in, fammm_status status)
{
    if (status == FAMMM_ERR_NO_MEMORY || status == FAMMM_ERR_UNSUPPORTED)
        in->status = status;
    const fammm_error cause = status != FAMMM_OK && in->err ? *in->err : (fammm_error){""};
    return fammm_intake_expect(in, status == FAMMM_OK, cause.message);
}

static bool has_room(fammm_intake *in, size_t count, size_t size)
{
    return fammm_intake_expect(in, !size || count <= (size_t)(in->end - in->at) / size,
                               "a length passes its end");
}

static uint64_t take(fammm_intake *in, size_t width)
{
    if (!has_room(in, 1, width))
        return 0;
    in->at += width;
    return fammm_load(in->at - width, width);
}

size_t fammm_take_count(fammm_intake *in, size_t most)
{
    const uint64_t count = take(in, 8);
    return fammm_intake_expect(in, count <= most, "a number is out of range") ? (size_t)count : 0;
}

size_t fammm_take_length(fammm_intake *in, size_t size)
{
    const size_t count = fammm_take_count(in, INT32_MAX);
    return has_room(in, count, size) ? count : 0;
}

bool fammm_take_flag(fammm_intake *in)
{
    const uint64_t flag = take(in, 1);
    return fammm_intake_expect(in, flag <= 1, "a flag is neither 0 nor 1") && flag;
}

void fammm_fill_reals(fammm_intake *in, size_t count, double *values)
{
    if (!has_room(in, count, 8))
        return;
    bool finite = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = fammm_load(in->at + 8 * i, 8);
        memcpy(&values[i], &bits, sizeof bits);
        finite &= isfinite(values[i]) != 0;
    }
    in->at += 8 * count;
    fammm_intake_expect(in, finite, "a value is not finite");
}

double fammm_take_real(fammm_intake *in)
{
    double value = 0;
    fammm_fill_reals(in, 1, &value);
    return in->status == FAMMM_OK ? value : 0;
}

double *fammm_take_reals(fammm_intake *in, size_t rows, size_t columns)
{
    double *values = has_room(in, rows, 8 * columns) ? fammm_alloc(rows, 8 * columns) : nullptr;
    if (fammm_intake_allocated(in, values) && values)
        fammm_fill_reals(in, rows * columns, values);
    return values;
}

int32_t *fammm_take_indices(fammm_intake *in, size_t count, size_t limit)
{
    int32_t *values = has_room(in, count, 4) ? fammm_alloc(count, sizeof *values) : nullptr;
    if (!fammm_intake_allocated(in, values) || !values)
        return nullptr;
    bool in_range = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = fammm_load(in->at + 4 * i, 4);
        in_range &= value < limit;
        values[i] = (int32_t)(value & INT32_MAX);
    }
    in->at += 4 * count;
    fammm_intake_expect(in, in_range, "an index is out of range");
    return values;
}

const char *fammm_take_text(fammm_intake *in)
{
    const uint8_t *text = in->at, *end = memchr(text, 0, in->end - text);
    if (!fammm_intake_expect(in, end, "a text has no end") || !end)
        return "";
    in->at = end + 1;
    return (const char *)text;
}

char *fammm_take_copy(fammm_intake *in)
{
    char *copy = fammm_strdup(fammm_take_text(in));
    fammm_intake_allocated(in, copy);
    return copy;
}

char **fammm_take_texts(fammm_intake *in, size_t count)
{
    char **texts = fammm_alloc(count, sizeof *texts);
    for (size_t i = 0; fammm_intake_allocated(in, texts) && texts && i < count; i++)
        texts[i] = fammm_take_copy(in);
    return texts;
}

void fammm_take_notes(fammm_intake *in, fammm_notes *notes)
{
    notes->count = notes->capacity = fammm_take_count(in, MOST_NOTES);
    notes->text = fammm_take_texts(in, notes->count);
    if (!notes->text)
        *notes = (fammm_notes){};
}

fammm_ids *fammm_take_ids(fammm_intake *in)
{
    fammm_ids *ids = nullptr;
    if (!fammm_take_flag(in))
        return nullptr;
    const bool families = fammm_take_flag(in);
    const size_t count = fammm_take_length(in, 1);
    bool well =
        in->status == FAMMM_OK && fammm_intake_built(in, fammm_ids_start(families, &ids, in->err));
    for (size_t i = 0; well && i < count; i++) {
        int32_t position = 0;
        const char *family = families ? fammm_take_text(in) : "", *id = fammm_take_text(in);
        well = fammm_intake_built(in, fammm_ids_intern(ids, family, id, &position, in->err)) &&
               fammm_intake_expect(in, (size_t)position == i, "an ID is listed twice");
    }
    return ids;
}
