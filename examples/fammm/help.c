/* --help, made from the tables of options. */
#include "command.h"

#include <string.h>

static constexpr int WIDTH = 80;
static constexpr int HELP_COLUMN = 28;

/* Print words from `column` on, breaking lines back to `indent`. Returns the column reached. */
static int print_words(const char *text, int length, int column, int indent, FILE *stream)
{
    const char *end = text + length;
    while (text < end) {
        const int word = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + word > WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", word, text);
        text += word + 1;
    }
    return column;
}

static void print_paragraphs(const char *text, FILE *stream)
{
    while (*text) {
        const int length = (int)strcspn(text, "\n");
        if (*text == ' ')
            (void)fprintf(stream, "%.*s", length, text);
        else
            print_words(text, length, 0, 0, stream);
        (void)fputc('\n', stream);
        text += length + (text[length] == '\n');
    }
}

static void print_option(const option *o, FILE *stream)
{
    int column =
        fprintf(stream, "  %s%s%s", o->name, o->value ? " " : "", o->value ? o->value : "");
    if (column > HELP_COLUMN - 2) {
        (void)fputc('\n', stream);
        column = 0;
    }
    (void)fprintf(stream, "%*s", HELP_COLUMN - column, "");
    column = print_words(o->help, (int)strlen(o->help), HELP_COLUMN, HELP_COLUMN, stream);

    char remark[WIDTH] = "";
    if (o->preset)
        (void)snprintf(remark, sizeof remark, "(default: %s)", o->preset);
    else if (o->required || o->kind == OPTION_LIST)
        (void)snprintf(remark, sizeof remark, "(%s)", o->required ? "required" : "may be repeated");
    print_words(remark, (int)strlen(remark), column, HELP_COLUMN, stream);
    (void)fputc('\n', stream);
}

void print_command_help(const command *chosen, FILE *stream)
{
    (void)fprintf(stream, "Usage: fammm %s %s\n\n", chosen->name, chosen->usage);
    print_paragraphs(chosen->description, stream);
    for (size_t g = 0; g < MAX_GROUPS && chosen->groups[g].options; g++) {
        (void)fprintf(stream, "\n%s:\n", chosen->groups[g].title);
        for (const option *o = chosen->groups[g].options; o->name; o++)
            print_option(o, stream);
    }
}
