#include "relatedness.h"

#include "report.h"

static constexpr int MAX_NAMED = 5;

fammm_status read_pedigree(const char *path, fammm_pedigree **out, fammm_error *err)
{
    TRY(fammm_pedigree_read(path, out, err));
    const fammm_pedigree_info info = fammm_pedigree_inspect(*out);
    const size_t count = info.n_unlisted, first = info.n_members - count;
    char names[MAX_NAMED * 48] = "";
    size_t length = 0;
    for (size_t k = 0; k < count && k < MAX_NAMED; k++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s'%.40s'",
                                   k ? ", " : "", fammm_ids_id(info.ids, first + k));
    if (count)
        note("%s: %zu %s: %s%s", path, count,
             count == 1 ? "parent has no row, and is taken as a founder"
                        : "parents have no row, and are taken as founders",
             names, count > MAX_NAMED ? ", ..." : "");
    return FAMMM_OK;
}

fammm_status write_matrix(const common_arguments *common, const fammm_matrix *matrix,
                          fammm_output *output, fammm_error *err)
{
    start_progress(common->out ? "writing" : nullptr); /* a bar would mix with the rows */
    TRY(fammm_matrix_write(matrix, output, show_progress, nullptr, err));
    return fammm_output_commit(1, &output, err);
}
