#include "json.h"

#include "report.h"
#include "wording.h"

#include <math.h>
#include <string.h>

json_t *number_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *text_json(const char *text)
{
    json_t *value = json_string(text);
    char *spelt = value ? nullptr : malloc(4 * strlen(text) + 1), *end = spelt;
    if (!spelt)
        return value;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        end += *at < 0x80 ? sprintf(end, "%c", *at) : sprintf(end, "\\x%02X", *at);
    value = json_stringn(spelt, (size_t)(end - spelt));
    free(spelt);
    return value;
}

json_t *append_json(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return nullptr;
}

json_t *notes_json(const fammm_fit *fit)
{
    const fammm_fit_info info = fammm_fit_inspect(fit);
    json_t *notes = json_array();
    for (size_t i = 0; i < info.n_notes; i++)
        notes = append_json(notes, text_json(reword(info.notes[i])));
    return notes;
}

fammm_status write_json(json_t *value, fammm_output *output, fammm_error *err)
{
    char *text = value ? json_dumps(value, JSON_INDENT(2)) : nullptr;
    json_decref(value);
    if (!text)
        return no_memory(err);
    fammm_output_write(output, text, strlen(text), err);
    free(text);
    return fammm_output_write(output, "\n", 1, err);
}
