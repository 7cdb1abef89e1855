#include "cli/operation.h"

#include <string.h>
#include <strings.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"

int cli_read_operation(kit_job *job)
{
    kit_words *names = job->command->operands;
    kit_guess guess = {.typed = job->operands[0]};
    for (int i = 0; guess.typed && names(i); i++) {
        if (strcasecmp(guess.typed, names(i)) == 0)
            return i;
        kit_offer(&guess, names(i), names(i));
    }
    const char *list = kit_join_words(job, names, ", ");
    kit_wrong_usage(job, guess.typed
                             ? kit_format(job, "the operation comes first, and \"%s\" is not one of %s%s",
                                          guess.typed, list, kit_suggestion(job, &guess))
                             : kit_format(job, "the operation is missing: one of %s", list));
    return 0;
}

bool cli_has_option(const kit_job *job, const char *name)
{
    for (int i = 0; i < job->argument_count; i++)
        if (strcmp(job->arguments[i].option->name, name) == 0)
            return true;
    return false;
}
