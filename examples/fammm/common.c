/* The options that every command takes. */
#include "command.h"
#include "report.h"

enum {
    MAX_THREADS = 1024,
    MAX_NAMED = 5
};

const option COMMON_OPTIONS[] = {
    {.name = "--out",
     .kind = OPTION_TEXT,
     .offset = offsetof(common_arguments, out),
     .value = "FILE",
     .help = "Write here instead of to standard output. The file appears only when complete."},
    {.name = "--threads",
     .kind = OPTION_COUNT,
     .offset = offsetof(common_arguments, threads),
     .value = "N",
     .help = "Threads to use (default: the cores available to the process)",
     .min = 1,
     .max = MAX_THREADS},
    {0},
};

size_t thread_count(const common_arguments *common)
{
    return common->threads ? common->threads : FAMMM_ALL_CORES;
}

fammm_status open_result(const common_arguments *common, fammm_output **out, fammm_error *err)
{
    return common->out ? fammm_output_open(common->out, out, err)
                       : fammm_output_from_stream(stdout, "standard output", out, err);
}

fammm_status read_pedigree(const char *path, fammm_pedigree **out, fammm_error *err)
{
    TRY(fammm_pedigree_read(path, out, err));
    const size_t count = fammm_pedigree_inspect(*out).n_unlisted;
    const size_t first = fammm_pedigree_inspect(*out).n_members - count;
    char names[MAX_NAMED * 48] = "";
    size_t length = 0;
    for (size_t k = 0; k < count && k < MAX_NAMED; k++)
        length +=
            (size_t)snprintf(names + length, sizeof names - length, "%s'%.40s'", k ? ", " : "",
                             fammm_ids_id(fammm_pedigree_inspect(*out).ids, first + k));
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
    start_progress(common->out ? "writing" : NULL); /* a bar would mix with the rows */
    TRY(fammm_matrix_write(matrix, output, show_progress, NULL, err));
    return fammm_output_commit(output, err);
}
