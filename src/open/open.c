/* The table of drivers, and the call that opens a raster with any of them. */
#include <tilealg/raster.h>

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/image.h"

static const ta_driver *const drivers[] = {&ta_geotiff_driver, NULL};

/* Formats that no driver reads, but that a message can name. */
static const struct {
    const char *signature;
    size_t length;
    const char *name, *advice;
} strangers[] = {
#define SIGNATURE(text) text, sizeof(text) - 1
#define CONVERT "convert it with gdal_translate -of COG"
    {SIGNATURE("\0\0\0\14jP  "), "a JPEG 2000 file", CONVERT},
    {SIGNATURE("\377O\377Q"), "a JPEG 2000 file", CONVERT},
    {SIGNATURE("\377\330\377"), "a JPEG file", CONVERT},
    {SIGNATURE("\211PNG"), "a PNG file", CONVERT},
    {SIGNATURE("\211HDF"), "an HDF5 or netCDF-4 file", CONVERT},
    {SIGNATURE("\16\3\23\1"), "an HDF4 file", CONVERT},
    {SIGNATURE("CDF\1"), "a netCDF file", CONVERT},
    {SIGNATURE("CDF\2"), "a netCDF file", CONVERT},
    {SIGNATURE("CDF\5"), "a netCDF file", CONVERT},
    {SIGNATURE("GRIB"), "a GRIB file", CONVERT},
    {SIGNATURE("EHFA_HEADER_TAG"), "an Erdas Imagine file", CONVERT},
    {SIGNATURE("SQLite format 3"), "a GeoPackage or another SQLite file", CONVERT},
    {SIGNATURE("<VRTDataset"), "a VRT file", CONVERT},
    {SIGNATURE("PK\3\4"), "a zip archive", "unpack it first"},
    {SIGNATURE("\37\213"), "a gzip file", "unpack it first"},
    {SIGNATURE("<!DOCTYPE html"), "a web page", "its download may have failed"},
    {SIGNATURE("<html"), "a web page", "its download may have failed"},
};

static void explain_refusal(const unsigned char *start, uint64_t file_size, ta_error *err)
{
    for (size_t i = 0; i < TA_COUNT_OF(strangers); i++)
        if (file_size >= strangers[i].length &&
            memcmp(start, strangers[i].signature, strangers[i].length) == 0) {
            ta_fail(err, TA_ERR_FORMAT, "it is not a TIFF file but %s: %s", strangers[i].name,
                    strangers[i].advice);
            return;
        }
    ta_fail(err, TA_ERR_FORMAT, "it is %snot a TIFF file", file_size ? "" : "empty, so ");
}

ta_layer *ta_raster_open(ta_flow *flow, const char *name, const ta_raster_options *options)
{
    ta_error err;
    ta_raster_options own;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_raster_options, &own, options, &err), &err))
        return NULL;
    if (!name)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the name of the raster to open is NULL");
    return ta_raster_layer(flow, name, &own, &(ta_formats){drivers, explain_refusal, .takes_urls = true});
}

static bool is_extension(const char *word)
{
    for (const ta_driver *const *driver = drivers; *driver; driver++)
        for (const char *const *extension = (*driver)->extensions; *extension; extension++)
            if (ta_same_word(word, *extension))
                return true;
    return false;
}

bool ta_is_raster_name(const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    for (const char *dot = text ? strchr(text, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        char word[16] = "";
        memcpy(word, dot, TA_MIN_OF(1 + strspn(dot + 1, letters), sizeof word - 1));
        if (is_extension(word))
            return true;
    }
    return false;
}
