/* Reading a command line by the tables of options. */
#include "command.h"
#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr int MAX_OPTIONS = 256; /* in one command's tables */

static const char *given[MAX_OPTIONS];
static size_t given_count;

bool option_given(const char *name)
{
    for (size_t i = 0; i < given_count; i++)
        if (strcmp(given[i], name) == 0)
            return true;
    return false;
}

const char *any_option_given(const option *options)
{
    for (const option *o = options; o->name; o++)
        if (option_given(o->name))
            return o->name;
    return nullptr;
}

static fammm_status parse_count(const char *name, const char *text, uint64_t *out, fammm_error *err)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || errno)
        return usage_error(err, "%s needs a whole number, not '%s'", name, text);
    if (*end == '\0')
        return FAMMM_OK;
    const double value = strtod(text, &end); /* R writes 100000 as 1e+05 */
    if (*end || strpbrk(text, "xX") || value != floor(value) || value > 0x1p53)
        return usage_error(err, "%s needs a whole number, not '%s'", name, text);
    *out = (uint64_t)value;
    return FAMMM_OK;
}

static fammm_status parse_number(const char *name, const char *text, double *out, fammm_error *err)
{
    char *end;
    *out = strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX \t") || !isfinite(*out))
        return usage_error(err, "%s needs a number, not '%s'", name, text);
    return FAMMM_OK;
}

static fammm_status check_range(const option *o, double value, const char *text, fammm_error *err)
{
    if ((o->min == 0 && o->max == 0) || (value >= o->min && value <= o->max))
        return FAMMM_OK;
    if (isinf(o->max))
        return usage_error(err, "%s must be at least %.15g, not %s", o->name, o->min, text);
    return usage_error(err, "%s must be from %.15g to %.15g, not %s", o->name, o->min, o->max,
                       text);
}

static fammm_status parse_choice(const option *o, const char *text, int *out, fammm_error *err)
{
    const char *word = o->value;
    for (*out = 0; *word; ++*out) {
        const size_t length = strcspn(word, "|");
        if (length == strlen(text) && strncasecmp(word, text, length) == 0)
            return FAMMM_OK;
        word += length + (word[length] == '|');
    }
    return usage_error(err, "%s must be one of %s, not '%s'", o->name, o->value, text);
}

static fammm_status store(const option *o, const char *text, void *field, fammm_error *err)
{
    uint64_t count;
    text_list *list = field;
    switch (o->kind) {
    case OPTION_FLAG:
        *(bool *)field = true;
        break;
    case OPTION_TEXT:
        *(const char **)field = text;
        break;
    case OPTION_LIST:
        if (list->count == MAX_REPEATS)
            return usage_error(err, "%s may be given at most %d times", o->name, MAX_REPEATS);
        list->items[list->count++] = text;
        break;
    case OPTION_COUNT:
        TRY(parse_count(o->name, text, &count, err));
        *(size_t *)field = count > SIZE_MAX ? SIZE_MAX : (size_t)count;
        return check_range(o, (double)count, text, err);
    case OPTION_SEED:
        return parse_count(o->name, text, field, err);
    case OPTION_NUMBER:
        TRY(parse_number(o->name, text, field, err));
        return check_range(o, *(double *)field, text, err);
    case OPTION_CHOICE:
        return parse_choice(o, text, field, err);
    }
    return FAMMM_OK;
}

/* The option that `word` names, up to any '=', and its field's offset in the arguments. */
static const option *find_option(const command *chosen, const char *word, size_t *offset)
{
    const size_t length = strcspn(word, "=");
    for (size_t g = 0; g < MAX_GROUPS && chosen->groups[g].options; g++)
        for (const option *o = chosen->groups[g].options; o->name; o++)
            if (o->name[0] == '-' ? strlen(o->name) == length && strncmp(o->name, word, length) == 0
                                  : word[0] != '-' && !option_given(o->name)) {
                *offset = chosen->groups[g].offset + o->offset;
                return o;
            }
    return nullptr;
}

/* Read the option at words[*at] and its value, and move past them. */
static fammm_status parse_option(const command *chosen, int count, char **words, int *at,
                                 char *arguments, fammm_error *err)
{
    const char *word = words[(*at)++];
    size_t offset;
    const option *o = find_option(chosen, word, &offset);
    if (!o && word[0] == '-')
        return usage_error(err, "unknown option '%s'", word);
    if (!o)
        return usage_error(err, "'%s' belongs to no option; put quotes around a value with spaces",
                           word);
    if (!option_given(o->name) && given_count < MAX_OPTIONS)
        given[given_count++] = o->name;
    else if (o->kind != OPTION_LIST && o->kind != OPTION_FLAG)
        return usage_error(err, "%s is given twice", o->name);
    if (word[0] != '-')
        return store(o, word, arguments + offset, err);

    const char *equals = strchr(word, '=');
    const char *text = equals ? equals + 1 : "";
    if (o->kind == OPTION_FLAG && equals)
        return usage_error(err, "%s takes no value", o->name);
    if (o->kind != OPTION_FLAG && !equals && *at < count && strncmp(words[*at], "--", 2) != 0)
        text = words[(*at)++];
    if (o->kind != OPTION_FLAG && !*text)
        return usage_error(err, "%s needs a value: %s", o->name, o->value);
    return store(o, text, arguments + offset, err);
}

static fammm_status complete_group(const option_group *group, char *arguments, fammm_error *err)
{
    for (const option *o = group->options; o->name; o++) {
        if (option_given(o->name))
            continue;
        if (o->required)
            return usage_error(err, "%s %s is required", o->name, o->value);
        if (o->preset)
            TRY(store(o, o->preset, arguments + group->offset + o->offset, err));
    }
    return FAMMM_OK;
}

fammm_status parse_options(const command *chosen, int count, char **words, void *arguments,
                           fammm_error *err)
{
    for (int at = 0; at < count;)
        TRY(parse_option(chosen, count, words, &at, arguments, err));
    for (size_t g = 0; g < MAX_GROUPS && chosen->groups[g].options; g++)
        TRY(complete_group(&chosen->groups[g], arguments, err));
    return FAMMM_OK;
}
