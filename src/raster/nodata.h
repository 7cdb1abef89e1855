/* NoData values and other numbers, as the metadata of files spell them. */
#ifndef TA_RASTER_NODATA_H
#define TA_RASTER_NODATA_H

#include <tilealg/cell_type.h>

/* Reads a number as GDAL does, with a decimal comma or a Microsoft infinity. NULL if there is none. */
const char *ta_scan_number(const char *text, double *out);
/* The same for text that holds only a number. `what` names it in the message. */
ta_status ta_read_number(const char *text, const char *what, double *out, ta_error *err);

/* The type that GDAL's mask implies: raw, if `text` is NULL or a value that no cell can have. */
ta_status ta_parse_nodata(const char *text, ta_storage storage, ta_cell_type *out, ta_error *err);

#endif
