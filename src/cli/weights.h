/* A convolution's kernel, as text. */
#ifndef CLI_WEIGHTS_H
#define CLI_WEIGHTS_H

#include <tilealg/focal.h>

#include "cmdkit/job.h"

/*
 * Sets the kernel of `options`, which the job owns, or makes the call wrong. Rows end at newlines, closing
 * brackets and, in text of one line, semicolons. A weight is a number, or a fraction such as 1/9.
 */
void cli_parse_weights(kit_job *job, const char *text, ta_focal_options *options);
/* The same from a file's text. It may have comments, and be a spreadsheet's, with semicolons between cells.
 */
void cli_parse_weights_file(kit_job *job, const char *text, ta_focal_options *options);
/* From the file that `given` names, if there is one, and otherwise from `given` itself. */
void cli_read_weights(kit_job *job, const char *given, ta_focal_options *options);

#endif
