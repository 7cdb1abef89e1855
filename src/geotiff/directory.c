/* The tags of the files that we write. */
#include <string.h>

#include "base/memory.h"
#include "geotiff/labels.h"
#include "geotiff/writer.h"

bool ta_needs_bigtiff(const ta_writer *writer)
{
    enum { PER_TILE = 32, TAGS = 1 << 24 };
    double bytes = TAGS + (writer->metadata ? (double)strlen(writer->metadata) : 0);
    for (int level = 0; level < writer->level_count; level++)
        bytes +=
            (double)ta_level_tiles(writer, level) * (double)(ta_encoded_bound(&writer->encoding) + PER_TILE);
    return bytes > UINT32_MAX;
}

static ta_status set_palette(ta_writer *writer, ta_error *err)
{
    const ta_band_info *band = &writer->layer->bands[0];
    const size_t count = (size_t)1 << 8 * ta_storage_size(writer->encoding.type.storage);
    uint16_t *red = ta_alloc_zeroed(3 * count, sizeof *red, err);
    if (!red)
        return TA_ERR_MEMORY;
    uint16_t *green = red + count, *blue = green + count;
    for (size_t i = 0; i < TA_MIN_OF(count, (size_t)band->palette_size); i++) {
        red[i] = (uint16_t)(257 * band->palette[i].red);
        green[i] = (uint16_t)(257 * band->palette[i].green);
        blue[i] = (uint16_t)(257 * band->palette[i].blue);
    }
    const bool done = TIFFSetField(writer->tiff->handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE) &&
                      TIFFSetField(writer->tiff->handle, TIFFTAG_COLORMAP, red, green, blue);
    free(red);
    return done ? TA_OK : ta_tiff_failure(writer->tiff, err);
}

/* As GDAL does, we take three bands of bytes for a picture, unless their roles tell them apart. */
static bool is_rgb(const ta_writer *writer)
{
    const ta_band_info *bands = writer->layer->bands;
    const int count = writer->layer->band_count;
    return ta_starts_with_rgb(bands, count) ||
           (count == 3 && writer->encoding.type.storage == TA_UINT8 && bands->color_role <= TA_COLOR_GRAY &&
            bands[1].color_role == bands->color_role && bands[2].color_role == bands->color_role);
}

ta_color_role ta_written_color_role(const ta_writer *writer, int band)
{
    const ta_color_role own = writer->layer->bands[band].color_role;
    if (band < 3 && is_rgb(writer))
        return (ta_color_role)(TA_COLOR_RED + band);
    return band == 0 && own == TA_COLOR_UNDEFINED ? TA_COLOR_GRAY : own;
}

static ta_status set_colors(ta_writer *writer, ta_error *err)
{
    const ta_layer *layer = writer->layer;
    if (layer->bands->palette_size > 0 &&
        ta_tag_holds_palette(layer->band_count, writer->encoding.type.storage))
        return set_palette(writer, err);
    const bool rgb = is_rgb(writer);
    const int first_extra = rgb ? 3 : 1, extra_count = layer->band_count - first_extra;
    uint16_t *extras = ta_alloc_zeroed((size_t)extra_count, sizeof *extras, err);
    if (!extras)
        return TA_ERR_MEMORY;
    for (int i = 0; i < extra_count; i++)
        if (layer->bands[first_extra + i].color_role == TA_COLOR_ALPHA)
            extras[i] = EXTRASAMPLE_UNASSALPHA;
    TIFF *handle = writer->tiff->handle;
    const bool done =
        TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK) &&
        (extra_count == 0 || TIFFSetField(handle, TIFFTAG_EXTRASAMPLES, extra_count, extras));
    free(extras);
    return done ? TA_OK : ta_tiff_failure(writer->tiff, err);
}

static ta_status set_text(ta_writer *writer, uint32_t tag, const char *text, ta_error *err)
{
    return ta_tiff_set(writer->tiff, tag, TIFF_ASCII, (ta_tag){text, text ? strlen(text) : 0}, err);
}

/* So that a reader can tell whether classes may be taken from the overview. */
static ta_status set_overview_method(ta_writer *writer, ta_error *err)
{
    const ta_metadata_item item = {"RESAMPLING", ta_overview_method_name(writer)};
    ta_text text = {0};
    ta_status status = ta_format_metadata(NULL, 0, &item, 1, &text, err);
    if (status == TA_OK)
        status = set_text(writer, TA_TAG_METADATA, text.text, err);
    free(text.text);
    return status;
}

ta_status ta_set_directory(ta_writer *writer, int level, ta_error *err)
{
    TIFF *handle = writer->tiff->handle;
    const ta_cell_type type = writer->encoding.type;
    const int predictor = ta_encoding_predictor(&writer->encoding);
    const int format = ta_is_float(type.storage)            ? SAMPLEFORMAT_IEEEFP
                       : ta_is_signed_integer(type.storage) ? SAMPLEFORMAT_INT
                                                            : SAMPLEFORMAT_UINT;
    const bool done = (level == 0 || TIFFSetField(handle, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE)) &&
                      TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, writer->levels[level].cols) &&
                      TIFFSetField(handle, TIFFTAG_IMAGELENGTH, writer->levels[level].rows) &&
                      TIFFSetField(handle, TIFFTAG_TILEWIDTH, TA_OUTPUT_TILE) &&
                      TIFFSetField(handle, TIFFTAG_TILELENGTH, TA_OUTPUT_TILE) &&
                      TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, writer->layer->band_count) &&
                      TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, 8 * (int)ta_storage_size(type.storage)) &&
                      TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT, format) &&
                      TIFFSetField(handle, TIFFTAG_PLANARCONFIG,
                                   writer->planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG) &&
                      TIFFSetField(handle, TIFFTAG_COMPRESSION, ta_encoding_compression(&writer->encoding)) &&
                      (predictor == PREDICTOR_NONE || TIFFSetField(handle, TIFFTAG_PREDICTOR, predictor));
    if (!done)
        return ta_tiff_failure(writer->tiff, err);
    TA_TRY(set_colors(writer, err));
    if (type.has_marker)
        TA_TRY(set_text(writer, TA_TAG_NODATA, ta_cell_type_marker_text(type).text, err));
    if (level == 0) {
        TA_TRY(set_text(writer, TA_TAG_METADATA, writer->metadata, err));
        TA_TRY(ta_write_place(writer->tiff, &writer->layer->grid, err));
        TA_TRY(ta_write_rpc_tag(writer->tiff, writer->layer->rpc, err));
    } else {
        TA_TRY(set_overview_method(writer, err));
    }
    /* This makes the list of tiles, which a file needs even if it leaves them all out. */
    return TIFFWriteCheck(handle, true, "") ? TA_OK : ta_tiff_failure(writer->tiff, err);
}
