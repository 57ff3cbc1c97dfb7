#include "overwrite.h"

#include "report.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *const WRITERS[] = {"--out", "--save", "--blups", "--residuals", "--rows-used"};

static bool writes(const option *o)
{
    for (size_t k = 0; k < sizeof WRITERS / sizeof *WRITERS; k++)
        if (strcmp(o->name, WRITERS[k]) == 0)
            return true;
    return false;
}

/* File k of the option, or NULL after the last. */
static const char *file_of(const option *o, const char *group, size_t k)
{
    if (!o->value || !strstr(o->value, "FILE"))
        return nullptr;
    if (o->kind == OPTION_TEXT)
        return k ? nullptr : *(const char *const *)(group + o->offset);
    const text_list *list = (const text_list *)(group + o->offset);
    if (o->kind != OPTION_LIST || k >= list->count)
        return nullptr;
    const char *sign = strchr(o->value, '=') ? strchr(list->items[k], '=') : nullptr;
    return sign ? sign + 1 : list->items[k];
}

static bool same_node(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The last part of the path; NULL if its folder does not exist. */
static const char *find_folder(const char *path, struct stat *folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char text[PATH_MAX];
    const int length = snprintf(text, sizeof text, "%.*s.", (int)(name - path), path);
    return length < PATH_MAX && stat(text, folder) == 0 ? name : nullptr;
}

/* Two results may share a name that no file has yet. */
static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0)
        return stat(b, &second) == 0 && S_ISREG(first.st_mode) && same_node(&first, &second);
    const char *a_name = find_folder(a, &first), *b_name = find_folder(b, &second);
    return a_name && b_name && strcmp(a_name, b_name) == 0 && same_node(&first, &second);
}

/* Genotype files and matrices are read with the lists of samples and variants beside them. */
static bool lies_beside(const char *result, const option *o, const char *file)
{
    static const char *const ENDINGS[] = {".bim",  ".fam",    ".pvar", ".pvar.zst",
                                          ".psam", ".sample", ".id"};
    const char *dot = strrchr(file, '.');
    if (!dot || (!strstr(o->name, "genotypes") && strcmp(o->name, "--matrix") != 0))
        return false;
    for (size_t k = 0; k < sizeof ENDINGS / sizeof *ENDINGS; k++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s%s", (int)(dot - file), file, ENDINGS[k]) < PATH_MAX &&
            same_file(result, path))
            return true;
    }
    return false;
}

static fammm_status check_result(const command *chosen, const char *arguments, const option *writer,
                                 const char *result, fammm_error *err)
{
    for (size_t g = 0; g < MAX_GROUPS && chosen->groups[g].options; g++)
        for (const option *o = chosen->groups[g].options; o->name; o++) {
            const char *group = arguments + chosen->groups[g].offset, *file;
            for (size_t k = 0; o != writer && (file = file_of(o, group, k)) != nullptr; k++)
                if (same_file(result, file) || lies_beside(result, o, file))
                    return usage_error(err, "%s would replace the %s file, %s", writer->name,
                                       o->name + 2, result);
        }
    return FAMMM_OK;
}

static fammm_status check_results(const command *chosen, const char *arguments,
                                  const option *writer, const char *name, fammm_error *err)
{
    if (!chosen->out_endings || strcmp(writer->name, "--out") != 0)
        return check_result(chosen, arguments, writer, name, err);
    for (const char *const *ending = chosen->out_endings; *ending; ending++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s", name, *ending) < PATH_MAX)
            TRY(check_result(chosen, arguments, writer, path, err));
    }
    return FAMMM_OK;
}

fammm_status refuse_overwriting(const command *chosen, const void *arguments, fammm_error *err)
{
    for (size_t g = 0; g < MAX_GROUPS && chosen->groups[g].options; g++)
        for (const option *o = chosen->groups[g].options; o->name; o++) {
            const char *result = file_of(o, (const char *)arguments + chosen->groups[g].offset, 0);
            if (result && writes(o))
                TRY(check_results(chosen, arguments, o, result, err));
        }
    return FAMMM_OK;
}
