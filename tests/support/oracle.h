/* GDAL as the maker of input files, and as the judge of what we read and write. */
#ifndef TA_TESTS_ORACLE_H
#define TA_TESTS_ORACLE_H

#include <gdal.h>
#include <ogr_srs_api.h>

#include "support/files.h"

/* For cmocka_run_group_tests(). */
int start_gdal(void **state);
int stop_gdal(void **state);

/*
 * A new GeoTIFF of seeded noise with flat patches, in UTM zone 31. `options` are GDAL's, with spaces between.
 * Close it with GDALClose().
 */
GDALDatasetH gdal_create(const char *path, int cols, int rows, int bands, GDALDataType type,
                         const char *options);
void gdal_make(const char *path, int cols, int rows, int bands, GDALDataType type, const char *options);
/* gdal_translate, with spaces between the arguments. */
void gdal_translate(const char *from, const char *to, const char *arguments);
GDALDatasetH gdal_open(const char *path);
void gdal_set_crs(GDALDatasetH dataset, const char *definition);

/* The same stored values where GDAL's mask is set and they are not NaN, and NoData elsewhere. */
void assert_band_is(const ta_tile *raster, int band, GDALRasterBandH wanted);
/* The cells, validity, scaling and place of a layer. */
void assert_layer_is(ta_layer *layer, GDALDatasetH wanted);
void assert_reads_as_gdal(const char *path);

/* Both have one transform, CRS and set of control points. */
void assert_same_place(GDALDatasetH got, GDALDatasetH wanted);
/* Reads a file and writes it again, and has GDAL compare the copy with the original. */
void assert_copies_faithfully(const char *path);

#endif
