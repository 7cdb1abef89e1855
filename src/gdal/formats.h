/* What is known of GDAL's drivers, and the checks that they leave out. All of it runs on a guard. */
#ifndef TA_GDAL_FORMATS_H
#define TA_GDAL_FORMATS_H

#include <gdal.h>

#include "base/error.h"

typedef enum {
    TA_SELF_CONTAINED = 1, /* its cells are in its own bytes, and it names no other file */
    TA_SEQUENTIAL = 2,     /* going back a row means decoding from the top */
    TA_ONE_LOCK = 4,       /* its library decodes on one thread at a time */
    TA_HAS_ARRAYS = 8,     /* its variables have named axes */
    TA_MESSAGES = 16,      /* each band is decoded whole */
    TA_SERVICE = 32        /* it describes something on the network */
} ta_format_traits;

ta_format_traits ta_traits_of_driver(const char *driver);

/* The driver that would open a file or folder, or NULL. Fails for a service, and for a truncated file. */
ta_status ta_identify(const char *path, const char **driver, ta_error *err);
/* For what only an open dataset shows. */
ta_status ta_check_dataset(GDALDatasetH dataset, ta_error *err);

#endif
