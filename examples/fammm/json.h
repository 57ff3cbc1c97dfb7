/* Results as JSON. jansson's setters take NULL as a failure, so one check at the end serves. */
#ifndef FAMMM_PROGRAM_JSON_H
#define FAMMM_PROGRAM_JSON_H

#include <fammm/fammm.h>
#include <jansson.h>

/* null unless finite. */
json_t *number_json(double value);
/* In a text that is not UTF-8, bytes past ASCII are spelt \xNN. */
json_t *text_json(const char *text);
json_t *notes_json(const fammm_fit *fit);
/* Add to an array, or release both and give NULL. */
json_t *append_json(json_t *array, json_t *item);

/* Write a value and release it. NULL means that building it ran out of memory. */
fammm_status write_json(json_t *value, fammm_output *output, fammm_error *err);

#endif
