/* A picture in a white frame, with a title above it and a legend on its right, as a PNG file. */
#ifndef KIT_FIGURE_H
#define KIT_FIGURE_H

#include <tilealg/render.h>

#include "cmdkit/file.h"

typedef struct {
    const ta_picture *picture; /* its pixels are copied as they are, transparent ones too */
    const char *title;         /* may be NULL */
    const ta_legend *legend;   /* may be NULL */
} kit_figure;

/* It fails as kit_can_draw() does. */
bool kit_write_figure(kit_job *job, kit_file file, const kit_figure *figure);

#endif
