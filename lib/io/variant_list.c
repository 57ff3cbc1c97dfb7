#include "io/variant_list.h"

#include "core/cell.h"
#include "core/error.h"
#include "core/number.h"
#include "io/lines.h"

#include <math.h>

enum {
    CHROMOSOME,
    MARKER,
    POSITION,
    ALTERNATE,
    REFERENCE,
    ROLES
};
static constexpr int MOST_FIELDS = 16;

struct fammm_variant_list {
    fammm_lines *lines;

    char *first_line; /* read while looking for a header, and not yet given */
    bool lists_alleles, has_header;
    size_t column[ROLES], width;
    size_t index;
};

size_t fammm_split_alleles(char *alleles)
{
    size_t count = 1;
    for (; *alleles; alleles++)
        if (*alleles == ',') {
            *alleles = '\0';
            count++;
        }
    return count;
}

bool fammm_parse_position(const char *text, int64_t *position)
{
    const char *at = text;
    int64_t whole = 0;
    for (; *at >= '0' && *at <= '9' && at - text < 18; at++)
        whole = 10 * whole + (*at - '0');
    *position = whole;
    if (!*at)
        return at > text;
    double value;
    if (!fammm_number_parse(text, &value) || value != floor(value) || fabs(value) > 1e15)
        return false;
    *position = (int64_t)value;
    return true;
}

/* The next line that is not blank, or NULL. */
static fammm_status next_line(fammm_variant_list *list, char **line, fammm_error *err)
{
    *line = list->first_line;
    list->first_line = nullptr;
    while (!*line) {
        FAMMM_TRY(fammm_lines_next(list->lines, line, nullptr, err));
        if (!*line)
            break;
        if (**line <= ' ' && !(*line)[strspn(*line, " \t")])
            *line = nullptr;
    }
    return FAMMM_OK;
}

static fammm_status name_columns(fammm_variant_list *list, char *line, fammm_error *err)
{
    static const char *const NAME[ROLES] = {"#CHROM", "ID", "POS", "ALT", "REF"};
    char *field[MOST_FIELDS];
    const size_t count = fammm_split_blanks(line, MOST_FIELDS, field);
    if (!fammm_same_word(field[0], NAME[CHROMOSOME]))
        return FAMMM_OK;
    list->has_header = true;
    list->width = 0;
    for (size_t role = 0; role < ROLES; role++) {
        size_t at = 0;
        while (at < count && !fammm_same_word(field[at], NAME[role]))
            at++;
        if (at == count)
            return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, line %zu: there is no %s column",
                              fammm_lines_path(list->lines), fammm_lines_number(list->lines),
                              NAME[role]);
        list->column[role] = at;
        list->width = at < list->width ? list->width : at + 1;
    }
    return FAMMM_OK;
}

/* Without a header the columns are those of a .bim, whose third, the genetic distance, may be
 * absent throughout. */
static void assume_columns(fammm_variant_list *list, const char *line)
{
    size_t count = 0;
    for (line += strspn(line, " \t"); *line; line += strspn(line, " \t"), count++)
        line += strcspn(line, " \t");
    list->width = count == ROLES ? ROLES : ROLES + 1;
    for (size_t role = 0; role < ROLES; role++)
        list->column[role] = role + (role >= POSITION ? list->width - ROLES : 0);
}

static fammm_status read_header(fammm_variant_list *list, const char *path, fammm_error *err)
{
    FAMMM_TRY(fammm_lines_open(path, &list->lines, err));
    char *line;
    FAMMM_TRY(next_line(list, &line, err));
    while (line && line[0] == '#') {
        if (line[1] != '#')
            FAMMM_TRY(name_columns(list, line, err));
        FAMMM_TRY(next_line(list, &line, err));
    }
    list->first_line = line;
    if (!list->has_header)
        assume_columns(list, line ? line : "");
    return FAMMM_OK;
}

static fammm_status skip_to(fammm_variant_list *list, uint64_t index, fammm_error *err)
{
    for (; list->index < index; list->index++) {
        char *line;
        FAMMM_TRY(next_line(list, &line, err));
        if (!line)
            break;
    }
    return FAMMM_OK;
}

fammm_status fammm_variant_list_open(const char *path, bool lists_alleles, uint64_t first,
                                     fammm_variant_list **out, fammm_error *err)
{
    fammm_variant_list *list = fammm_alloc(1, sizeof *list);
    *out = nullptr;
    if (!list)
        return fammm_no_memory(err, "a list of variants");
    list->lists_alleles = lists_alleles;
    fammm_status status = read_header(list, path, err);
    if (status == FAMMM_OK)
        status = skip_to(list, first, err);
    if (status == FAMMM_OK)
        *out = list;
    else
        fammm_variant_list_free(list);
    return status;
}

void fammm_variant_list_free(fammm_variant_list *list)
{
    if (!list)
        return;
    fammm_lines_free(list->lines);

    fammm_free(list);
}

fammm_status fammm_variant_list_count(const char *path, fammm_variant_list *open, size_t *count,
                                      fammm_error *err)
{
    fammm_variant_list *own = nullptr;
    FAMMM_TRY(open ? skip_to(open, UINT64_MAX, err)
                   : fammm_variant_list_open(path, false, UINT64_MAX, &own, err));
    *count = (open ? open : own)->index;
    fammm_variant_list_free(own);
    return FAMMM_OK;
}

fammm_status fammm_variant_list_next(fammm_variant_list *list, fammm_record *record,
                                     fammm_error *err)
{
    char *line, *field[MOST_FIELDS];
    FAMMM_TRY(next_line(list, &line, err));
    if (!line)
        return fammm_fail(
            err, FAMMM_ERR_FORMAT,
            "%s ends after %zu variants: it is truncated, or belongs to other genotypes",
            fammm_lines_path(list->lines), list->index);
    const size_t count = fammm_split_blanks(line, list->width, field);
    if (count < list->width)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, line %zu: %zu fields, but %zu are needed",
                          fammm_lines_path(list->lines), fammm_lines_number(list->lines), count,
                          list->width);
    const size_t *column = list->column;
    record->site = (fammm_site){field[column[CHROMOSOME]], field[column[MARKER]],
                                field[column[ALTERNATE]], field[column[REFERENCE]], 0};
    if (!fammm_parse_position(field[column[POSITION]], &record->site.position))
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, line %zu: '%.40s' is not a position",
                          fammm_lines_path(list->lines), fammm_lines_number(list->lines),
                          field[column[POSITION]]);
    record->alternates = list->lists_alleles ? fammm_split_alleles(field[column[ALTERNATE]]) : 1;
    record->place = record->index = list->index++;
    return FAMMM_OK;
}
