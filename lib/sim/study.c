/* A simulated study's options, its life cycle and its record of the truth. */
#include "sim/study.h"

#include "core/error.h"

#include <math.h>

static const struct {
    const char *name;
    double preset, least, most;
    bool is_whole;
} SETTINGS[FAMMM_STUDY_SETTINGS] = {
    [FAMMM_STUDY_FAMILIES] = {"number of families", 40, 1, 1e8, true},
    [FAMMM_STUDY_FAMILY_SIZE] = {"family size", 20, 1, 1e8, true},
    [FAMMM_STUDY_TWIN_RATE] = {"twin rate", 0, 0, 1, false},
    [FAMMM_STUDY_VISITS] = {"number of visits", 1, 1, 1e4, true},
    [FAMMM_STUDY_DROPOUT] = {"dropout", 0, 0, 1, false},
    [FAMMM_STUDY_VARIANTS] = {"number of variants", 1000, 0, 1e9, true},
    [FAMMM_STUDY_CHROMOSOMES] = {"number of chromosomes", 22, 1, 22, true},
    [FAMMM_STUDY_MIN_FREQUENCY] = {"lowest allele frequency", 0.05, 1e-9, 0.5, false},
    [FAMMM_STUDY_MAX_FREQUENCY] = {"highest allele frequency", 0.5, 1e-9, 0.5, false},
    [FAMMM_STUDY_MISSING_RATE] = {"rate of missing calls", 0, 0, 1, false},
    [FAMMM_STUDY_CAUSAL] = {"number of causal variants", 0, 0, 1e9, true},
    [FAMMM_STUDY_CAUSAL_VARIANCE] = {"variance of a causal variant", 0.1, 0, 1e100, false},
};

static fammm_study_options defaults(void)
{
    fammm_study_options options;
    for (size_t k = 0; k < FAMMM_STUDY_SETTINGS; k++)
        options.value[k] = SETTINGS[k].preset;
    return options;
}

fammm_status fammm_study_options_new(fammm_study_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    const fammm_study_options options = defaults();
    *out = fammm_duplicate(&options, 1, sizeof options);
    return *out ? FAMMM_OK : fammm_no_memory(err, "a study's options");
}

void fammm_study_options_free(fammm_study_options *options)
{
    fammm_free(options);
}

fammm_status fammm_study_options_set_number(fammm_study_options *options, fammm_study_number which,
                                            double value, fammm_error *err)
{
    FAMMM_REQUIRE(options);
    const size_t k = which;
    if (k >= FAMMM_STUDY_SETTINGS)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a study has no setting %d", (int)which);
    if (!(value >= SETTINGS[k].least && value <= SETTINGS[k].most) ||
        (SETTINGS[k].is_whole && value != floor(value)))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "the %s must be %sfrom %.10g to %.10g, not %.10g", SETTINGS[k].name,
                          SETTINGS[k].is_whole ? "a whole number " : "", SETTINGS[k].least,
                          SETTINGS[k].most, value);
    options->value[k] = value;
    return FAMMM_OK;
}

static fammm_status require_order(const fammm_study_options *options, fammm_study_number low,
                                  fammm_study_number high, fammm_error *err)
{
    if (options->value[low] <= options->value[high])
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the %s (%.10g) exceeds the %s (%.10g)",
                      SETTINGS[low].name, options->value[low], SETTINGS[high].name,
                      options->value[high]);
}

static fammm_status make(const fammm_pedigree *pedigree, fammm_study *study, fammm_error *err)
{
    FAMMM_TRY(
        require_order(&study->options, FAMMM_STUDY_MIN_FREQUENCY, FAMMM_STUDY_MAX_FREQUENCY, err));
    FAMMM_TRY(require_order(&study->options, FAMMM_STUDY_CAUSAL, FAMMM_STUDY_VARIANTS, err));
    FAMMM_TRY(fammm_study_make_pedigree(pedigree, study, err));
    FAMMM_TRY(fammm_study_make_table(study, err));
    return fammm_study_make_causal(study, err);
}

fammm_status fammm_study_new(const fammm_pedigree *pedigree, const fammm_study_options *options,
                             uint64_t seed, fammm_study **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    fammm_study *study = fammm_alloc(1, sizeof *study);
    if (!study)
        return fammm_no_memory(err, "a study");
    study->options = options ? *options : defaults();
    study->seed = seed;
    const fammm_status status = make(pedigree, study, err);
    if (status == FAMMM_OK)
        *out = study;
    else
        fammm_study_free(study);
    return status;
}

void fammm_study_free(fammm_study *study)
{
    if (!study)
        return;
    fammm_study_drop_truths(study, 0);
    fammm_free(study->truth);
    fammm_free(study->genetic);
    fammm_free(study->person);
    fammm_table_free(study->table);
    fammm_pedigree_free(study->pedigree);
    fammm_free(study);
}

fammm_study_info fammm_study_inspect(const fammm_study *study)
{
    if (!study)
        return (fammm_study_info){};
    return (fammm_study_info){study->pedigree, study->table, study->n_truths, study->truth};
}

fammm_status fammm_study_add_truth(fammm_study *study, const char *trait, const char *name,
                                   double value, fammm_error *err)
{
    if (!fammm_reserve(&study->truth, &study->truth_capacity, study->n_truths + 1,
                       sizeof *study->truth))
        return fammm_no_memory(err, "a study's truth");
    fammm_truth *truth = &study->truth[study->n_truths++];
    *truth = (fammm_truth){fammm_strdup(trait), fammm_strdup(name), value};
    return truth->trait && truth->name ? FAMMM_OK : fammm_no_memory(err, "a study's truth");
}

void fammm_study_drop_truths(fammm_study *study, size_t count)
{
    for (; study->n_truths > count; study->n_truths--) {
        fammm_free((char *)study->truth[study->n_truths - 1].trait);
        fammm_free((char *)study->truth[study->n_truths - 1].name);
    }
}
