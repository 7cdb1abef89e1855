/* The table of drivers, and the call that opens a raster with any of them. */
#include "open/open.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/image.h"
#include "io/member.h"
#include "open/members.h"
#include "open/plugin_driver.h"

static const ta_driver *const drivers[] = {&ta_geotiff_driver, NULL};

/* Formats that a message can name. Those with no advice are for the plug-in. */
static const struct {
    const char *signature;
    size_t length;
    const char *name, *advice;
} strangers[] = {
#define SIGNATURE(text) text, sizeof(text) - 1
    {SIGNATURE("\0\0\0\14jP  "), "a JPEG 2000 file", NULL},
    {SIGNATURE("\377O\377Q"), "a JPEG 2000 file", NULL},
    {SIGNATURE("\377\330\377"), "a JPEG file", NULL},
    {SIGNATURE("\211PNG"), "a PNG file", NULL},
    {SIGNATURE("\211HDF"), "an HDF5 or netCDF-4 file", NULL},
    {SIGNATURE("\16\3\23\1"), "an HDF4 file", NULL},
    {SIGNATURE("CDF\1"), "a netCDF file", NULL},
    {SIGNATURE("CDF\2"), "a netCDF file", NULL},
    {SIGNATURE("CDF\5"), "a netCDF file", NULL},
    {SIGNATURE("GRIB"), "a GRIB file", NULL},
    {SIGNATURE("EHFA_HEADER_TAG"), "an Erdas Imagine file", NULL},
    {SIGNATURE("SQLite format 3"), "a GeoPackage or another SQLite file", NULL},
    {SIGNATURE("<VRTDataset"), "a VRT file", NULL},
    {SIGNATURE("PK\3\4"), "a zip archive", "unpack it, or end its name with .zip"},
    {SIGNATURE("\37\213"), "a gzip file", "unpack it first"},
    {SIGNATURE("<!DOCTYPE html"), "a web page", "its download may have failed"},
    {SIGNATURE("<html"), "a web page", "its download may have failed"},
};

static int find_stranger(const unsigned char *start, uint64_t file_size)
{
    for (int i = 0; i < (int)TA_COUNT_OF(strangers); i++)
        if (file_size >= strangers[i].length &&
            memcmp(start, strangers[i].signature, strangers[i].length) == 0)
            return i;
    return -1;
}

static ta_status describe_other(const ta_opening *opening, const unsigned char *start, ta_description *out,
                                ta_error *err)
{
    const uint64_t size = opening->header->size;
    const int known = find_stranger(start, size);
    const bool is_whole = opening->path && !opening->input->path &&
                          !ta_input_is_member(opening->input); /* a folder, or one of GDAL's paths */
    if (size == 0 && !is_whole)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is empty, so not a TIFF file");
    if (known >= 0 && strangers[known].advice)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a TIFF file but %s: %s", strangers[known].name,
                       strangers[known].advice);
    char what[96];
    ta_format(what, sizeof what, "it is %s%s%s",
              !is_whole                        ? "not a TIFF file"
              : ta_is_gdal_path(opening->path) ? "one of GDAL's virtual files"
                                               : "a directory",
              known >= 0 ? " but " : "", known >= 0 ? strangers[known].name : "");
    const ta_status refusal = is_whole ? TA_ERR_IO : TA_ERR_FORMAT;
    ta_loaded_plugin plugin;
    ta_error why;
    if (ta_load_plugin(opening->flow, &plugin, &why) != TA_OK)
        return TA_FAIL(err, refusal, "%s; %s%s", what, known >= 0 ? "" : "if it is another kind of raster, ",
                       why.message);
    TA_TRY(ta_describe_by_plugin(plugin, opening, out, err));
    if (out->level.image)
        return TA_OK;
    return TA_FAIL(err, refusal, "%s, and %s", what,
                   known >= 0 ? "this GDAL has no driver for it"
                   : is_whole && !ta_is_gdal_path(opening->path)
                       ? "not a raster that GDAL knows: name a file in it, or give it as a scene"
                       : "not a raster that GDAL knows");
}

/* GDAL reads a few more codecs and layouts. If it cannot, the first refusal stands. */
static bool describe_refused(const ta_opening *opening, const char *reason, ta_description *out)
{
    ta_loaded_plugin plugin;
    ta_error ignored;
    if (ta_load_plugin(opening->flow, &plugin, &ignored) != TA_OK ||
        ta_describe_by_plugin(plugin, opening, out, &ignored) != TA_OK || !out->level.image)
        return false;
    ta_flow_notice(opening->flow, "%s is read as GDAL reads it, because %s", opening->input->name, reason);
    return true;
}

static const ta_formats formats = {drivers, describe_other, describe_refused, .takes_urls = true};

ta_status ta_try_opening(ta_flow *flow, const char *name, const ta_raster_options *options, ta_error *err)
{
    return ta_raster_load(flow, name, options, &formats, &(const ta_raster *){NULL}, err);
}

ta_layer *ta_open_with_any_variable(ta_flow *flow, const char *name, const ta_raster_options *options)
{
    ta_error err;
    ta_raster_options own;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_raster_options, &own, options, &err), &err))
        return NULL;
    if (!name)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the name of the raster to open is NULL");
    if (!own.bytes && !own.read && !(name = ta_choose_member(flow, name)))
        return NULL;
    return ta_raster_layer(flow, name, &own, &formats);
}

ta_layer *ta_raster_open(ta_flow *flow, const char *name, const ta_raster_options *options)
{
    ta_layer *layer = ta_open_with_any_variable(flow, name, options);
    ta_raster_options own;
    if (layer && TA_READ_SIZED(ta_raster_options, &own, options, NULL) == TA_OK && own.variable &&
        !ta_layer_raster(layer)->has_variables)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s has no variables, and so none named \"%s\"",
                            ta_layer_raster(layer)->name, own.variable);
    return layer;
}

static bool has_extension(const ta_driver *driver, const char *word)
{
    const char *const *extension = driver->extensions;
    while (*extension && !ta_same_word(word, *extension))
        extension++;
    return *extension != NULL;
}

bool ta_is_native_extension(const char *word)
{
    for (const ta_driver *const *driver = drivers; *driver; driver++)
        if (has_extension(*driver, word))
            return true;
    return false;
}

bool ta_is_raster_name(const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    for (const char *dot = text ? strchr(text, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        char word[16] = "";
        memcpy(word, dot, TA_MIN_OF(1 + strspn(dot + 1, letters), sizeof word - 1));
        if (ta_is_native_extension(word) || has_extension(&ta_plugin_driver, word))
            return true;
    }
    return false;
}
