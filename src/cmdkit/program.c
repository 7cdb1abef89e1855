#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"

static bool find_command(kit_job *job, const char *name)
{
    kit_guess guess = {.typed = name};
    const char *names = NULL;
    for (const kit_command *const *command = job->program->commands; *command; command++) {
        if (strcasecmp(name, (*command)->name) == 0) {
            job->command = *command;
            return true;
        }
        kit_offer(&guess, (*command)->name, (*command)->name);
        names = kit_join(job, names, ", ", (*command)->name);
    }
    return kit_wrong(job, "%s%s\nThe commands are %s. `%s --help` describes them.",
                     *name ? kit_format(job, "there is no command \"%s\"", name) : "a command is missing",
                     kit_suggestion(job, &guess), names, job->program->name);
}

static bool asks_for_help(int count, char **words)
{
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0)
            return true;
    return false;
}

static void dispatch(kit_job *job, int count, char **words)
{
    const char *first = count > 0 ? words[0] : "";
    if (strcmp(first, "--version") == 0) {
        printf("%s %s\n", job->program->name, ta_version());
    } else if (strcmp(first, "--man-page") == 0) {
        kit_print_man_page(job);
    } else if (strcmp(first, "--bash-completion") == 0) {
        kit_print_bash_completion(job);
    } else if (strcmp(first, "help") == 0 || asks_for_help(count > 0, words)) {
        if (count == 1)
            kit_print_program_help(job);
        else if (find_command(job, words[1]))
            kit_print_command_help(job);
    } else if (find_command(job, first)) {
        if (asks_for_help(count, words))
            kit_print_command_help(job);
        else if (kit_parse(job, count - 1, words + 1) && kit_start(job))
            job->command->run(job);
    }
}

int kit_main(const kit_program *program, int argc, char **argv)
{
    /* Past a limit on file size, a write then fails like any other, and the job cleans up. */
    signal(SIGXFSZ, SIG_IGN);
    kit_job job = {.program = program};
    dispatch(&job, argc - 1, argv + 1);
    return kit_finish(&job);
}
