/* Points and curves on labelled axes, as a PNG file. */
#ifndef KIT_CHART_H
#define KIT_CHART_H

#include "cmdkit/file.h"

typedef struct {
    const char *label;   /* for the key; may be NULL */
    const double *x, *y; /* pairs that are not finite are skipped */
    int count;
    bool is_curve;         /* a line through them; otherwise dots */
    const double *weights; /* may be NULL. The dots' areas follow these */
} kit_series;

typedef struct {
    const char *title, *x_label, *y_label; /* each may be NULL */
    const kit_series *series;
    int series_count;
    bool from_zero; /* both axes include 0 */
} kit_chart;

/* It fails as kit_can_draw() does. */
bool kit_write_chart(kit_job *job, kit_file file, const kit_chart *chart);

#endif
