/*
 * Several output files that appear together, or not at all.
 *
 * The files of one ta_flow_run() get their names when all its sinks have succeeded. If one of them then
 * cannot get its name, the others are taken back, and the files that they replaced return. The functions here
 * extend that to several runs, and to files of your own. Call them on the thread that runs the flow. A scope
 * has outputs of its own.
 */
#ifndef TILEALG_OUTPUTS_H
#define TILEALG_OUTPUTS_H

#include <tilealg/flow.h>

TA_BEGIN_DECLS

/**
 * From now on complete files wait for ta_flow_publish_outputs(). A run that fails drops only its own, and
 * ta_flow_free() drops all. Accepts NULL.
 */
TA_API void ta_flow_hold_outputs(ta_flow *flow);

/** Gives all the waiting files their names, or none, as after ta_flow_cancel(). Either way the hold ends. */
TA_CHECKED ta_status ta_flow_publish_outputs(ta_flow *flow, ta_error *err);

/** A complete file, in the directory to which `path` leads, that doesn't have its name yet. */
typedef struct ta_output_file {
    size_t size;
    const char *path;
    const char *temporary; /* its name so far. On success the file is moved away from there */
    int descriptor;        /* without `temporary`: of a file opened with O_TMPFILE. It stays yours to close */
    bool keep_existing;    /* fail if `path` exists; default: replace it */
} ta_output_file;

/**
 * Syncs a file of your own to the disk, and has it appear with the flow's others. A sink may call it as it
 * commits. Outside any run or hold, it appears at once.
 */
TA_CHECKED ta_status ta_flow_add_output(ta_flow *flow, const ta_output_file *file, ta_error *err);

TA_END_DECLS
#endif
