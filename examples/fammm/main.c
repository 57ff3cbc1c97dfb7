/* The fammm program: choose the command, run it, and turn its status into an exit code. */
#include "command.h"
#include "overwrite.h"
#include "process.h"
#include "program_config.h"
#include "report.h"
#include "wording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static constexpr int EXIT_USAGE = 2;

#define ADDRESS(name) &name##_COMMAND,
static const command *const COMMANDS[] = {FOR_EACH_COMMAND(ADDRESS) nullptr};

static void print_overview(FILE *stream)
{
    (void)fputs("Usage: fammm COMMAND [OPTION]...\n\n"
                "Mixed models for family studies with repeated measures.\n\nCommands:\n",
                stream);
    for (const command *const *c = COMMANDS; *c; c++)
        (void)fprintf(stream, "  %-10s%s\n", (*c)->name, (*c)->summary);
    (void)fputs("\n'fammm COMMAND --help' describes a command; 'fammm --version' gives the "
                "version.\nExit status: 0 on success, 1 for bad input or a failed fit, 2 for bad "
                "usage.\n",
                stream);
}

static const command *find_command(const char *name)
{
    const command *const *c = COMMANDS;
    while (*c && strcmp((*c)->name, name) != 0)
        c++;
    return *c;
}

static bool asks_for_help(int count, char **words)
{
    for (int i = 0; i < count; i++)
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0)
            return true;
    return false;
}

static int run_command(const command *chosen, int count, char **words)
{
    fammm_error err = {""};
    void *arguments = calloc(1, chosen->size);
    fammm_status status =
        arguments ? parse_options(chosen, count, words, arguments, &err) : no_memory(&err);
    if (status == FAMMM_OK)
        status = refuse_overwriting(chosen, arguments, &err);
    if (status == FAMMM_OK) {
        start_progress(chosen->name);
        status = chosen->run(arguments, &err);
    }
    free(arguments);
    clear_progress();
    if (status == FAMMM_OK)
        return EXIT_SUCCESS;
    note("error: %s", interrupted() ? "interrupted" : reword(err.message));
    if (!usage_was_bad())
        return EXIT_FAILURE;
    (void)fprintf(stderr, "Try 'fammm %s --help'.\n", chosen->name);
    return EXIT_USAGE;
}

static int dispatch(int count, char **words)
{
    const bool help = strcmp(words[0], "help") == 0;
    const command *chosen = find_command(words[help && count > 1]);
    if (chosen && (help || asks_for_help(count, words))) {
        print_command_help(chosen, stdout);
    } else if (chosen) {
        return run_command(chosen, count - 1, words + 1);
    } else if ((help && count == 1) || asks_for_help(1, words)) {
        print_overview(stdout);
    } else if (strcmp(words[0], "--version") == 0) {
        (void)printf("fammm %s\n", fammm_version());
    } else {
        note("error: unknown command '%s'\nTry 'fammm --help'.", words[help]);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    prepare_process(argv);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    int code = dispatch(argc - 1, argv + 1);
    if (code == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
        note("error: cannot write to standard output: %s", strerror(errno));
        code = EXIT_FAILURE;
    }
    if (code != EXIT_SUCCESS)
        pass_on_interrupt();
    return code;
}
