#include "cmdkit/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <tilealg/remote.h>

#include "base/secrets.h"
#include "base/text.h"
#include "cmdkit/text.h"

const kit_option *kit_option_at(const kit_command *command, int position)
{
    for (const kit_group *const *group = command->groups; *group; group++)
        for (const kit_option *option = (*group)->options; option->name; option++)
            if (position-- == 0)
                return option;
    return NULL;
}

bool kit_wrong_usage(kit_job *job, const char *problem)
{
    const char *name = kit_format(job, "%s %s", job->program->name, job->command->name);
    return kit_wrong(job, "%s\nUsage: %s %s\n`%s --help` has the options and examples.", problem, name,
                     job->command->usage, name);
}

/* The option that `word` spells, with or without "=VALUE". */
static const kit_option *find_option(const kit_command *command, const char *word)
{
    const size_t length = strcspn(word, "=");
    const kit_option *option;
    for (int i = 0; word[0] == '-' && (option = kit_option_at(command, i)); i++) {
        const bool by_name = word[1] == '-' && length - 2 == strlen(option->name) &&
                             strncmp(word + 2, option->name, length - 2) == 0;
        if (by_name || (length == 2 && word[1] == option->letter))
            return option;
    }
    return NULL;
}

static bool is_operand(const kit_job *job, const char *word)
{
    if (word[0] != '-' || word[1] == '\0' || word[1] == '.' || isdigit((unsigned char)word[1]))
        return true;
    const char *end = word;
    while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
        end++;
    const bool like_long_option = word[1] == '-' && (*end == '\0' || *end == '=');
    return job->command->takes_formula && job->operand_count == 0 && !like_long_option;
}

static bool refuse_option(kit_job *job, const char *word)
{
    const char *spelling = kit_format(job, "%.*s", (int)strcspn(word, "="), word);
    kit_guess guess = {.typed = spelling + strspn(spelling, "-")};
    const kit_option *option;
    for (int i = 0; (option = kit_option_at(job->command, i)); i++) {
        const char *suggestion = kit_format(job, "--%s", option->name);
        kit_offer(&guess, option->name, suggestion);
        if (option->elsewhere)
            kit_offer(&guess, option->elsewhere, suggestion);
    }
    const char *advice = job->command->advice && !guess.best ? kit_format(job, "\n%s", job->command->advice)
                                                             : kit_suggestion(job, &guess);
    return kit_wrong_usage(job,
                           kit_format(job, "%s has no option %s%s", job->command->name, spelling, advice));
}

static bool add_argument(kit_job *job, const kit_option *option, const char *value)
{
    if (option->value && (!value || !*value))
        return kit_wrong(job, "--%s needs a value: --%s %s", option->name, option->name, option->value);
    if (!option->value && value)
        return kit_wrong(job, "--%s takes no value", option->name);
    if (option->value && !option->repeats && kit_given(job, option))
        return kit_wrong(job, "--%s is given twice", option->name);
    job->arguments[job->argument_count++] = (kit_argument){option, value ? value : ""};
    return true;
}

bool kit_parse(kit_job *job, int count, char *const *words)
{
    job->arguments = kit_alloc(job, (size_t)count, sizeof(kit_argument));
    job->operands = kit_alloc(job, (size_t)count + 1, sizeof(const char *));
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        const kit_option *option = options_ended ? NULL : find_option(job->command, word);
        if (option) {
            const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
            if (!value && option->value && i + 1 < count && !find_option(job->command, words[i + 1]))
                value = words[++i];
            if (!add_argument(job, option, value))
                return false;
        } else if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (options_ended || is_operand(job, word)) {
            job->operands[job->operand_count++] = word;
        } else {
            return refuse_option(job, word);
        }
    }
    return true;
}

const char *kit_next(const kit_job *job, const kit_option *option, int *position)
{
    while (*position < job->argument_count) {
        const kit_argument *argument = &job->arguments[(*position)++];
        if (argument->option == option)
            return argument->value;
    }
    return NULL;
}

const char *kit_value(const kit_job *job, const kit_option *option)
{
    return kit_next(job, option, &(int){0});
}

bool kit_given(const kit_job *job, const kit_option *option)
{
    return kit_value(job, option) != NULL;
}

const char *kit_value_for(const kit_job *job, const kit_option *option, const char *name)
{
    const char *value, *for_all = NULL;
    for (int position = 0; (value = kit_next(job, option, &position));) {
        const size_t length = strcspn(value, "=");
        if (!value[length])
            for_all = value;
        else if (name && strlen(name) == length && strncmp(value, name, length) == 0)
            return value + length + 1;
    }
    return for_all;
}

bool kit_check_names(kit_job *job, const kit_option *option, const char *const *names, int count,
                     const char *noun)
{
    const char *value;
    for (int position = 0; (value = kit_next(job, option, &position));) {
        kit_guess guess = {.typed = kit_take_until(job, &value, '=')};
        bool known = !guess.typed;
        for (int i = 0; i < count && !known; i++) {
            known = names[i] && strcmp(names[i], guess.typed) == 0;
            if (names[i])
                kit_offer(&guess, names[i], names[i]);
        }
        if (!known)
            return kit_wrong(job, "--%s: there is no %s named \"%s\"%s", option->name, noun, guess.typed,
                             kit_suggestion(job, &guess));
        if (kit_value_for(job, option, guess.typed) != value)
            return kit_wrong(job, "--%s is given twice%s", option->name,
                             guess.typed ? kit_format(job, " for %s", guess.typed) : "");
    }
    return kit_ok(job);
}

/* Only a URL that a word ends with can hold white space. */
static const char *recorded_word(kit_job *job, const char *word)
{
    char *copy = kit_format(job, "%s", word);
#if TA_HAS_GEOTIFF
    const char *equals = strchr(word, '='), *url = ta_is_url(word) || !equals ? word : equals + 1;
    if (ta_is_url(url))
        copy = kit_format(job, "%.*s%s", (int)(url - word), word, ta_url_shown(url).text);
#endif
    ta_hide_secrets(copy);
    return kit_quoted(job, copy);
}

const char *kit_recorded_call(kit_job *job)
{
    const char **words =
        kit_alloc(job, (size_t)job->operand_count + (size_t)job->argument_count + 2, sizeof(const char *));
    int count = 0;
    words[count++] = job->program->name;
    words[count++] = job->command->name;
    for (int i = 0; i < job->operand_count; i++)
        words[count++] = recorded_word(job, job->operands[i]);
    const kit_option *option;
    const char *value;
    for (int i = 0; (option = kit_option_at(job->command, i)); i++)
        for (int position = 0; option->recorded && (value = kit_next(job, option, &position));)
            words[count++] = kit_format(job, "--%s%s%s", option->name, *value ? " " : "",
                                        *value ? recorded_word(job, value) : "");
    return kit_join_all(job, words, count, " ");
}

char *kit_take_until(kit_job *job, const char **text, char separator)
{
    const char *start = *text, *end = strchr(start, separator);
    /* What a URL's query holds is no name. */
    if (!end || (separator == '=' && memchr(start, '/', (size_t)(end - start)) &&
                 memchr(start, '?', (size_t)(end - start))))
        return NULL;
    *text = end + 1;
    return kit_format(job, "%.*s", (int)(end - start), start);
}

const char **kit_split_list(kit_job *job, const char *text, int *count)
{
    const char **items = kit_alloc(job, strlen(text) + 2, sizeof(const char *));
    char *rest = kit_format(job, "%s", text);
    for (*count = 0; rest; ++*count) {
        char *item = strsep(&rest, ",");
        for (size_t length = strlen(item); length > 0 && item[length - 1] == ' '; length--)
            item[length - 1] = '\0';
        items[*count] = item + strspn(item, " ");
    }
    return items;
}

static bool read_number(const char *text, double *out)
{
    return ta_parse_double(text + strspn(text, " \t\n\v\f\r"), out) && isfinite(*out);
}

int kit_read_integer(kit_job *job, const kit_option *option, const char *text, int least, int most)
{
    double value;
    if (read_number(text, &value) && value >= least && value <= most && value == floor(value))
        return (int)value;
    kit_wrong(job, "--%s: \"%s\" is not a whole number from %d to %d", option->name, text, least, most);
    return least;
}

int kit_read_choice(kit_job *job, const kit_option *option, const char *text)
{
    kit_guess guess = {.typed = text};
    for (int i = 0; option->choices(i); i++) {
        if (strcasecmp(text, option->choices(i)) == 0)
            return i;
        kit_offer(&guess, option->choices(i), option->choices(i));
    }
    kit_wrong(job, "--%s: \"%s\" is not one of %s%s", option->name, text,
              kit_join_words(job, option->choices, ", "), kit_suggestion(job, &guess));
    return 0;
}

int kit_read_numbers(kit_job *job, const kit_option *option, const char *text, int least, int most,
                     double *out)
{
    int count;
    const char **items = kit_split_list(job, text, &count);
    bool fine = count >= least && count <= most;
    for (int i = 0; fine && i < count; i++)
        fine = read_number(items[i], &out[i]);
    if (!fine)
        kit_wrong(job, "--%s takes %s, in numbers such as -0.5, and \"%s\" doesn't fit that", option->name,
                  option->value, text);
    return fine ? count : 0;
}

int kit_integer(kit_job *job, const kit_option *option, int least, int most, int otherwise)
{
    const char *text = kit_value(job, option);
    return text ? kit_read_integer(job, option, text, least, most) : otherwise;
}

int kit_choice(kit_job *job, const kit_option *option, int otherwise)
{
    const char *text = kit_value(job, option);
    return text ? kit_read_choice(job, option, text) : otherwise;
}

int kit_numbers(kit_job *job, const kit_option *option, int least, int most, double *out)
{
    const char *text = kit_value(job, option);
    return text ? kit_read_numbers(job, option, text, least, most, out) : 0;
}

size_t kit_bytes(kit_job *job, const kit_option *option)
{
    const char *text = kit_value(job, option);
    size_t bytes = 0;
    if (text && !ta_parse_size(text, 1, &bytes))
        kit_wrong(job, "--%s: \"%s\" is not a size with its unit, such as 256M or 4G", option->name, text);
    return bytes;
}
