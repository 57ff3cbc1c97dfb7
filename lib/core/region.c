#include "core/region.h"

#include "core/cell.h"
#include "core/error.h"

#include <string.h>

const char *fammm_chromosome_trim(const char *name)
{
    if ((name[0] | 32) == 'c' && (name[1] | 32) == 'h' && (name[2] | 32) == 'r' && name[3])
        name += 3;
    while (name[0] == '0' && name[1])
        name++;
    return name;
}

const char *fammm_chromosome_name(const char *name)
{
    static const char *const SAME[][2] = {
        {"X", "23"}, {"Y", "24"}, {"XY", "25"}, {"MT", "26"}, {"MT", "M"}};
    name = fammm_chromosome_trim(name);
    for (size_t i = 0; i < sizeof SAME / sizeof *SAME; i++)
        if (fammm_same_word(name, SAME[i][0]) || fammm_same_word(name, SAME[i][1]))
            return SAME[i][0];
    return name;
}

/* Digits, with commas as genome browsers show them. Gives `text` itself if there are none. */
static const char *scan_position(const char *text, int64_t *position)
{
    if (*text < '0' || *text > '9')
        return text;
    for (*position = 0; *position < INT64_MAX / 10; text++) {
        if (*text >= '0' && *text <= '9')
            *position = 10 * *position + (*text - '0');
        else if (*text != ',')
            break;
    }
    return text;
}

static bool scan_range(const char *text, fammm_region *region)
{
    const char *at = scan_position(text, &region->from);
    if (at == text)
        return false;
    if (*at == '-')
        at = scan_position(at + 1, &region->to);
    else
        region->to = region->from;
    return !*at && region->from <= region->to;
}

fammm_status fammm_region_parse(const char *text, const char *(*spell)(const char *),
                                fammm_region *region, fammm_error *err)
{
    fammm_region parsed = {.from = INT64_MIN, .to = INT64_MAX};
    char name[sizeof parsed.chromosome];
    const bool braced = *text == '{' && text[strlen(text) - 1] == '}';
    const char *colon = braced ? nullptr : strrchr(text, ':');
    const size_t length = colon ? (size_t)(colon - text) : strlen(text) - (braced ? 2 : 0);
    if (!length || length >= sizeof name || (colon && !scan_range(colon + 1, &parsed)))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "the region '%.80s' is not CHR or CHR:FROM-TO with FROM up to TO", text);
    memcpy(name, text + braced, length);
    name[length] = '\0';
    const char *chromosome = spell(name);
    memcpy(parsed.chromosome, chromosome, strlen(chromosome) + 1);
    *region = parsed;
    return FAMMM_OK;
}

bool fammm_region_holds(const fammm_region *region, const char *chromosome, int64_t position)
{
    return !region->chromosome[0] ||
           (position >= region->from && position <= region->to &&
            strcmp(fammm_chromosome_name(chromosome), region->chromosome) == 0);
}
