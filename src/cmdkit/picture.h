/* Pictures as PNG files. */
#ifndef KIT_PICTURE_H
#define KIT_PICTURE_H

#include "cmdkit/file.h"

/* `pixels` go row by row from the top. */
bool kit_write_png(kit_job *job, kit_file file, int cols, int rows, const ta_color *pixels);

#endif
