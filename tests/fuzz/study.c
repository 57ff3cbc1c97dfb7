#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

static constexpr int ROWS = 12;

const fammm_table *small_table(void)
{
    static const char *const TEXT[][ROWS + 1] = {
        {"id", "a", "a", "a", "b", "b", "c", "c", "c", "d", "d", "e", "e"},
        {"fam", "1", "1", "1", "1", "1", "1", "1", "1", "2", "2", "3", "3"},
        {"sex", "M", "M", "M", "F", "F", "F", "F", "F", "M", "M", "F", "F"},
        {"visit", "1", "2", "3", "1", "3", "1", "2", "3", "1", "2", "2", "3"},
        {"age", "50", "52", "57", "48", "55", "20", "23", "26", "NA", "41", "33", "39"},
        {"y", "1.2", "0.4", "2.2", "3.1", "2.5", "-1", "0.3", "0", "4", "3.3", "1.9", "0.8"},
        {"k", "0", "1", "0", "1", "1", "0", "0", "1", "1", "0", "1", "0"},
        {"w", "1", "2", "1", "3", "1", "2", "2", "1", "4", "1", "1", "2"}};
    static fammm_table *table;
    if (table)
        return table;
    if (fammm_table_new(ROWS, &table, nullptr) != FAMMM_OK)
        abort();
    for (size_t j = 0; j < sizeof TEXT / sizeof *TEXT; j++)
        if (fammm_table_add_text(table, TEXT[j][0], TEXT[j] + 1, nullptr) != FAMMM_OK)
            abort();
    return table;
}

const fammm_pedigree *small_pedigree(void)
{
    static const char *const ID[] = {"a", "b", "c", "d", "e"};
    static const char *const FATHER[] = {"0", "0", "a", "a", "0"};
    static const char *const MOTHER[] = {"0", "0", "b", "b", "0"};
    static const fammm_sex SEX[] = {1, 2, 2, 1, 2};
    static fammm_pedigree *pedigree;
    if (!pedigree && fammm_pedigree_from_ids(5, nullptr, ID, FATHER, MOTHER, SEX, nullptr,
                                             &pedigree, nullptr) != FAMMM_OK)
        abort();
    return pedigree;
}

void fit_briefly(const fammm_design *design, const fammm_cov *cov)
{
    fammm_error err = {""};
    fammm_fit_options *options;
    fammm_fit *fit;
    if (fammm_cov_inspect(cov).n_parameters > 16 ||
        !succeeded(fammm_fit_options_new(&options, &err), &err))
        return;
    fammm_fit_options_set_max_iterations(options, 2);
    if (succeeded(fammm_fit_new(design, cov, options, &fit, &err), &err) &&
        isnan(fammm_fit_inspect(fit).loglik))
        abort();
    fammm_fit_free(fit);
    fammm_fit_options_free(options);
}
