#include "names.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

static size_t item_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    return length;
}

static fammm_status append_name(names *list, const char *flag, const char *text, size_t length,
                                fammm_error *err)
{
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length == 0)
        return usage_error(err, "%s has an empty name in its list", flag);
    char **longer = realloc(list->item, (list->count + 1) * sizeof *longer);
    if (!longer)
        return no_memory(err);
    list->item = longer;
    list->item[list->count] = strndup(text, length);
    return list->item[list->count++] ? FAMMM_OK : no_memory(err);
}

fammm_status split_names(const char *flag, const text_list *lists, names *out, fammm_error *err)
{
    for (size_t k = 0; k < lists->count; k++) {
        const char *text = lists->items[k];
        do {
            const size_t length = item_length(text);
            TRY(append_name(out, flag, text, length, err));
            text += length;
        } while (*text++);
    }
    return FAMMM_OK;
}

void free_names(names *list)
{
    for (size_t k = 0; k < list->count; k++)
        free(list->item[k]);
    free(list->item);
}
