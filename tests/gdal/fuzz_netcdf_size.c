/* Any bytes as the header of a classic netCDF file. */
#include <string.h>

#include "gdal/netcdf_size.h"

static ta_status read_bytes(uint64_t offset, void *buffer, size_t count, void *bytes, ta_error *err)
{
    (void)err;
    memcpy(buffer, (const char *)bytes + offset, count);
    return TA_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_error err;
    uint64_t needed;
    (void)ta_classic_netcdf_size(&(ta_medium){read_bytes, NULL, (void *)data, size}, &needed, &err);
    return 0;
}
