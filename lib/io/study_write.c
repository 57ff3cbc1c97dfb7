/* Saving a simulated study. The tables get their names only once the genotypes are written. */
#include "core/error.h"
#include "io/output.h"
#include "sim/study.h"

typedef enum part {
    PEDIGREE,
    PHENOTYPES,
    TRUTH,
    TABLES
} part;

static const char *const SUFFIXES[TABLES] = {".pedigree.tsv", ".pheno.tsv", ".truth.tsv"};

static fammm_status write_truth(const fammm_study *study, fammm_output *output, fammm_error *err)
{
    FAMMM_TRY(fammm_output_text(output, "trait\tname\tvalue\n", err));
    for (size_t k = 0; k < study->n_truths; k++) {
        const fammm_truth *truth = &study->truth[k];
        (void)fammm_output_cell(output, *truth->trait ? truth->trait : "NA", nullptr);
        (void)fammm_output_text(output, "\t", nullptr);
        (void)fammm_output_cell(output, truth->name, nullptr);
        (void)fammm_output_text(output, "\t", nullptr);
        (void)fammm_output_number(output, truth->value, 0, nullptr);
        FAMMM_TRY(fammm_output_text(output, "\n", err));
    }
    return FAMMM_OK;
}

static fammm_status write_tables(const fammm_study *study, const char *prefix,
                                 fammm_output **outputs, fammm_error *err)
{
    for (part k = 0; k < TABLES; k++) {
        char *path = fammm_format("%s%s", prefix, SUFFIXES[k]);
        const fammm_status status =
            path ? fammm_output_open(path, &outputs[k], err) : fammm_no_memory(err, "a file name");
        fammm_free(path);
        FAMMM_TRY(status);
    }
    FAMMM_TRY(
        fammm_pedigree_write(study->pedigree, FAMMM_PEDIGREE_MEMBERS, outputs[PEDIGREE], err));
    FAMMM_TRY(fammm_table_write(study->table, nullptr, outputs[PHENOTYPES], err));
    return write_truth(study, outputs[TRUTH], err);
}

static fammm_status write_genotypes(const fammm_study *study, const char *prefix,
                                    fammm_progress_fn *progress, void *user, fammm_error *err)
{
    fammm_genotypes *genotypes;
    FAMMM_TRY(fammm_study_genotypes(study, &genotypes, err));
    fammm_genotypes_set_progress(genotypes, progress, user);
    char *path = fammm_format("%s.bed", prefix);
    const fammm_status status = path ? fammm_genotypes_save(genotypes, study->pedigree, path, err)
                                     : fammm_no_memory(err, "a file name");
    fammm_free(path);
    fammm_genotypes_free(genotypes);
    return status;
}

fammm_status fammm_study_save(const fammm_study *study, const char *prefix,
                              fammm_progress_fn *progress, void *user, fammm_error *err)
{
    FAMMM_REQUIRE(study, prefix);
    fammm_output *outputs[TABLES] = {};
    fammm_status status = write_tables(study, prefix, outputs, err);
    if (status == FAMMM_OK && study->options.value[FAMMM_STUDY_VARIANTS] > 0)
        status = write_genotypes(study, prefix, progress, user, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(TABLES, outputs, err);
    for (part k = 0; k < TABLES; k++)
        fammm_output_free(outputs[k]);
    return status;
}
