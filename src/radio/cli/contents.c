#include "radio/cli/contents.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <tilealg/radio/observation.h>

#include "cmdkit/text.h"

bool radio_may_hold_visibilities(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    char start[7] = "";
    FILE *stream = S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    const bool is_fits = stream && fread(start, 6, 1, stream) == 1 && strcmp(start, "SIMPLE") == 0;
    if (stream)
        fclose(stream);
    return is_fits || S_ISDIR(status.st_mode);
}

void radio_print_contents(kit_job *job)
{
    static const char *const frames[] = {"J2000", "ICRS", "B1950", "other"};
    ta_observation *observation;
    ta_error err;
    if (!kit_accept(job, ta_observation_open(job->operands, job->operand_count, NULL, &observation, &err),
                    &err))
        return;
    const ta_sky_field *field;
    puts(" Field         Rows      RA, deg     Dec, deg  Frame  Name");
    for (int i = 0; (field = ta_observation_field(observation, i)); i++)
        printf("%6d %12s %12.7f %12.7f  %-5s  %s\n", i + 1,
               kit_count_text(job, ta_observation_rows(observation, i, -1)),
               remainder(field->ra * 180 / M_PI - 180, 360) + 180, field->dec * 180 / M_PI,
               frames[field->frame], kit_printable(job, field->name));
    const ta_spectral_window *window;
    puts("Window         Rows     Channels   First, MHz    Last, MHz   Width, kHz");
    for (int i = 0; (window = ta_observation_window(observation, i)); i++)
        printf("%6d %12s %12d %12.10g %12.10g %12.10g\n", i + 1,
               kit_count_text(job, ta_observation_rows(observation, -1, i)), window->channels,
               window->frequencies[0] / 1e6, window->frequencies[window->channels - 1] / 1e6,
               window->channel_width / 1e3);
    ta_observation_close(observation);
}
