/* GDAL's labels in libtilealg's terms. The file owns the copies. It runs on a guard. */
#ifndef TA_GDAL_LABELS_H
#define TA_GDAL_LABELS_H

#include "gdal/file.h"

/* All but its type. `more` are items to add, whose texts must last. */
void ta_copy_band_labels(ta_plugin_file *file, GDALRasterBandH band, const ta_band_item *more, int more_count,
                         ta_band_info *out);
/* The metadata and RPCs. */
void ta_copy_dataset_labels(ta_plugin_file *file, GDALDatasetH dataset, ta_plugin_raster *out);

#endif
