/* A program's tables as --help, as a man page and as bash completion. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cmdkit/text.h"

enum { PAGE_WIDTH = 100, TERM_WIDTH = 26 };

static const char exit_statuses[] =
    "The exit status is 0 for success, 1 for a failed job or a refused file, and 2 for a wrong call. Results "
    "go to standard output; notices, progress and a summary go to standard error.";

static const kit_example program_options[] = {
    {"Describe the program, or after a command that command.", "--help"},
    {"Print the version.", "--version"},
    {"Print the man page.", "--man-page"},
    {"Print the script that completes commands in bash.", "--bash-completion"},
};

/* How the parts of a manual are set. */
typedef struct {
    void (*heading)(const char *title);
    void (*paragraphs)(const char *text);
    void (*entry)(const char *term, const char *text);
    void (*example)(const kit_example *example);
} page_style;

/* Plain text */

/* Goes on from `indent`, where the line stands already. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text;) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text && *text++ == '\n')
            column = printf("\n\n%*s", indent, "") - 2;
    }
    putchar('\n');
}

static void plain_heading(const char *title)
{
    printf("\n%s:\n", title);
}

static void plain_paragraphs(const char *text)
{
    putchar('\n');
    print_wrapped(text, 0);
}

static void plain_entry(const char *term, const char *text)
{
    const int used = printf("  %s", term);
    if (used + 2 > TERM_WIDTH)
        printf("\n%*s", TERM_WIDTH, "");
    else
        printf("%*s", TERM_WIDTH - used, "");
    print_wrapped(text, TERM_WIDTH);
}

static void plain_example(const kit_example *example)
{
    printf("  # %s\n  %s\n", example->purpose, example->command);
}

static const page_style plain = {plain_heading, plain_paragraphs, plain_entry, plain_example};

/* roff */

static void print_roff(const char *request, const char *text)
{
    /* Left alone, these would be set as typographic signs, which a shell doesn't read. */
    static const char special[] = "-\\'`^~";
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ga", "\\(ha", "\\(ti"};
    printf("%s\\&", request);
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found || *text == '\n')
            fputs(found ? escapes[found - special] : "\n.PP\n\\&", stdout);
        else
            putchar(*text);
    }
    puts("\\fR");
}

static void roff_heading(const char *title)
{
    print_roff(".SS ", title);
}

static void roff_paragraphs(const char *text)
{
    print_roff(".PP\n", text);
}

static void roff_entry(const char *term, const char *text)
{
    print_roff(".TP\n\\fB", term);
    print_roff("", text);
}

static void roff_example(const kit_example *example)
{
    print_roff(".TP\n", example->purpose);
    print_roff(".nf\n\\fB", example->command);
    puts(".fi");
}

static const page_style roff = {roff_heading, roff_paragraphs, roff_entry, roff_example};

/* The manual */

static void describe_option(kit_job *job, const kit_option *option, const page_style *style)
{
    const char *term = kit_format(job, "--%s", option->name), *text = option->help;
    if (option->letter)
        term = kit_format(job, "-%c, %s", option->letter, term);
    if (option->value)
        term = kit_join(job, term, " ", option->value);
    if (option->choices)
        text = kit_format(job, "%s One of: %s.", text, kit_join_words(job, option->choices, ", "));
    style->entry(term, option->repeats ? kit_join(job, text, " ", "May be repeated.") : text);
}

static void describe_command(kit_job *job, const kit_command *command, const page_style *style)
{
    style->paragraphs(command->description);
    style->heading("Examples");
    for (const kit_example *example = command->examples; example->purpose; example++)
        style->example(example);
    for (const kit_group *const *group = command->groups; *group; group++) {
        if ((*group)->title)
            style->heading((*group)->title);
        for (const kit_option *option = (*group)->options; option->name; option++)
            describe_option(job, option, style);
    }
}

static void describe_program(const kit_program *program, const page_style *style)
{
    style->paragraphs(program->description);
    style->heading("Commands");
    for (const kit_command *const *command = program->commands; *command; command++)
        style->entry((*command)->name, (*command)->summary);
    style->heading("Options");
    for (int i = 0; i < KIT_COUNT_OF(program_options); i++)
        style->entry(program_options[i].command, program_options[i].purpose);
    style->paragraphs(exit_statuses);
}

static const char *usage_of(kit_job *job, const kit_command *command)
{
    return kit_format(job, "%s %s %s", job->program->name, command->name, command->usage);
}

void kit_print_program_help(kit_job *job)
{
    printf("Usage: %s COMMAND [ARGUMENT]...\n", job->program->name);
    describe_program(job->program, &plain);
    plain_heading("Examples");
    for (const kit_command *const *command = job->program->commands; *command; command++)
        plain_example((*command)->examples);
}

void kit_print_command_help(kit_job *job)
{
    printf("Usage: %s\n", usage_of(job, job->command));
    describe_command(job, job->command, &plain);
}

static const char *in_capitals(kit_job *job, const char *text)
{
    char *copy = kit_format(job, "%s", text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return copy;
}

void kit_print_man_page(kit_job *job)
{
    const kit_program *program = job->program;
    printf(
        ".TH %s 1 \"\" \"libtilealg %s\" \"User Commands\"\n.ad l\n.nh\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n",
        in_capitals(job, program->name), ta_version(), program->name, program->summary);
    for (const kit_command *const *command = program->commands; *command; command++)
        print_roff(".br\n\\fB", usage_of(job, *command));
    puts(".SH DESCRIPTION");
    describe_program(program, &roff);
    for (const kit_command *const *command = program->commands; *command; command++) {
        print_roff(".SH ", in_capitals(job, (*command)->name));
        print_roff("\\fB", usage_of(job, *command));
        describe_command(job, *command, &roff);
    }
}

/* Completion. Where it offers no words, bash offers files, which it also does after NAME=. */

static void complete_command(kit_job *job, const kit_command *command)
{
    const char *names = "--help";
    const kit_option *option;
    for (int i = 0; (option = kit_option_at(command, i)); i++) {
        names = kit_format(job, "%s --%s", names, option->name);
        if (option->choices)
            printf("    %s,--%s,*) words='%s' ;;\n", command->name, option->name,
                   kit_join_words(job, option->choices, " "));
    }
    printf("    %s,*,-*) words='%s' ;;\n", command->name, names);
    if (command->operands)
        printf("    %s,%s,*) words='%s' ;;\n", command->name, command->name,
               kit_join_words(job, command->operands, " "));
}

void kit_print_bash_completion(kit_job *job)
{
    const kit_program *program = job->program;
    printf("# shellcheck shell=bash\n"
           "_%s() {\n"
           "    local command=${COMP_WORDS[1]} word=$2 before=$3 words=\n"
           "    ((COMP_CWORD > 1)) || command=\n"
           "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    case $command,$before,$word in\n",
           program->name);
    const char *commands = NULL;
    for (const kit_command *const *command = program->commands; *command; command++) {
        complete_command(job, *command);
        commands = kit_join(job, commands, " ", (*command)->name);
    }
    printf("    ,* | help,*) words='%s --help --version' ;;\n"
           "    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
           "}\n"
           "complete -o default -F _%s %s\n",
           commands, program->name, program->name);
}
