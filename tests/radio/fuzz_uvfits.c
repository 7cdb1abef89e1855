/* Any bytes are imaged as UVFITS, or refused with a message. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tilealg/radio/imaging.h>

#include "uvfits_sample.h"

/* Puts a seed into the corpus, which is the first argument. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    char path[4096];
    for (int i = 1; i < *argc; i++)
        if ((*argv)[i][0] != '-') {
            snprintf(path, sizeof path, "%s/seed", (*argv)[i]);
            return write_uvfits_sample(path, 4);
        }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("uvfits", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    ta_flow *flow;
    ta_error err = {0};
    if (write(file, data, size) != (ssize_t)size ||
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 24), &flow, &err))
        abort();
    ta_observation *observation;
    ta_sky_image *image = NULL;
    ta_status status = ta_observation_open((const char *[]){path}, 1, NULL, &observation, &err);
    /* Pixels so small that no w takes many planes. */
    if (status == TA_OK)
        status = ta_sky_image_make(
            flow, observation,
            TA_OPTIONS(ta_imaging_options, .nx = 4, .scale = 1e-13, .accuracy = 0.1, .weighting = size % 3),
            &image, &err);
    if (status == TA_OK ? !isfinite(image->pixels[TA_IMAGE_DIRTY][0])
                        : err.status != status || !err.message[0])
        abort();
    ta_sky_image_free(image);
    ta_observation_close(observation);
    ta_flow_free(flow);
    close(file);
    return 0;
}
