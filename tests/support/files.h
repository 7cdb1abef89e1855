/* Files for the GeoTIFF tests, which each run in an empty directory of their own. */
#ifndef TA_TESTS_FILES_H
#define TA_TESTS_FILES_H

#include "support/threads.h"
#include "support/tiles.h"

/* A test that runs in a new working directory, which is then removed. */
#define file_test(test)                                                             \
    {                                                                               \
#test, run_plain_test, enter_new_directory, leave_directory, (void *)(test) \
    }
int enter_new_directory(void **state);
int leave_directory(void **state);

typedef struct {
    unsigned char *bytes; /* to free */
    size_t size;
} contents;

contents load_file(const char *path);
void save_file(const char *path, const void *bytes, size_t size);
void save_text(const char *path, const char *text);
void assert_same_bytes(const char *path, const char *other);
/* Asserts the names in the working directory, hidden ones too: sorted, with spaces between. */
void assert_directory(const char *names);
int open_descriptors(void);

/* Runs the layer's flow, and gives its cells. */
ta_tile *stitch(ta_layer *layer);
ta_tile *read_raster(const char *path, const ta_geotiff_read_options *options);
/* `grid` may be NULL. */
void write_raster(const ta_tile *raster, const ta_grid *grid, const char *path,
                  const ta_geotiff_write_options *options);
/* How reading all of a file ends. */
ta_status try_reading(const char *path, const ta_geotiff_read_options *options, ta_error *err);

/* The blocks that a flow has decoded. */
uint64_t decoded_blocks(ta_flow *flow);

/* Layers of any size that take no memory. Bytes that depend on the row alone: */
ta_layer *pattern_layer(ta_flow *flow, int cols, int rows);
static inline int pattern_at(int row)
{
    return row / 2 % 251;
}
/* and floats, all NoData but for a 7 in this column and row: */
enum { LONE_CELL = 1000 };
ta_layer *nearly_empty_layer(ta_flow *flow, int cols, int rows);

#endif
