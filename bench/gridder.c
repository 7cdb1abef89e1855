/*
 * Times the gridder on bare arrays, as jobs/imaging.py writes them. Prints the seconds.
 *
 *     gridder PREFIX double|single PIXELS RADIANS MEMORY_MIB OUT
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <tilealg/radio/gridder.h>

static void *load(const char *prefix, const char *name, size_t *bytes)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.%s", prefix, name);
    FILE *file = fopen(path, "rb");
    *bytes = file && fseek(file, 0, SEEK_END) == 0 ? (size_t)ftell(file) : 0;
    void *data = *bytes ? malloc(*bytes) : NULL;
    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, *bytes, file) != *bytes) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return data;
}

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;
    const bool single = strcmp(argv[2], "single") == 0;
    const int side = (int)strtol(argv[3], NULL, 10);
    const size_t pixels = (size_t)side * (size_t)side;
    size_t uvw_bytes, frequency_bytes, bytes;
    double *uvw = load(argv[1], "uvw", &uvw_bytes), *frequencies = load(argv[1], "freq", &frequency_bytes);
    void *values = load(argv[1], "vis", &bytes), *weights = load(argv[1], "wgt", &bytes);
    void *image = malloc(pixels * (single ? sizeof(float) : sizeof(double)));
    const ta_sampling sampling = {sizeof sampling, uvw_bytes / 24, (int)(frequency_bytes / 8), uvw,
                                  frequencies};
    const ta_gridder_options options = {sizeof options, side, side, strtod(argv[4], NULL), .accuracy = 1e-5};

    const double start = now();
    ta_flow *flow;
    ta_error err;
    ta_status status =
        ta_flow_new(TA_OPTIONS(ta_flow_options, .memory = strtoul(argv[5], NULL, 10) << 20), &flow, &err);
    if (status == TA_OK)
        status = single ? ta_grid_visibilities_float(flow, &sampling, values, weights, &options, image, &err)
                        : ta_grid_visibilities(flow, &sampling, values, weights, &options, image, &err);
    ta_flow_free(flow);
    printf("%f\n", now() - start);

    FILE *out = status == TA_OK ? fopen(argv[6], "wb") : NULL;
    for (size_t i = 0; out && i < pixels; i++)
        fwrite(&(float){single ? ((float *)image)[i] : (float)((double *)image)[i]}, sizeof(float), 1, out);
    if (status != TA_OK)
        fprintf(stderr, "%s\n", err.message);
    free(uvw);
    free(frequencies);
    free(values);
    free(weights);
    free(image);
    return !out || fclose(out) != 0;
}
