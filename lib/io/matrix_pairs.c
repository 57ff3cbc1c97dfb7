/* Tables of pairs of IDs: plain ones, SOLAR's CSV matrices, and KING's. */
#include "core/alloc.h"
#include "core/cell.h"
#include "core/ids.h"
#include "io/matrix_formats.h"
#include "io/path.h"

#include <string.h>
#include <unistd.h>

#define FIND(rows, ...) fammm_rows_find(rows, (const char *const[]){__VA_ARGS__, nullptr})

/* A column that is absent is -1. */
typedef struct columns {
    int64_t id[2], family[2], value;
    bool has_header;
    bool is_king;  /* kinship estimates, without a diagonal */
    bool is_solar; /* has a checksum row, and -1 for "see phi2" */
} columns;

/* The one column that is named and has no role yet, or -1. */
static int64_t find_spare(const fammm_rows *rows, const columns *c)
{
    int64_t spare = -1;
    for (int64_t j = 0; (size_t)j < rows->width; j++) {
        if (!*rows->field[j] || j == c->id[0] || j == c->id[1] || j == c->family[0] ||
            j == c->family[1])
            continue;
        if (spare >= 0)
            return -1;
        spare = j;
    }
    return spare;
}

/* False if the first row is not that of a table of pairs. */
static bool find_columns(const fammm_rows *rows, bool named_king, columns *c)
{
    const int64_t shared_family = FIND(rows, "fid", "famid", "fam", "family");
    const int64_t kinship = FIND(rows, "kinship");
    *c = (columns){
        .id = {FIND(rows, "id1", "iid1", "ida", "var1"), FIND(rows, "id2", "iid2", "idb", "var2")},
        .family = {FIND(rows, "fam1", "fid1", "famid1", "family1"),
                   FIND(rows, "fam2", "fid2", "famid2", "family2")},
        .value = FIND(rows, "value", "matrix1", "phi2", "kinship"),
        .has_header = true,
        .is_king = kinship >= 0 && (named_king || FIND(rows, "hethet") >= 0),
        .is_solar = FIND(rows, "matrix1") >= 0};
    if (c->family[0] < 0 || c->family[1] < 0)
        c->family[0] = c->family[1] = shared_family;
    if (c->value < 0)
        c->value = find_spare(rows, c);
    const bool has_corner = !*rows->field[0] || fammm_same_name(rows->field[0], "id");
    /* The people of a square table may be called id1, id2 and so on. */
    if (c->id[0] >= 0 && c->id[1] >= 0 && c->value >= (int64_t)has_corner && FIND(rows, "id3") < 0)
        return true;
    double number;
    if (rows->width != 3 || (has_corner && FIND(rows, "value", "kinship") < 0))
        return false;
    *c = (columns){{0, 1}, {-1, -1}, 2, .has_header = !fammm_cell_number(rows->field[2], &number)};
    return true;
}

/* KING's estimator divides by a count of heterozygous calls, which may be 0. */
static bool is_no_estimate(const char *text)
{
    text += *text == '-';
    return fammm_same_word(text, "nan") || fammm_same_word(text, "inf");
}

static fammm_status read_value(const fammm_rows *rows, const columns *c, double *value,
                               fammm_error *err)
{
    FAMMM_TRY(fammm_rows_number(rows, c->value, value, err));
    if (c->is_solar && *value == -1.0)
        return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT,
                               "-1 stands for the pair's entry in phi2: put that value here");
    *value *= c->is_king ? 2.0 : 1.0;
    return FAMMM_OK;
}

static fammm_status add_row(const fammm_rows *rows, const columns *c, fammm_matrix_draft *draft,
                            fammm_error *err)
{
    int32_t person[2];
    double value;
    if (c->is_solar && fammm_same_word(rows->field[c->id[0]], "checksum"))
        return FAMMM_OK;
    for (size_t side = 0; side < 2; side++) {
        const char *family = c->family[side] < 0 ? "" : rows->field[c->family[side]];
        if (!*rows->field[c->id[side]])
            return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "an ID is empty");
        FAMMM_TRY(
            fammm_ids_intern(draft->ids, family, rows->field[c->id[side]], &person[side], err));
    }
    if (c->is_king && is_no_estimate(rows->field[c->value]))
        return fammm_pairs_add(&draft->unknown, person[0], person[1], 0.0, err);
    FAMMM_TRY(read_value(rows, c, &value, err));
    return fammm_pairs_add(&draft->pairs, person[0], person[1], value, err);
}

static fammm_status add_rows(fammm_rows *rows, const columns *c, fammm_matrix_draft *draft,
                             fammm_error *err)
{
    if (!draft->ids)
        FAMMM_TRY(fammm_ids_start(c->family[0] >= 0, &draft->ids, err));
    if (c->has_header)
        FAMMM_TRY(fammm_rows_next(rows, err));
    while (rows->field) {
        FAMMM_TRY(add_row(rows, c, draft, err));
        FAMMM_TRY(fammm_rows_next(rows, err));
    }
    return FAMMM_OK;
}

static fammm_status add_king_file(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_rows *rows;
    columns c;
    FAMMM_TRY(fammm_rows_open(path, 3, &rows, err));
    const fammm_status status =
        find_columns(rows, true, &c) && c.is_king
            ? add_rows(rows, &c, draft, err)
            : fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT, "no columns ID1, ID2 and Kinship");
    fammm_rows_free(rows);
    return status;
}

/* Somebody who shares a family with an earlier person, if no pair lies within a family; or -1. */
static fammm_status find_unpaired_relative(const fammm_matrix_draft *draft, int32_t *person,
                                           fammm_error *err)
{
    const fammm_ids *ids = draft->ids;
    *person = -1;
    if (!fammm_ids_has_families(ids))
        return FAMMM_OK;
    for (size_t k = 0; k < draft->pairs.count; k++)
        if (strcmp(fammm_ids_family(ids, draft->pairs.pair[k].row),
                   fammm_ids_family(ids, draft->pairs.pair[k].column)) == 0)
            return FAMMM_OK;
    fammm_ids *families;
    fammm_status status = fammm_ids_start(false, &families, err);
    for (int32_t i = 0; status == FAMMM_OK && *person < 0 && (size_t)i < fammm_ids_count(ids);
         i++) {
        int32_t position = i;
        status = fammm_ids_intern(families, "", fammm_ids_family(ids, i), &position, err);
        *person = position < i ? i : -1;
    }
    fammm_ids_free(families);
    return status;
}

/* KING puts pairs within a family in .kin and the others in .kin0; PLINK 2 has all in .kin0. */
static fammm_status complete_king(const char *path, const char *partner, bool by_plink,
                                  fammm_matrix_draft *draft, fammm_error *err)
{
    int32_t unpaired = -1;
    if (partner && access(partner, F_OK) == 0)
        FAMMM_TRY(add_king_file(partner, draft, err));
    else if (!by_plink)
        FAMMM_TRY(find_unpaired_relative(draft, &unpaired, err));
    if (unpaired >= 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT,
                          "%s lacks the pairs within families, such as '%s': put KING's .kin file "
                          "beside it",
                          path, fammm_ids_family(draft->ids, unpaired));
    for (int32_t i = 0; (size_t)i < fammm_ids_count(draft->ids); i++)
        FAMMM_TRY(fammm_pairs_add(&draft->pairs, i, i, 1.0, err));
    return FAMMM_OK;
}

static const char *const KING_FILES[][2] = {{".kin", ".kin0"},
                                            {".kin0", ".kin"},
                                            {".kin.gz", ".kin0.gz"},
                                            {".kin0.gz", ".kin.gz"},
                                            {".kin0.zst", ".kin.zst"}};

static fammm_status read_table(fammm_rows *rows, fammm_matrix_draft *draft, fammm_error *err)
{
    const char *path = rows->path, *const *king = nullptr;
    for (size_t k = 0; k < sizeof KING_FILES / sizeof *KING_FILES; k++)
        if (fammm_path_ends_with(path, KING_FILES[k][0]))
            king = KING_FILES[k];
    columns c;
    if (!find_columns(rows, king != nullptr, &c))
        return fammm_read_square(rows, draft, err);
    const bool by_plink = FIND(rows, "iid1") >= 0;
    FAMMM_TRY(add_rows(rows, &c, draft, err));
    if (!c.is_king)
        return FAMMM_OK;
    if (!king || by_plink)
        return complete_king(path, nullptr, by_plink, draft, err);
    char *partner = fammm_path_swap_ending(path, king[0], king[1]);
    const fammm_status status = partner ? complete_king(path, partner, false, draft, err)
                                        : fammm_no_memory(err, "a file name");
    fammm_free(partner);
    return status;
}

fammm_status fammm_read_matrix_table(const char *path, fammm_matrix_draft *draft, fammm_error *err)
{
    fammm_rows *rows;
    FAMMM_TRY(fammm_rows_open(path, 3, &rows, err));
    const fammm_status status = read_table(rows, draft, err);
    fammm_rows_free(rows);
    return status;
}
