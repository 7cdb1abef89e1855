/* netCDF's library reads zeros past the end of a classic file, so its length must be checked here. */
#ifndef TA_GDAL_NETCDF_SIZE_H
#define TA_GDAL_NETCDF_SIZE_H

#include "base/medium.h"

/* The bytes that the header says it has. 0 for a file of another kind, such as netCDF-4. */
ta_status ta_classic_netcdf_size(const ta_medium *file, uint64_t *out, ta_error *err);

#endif
