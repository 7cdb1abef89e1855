/* Variables of netCDF and Zarr as arrays with named axes. All of it runs on a guard. */
#ifndef TA_GDAL_ARRAYS_H
#define TA_GDAL_ARRAYS_H

#include "gdal/session.h"

/* The full names of the arrays that can be rasters, and are not others' coordinates. Free it as a CSL list.
 */
char **ta_list_arrays(GDALGroupH root);

/* What an array's axes say. The file owns the pointers. */
typedef struct {
    bool is_in_degrees;
    bool has_coordinates; /* along both x and y */
    int time;             /* an axis, or -1 */
    const double *times;  /* NULL if it has no time */
    const char *time_units, *calendar;
    const char *wkt; /* from CF's grid mapping, or NULL */
    bool has_grid_mapping;
    ta_scaling scaling;
    bool is_uneven;           /* its coordinates along x or y */
    double first[2], step[2]; /* of those, or 0 */
    GDALDataType type;
    const char *series; /* its name, if netCDF's classic driver describes it and an array reads it better */
} ta_array_facts;

/* Sets `file->axes` and `file->validity` too. */
ta_status ta_examine_array(ta_plugin_file *file, GDALGroupH root, GDALMDArrayH array, ta_array_facts *out,
                           ta_error *err);

/* From one step of an axis to the next. */
size_t ta_bands_per_step(const ta_axes *axes, int axis);

/* A window of a band, and of those at the next steps of the axis `along`, one after the other. */
typedef struct {
    int band;
    size_t steps;
    ta_window window;
    void *cells;
    size_t row_bytes;
} ta_array_read;

ta_handle_fn ta_read_array;

#endif
