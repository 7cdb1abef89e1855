/*
 * reader RED NIR OUT SIDE WINDOW THREADS built|scope PASSES: reads the NDVI of the middle SIDE cells a side,
 * in square windows whose blocks are cached. With "scope", each request builds the formula anew. Prints the
 * seconds of the fastest pass, and writes the cells as float32, window by window.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilealg/tilealg.h>

#include "support.h"

enum { MOST_THREADS = 64 };

typedef struct {
    ta_flow *flow;
    ta_layer *red, *nir, *ndvi; /* the last is NULL if each request builds it */
    ta_reader *reader;
    int corner, across, side;
    atomic_int next;
} service;

static ta_layer *ndvi_of(ta_layer *red, ta_layer *nir)
{
    return ta_layer_formula("(nir - red) / (nir + red)", (const char *[]){"red", "nir"},
                            (ta_layer *[]){red, nir}, 2, ta_cell_type_of(TA_FLOAT32));
}

static ta_tile *request(const service *s, int number)
{
    const ta_window window = {s->corner + number % s->across * s->side,
                              s->corner + number / s->across * s->side, s->side, s->side};
    ta_flow *scope = NULL;
    ta_layer *ndvi = s->ndvi;
    ta_tile *tile;
    ta_error err;
    if (!ndvi) {
        require(ta_flow_new_scope(s->flow, NULL, &scope, &err) == TA_OK, "no scope", err.message);
        ndvi = ndvi_of(ta_layer_borrow(scope, s->red), ta_layer_borrow(scope, s->nir));
    }
    require(ta_reader_read(s->reader, ndvi, window, NULL, &tile, &err) == TA_OK, "cannot read", err.message);
    ta_flow_free(scope);
    return tile;
}

static void *serve(void *user)
{
    service *s = user;
    for (int number = s->next++; number < s->across * s->across; number = s->next++)
        ta_tile_release(request(s, number));
    return NULL;
}

static double time_pass(service *s, int threads)
{
    pthread_t others[MOST_THREADS];
    s->next = 0;
    const double start = now();
    for (int i = 1; i < threads; i++)
        require(pthread_create(&others[i], NULL, serve, s) == 0, "cannot start", "a thread");
    serve(s);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    return now() - start;
}

static void write_windows(const service *s, const char *path)
{
    const size_t count = (size_t)s->side * (size_t)s->side;
    double *values = touched_memory(count * sizeof *values);
    FILE *file = fopen(path, "wb");
    require(file != NULL, "cannot write", path);
    for (int number = 0; number < s->across * s->across; number++) {
        ta_tile *tile = request(s, number);
        ta_error err;
        require(ta_tile_read(tile, 0, values, &err) == TA_OK, "cannot read", err.message);
        ta_tile_release(tile);
        for (size_t i = 0; i < count; i++)
            require(fwrite(&(float){(float)values[i]}, sizeof(float), 1, file) == 1, "cannot write", path);
    }
    require(fclose(file) == 0, "cannot write", path);
    free(values);
}

static int number_in(const char *text, int most)
{
    const long number = strtol(text, NULL, 10);
    require(number >= 1 && number <= most, "out of range", text);
    return (int)number;
}

int main(int argc, char **argv)
{
    require(argc == 9, "usage", "reader RED NIR OUT SIDE WINDOW THREADS built|scope PASSES");
    const int side = number_in(argv[4], 1 << 14), threads = number_in(argv[6], MOST_THREADS),
              passes = number_in(argv[8], 1 << 30);
    service s = {.side = number_in(argv[5], side)};
    ta_error err;
    require(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads), &s.flow, &err) == TA_OK, "no flow",
            err.message);
    s.red = ta_raster_open(s.flow, argv[1], NULL);
    s.nir = ta_raster_open(s.flow, argv[2], NULL);
    s.ndvi = strcmp(argv[7], "scope") == 0 ? NULL : ndvi_of(s.red, s.nir);
    require(ta_reader_new(s.flow, NULL, &s.reader, &err) == TA_OK, "no reader", err.message);
    const ta_grid *grid = ta_layer_grid(s.red);
    s.corner = ((grid->cols < grid->rows ? grid->cols : grid->rows) - side) / 2;
    s.across = side / s.side;

    write_windows(&s, argv[3]); /* which fills the cache */
    double fastest = time_pass(&s, threads);
    for (int pass = 1; pass < passes; pass++) {
        const double seconds = time_pass(&s, threads);
        fastest = seconds < fastest ? seconds : fastest;
    }
    printf("%.9f\n", fastest);
    ta_reader_free(s.reader);
    ta_flow_free(s.flow);
    return 0;
}
