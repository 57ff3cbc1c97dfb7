#include "infer/options.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/parallel.h"

fammm_infer_options fammm_infer_options_or_defaults(const fammm_infer_options *options)
{
    return options ? *options : (fammm_infer_options){.level = 0.95, .threads = 1, .seed = 1};
}

fammm_status fammm_infer_options_new(fammm_infer_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    *out = fammm_alloc(1, sizeof **out);
    if (!*out)
        return fammm_no_memory(err, "the options");
    **out = fammm_infer_options_or_defaults(NULL);
    return FAMMM_OK;
}

void fammm_infer_options_free(fammm_infer_options *options)
{
    fammm_free(options);
}

void fammm_infer_options_set_level(fammm_infer_options *options, double level)
{
    if (options)
        options->level = level;
}

void fammm_infer_options_set_simulations(fammm_infer_options *options, size_t count)
{
    if (options)
        options->simulations = count;
}

void fammm_infer_options_set_seed(fammm_infer_options *options, uint64_t seed)
{
    if (options)
        options->seed = seed;
}

void fammm_infer_options_set_threads(fammm_infer_options *options, size_t count)
{
    if (options)
        options->threads = fammm_threads_allowed(count);
}

void fammm_infer_options_set_progress(fammm_infer_options *options, fammm_progress_fn *fn,
                                      void *user)
{
    if (!options)
        return;
    options->progress = fn;
    options->user = user;
}
