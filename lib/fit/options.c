#include "core/error.h"
#include "fit/fit.h"

fammm_fit_options fammm_fit_defaults(void)
{
    return (fammm_fit_options){.max_iterations = 200};
}

fammm_status fammm_fit_options_new(fammm_fit_options **out, fammm_error *err)
{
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
    options->method = method;
}

void fammm_fit_options_set_algorithm(fammm_fit_options *options, fammm_algorithm algorithm)
{
    options->algorithm = algorithm;
}

void fammm_fit_options_set_backend(fammm_fit_options *options, fammm_backend backend)
{
    options->backend = backend;
}

void fammm_fit_options_set_max_iterations(fammm_fit_options *options, size_t count)
{
    options->max_iterations = count;
}

void fammm_fit_options_set_progress(fammm_fit_options *options, fammm_progress_fn *fn, void *user)
{
    options->progress = fn;
    options->user = user;
}
