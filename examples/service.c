/*
 * service RED.tif NIR.tif: answers each line of standard input, such as "100 200 16 ndvi > 0.5", with the
 * mean of that formula over the square of 16 cells a side whose corner is at column 100, row 200.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tilealg/tilealg.h>

typedef struct {
    ta_flow *flow;
    ta_layer *red, *nir;
    ta_reader *reader;
} service;

/* Any number of threads could call this at once. */
static ta_status answer(const service *s, ta_window window, const char *formula, double *mean, ta_error *err)
{
    ta_flow *scope;
    ta_status status = ta_flow_new_scope(s->flow, NULL, &scope, err);
    if (status != TA_OK)
        return status;
    ta_layer *inputs[] = {ta_layer_borrow(scope, s->red), ta_layer_borrow(scope, s->nir)};
    ta_layer *result =
        ta_layer_formula(formula, (const char *[]){"red", "nir"}, inputs, 2, ta_cell_type_of(TA_FLOAT32));
    ta_tile *cells = NULL;
    ta_statistics summary;
    if ((status = ta_flow_check(scope, err)) == TA_OK &&
        (status = ta_reader_read(s->reader, result, window, NULL, &cells, err)) == TA_OK &&
        (status = ta_tile_statistics(cells, 0, &summary, err)) == TA_OK)
        *mean = summary.mean;
    ta_tile_release(cells);
    ta_flow_free(scope); /* with all that the request built, and its error */
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: service RED.tif NIR.tif\n");
        return 2;
    }
    service s = {0};
    ta_error err;
    ta_status status = ta_flow_new(NULL, &s.flow, &err);
    if (status == TA_OK) {
        s.red = ta_raster_open(s.flow, argv[1], NULL);
        s.nir = ta_raster_open(s.flow, argv[2], NULL);
        status = ta_reader_new(s.flow, NULL, &s.reader, &err); /* fails if either file did */
    }
    if (status != TA_OK)
        fprintf(stderr, "service: %s\n", err.message);
    for (char line[4096], *rest; status == TA_OK && fgets(line, sizeof line, stdin); fflush(stdout)) {
        const int col = (int)strtol(line, &rest, 10), row = (int)strtol(rest, &rest, 10),
                  side = (int)strtol(rest, &rest, 10);
        double mean = 0;
        if (answer(&s, (ta_window){col, row, side, side}, rest, &mean, &err) == TA_OK)
            printf("%.6g\n", mean);
        else
            printf("error: %s\n", err.message);
    }
    ta_reader_free(s.reader);
    ta_flow_free(s.flow);
    return status != TA_OK;
}
