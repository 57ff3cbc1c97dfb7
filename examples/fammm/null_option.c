#include "null_option.h"

#include "report.h"

#include <string.h>

const option NULL_OPTIONS[] = {
    {.name = "--null",
     .kind = OPTION_TEXT,
     .value = "FILE",
     .help =
         "A fit from `fammm fit --save`, in place of all the model's options but --id and --ml"},
    {},
};

/* --family-id only repeats what the saved IDs hold. */
static bool goes_with_null(const char *name)
{
    return strcmp(name, "--id") == 0 || strcmp(name, "--ml") == 0 ||
           strcmp(name, "--family-id") == 0;
}

fammm_status load_null(const char *path, const model_arguments *arguments, fammm_fit **fit,
                       fammm_error *err)
{
    for (const option *o = MODEL_OPTIONS; o->name; o++)
        if (option_given(o->name) && !goes_with_null(o->name))
            return usage_error(err, "%s cannot go with --null, which holds the model", o->name);
    TRY(fammm_fit_read(path, arguments->id, fit, err));
    print_fit_notes(*fit);
    return require_convergence(*fit, arguments, err);
}
