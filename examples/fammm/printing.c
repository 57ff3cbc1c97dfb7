#include "printing.h"

#include "report.h"

#include <math.h>
#include <stdlib.h>

const char *method_name(fammm_method method)
{
    static const char *const NAMES[] = {"default", "REML", "ML", "Laplace", "EP"};
    return NAMES[method];
}

const char *family_name(fammm_family family)
{
    static const char *const NAMES[] = {"gaussian", "binomial", "poisson"};
    return NAMES[family];
}

void print_p(double log_p, int width, FILE *out)
{
    if (!isfinite(log_p) || exp(log_p) > 1e-300) {
        fprintf(out, " %*.3g", width, exp(log_p));
        return;
    }
    const double digits = log_p / M_LN10, exponent = floor(digits + 1e-3);
    char text[400];
    (void)snprintf(text, sizeof text, "%.2fe%.0f", pow(10, digits - exponent), exponent);
    fprintf(out, " %*s", width, text);
}

fammm_status write_printed(void (*print)(const void *context, FILE *out), const void *context,
                           fammm_output *output, fammm_error *err)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return no_memory(err);
    print(context, out);
    const bool failed = ferror(out);
    const fammm_status status = fclose(out) != 0 || failed || !text
                                    ? no_memory(err)
                                    : fammm_output_write(output, text, size, err);
    free(text);
    return status;
}
