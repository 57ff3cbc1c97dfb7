/* Pedigree files: a table with a header, or the columns of PLINK's .fam and of LINKAGE. */
#include "core/cell.h"
#include "io/rows.h"
#include "kinship/pedigree.h"

#include <string.h>

/* In the order in which they claim a column. */
typedef enum role {
    MOTHER,
    FATHER,
    ID,
    FAMILY,
    TWIN,
    SEX,
    LATE_SEX, /* where LINKAGE has the sex once makeped has run */
    ROLES
} role;

static const char *const *const NAMES[] = {
    [MOTHER] = (const char *const[]){"mother", "motherid", "mo", "moid", "dam", "damid", "mat",
                                     "matid", "maternal", "maternalid", "mom", "momid", "mum",
                                     "mumid", "mid", nullptr},
    [FATHER] =
        (const char *const[]){"father", "fatherid", "fa", "faid", "sire", "sireid", "pat", "patid",
                              "paternal", "paternalid", "dad", "dadid", "pid", nullptr},
    [ID] = (const char *const[]){"id",          "iid",           "individual", "individualid",
                                 "ind",         "indid",         "indiv",      "ego",
                                 "animal",      "animalid",      "person",     "personid",
                                 "subject",     "subjectid",     "sample",     "sampleid",
                                 "participant", "participantid", "progeny",    "offspring",
                                 "child",       "label",         "pid",        nullptr},
    [FAMILY] = (const char *const[]){"fam", "famid", "fid", "family", "familyid", "ped", "pedid",
                                     "pedigree", "pedigreeid", "pedno", "kindred", nullptr},
    [TWIN] = (const char *const[]){"mztwin", "mztwins", "mztwinid", "mz", "mzid", "mzgroup",
                                   "mzpair", "twin", "twins", "twinid", "twingroup", nullptr},
    [SEX] = (const char *const[]){"sex", "gender", nullptr},
};

typedef struct reader {
    bool has_header;
    int64_t column[ROLES]; /* or -1 */
    size_t count;
    char *text; /* each row's cells, one for every role, each ending in NUL */
    size_t *line;
    size_t used, text_capacity, line_capacity;
} reader;

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && !fammm_same_word(text, *words))
        words++;
    return *words != nullptr;
}

static bool is_unknown(const char *text)
{
    static const char *const CODES[] = {"-9", "-9.0", "-1",      "-1.0", "-",
                                        "*",  "?",    "unknown", "none", nullptr};
    return fammm_cell_is_missing(text) || (strchr("-*?uUnN", *text) && is_one_of(text, CODES));
}

static bool is_no_twin(const char *text)
{
    double number;
    return fammm_cell_number(text, &number)
               ? number == 0
               : fammm_cell_truth(text) == 0 || fammm_same_word(text, "dz");
}

static fammm_sex parse_sex(const char *text)
{
    static const char *const MALE[] = {"1", "m", "male", "man", "1.0", nullptr};
    static const char *const FEMALE[] = {"2", "f", "female", "woman", "2.0", nullptr};
    if (is_one_of(text, MALE))
        return FAMMM_SEX_MALE;
    return is_one_of(text, FEMALE) ? FAMMM_SEX_FEMALE : FAMMM_SEX_UNKNOWN;
}

static void claim(const fammm_rows *rows, role which, const char *const *names, reader *r)
{
    for (; *names && r->column[which] < 0; names++) {
        const int64_t found = fammm_rows_find(rows, (const char *const[]){*names, nullptr});
        bool taken = false;
        for (role other = 0; other < ROLES; other++)
            taken |= r->column[other] == found;
        if (!taken)
            r->column[which] = found;
    }
}

static void claim_columns(const fammm_rows *rows, reader *r)
{
    const bool is_plink = fammm_rows_find(rows, (const char *const[]){"iid", nullptr}) >= 0;
    for (role which = 0; which < ROLES; which++)
        r->column[which] = -1;
    claim(rows, MOTHER, NAMES[MOTHER], r);
    /* Beside MID, FID may be the father, but it is the family if the father has another name. */
    if (r->column[MOTHER] >= 0 && fammm_same_name(rows->field[r->column[MOTHER]], "mid") &&
        !is_plink)
        claim(rows, FATHER, (const char *const[]){"father", "fatherid", "fid", nullptr}, r);
    for (role which = FATHER; which <= SEX; which++)
        claim(rows, which, NAMES[which], r);
    if (r->column[ID] < 0 && !*rows->field[0])
        r->column[ID] = 0; /* R's row names */
}

static fammm_status choose_columns(const fammm_rows *rows, reader *r, fammm_error *err)
{
    double number;
    const char *fifth = rows->width >= 5 ? rows->field[4] : "sex";
    claim_columns(rows, r);
    const role lacking = r->column[ID] < 0 ? ID : r->column[FATHER] < 0 ? FATHER : MOTHER;
    const bool is_number = fammm_cell_number(fifth, &number);
    r->has_header = r->column[lacking] >= 0 && !is_number;
    if (r->has_header)
        return FAMMM_OK;
    if (!is_number && !parse_sex(fifth) && !is_unknown(fifth) && !fammm_same_word(fifth, "u"))
        return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT,
                               "no column is named '%s' or a synonym; a pedigree needs a header "
                               "with id, father and mother, or else the five columns family, ID, "
                               "father, mother and sex",
                               NAMES[lacking][0]);
    const int64_t plink[ROLES] = {[FAMILY] = 0,
                                  [ID] = 1,
                                  [FATHER] = 2,
                                  [MOTHER] = 3,
                                  [SEX] = 4,
                                  [TWIN] = -1,
                                  [LATE_SEX] = rows->width > 8 ? 7 : -1};
    memcpy(r->column, plink, sizeof plink);
    return FAMMM_OK;
}

static fammm_status keep_row(const fammm_rows *rows, reader *r, fammm_error *err)
{
    if (!fammm_reserve(&r->line, &r->line_capacity, r->count + 1, sizeof *r->line))
        return fammm_no_memory(err, "a pedigree");
    r->line[r->count++] = rows->line;
    for (role which = 0; which < ROLES; which++) {
        const char *cell = r->column[which] < 0 ? "" : rows->field[r->column[which]];
        if (which == TWIN && is_no_twin(cell))
            cell = "";
        if ((which <= ID || which == TWIN) && is_unknown(cell))
            cell = "";
        const size_t size = strlen(cell) + 1;
        if (which <= ID && *cell == '#' && strchr("!?", cell[size - 2]))
            return fammm_rows_fail(rows, err, FAMMM_ERR_FORMAT,
                                   "'%.40s' is a spreadsheet's error, not an ID", cell);
        if (!fammm_reserve(&r->text, &r->text_capacity, r->used + size, 1))
            return fammm_no_memory(err, "a pedigree");
        memcpy(r->text + r->used, cell, size);
        r->used += size;
    }
    return FAMMM_OK;
}

static fammm_status keep_rows(fammm_rows *rows, reader *r, fammm_error *err)
{
    FAMMM_TRY(choose_columns(rows, r, err));
    if (r->has_header)
        FAMMM_TRY(fammm_rows_next(rows, err));
    while (rows->field) {
        FAMMM_TRY(keep_row(rows, r, err));
        FAMMM_TRY(fammm_rows_next(rows, err));
    }
    return r->count ? FAMMM_OK
                    : fammm_fail(err, FAMMM_ERR_FORMAT, "%s has a header but no rows", rows->path);
}

/* After makeped, the fifth column is the first child's number. */
static bool is_post_makeped(size_t count, const char *const *fifth, const char *const *eighth)
{
    bool links = false;
    for (size_t i = 0; i < count; i++) {
        double number;
        if (!parse_sex(eighth[i]) && strcmp(eighth[i], "0") != 0)
            return false;
        links |= fammm_cell_number(fifth[i], &number) && number > 2;
    }
    return links;
}

/* A table whose only codes are 0 and 1 does not say which is male, so it gives no sexes. */
static void parse_sexes(const reader *r, const char *const *cells, fammm_sex *sex)
{
    bool has_female = false, has_zero = false;
    for (size_t i = 0; i < r->count; i++) {
        sex[i] = parse_sex(cells[i]);
        has_female |= sex[i] == FAMMM_SEX_FEMALE;
        has_zero |= strcmp(cells[i], "0") == 0;
    }
    if (r->has_header && has_zero && !has_female)
        memset(sex, 0, r->count * sizeof *sex);
}

static fammm_status resolve_rows(const reader *r, bool is_plink, fammm_arena *arena,
                                 fammm_pedigree **out, fammm_error *err)
{
    const char **cells[ROLES];
    for (role which = 0; which < ROLES; which++)
        cells[which] = FAMMM_NEW(arena, const char *, r->count);
    fammm_sex *sex = FAMMM_NEW(arena, fammm_sex, r->count);
    if (arena->failed)
        return fammm_no_memory(err, "a pedigree");
    const char *at = r->text;
    for (size_t i = 0; i < r->count; i++)
        for (role which = 0; which < ROLES; which++, at += strlen(at) + 1)
            cells[which][i] = at;
    parse_sexes(r, cells[is_post_makeped(r->count, cells[SEX], cells[LATE_SEX]) ? LATE_SEX : SEX],
                sex);
    const fammm_pedigree_rows rows = {.count = r->count,
                                      .family = r->column[FAMILY] < 0 ? nullptr : cells[FAMILY],
                                      .id = cells[ID],
                                      .father = cells[FATHER],
                                      .mother = cells[MOTHER],
                                      .twin = r->column[TWIN] < 0 ? nullptr : cells[TWIN],
                                      .sex = sex,
                                      .line = r->line,
                                      .is_plink = is_plink};
    return fammm_pedigree_resolve(&rows, out, err);
}

fammm_status fammm_pedigree_read(const char *path, fammm_pedigree **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    fammm_rows *rows;
    FAMMM_TRY(fammm_rows_open(path, 3, &rows, err));
    const bool is_psam = fammm_rows_find(rows, (const char *const[]){"pat", nullptr}) >= 0;
    reader r = {};
    fammm_arena arena = {};
    fammm_status status = keep_rows(rows, &r, err);
    fammm_rows_free(rows);
    if (status == FAMMM_OK) {
        status = resolve_rows(&r, is_psam || !r.has_header, &arena, out, err);
        if (status != FAMMM_OK)
            fammm_error_name_source(err, path);
    }
    fammm_arena_release(&arena);
    fammm_free(r.text);
    fammm_free(r.line);
    return status;
}
