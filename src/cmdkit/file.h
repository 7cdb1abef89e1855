/* The file that a command makes. It appears under its name only when the whole job has succeeded. */
#ifndef KIT_FILE_H
#define KIT_FILE_H

#include <stdio.h>

#include "cmdkit/job.h"

/* -o and --overwrite. */
extern const kit_group kit_file_options;

typedef struct {
    const char *path; /* NULL if none was given */
    bool overwrite;
} kit_file;

kit_file kit_output_file(const kit_job *job);

/*
 * Fails now if the file is not named or could not be made later. A name that doesn't end as `extension`
 * begins (".tif" suits "a.TIFF") gets a notice, since it doesn't choose the format.
 */
bool kit_check_file(kit_job *job, kit_file file, const char *extension);

/* False for a failure, with its cause in errno. */
typedef bool kit_write_fn(FILE *stream, const void *user);
bool kit_write_file(kit_job *job, kit_file file, kit_write_fn *fill, const void *user);

#endif
