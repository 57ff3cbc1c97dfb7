/* A sample's line number is its place in the genotypes, so no line is ever skipped as a title. */
#include "io/samples.h"

#include "core/cell.h"
#include "core/error.h"
#include "core/ids.h"
#include "io/lines.h"
#include "io/path.h"

static constexpr int MOST_FIELDS = 1024; /* of those that are looked at */

typedef struct sample_file {
    fammm_lines *lines;
    char *field[MOST_FIELDS];
    size_t count;        /* of fields in the current line; 0 at the end */
    int family, id, sex; /* their fields, or -1 */
    size_t width;        /* the fewest fields that a line may have */
    fammm_bytes male;
    bool real_families; /* not just 0 or the ID again */
} sample_file;

static fammm_status next_line(sample_file *file, fammm_error *err)
{
    return fammm_lines_fields(file->lines, MOST_FIELDS, file->field, &file->count, err);
}

static int find_field(const sample_file *file, const char *name)
{
    for (size_t i = 0; i < file->count; i++)
        if (fammm_same_name(file->field[i], name))
            return (int)i;
    return -1;
}

/* .psam: the last line that starts with # names the columns. Without one, it is a .fam. */
static fammm_status read_plink_header(sample_file *file, fammm_error *err)
{
    file->family = 0;
    file->id = 1;
    file->sex = 4;
    file->width = 5;
    while (file->count && file->field[0][0] == '#') {
        const bool names_columns = find_field(file, "FID") == 0 || find_field(file, "IID") == 0;
        if (names_columns) {
            file->family = find_field(file, "FID");
            file->id = file->family + 1;
            file->sex = find_field(file, "SEX");
            file->width = (size_t)(file->sex > file->id ? file->sex : file->id) + 1;
        }
        FAMMM_TRY(next_line(file, err));
        if (names_columns)
            break;
    }
    return FAMMM_OK;
}

/* .sample: a line of names, then one of types, in which 0 marks the IDs and "missing". */
static fammm_status read_oxford_header(sample_file *file, fammm_error *err)
{
    const bool two_ids = find_field(file, "ID_2") == 1 || find_field(file, "IID") == 1 ||
                         (find_field(file, "missing") == 2 && find_field(file, "sex") != 1);
    file->family = two_ids ? 0 : -1;
    file->id = two_ids;
    file->sex = find_field(file, "sex");
    file->width = (size_t)(file->sex > file->id ? file->sex : file->id) + 1;
    FAMMM_TRY(next_line(file, err));
    if (!file->count || strcmp(file->field[0], "0") != 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s: the header must be followed by a line of column types, like '0 0 0'",
                          fammm_lines_path(file->lines));
    return next_line(file, err);
}

static fammm_status add(fammm_reader *reader, const char *family, const char *id, const char *path,
                        fammm_error *err)
{
    int32_t position;
    if (reader->sample_count == FAMMM_MAX_SAMPLES)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%s has more samples than the limit of %d", path,
                          FAMMM_MAX_SAMPLES);
    if (!reader->samples)
        FAMMM_TRY(fammm_ids_start(family != nullptr, &reader->samples, err));
    FAMMM_TRY(fammm_ids_intern(reader->samples, family, id, &position, err));
    if ((size_t)position != reader->sample_count)
        return fammm_fail(err, FAMMM_ERR_DATA, "%s lists '%.80s' twice, as samples %d and %zu",
                          path, id, position + 1, reader->sample_count + 1);
    reader->sample_count++;
    return FAMMM_OK;
}

fammm_status fammm_samples_add(fammm_reader *reader, const char *id, fammm_error *err)
{
    return add(reader, nullptr, id, reader->name, err);
}

static fammm_status add_line(sample_file *file, fammm_reader *reader, fammm_error *err)
{
    const char *path = fammm_lines_path(file->lines);
    if (file->count < file->width)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s, line %zu: %zu fields, but at least %zu are needed, separated by "
                          "spaces or tabs",
                          path, fammm_lines_number(file->lines), file->count, file->width);
    const char *id = file->field[file->id];
    const char *family = file->family < 0 ? nullptr : file->field[file->family];
    const char *sex = file->sex < 0 ? "" : file->field[file->sex];
    const uint8_t male =
        strcmp(sex, "1") == 0 || fammm_same_word(sex, "M") || fammm_same_word(sex, "male");
    file->real_families |= family && strcmp(family, "0") != 0 && strcmp(family, id) != 0;
    if (!fammm_bytes_append(&file->male, &male, 1))
        return fammm_no_memory(err, "a list of samples");
    return add(reader, family, id, path, err);
}

/* Placeholders must not be compared with the families of the data. */
static fammm_status drop_families(fammm_reader *reader, fammm_error *err)
{
    fammm_ids *listed = reader->samples;
    fammm_status status = FAMMM_OK;
    reader->samples = nullptr;
    reader->sample_count = 0;
    for (size_t i = 0; status == FAMMM_OK && i < fammm_ids_count(listed); i++)
        status = fammm_samples_add(reader, fammm_ids_id(listed, i), err);
    fammm_ids_free(listed);
    return status;
}

static fammm_status read_lines(sample_file *file, bool oxford, fammm_reader *reader,
                               fammm_error *err)
{
    FAMMM_TRY(next_line(file, err));
    FAMMM_TRY(oxford ? read_oxford_header(file, err) : read_plink_header(file, err));
    if (!file->count)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s lists no samples",
                          fammm_lines_path(file->lines));
    while (file->count) {
        FAMMM_TRY(add_line(file, reader, err));
        FAMMM_TRY(next_line(file, err));
    }
    return file->family >= 0 && !file->real_families ? drop_families(reader, err) : FAMMM_OK;
}

fammm_status fammm_samples_read(fammm_reader *reader, const char *suffix, fammm_error *err)
{
    sample_file file = {};
    char *path = fammm_path_sibling(reader->name, suffix);
    fammm_status status =
        path ? fammm_lines_open(path, &file.lines, err) : fammm_no_memory(err, "a file name");
    if (status == FAMMM_OK)
        status = read_lines(&file, strcmp(suffix, ".sample") == 0, reader, err);
    reader->male = file.male.data;
    fammm_lines_free(file.lines);
    fammm_free(path);
    return status;
}
