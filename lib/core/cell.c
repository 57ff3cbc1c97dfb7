#include "core/cell.h"

#include "core/number.h"
#include "core/print.h"

#include <math.h>
#include <string.h>

bool fammm_cell_is_missing(const char *text)
{
    static const char *const CODES[] = {".",   "NA",   "na",   "N/A",  "n/a", "NaN", "nan",
                                        "NAN", "NULL", "null", "#N/A", "#NA", "<NA>"};
    if (*text != 'N' && *text != 'n' && *text != '.' && *text != '#' && *text != '<')
        return !*text;
    for (size_t i = 0; i < sizeof CODES / sizeof *CODES; i++)
        if (strcmp(text, CODES[i]) == 0)
            return true;
    return false;
}

bool fammm_cell_number(const char *text, double *value)
{
    static const char MINUS[] = "\xE2\x88\x92"; /* U+2212, from word processors */
    const bool minus = *text == *MINUS && strncmp(text, MINUS, strlen(MINUS)) == 0;
    if (minus)
        text += strlen(MINUS);
    const char *end = fammm_number_scan(text, '.', value);
    if (!end || *end == ',')
        end = fammm_number_scan(text, ',', value);
    if (!end || *end)
        return false;
    if (minus)
        *value = -*value;
    return true;
}

const char *fammm_cell_print(double value, char *text)
{
    if (fabs(value) < 1e18 && value == floor(value))
        (void)fammm_print_integer(text, (int64_t)value);
    else
        (void)fammm_print_exact(text, value);
    return text;
}

int fammm_cell_truth(const char *text)
{
    static const char *const PAIRS[][2] = {{"false", "true"},   {"no", "yes"},
                                           {"f", "t"},          {"n", "y"},
                                           {"control", "case"}, {"unaffected", "affected"}};
    for (size_t i = 0; i < sizeof PAIRS / sizeof *PAIRS; i++)
        for (int truth = 0; truth < 2; truth++)
            if (fammm_same_word(text, PAIRS[i][truth]))
                return truth;
    return -1;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool fammm_same_word(const char *a, const char *b)
{
    for (; *a && lower(*a) == lower(*b); a++)
        b++;
    return !*a && !*b;
}

bool fammm_same_name(const char *a, const char *b)
{
    static const char IGNORED[] = " _-.#";
    for (;; a++, b++) {
        a += strspn(a, IGNORED);
        b += strspn(b, IGNORED);
        if (!*a || lower(*a) != lower(*b))
            return !*a && !*b;
    }
}
