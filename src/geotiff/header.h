/* What a file's tags and sidecars say about its cells. All memory that it points to belongs to the flow. */
#ifndef TA_GEOTIFF_HEADER_H
#define TA_GEOTIFF_HEADER_H

#include <tilealg/geotiff.h>

#include "geotiff/tiff.h"
#include "geotiff/xml.h"
#include "raster/nodata.h"

typedef struct {
    ta_flow *flow;
    const char *name; /* of the file */
    ta_grid grid;
    const ta_rpc *rpc; /* or NULL */
    int band_count;
    ta_band_info *bands; /* not yet with their types */
    const char **nodata; /* of each band, as spelled, or NULL */
    const char *tag_nodata;
    bool last_is_alpha;
    ta_metadata_item *items; /* the dataset's; later ones outrank earlier ones of the same name */
    int item_count;
} ta_header;

/* place.c */

ta_status ta_read_place(ta_header *header, ta_tiff *tiff, ta_error *err);
ta_status ta_write_place(ta_tiff *tiff, const ta_grid *grid, ta_error *err);
/* Sets the transform, if it is one that places cells. */
ta_status ta_set_transform(ta_header *header, const double transform[6], ta_error *err);

/* metadata.c */

/* NoData, GDAL's metadata, the palette and alpha. */
ta_status ta_read_metadata(ta_header *header, ta_tiff *tiff, ta_error *err);

/* The text of GDAL's metadata tag, which stays empty if there is nothing to say. */
ta_status ta_format_metadata(const ta_band_info *bands, int band_count, const ta_metadata_item *items,
                             int item_count, ta_text *out, ta_error *err);

/* Makes room for `count` more items. */
ta_status ta_reserve_items(ta_header *header, size_t count, ta_error *err);
/* Sets a band's "scale", "offset", "description", "unittype" or "colorinterp". Ignores others, and NULL. */
ta_status ta_set_band_role(ta_header *header, int band, const char *role, const char *value, ta_error *err);

/* Sets `*method` if the handle's directory says how overviews were made. */
ta_status ta_read_overview_method(ta_flow *flow, ta_tiff *tiff, const char **method, ta_error *err);

/* sidecars.c */

/* Reads a file within TA_MAX_TEXT_BYTES, and adds a NUL. Start `*text` at NULL, and free it whatever happens.
 */
ta_status ta_load_text(ta_flow *flow, const char *path, char **text, size_t *length, ta_error *err);

ta_status ta_read_world_file(ta_header *header, const char *text, ta_error *err);
ta_status ta_read_aux_xml(ta_header *header, const char *text, size_t length, ta_error *err);
/* Applies both kinds, and a .prj file, if they are beside the TIFF at `path`. */
ta_status ta_read_sidecars(ta_header *header, const char *path, ta_error *err);

/* These find the .msk and the .ovr file of a TIFF. `found` has room for PATH_MAX bytes. */
bool ta_find_mask_file(const ta_flow *flow, const char *path, char *found);
bool ta_find_overview_file(const ta_flow *flow, const char *path, char *found);

/* For a.tif: a.tfw, a.tifw and a.wld, each in lower and then upper case. `name` holds PATH_MAX bytes. */
enum { TA_WORLD_FILE_NAMES = 6 };
bool ta_world_file_name(const char *path, int index, char *name);

#endif
