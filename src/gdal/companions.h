/* Telling the library of the other files that a raster's cells come from. All of it runs on a guard. */
#ifndef TA_GDAL_COMPANIONS_H
#define TA_GDAL_COMPANIONS_H

#include "gdal/file.h"

ta_status ta_note_file(const ta_plugin_file *file, const char *path, ta_error *err);
/* Those that GDAL lists, such as a header or a mask. `path` is the dataset's own file, or NULL. */
ta_status ta_note_companions(const ta_plugin_file *file, GDALDatasetH dataset, const char *path,
                             ta_error *err);
/* The same without opening it. */
ta_status ta_note_tiff_companions(const ta_plugin_file *file, const char *path, ta_error *err);

#endif
