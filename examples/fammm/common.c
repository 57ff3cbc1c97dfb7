/* The options that every command takes. */
#include "command.h"

static constexpr int MAX_THREADS = 1024;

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
    {},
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
