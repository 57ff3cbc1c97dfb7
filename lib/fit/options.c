#include "core/error.h"
#include "core/parallel.h"
#include "fit/fit.h"

fammm_fit_options fammm_fit_defaults(void)
{
    return (fammm_fit_options){.max_iterations = 200, .threads = 1};
}

fammm_status fammm_fit_options_new(fammm_fit_options **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    const fammm_fit_options defaults = fammm_fit_defaults();
    *out = fammm_duplicate(&defaults, 1, sizeof defaults);
    return *out ? FAMMM_OK : fammm_no_memory(err, "a fit's options");
}

void fammm_fit_options_free(fammm_fit_options *options)
{
    fammm_free(options);
}

void fammm_fit_options_set_method(fammm_fit_options *options, fammm_method method)
{
    if (options)
        options->method = method;
}

void fammm_fit_options_set_algorithm(fammm_fit_options *options, fammm_algorithm algorithm)
{
    if (options)
        options->algorithm = algorithm;
}

void fammm_fit_options_set_backend(fammm_fit_options *options, fammm_backend backend)
{
    if (options)
        options->backend = backend;
}

void fammm_fit_options_set_max_iterations(fammm_fit_options *options, size_t count)
{
    if (options)
        options->max_iterations = count;
}

void fammm_fit_options_set_threads(fammm_fit_options *options, size_t count)
{
    if (options)
        options->threads = fammm_threads_allowed(count);
}

void fammm_fit_options_set_progress(fammm_fit_options *options, fammm_progress_fn *fn, void *user)
{
    if (!options)
        return;
    options->progress = fn;
    options->user = user;
}
