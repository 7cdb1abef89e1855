/* Reading a call's arguments. A value that doesn't parse makes the call wrong, and reads as the default. */
#ifndef KIT_OPTIONS_H
#define KIT_OPTIONS_H

#include "cmdkit/job.h"

/* Sorts what follows the command's name into the job's options and operands. It borrows the words. */
bool kit_parse(kit_job *job, int count, char *const *words);
/* Makes the call wrong, and shows the command's usage under `problem`. */
bool kit_wrong_usage(kit_job *job, const char *problem);

/* NULL if it was not given. */
const char *kit_value(const kit_job *job, const kit_option *option);
bool kit_given(const kit_job *job, const kit_option *option);
/* Each value of an option that repeats, then NULL. Start `*position` at 0. */
const char *kit_next(const kit_job *job, const kit_option *option, int *position);

/* Of an option that repeats as [NAME=]VALUE: the value for `name` (which may be NULL), or else the one for
 * all. */
const char *kit_value_for(const kit_job *job, const kit_option *option, const char *name);
/* Refuses a NAME that is given twice, or is not among `names`. `noun` says what they name. */
bool kit_check_names(kit_job *job, const kit_option *option, const char *const *names, int count,
                     const char *noun);

/* The call as a shell command, with only its operands and recorded options, those in the tables' order. */
const char *kit_recorded_call(kit_job *job);

int kit_integer(kit_job *job, const kit_option *option, int least, int most, int otherwise);
/* The position among the option's choices, in any letter case. */
int kit_choice(kit_job *job, const kit_option *option, int otherwise);
/* "256M", "1.5GiB": powers of 1024. 0 if it was not given. */
size_t kit_bytes(kit_job *job, const kit_option *option);
/* From `least` to `most` finite numbers with commas between. Returns how many; 0 if it was not given. */
int kit_numbers(kit_job *job, const kit_option *option, int least, int most, double *out);

/* The same for `text`, which is part of the option's value. */
int kit_read_integer(kit_job *job, const kit_option *option, const char *text, int least, int most);
int kit_read_choice(kit_job *job, const kit_option *option, const char *text);
int kit_read_numbers(kit_job *job, const kit_option *option, const char *text, int least, int most,
                     double *out);

/* Returns what stands before the first `separator`, and moves `*text` past it. NULL if there is none. */
char *kit_take_until(kit_job *job, const char **text, char separator);
/* The items between commas, without the spaces round them, then NULL. */
const char **kit_split_list(kit_job *job, const char *text, int *count);

#endif
