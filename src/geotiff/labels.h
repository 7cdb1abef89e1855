/* Labels and RPCs in the files that GDAL and others keep them in. What cannot be read is told of, and left.
 */
#ifndef TA_GEOTIFF_LABELS_H
#define TA_GEOTIFF_LABELS_H

#include "geotiff/header.h"

/* metadata.c */

/* Replaces one of the same name. Ignores statistics, and other items that describe only this file. */
ta_status ta_add_band_item(ta_header *header, int band, ta_band_item item, ta_error *err);
/* Whether the first three bands are red, green and blue. */
bool ta_starts_with_rgb(const ta_band_info *bands, int band_count);

/* TIFF has palettes only for one band of unsigned cells. */
static inline bool ta_tag_holds_palette(int band_count, ta_storage stored)
{
    return band_count == 1 && (stored == TA_UINT8 || stored == TA_UINT16);
}

/* aux_labels.c */

/* The items, categories, palette and attribute table in a PAMRasterBand element. */
ta_status ta_read_aux_labels(ta_header *header, int band, const ta_xml *element, ta_error *err);
/* Appends a band's categories, palette and attribute table, as that element and a VRT's band have them. */
ta_status ta_format_classes(const ta_band_info *band, bool with_palette, ta_text *out, ta_error *err);
/* The text of an .aux.xml file with what tags cannot hold. It stays empty if there is nothing of the kind. */
ta_status ta_format_aux_xml(const ta_band_info *bands, int band_count, ta_storage stored, ta_text *out,
                            ta_error *err);

/* sidecars.c */

/* Applies the .vat.dbf file and the file of RPCs, if they are beside the TIFF at `path`. */
ta_status ta_read_label_files(ta_header *header, const char *path, ta_error *err);
/* For a.tif: a.RPB or a_RPC.TXT, which outrank the tag. `found` has room for PATH_MAX bytes. */
bool ta_find_rpc_file(const ta_flow *flow, const char *path, char *found);

/* vat.c */

/* The first band's attribute table, from the dBase file that ArcGIS keeps. */
ta_status ta_read_vat(ta_header *header, const char *bytes, size_t length, ta_error *err);

/* rpc.c */

ta_status ta_read_rpc_tag(ta_header *header, ta_tiff *tiff, ta_error *err);
/* From the items of an .aux.xml file's RPC domain. */
ta_status ta_read_rpc_items(ta_header *header, const ta_xml *list, ta_error *err);
/* From the text of an .RPB or _RPC.TXT file. */
ta_status ta_read_rpc_text(ta_header *header, const char *text, ta_error *err);
/* Accepts NULL. */
ta_status ta_write_rpc_tag(ta_tiff *tiff, const ta_rpc *rpc, ta_error *err);

#endif
