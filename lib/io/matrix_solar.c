/* SOLAR's phi2.gz. Its indices are the lines of pedindex.out, whose fields have the fixed widths
 * that pedindex.cde lists. */
#include "core/alloc.h"
#include "core/cell.h"
#include "core/ids.h"
#include "io/lines.h"
#include "io/matrix_formats.h"
#include "io/path.h"

#include <string.h>

static constexpr int MAX_FIELD = 255;

typedef struct span {
    size_t start, width;
} span;

typedef struct layout {
    span family, id;
} layout;

static fammm_status open_beside(const char *path, const char *name, fammm_lines **out,
                                fammm_error *err)
{
    char *beside = fammm_format("%.*s%s", fammm_path_folder_length(path), path, name);
    if (!beside)
        return fammm_no_memory(err, "a file name");
    const fammm_status status = fammm_lines_open(beside, out, err);
    fammm_free(beside);
    return status;
}

/* After a title, each line has a width, a description, a mnemonic and a type. */
static fammm_status read_layout(fammm_lines *lines, layout *fields, fammm_error *err)
{
    for (size_t start = 0;;) {
        char *word[16];
        size_t count;
        double width;
        FAMMM_TRY(fammm_lines_fields(lines, 16, word, &count, err));
        if (!count)
            break;
        if (count < 3 || !fammm_cell_number(word[0], &width) || width < 1 || width > MAX_FIELD)
            continue;
        const span here = {start, (size_t)width};
        if (fammm_same_word(word[count - 2], "FAMID"))
            fields->family = here;
        if (fammm_same_word(word[count - 2], "ID"))
            fields->id = here;
        start += here.width;
    }
    if (!fields->id.width)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s describes no field ID",
                          fammm_lines_path(lines));
    return FAMMM_OK;
}

/* Without the spaces around it. */
static void copy_field(const char *line, size_t length, span field, char *copy)
{
    size_t end = field.start + field.width < length ? field.start + field.width : length;
    size_t start = field.start < end ? field.start : end;
    while (start < end && line[start] == ' ')
        start++;
    while (end > start && line[end - 1] == ' ')
        end--;
    memcpy(copy, line + start, end - start);
    copy[end - start] = '\0';
}

static fammm_status read_index(fammm_lines *lines, const layout *fields, fammm_matrix_draft *draft,
                               fammm_error *err)
{
    const char *path = fammm_lines_path(lines);
    FAMMM_TRY(fammm_ids_start(fields->family.width > 0, &draft->ids, err));
    for (;;) {
        char *line, family[MAX_FIELD + 1], id[MAX_FIELD + 1];
        size_t length;
        FAMMM_TRY(fammm_lines_next(lines, &line, &length, err));
        if (!line)
            return FAMMM_OK;
        if (!length)
            continue;
        copy_field(line, length, fields->family, family);
        copy_field(line, length, fields->id, id);
        if (!*id)
            return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT,
                                    "no ID where pedindex.cde has it");
        FAMMM_TRY(fammm_draft_add_person(path, fammm_lines_number(lines), family, id, draft, err));
    }
}

/* The file may start with a checksum that looks like the entry 1, 1; the real one follows. */
static void drop_checksum(fammm_pairs *pairs)
{
    fammm_pair *p = pairs->pair;
    if (pairs->count > 1 && !p[0].row && !p[0].column && !p[1].row && !p[1].column)
        p[0].value = p[1].value;
}

fammm_status fammm_read_solar_phi2(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_lines *code = nullptr, *index = nullptr;
    layout fields = {};
    fammm_status status = open_beside(path, "pedindex.cde", &code, err);
    if (status == FAMMM_OK)
        status = read_layout(code, &fields, err);
    if (status == FAMMM_OK)
        status = open_beside(path, "pedindex.out", &index, err);
    if (status == FAMMM_OK)
        status = read_index(index, &fields, draft, err);
    fammm_lines_free(code);
    fammm_lines_free(index);
    if (status == FAMMM_OK)
        status = fammm_read_indexed_pairs(path, 1, 2, draft, err);
    drop_checksum(&draft->pairs);
    return status;
}
