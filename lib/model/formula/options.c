#include "linalg/matrix.h"
#include "model/formula/frame.h"

/* In the order of fammm_relationship. */
static const char PEDIGREE_MATRICES[] = "ADX";

fammm_status fammm_formula_options_new(fammm_formula_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    *out = fammm_alloc(1, sizeof **out);
    return *out ? FAMMM_OK : fammm_no_memory(err, "a formula's options");
}

static void remove_matrix(fammm_formula_options *options, const char *name)
{
    fammm_named_matrix **link = &options->matrices;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    fammm_named_matrix *entry = *link;
    if (!entry)
        return;
    *link = entry->next;
    fammm_matrix_free(entry->matrix);
    fammm_free(entry->name);
    fammm_free(entry);
}

void fammm_formula_options_free(fammm_formula_options *options)
{
    if (!options)
        return;
    for (size_t k = 0; k < FAMMM_FORMULA_TEXTS; k++)
        fammm_notes_release(&options->text[k]);
    while (options->matrices)
        remove_matrix(options, options->matrices->name);
    fammm_ids_free(options->people);
    fammm_free(options);
}

fammm_status fammm_formula_options_set_text(fammm_formula_options *options,
                                            fammm_formula_text which, const char *text,
                                            fammm_error *err)
{
    FAMMM_REQUIRE(options);
    if ((size_t)which >= FAMMM_FORMULA_TEXTS)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a formula has no option %d", which);
    if (which == FAMMM_FORMULA_MODIFIER && (!text || strcmp(text, FAMMM_EVERY_COVARIATE) == 0)) {
        options->keep_modifiers = text != nullptr;
        if (text)
            return FAMMM_OK;
    }
    if (text)
        return fammm_notes_add(&options->text[which], err, "%s", text);
    fammm_notes_release(&options->text[which]);
    return FAMMM_OK;
}

const char *fammm_formula_option(const fammm_formula_options *options, fammm_formula_text which)
{
    const fammm_notes *given = &options->text[which];
    return given->count ? given->text[given->count - 1] : nullptr;
}

void fammm_formula_options_set_family(fammm_formula_options *options, fammm_family family)
{
    if (options)
        options->family = family;
}

static const fammm_matrix *find_matrix(const fammm_formula_options *options, const char *name)
{
    for (const fammm_named_matrix *entry = options->matrices; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0)
            return entry->matrix;
    return nullptr;
}

fammm_status fammm_formula_options_add_matrix(fammm_formula_options *options, const char *name,
                                              const fammm_matrix *matrix, fammm_error *err)
{
    FAMMM_REQUIRE(options, name);
    if (!matrix) {
        remove_matrix(options, name);
        return FAMMM_OK;
    }
    if (find_matrix(options, name))
        return fammm_fail(err, FAMMM_ERR_MODEL, "two matrices are named %s", name);
    fammm_named_matrix *entry = fammm_alloc(1, sizeof *entry);
    char *copy = fammm_strdup(name);
    if (!entry || !copy) {
        fammm_free(entry);
        fammm_free(copy);
        return fammm_no_memory(err, "a formula's options");
    }
    *entry = (fammm_named_matrix){options->matrices, copy, fammm_matrix_retain(matrix)};
    options->matrices = entry;
    return FAMMM_OK;
}

void fammm_formula_options_set_pedigree(fammm_formula_options *options,
                                        const fammm_pedigree *pedigree)
{
    if (options)
        options->pedigree = pedigree;
}

void fammm_formula_options_set_unmatched(fammm_formula_options *options, fammm_unmatched unmatched)
{
    if (options)
        options->unmatched = unmatched;
}

void fammm_formula_options_set_people(fammm_formula_options *options, const fammm_ids *people)
{
    if (!options)
        return;
    fammm_ids *previous = options->people;
    options->people = fammm_ids_retain(people);
    fammm_ids_free(previous);
}

void fammm_formula_options_set_rows(fammm_formula_options *options, const fammm_design *design)
{
    if (options)
        options->rows = design;
}

fammm_status fammm_formula_matrix(const fammm_formula_options *options, const char *name,
                                  fammm_matrix **out, fammm_error *err)
{
    const fammm_matrix *given = find_matrix(options, name);
    const char *kind = strlen(name) == 1 ? strchr(PEDIGREE_MATRICES, *name) : nullptr;
    if (given && kind && options->pedigree)
        return fammm_fail(err, FAMMM_ERR_MODEL,
                          "%s is both a given matrix and the pedigree's: rename the given one",
                          name);
    if (kind && options->pedigree)
        return fammm_pedigree_matrix(options->pedigree,
                                     (fammm_relationship)(kind - PEDIGREE_MATRICES), out, err);
    *out = fammm_matrix_retain(given);
    if (given)
        return FAMMM_OK;
    fammm_error_set(err, "there is no matrix %s: %s", name,
                    kind ? "set the pedigree option or the matrix option"
                         : "set the matrix option");
    if (options->pedigree)
        fammm_error_append(err, "; the pedigree gives A, D and X");
    for (const fammm_named_matrix *entry = options->matrices; entry; entry = entry->next)
        fammm_error_append(err, "%s%s", entry == options->matrices ? "; given: " : ", ",
                           entry->name);
    return FAMMM_ERR_MODEL;
}
