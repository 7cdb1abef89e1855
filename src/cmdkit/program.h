/* A program as tables. Parsing, --help, the man page and bash completion all derive from them. */
#ifndef KIT_PROGRAM_H
#define KIT_PROGRAM_H

#include <stdbool.h>

typedef struct kit_job kit_job;

/* The word at `position` of a list, from 0; NULL past its end. */
typedef const char *kit_words(int position);

typedef struct {
    const char *name;  /* without its dashes */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
    char letter;
    bool repeats;
    bool recorded;         /* it shapes the result, so an output's metadata keeps it */
    kit_words *choices;    /* the help lists them, and the shell completes them */
    const char *elsewhere; /* its name in other tools, which gets this one as a suggestion */
} kit_option;

typedef struct {
    const char *title;         /* NULL to go on under the title before */
    const kit_option *options; /* up to one with no name */
} kit_group;

typedef struct {
    const char *purpose, *command;
} kit_example;

typedef struct {
    const char *name, *summary;
    const char *usage;              /* what follows the name */
    const char *description;        /* a line for each paragraph */
    const kit_group *const *groups; /* up to a NULL */
    const kit_example *examples;    /* up to one with no purpose */
    bool takes_formula;             /* its first operand may start with a dash */
    kit_words *operands;            /* what the shell offers as the first operand, where not a file */
    void (*run)(kit_job *job);      /* leaves any failure in the job */
    const char *advice;             /* optional: shown for an unknown option that resembles none */
} kit_command;

typedef struct {
    const char *name, *summary, *description;
    const kit_command *const *commands; /* up to a NULL */
} kit_program;

/* All of main(). Returns the exit status, unless a signal stopped the job: it then ends by that signal. */
int kit_main(const kit_program *program, int argc, char **argv);

/* The command's option at `position`, counted through all its groups; NULL past the last. */
const kit_option *kit_option_at(const kit_command *command, int position);

/* These write to standard output. */
void kit_print_program_help(kit_job *job);
void kit_print_command_help(kit_job *job);
void kit_print_man_page(kit_job *job);
void kit_print_bash_completion(kit_job *job);

#endif
