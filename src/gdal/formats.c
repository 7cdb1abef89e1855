#include "gdal/formats.h"

#include <inttypes.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/memory.h"
#include "gdal/netcdf_size.h"

static const struct {
    const char *drivers; /* each between spaces */
    ta_format_traits traits;
} known[] = {
    {" GTiff JP2OpenJPEG JP2KAK JP2ECW JP2Grok JPEGXL WEBP BMP HFA GPKG DTED SRTMHGT GSBG GS7BG GTX FITS ",
     TA_SELF_CONTAINED},
    {" PNG JPEG GIF BIGGIF AAIGrid GRASSASCIIGrid GSAG XYZ ", TA_SELF_CONTAINED | TA_SEQUENTIAL},
    {" HDF4 HDF4Image HDF5 HDF5Image BAG ", TA_SELF_CONTAINED | TA_ONE_LOCK},
    {" netCDF ", TA_SELF_CONTAINED | TA_ONE_LOCK | TA_HAS_ARRAYS},
    {" Zarr ", TA_HAS_ARRAYS},
    {" GRIB ", TA_SELF_CONTAINED | TA_MESSAGES},
    {" WMS WMTS WCS HTTP OGCAPI DAAS EEDAI PLMOSAIC PLSCENES NGW PostGISRaster GeoRaster STACIT STACTA ",
     TA_SERVICE},
};

ta_format_traits ta_traits_of_driver(const char *driver)
{
    for (size_t i = 0; i < TA_COUNT_OF(known); i++)
        if (strstr(known[i].drivers, CPLSPrintf(" %s ", driver)))
            return known[i].traits;
    return 0;
}

static ta_status check_size(uint64_t size, uint64_t needed, ta_error *err)
{
    if (size < needed)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "the file is truncated: it has %" PRIu64 " bytes, but its cells take %" PRIu64, size,
                       needed);
    return TA_OK;
}

static ta_status read_virtual(uint64_t offset, void *buffer, size_t count, void *file, ta_error *err)
{
    if (VSIFSeekL(file, offset, SEEK_SET) != 0 || VSIFReadL(buffer, 1, count, file) != count)
        return TA_FAIL(err, TA_ERR_IO, "cannot read its bytes");
    return TA_OK;
}

/* GDAL would leave out a last message that is cut short. Padding may follow a whole one. */
static ta_status check_last_message(const ta_medium *file, ta_error *err)
{
    char tail[4096];
    const size_t count = (size_t)TA_MIN_OF(file->size, sizeof tail);
    TA_TRY(ta_medium_read(file, file->size - count, tail, count, err));
    for (size_t end = count; end >= 4 && memcmp(tail + end - 4, "GRIB", 4) != 0; end--)
        if (memcmp(tail + end - 4, "7777", 4) == 0)
            return TA_OK;
    return TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated: its last GRIB message has no end");
}

static ta_status check_bytes(const ta_medium *file, const char *driver, ta_error *err)
{
    if (EQUAL(driver, "GRIB"))
        return check_last_message(file, err);
    uint64_t needed;
    TA_TRY(ta_classic_netcdf_size(file, &needed, err));
    return check_size(file->size, needed, err);
}

ta_status ta_identify(const char *path, const char **driver, ta_error *err)
{
    GDALDriverH found = GDALIdentifyDriverEx(path, GDAL_OF_RASTER, NULL, NULL);
    *driver = found ? GDALGetDriverShortName(found) : NULL;
    if (found && ta_traits_of_driver(*driver) & TA_SERVICE)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "it describes a service (%s), and GDAL is kept off the network: save the part that "
                       "you need with gdal_translate",
                       *driver);
    VSILFILE *file =
        found && (EQUAL(*driver, "GRIB") || EQUAL(*driver, "netCDF")) ? VSIFOpenL(path, "rb") : NULL;
    if (!file)
        return TA_OK;
    const uint64_t size = VSIFSeekL(file, 0, SEEK_END) == 0 ? VSIFTellL(file) : 0;
    const ta_status status = check_bytes(&(ta_medium){read_virtual, NULL, file, size}, *driver, err);
    VSIFCloseL(file);
    return status;
}

/* GDAL takes a short ENVI file for a sparse one, and gives zeros. PCRaster's library ignores a short read. */
ta_status ta_check_dataset(GDALDatasetH dataset, ta_error *err)
{
    const char *driver = GDALGetDriverShortName(GDALGetDatasetDriver(dataset));
    const bool is_pcraster = EQUAL(driver, "PCRaster");
    const char *offset = is_pcraster ? "256" : GDALGetMetadataItem(dataset, "header_offset", "ENVI");
    const char *compressed = GDALGetMetadataItem(dataset, "file_compression", "ENVI");
    VSIStatBufL file;
    if (!(is_pcraster || EQUAL(driver, "ENVI")) || (compressed && !EQUAL(compressed, "0")) ||
        VSIStatL(GDALGetDescription(dataset), &file) != 0)
        return TA_OK;
    const size_t cells =
        ta_size_mul((size_t)GDALGetRasterXSize(dataset), (size_t)GDALGetRasterYSize(dataset));
    const int size = GDALGetDataTypeSizeBytes(GDALGetRasterDataType(GDALGetRasterBand(dataset, 1)));
    return check_size((uint64_t)file.st_size,
                      ta_size_add(ta_size_mul(cells, (size_t)size * (size_t)GDALGetRasterCount(dataset)),
                                  offset ? strtoull(offset, NULL, 10) : 0),
                      err);
}
