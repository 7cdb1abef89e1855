/* In place of canvas.c, chart.c and figure.c, in a build without Pango. */
#include "cmdkit/canvas.h"
#include "cmdkit/chart.h"
#include "cmdkit/figure.h"

bool kit_can_draw(kit_job *job)
{
    return kit_fail(job, "this program was built without text in pictures, which takes libpango1.0-dev");
}

bool kit_write_chart(kit_job *job, kit_file file, const kit_chart *chart)
{
    (void)file, (void)chart;
    return kit_can_draw(job);
}

bool kit_write_figure(kit_job *job, kit_file file, const kit_figure *figure)
{
    (void)file, (void)figure;
    return kit_can_draw(job);
}
