/* A command of the program: its options, from which --help is made, and what it runs. */
#ifndef FAMMM_PROGRAM_COMMAND_H
#define FAMMM_PROGRAM_COMMAND_H

#include "program_config.h"

#include <fammm/fammm.h>
#include <stdio.h>

static constexpr int MAX_REPEATS = 1000;
static constexpr int MAX_GROUPS = 10;

typedef struct text_list {
    size_t count;
    const char *items[MAX_REPEATS];
} text_list;

/* Each kind fills a field of one type. */
typedef enum option_kind {
    OPTION_FLAG,   /* bool */
    OPTION_TEXT,   /* const char * */
    OPTION_LIST,   /* text_list; may be repeated */
    OPTION_COUNT,  /* size_t */
    OPTION_SEED,   /* uint64_t */
    OPTION_NUMBER, /* double, finite */
    OPTION_CHOICE  /* int: the position of the word in `value`, such as "lrt|wald|score" */
} option_kind;

/* A table of options ends with {}. A field whose option is absent holds its preset, or zero. */
typedef struct option {
    const char *name; /* with its dashes; without, it names a command's one bare word */
    option_kind kind;
    size_t offset;      /* of the field, in the group's structure */
    const char *value;  /* what --help calls the value */
    const char *help;   /* wrapped when printed */
    const char *preset; /* the default, as a user would type it */
    bool required;
    double min, max; /* of a count or number; none if both are 0. `max` may be INFINITY. */
} option;

/* A table, and where its structure lies within the command's arguments. */
typedef struct option_group {
    const char *title;
    const option *options;
    size_t offset;
} option_group;

typedef struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *usage;       /* what follows "fammm NAME" */
    const char *description; /* wrapped when printed; a line that starts with a space is kept */
    option_group groups[MAX_GROUPS];
    const char *const *out_endings; /* if --out is only the start of names; ends in NULL */
    size_t size;                    /* of the structure of arguments */
    /* A failure prints the message and exits with 1, or with 2 if it came from usage_error(). */
    fammm_status (*run)(const void *arguments, fammm_error *err);
} command;

#define DECLARE_COMMAND(name) extern const command name##_COMMAND;
FOR_EACH_COMMAND(DECLARE_COMMAND)

/* --out and --threads. */
typedef struct common_arguments {
    const char *out; /* NULL for standard output */
    size_t threads;  /* 0 unless given: read it through thread_count() */
} common_arguments;
extern const option COMMON_OPTIONS[];
size_t thread_count(const common_arguments *common);
/* The file that --out names, or standard output. */
fammm_status open_result(const common_arguments *common, fammm_output **out, fammm_error *err);

/* Fill `arguments`, which start as zeros. `words` are those after the command's name. */
fammm_status parse_options(const command *chosen, int count, char **words, void *arguments,
                           fammm_error *err);
/* Whether the user typed the option, such as "--ml". */
bool option_given(const char *name);
/* The name of the first option in the table that the user typed, or NULL. */
const char *any_option_given(const option *options);

void print_command_help(const command *chosen, FILE *stream);

#endif
