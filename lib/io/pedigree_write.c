/* Tables with a row for each member of a pedigree. Output errors are sticky, so only the last write
 * of a row is checked. */
#include "core/error.h"
#include "core/ids.h"
#include "io/output.h"
#include "kinship/pedigree.h"

static fammm_status write_coefficients(const fammm_ids *ids, const double *inbreeding,
                                       fammm_output *output, fammm_error *err)
{
    const bool with_families = fammm_ids_repeat(ids);
    FAMMM_TRY(fammm_output_text(output,
                                with_families ? "id\tinbreeding\tfam\n" : "id\tinbreeding\n", err));
    for (size_t i = 0; i < fammm_ids_count(ids); i++) {
        fammm_output_leading_cell(output, fammm_ids_id(ids, i));
        (void)fammm_output_number(output, inbreeding[i], 15, nullptr);
        if (with_families) {
            (void)fammm_output_text(output, "\t", nullptr);
            (void)fammm_output_cell(output, fammm_ids_family(ids, i), nullptr);
        }
        FAMMM_TRY(fammm_output_text(output, "\n", err));
    }
    return FAMMM_OK;
}

static fammm_status write_inbreeding(const fammm_pedigree *pedigree, fammm_output *output,
                                     fammm_error *err)
{
    double *inbreeding = fammm_alloc(pedigree->n, sizeof *inbreeding);
    fammm_status status = inbreeding ? fammm_pedigree_inbreeding(pedigree, inbreeding, err)
                                     : fammm_no_memory(err, "inbreeding");
    if (status == FAMMM_OK)
        status = write_coefficients(pedigree->ids, inbreeding, output, err);
    fammm_free(inbreeding);
    return status;
}

static fammm_status write_members(const fammm_pedigree *pedigree, const int32_t *twin_group,
                                  fammm_output *output, fammm_error *err)
{
    const fammm_ids *ids = pedigree->ids;
    if (fammm_ids_has_families(ids))
        fammm_output_leading_cell(output, "fam");
    FAMMM_TRY(fammm_output_text(output, "id\tfather\tmother\tsex\tmztwin\n", err));
    for (size_t i = 0; i < pedigree->n; i++) {
        if (fammm_ids_has_families(ids))
            fammm_output_leading_cell(output, fammm_ids_family(ids, i));
        fammm_output_leading_cell(output, fammm_ids_id(ids, i));
        fammm_output_leading_cell(
            output, pedigree->father[i] < 0 ? "NA" : fammm_ids_id(ids, pedigree->father[i]));
        fammm_output_leading_cell(
            output, pedigree->mother[i] < 0 ? "NA" : fammm_ids_id(ids, pedigree->mother[i]));
        fammm_output_leading_cell(output, (const char *[]){"NA", "1", "2"}[pedigree->sex[i]]);
        (void)fammm_output_number(output, twin_group[pedigree->node[i]], 0, nullptr);
        FAMMM_TRY(fammm_output_text(output, "\n", err));
    }
    return FAMMM_OK;
}

static fammm_status write_pedigree(const fammm_pedigree *pedigree, fammm_output *output,
                                   fammm_error *err)
{
    int32_t *twin_group = fammm_alloc(pedigree->n_nodes, sizeof *twin_group);
    if (!twin_group)
        return fammm_no_memory(err, "a pedigree's twins");
    for (int32_t i = 0, groups = 0; (size_t)i < pedigree->n; i++) {
        const int32_t node = pedigree->node[i];
        if (pedigree->member[node] != i && !twin_group[node])
            twin_group[node] = ++groups;
    }
    const fammm_status status = write_members(pedigree, twin_group, output, err);
    fammm_free(twin_group);
    return status;
}

fammm_status fammm_pedigree_write(const fammm_pedigree *pedigree, fammm_pedigree_file which,
                                  fammm_output *output, fammm_error *err)
{
    FAMMM_REQUIRE(pedigree, output);
    if ((unsigned)which > FAMMM_PEDIGREE_INBREEDING)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a pedigree has no table %d", which);
    if (!pedigree->ids)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "writing needs a pedigree with IDs");
    return which == FAMMM_PEDIGREE_MEMBERS ? write_pedigree(pedigree, output, err)
                                           : write_inbreeding(pedigree, output, err);
}
