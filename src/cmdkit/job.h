/*
 * One call of a program: its arguments, its flow, its memory and its first failure. As in a flow, a failure
 * stays, and later ones are dropped, so a series of steps needs one check at its end. Use it from one thread.
 */
#ifndef KIT_JOB_H
#define KIT_JOB_H

#include <tilealg/cluster.h>
#include <tilealg/kernel.h>
#include <tilealg/outputs.h>

#include "cmdkit/program.h"

#define KIT_PRINTF(position) __attribute__((format(printf, position, position + 1)))
#define KIT_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct {
    const kit_option *option;
    const char *value; /* "" for a switch */
} kit_argument;

struct kit_job {
    const kit_program *program;
    const kit_command *command;
    kit_argument *arguments; /* the options given, in order */
    const char **operands;
    int argument_count, operand_count;
    ta_flow *flow;

    ta_status status; /* TA_ERR_ARGUMENT is a wrong call, and any other failure a failed job */
    const char *failure;
    bool is_trial; /* of another formula than the call's: an option that it leaves idle is dropped */

    /* The rest is cmdkit's own. */
    struct kit_block *blocks;
    void *notices;
    const char **reports; /* that wait for the files to appear */
    int report_count;
    bool quiet, shows_progress;
    int percent_shown; /* from 1; 0 while there is no bar */
    double started;
};

/* --threads, --memory and --quiet. */
extern const kit_group kit_run_options;

/* Calls `release` when the job ends, after its flow is freed. */
void kit_own(kit_job *job, void *object, void (*release)(void *object));
/* Zeroed memory that lasts as long as the job. Where there is none, the program ends. */
void *kit_alloc(kit_job *job, size_t count, size_t size) __attribute__((returns_nonnull));
char *kit_format(kit_job *job, const char *format, ...) KIT_PRINTF(2) __attribute__((returns_nonnull));

/* The array, or a copy, with room for one more. Its capacity is the power of two at or above its count. */
void *kit_with_room(kit_job *job, void *array, int count, size_t size) __attribute__((returns_nonnull));

/* False once the job, or the building of its flow, has failed. */
bool kit_ok(kit_job *job);
/* Both return false: one for a wrong call, one for a job that cannot be done. */
bool kit_wrong(kit_job *job, const char *format, ...) KIT_PRINTF(2);
bool kit_fail(kit_job *job, const char *format, ...) KIT_PRINTF(2);
/* Keeps a failure of the library. True if `status` is TA_OK. */
bool kit_accept(kit_job *job, ta_status status, const ta_error *err);
/* The same where any failure but a lack of memory is the caller's, as in a formula. */
bool kit_accept_call(kit_job *job, ta_status status, const ta_error *err);
/* If the job has failed with `status`, adds a line that names the fix in the command's own terms. */
void kit_hint(kit_job *job, ta_status status, const char *hint);

/* A line on standard error, unless the job is quiet or has said the same before. */
void kit_notice(kit_job *job, const char *format, ...) KIT_PRINTF(2);

/* A notice about files that were written. It waits until they have appeared, at the end of the job. */
void kit_report(kit_job *job, const char *format, ...) KIT_PRINTF(2);

/* One that even a quiet job gives, because the result may be wrong. It names the fix. */
void kit_warn(kit_job *job, const char *format, ...) KIT_PRINTF(2);

/* The two as callbacks of the library, whose `user` is the job. */
ta_notice_fn kit_pass_notice, kit_pass_warning;

/* Makes the flow that the run options ask for, and holds its outputs. No other place in a command makes one.
 */
bool kit_start(kit_job *job);
/* Runs the flow, with a progress bar. From here on SIGINT, SIGTERM and SIGHUP cancel the job. */
bool kit_run(kit_job *job);
/* Its two halves, to put round a call that runs the flow itself. */
bool kit_begin_run(kit_job *job);
bool kit_end_run(kit_job *job, ta_status status, const ta_error *err);
/* Fails the job if one of those signals has come: for long work outside the flow. */
bool kit_go_on(kit_job *job);
/* The closing summary of a raster that was written. */
void kit_summarise(kit_job *job, const char *path, const char *contents, const ta_counts *counts);

/* Publishes all outputs, or reports any failure, standard output's too. Frees the job, and gives the exit
 * status. */
int kit_finish(kit_job *job);
/* Only frees it. */
void kit_free(kit_job *job);

#endif
