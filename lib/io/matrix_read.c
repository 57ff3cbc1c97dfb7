/* Choosing a matrix file's reader by its name, and finding the IDs that go with it. */
#include "core/alloc.h"
#include "core/cell.h"
#include "core/ids.h"
#include "core/memory.h"
#include "io/lines.h"
#include "io/matrix_formats.h"
#include "io/path.h"

#include <string.h>
#include <unistd.h>

typedef struct format {
    const char *suffix;
    const char *id_suffix; /* replaces `suffix` in the name of the file of IDs, or is NULL */
    fammm_matrix_reader *read;
    bool optional; /* the suffix is so general that, without that file, this is a plain table */
} format;

static const format FORMATS[] = {
    {".grm.bin", ".grm.id", fammm_read_binary_rows, false},
    {".grm.sp", ".grm.id", fammm_read_grm_sparse, false},
    {".grm", ".grm.id", fammm_read_grm_list, true},
    {".rel.bin", ".rel.id", fammm_read_binary_rows, false},
    {".rel", ".rel.id", fammm_read_text_rows, false},
    {".cXX.txt", ".fam", fammm_read_text_rows, false},
    {".sXX.txt", ".fam", fammm_read_text_rows, false},
    {"phi2", nullptr, fammm_read_solar_phi2, false},
};

/* NULL for a table. */
static const format *find_format(const char *name)
{
    for (const format *f = FORMATS; f < FORMATS + sizeof FORMATS / sizeof *FORMATS; f++)
        if (fammm_path_ends_with(name, f->suffix))
            return f;
    return nullptr;
}

bool fammm_names_matrix_table(const char *name)
{
    const format *chosen = find_format(name);
    return !chosen || chosen->optional;
}

fammm_status fammm_draft_start_square(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t n = fammm_ids_count(draft->ids);
    FAMMM_TRY(fammm_memory_require((double)(n * n) * sizeof(double), 0, err,
                                   "the dense matrix of %zu people in %s", n, path));
    draft->square = fammm_alloc(n * n, sizeof *draft->square);
    return draft->square ? FAMMM_OK : fammm_no_memory(err, "a dense matrix");
}

fammm_status fammm_draft_add_person(const char *path, size_t line, const char *family,
                                    const char *id, fammm_matrix_draft *draft, fammm_error *err)
{
    const size_t known = fammm_ids_count(draft->ids);
    int32_t position;
    FAMMM_TRY(fammm_ids_intern(draft->ids, family, id, &position, err));
    if ((size_t)position < known)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, line %zu: '%s' is listed twice", path, line,
                          id);
    return FAMMM_OK;
}

/* Lines of "FID IID" or "IID", and perhaps PLINK 2's header. */
static fammm_status read_id_lines(fammm_lines *lines, fammm_matrix_draft *draft, fammm_error *err)
{
    const char *path = fammm_lines_path(lines);
    size_t width = 0;
    for (;;) {
        char *field[2];
        size_t count;
        FAMMM_TRY(fammm_lines_fields(lines, 2, field, &count, err));
        if (!count)
            break;
        if (!width) {
            const bool only_iid = fammm_same_word(field[0], "#IID");
            width = only_iid ? 1 : count;
            FAMMM_TRY(fammm_ids_start(width == 2, &draft->ids, err));
            if (only_iid || fammm_same_name(field[width - 1], "IID"))
                continue;
        }
        if (count < width)
            return fammm_lines_fail(lines, err, FAMMM_ERR_FORMAT,
                                    "a family and an ID are expected");
        FAMMM_TRY(fammm_draft_add_person(path, fammm_lines_number(lines), field[0],
                                         field[width - 1], draft, err));
    }
    return width ? FAMMM_OK : fammm_fail(err, FAMMM_ERR_FORMAT, "%s is empty", path);
}

static fammm_status read_with_ids(const format *chosen, const char *path, const char *id_path,
                                  fammm_matrix_draft *draft, fammm_error *err)
{
    if (access(id_path, F_OK) != 0) {
        if (chosen->optional || access(path, F_OK) != 0)
            return fammm_read_matrix_table(path, draft, err);
        return fammm_fail(err, FAMMM_ERR_IO,
                          "%s holds no IDs: put them, in the order of its rows, in %s", path,
                          id_path);
    }
    fammm_lines *lines;
    FAMMM_TRY(fammm_lines_open(id_path, &lines, err));
    const fammm_status status = read_id_lines(lines, draft, err);
    fammm_lines_free(lines);
    return status == FAMMM_OK ? chosen->read(path, draft, err) : status;
}

/* `name` is `path` without its compression. */
static fammm_status read_by_name(const char *path, const char *name, fammm_matrix_draft *draft,
                                 fammm_error *err)
{
    if (fammm_path_ends_with(name, ".grm.N.bin") || fammm_path_ends_with(name, ".grm.id") ||
        fammm_path_ends_with(name, ".rel.id"))
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s only goes with a matrix: name the .grm.bin, .grm.sp or .rel itself",
                          path);
    if (fammm_path_ends_with(name, ".king") || fammm_path_ends_with(name, ".king.bin"))
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "%s is from plink2 --make-king: give the .kin0 of --make-king-table",
                          path);
    const format *chosen = find_format(name);
    if (!chosen)
        return fammm_read_matrix_table(path, draft, err);
    if (!chosen->id_suffix)
        return chosen->read(path, draft, err);
    char *id_path = fammm_path_swap_ending(name, chosen->suffix, chosen->id_suffix);
    const fammm_status status = id_path ? read_with_ids(chosen, path, id_path, draft, err)
                                        : fammm_no_memory(err, "a file name");
    fammm_free(id_path);
    return status;
}

static fammm_status finish(const char *path, fammm_matrix_draft *draft, fammm_matrix **out,
                           fammm_error *err)
{
    const size_t n = fammm_ids_count(draft->ids);
    if (!n)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s has no entries", path);
    const fammm_status status = draft->square
                                    ? fammm_square_to_matrix(n, draft->square, draft->ids, out, err)
                                    : fammm_pairs_to_matrix(&draft->pairs, n, draft->ids, out, err);
    draft->square = nullptr;
    if (status == FAMMM_OK)
        fammm_matrix_set_unknown(*out, &draft->unknown);
    else
        fammm_error_name_source(err, path);
    return status;
}

fammm_status fammm_matrix_read(const char *path, fammm_matrix **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    fammm_matrix_draft draft = {};
    char *name = fammm_path_uncompressed(path);
    fammm_status status =
        name ? read_by_name(path, name, &draft, err) : fammm_no_memory(err, "a file name");
    if (status == FAMMM_OK)
        status = finish(path, &draft, out, err);
    fammm_free(name);
    fammm_ids_free(draft.ids);
    fammm_free(draft.pairs.pair);
    fammm_free(draft.unknown.pair);
    fammm_free(draft.square);
    return status;
}
