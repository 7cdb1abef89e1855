/* The files that GDAL keeps beside a raster. An .aux.xml file outranks the tags, and they a world or .prj
 * file. */
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/labels.h"
#include "geotiff/limits.h"
#include "layer/coarsen.h"
#include "raster/archives.h"
#include "raster/inputs.h"

/* Contents */

ta_status ta_read_world_file(ta_header *header, const char *text, ta_error *err)
{
    double v[6];
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    for (int i = 0; i < 6; i++)
        if (!(text = ta_scan_number(text, &v[i])))
            return TA_FAIL(err, TA_ERR_FORMAT, "line %d is not a number, and a world file has six", i + 1);
    /* It locates the centre of the first cell. */
    const double transform[] = {v[4] - 0.5 * v[0] - 0.5 * v[2], v[0], v[2],
                                v[5] - 0.5 * v[1] - 0.5 * v[3], v[1], v[3]};
    return ta_set_transform(header, transform, err);
}

static ta_status read_geotransform(ta_header *header, const char *text, ta_error *err)
{
    double transform[6];
    char *end = (char *)text;
    for (int i = 0; i < 6; i++) {
        const char *start = end + strspn(end, " \t\r\n,");
        transform[i] = ta_strtod(start, &end);
        if (end == start)
            return TA_FAIL(err, TA_ERR_FORMAT, "its GeoTransform is not six numbers");
    }
    return ta_set_transform(header, transform, err);
}

static ta_status read_crs(ta_header *header, const char *text, ta_error *err)
{
    text = text ? text + strspn(text, " \t\r\n") : "";
    return *text ? ta_crs_parse(header->flow, text, &header->grid.crs, err) : TA_OK;
}

static ta_status read_control_points(ta_header *header, const ta_xml *list, ta_error *err)
{
    size_t count = 0;
    for (const ta_xml *point = ta_xml_child(list, "GCP"); point; point = ta_xml_next(point))
        count++;
    if (count == 0)
        return TA_OK;
    memset(header->grid.transform, 0, sizeof header->grid.transform);
    header->grid.crs = NULL;
    ta_control_point *points = ta_flow_alloc(header->flow, count, sizeof *points);
    TA_KEPT(points, err);
    header->grid.control_points = points;
    header->grid.control_point_count = (int)count;
    for (const ta_xml *point = ta_xml_child(list, "GCP"); point; point = ta_xml_next(point), points++) {
        static const char *const names[] = {"Pixel", "Line", "X", "Y", "Z"};
        double *const fields[] = {&points->col, &points->row, &points->x, &points->y, &points->z};
        for (size_t i = 0; i < TA_COUNT_OF(names); i++)
            if (ta_xml_attribute(point, names[i]))
                TA_TRY(ta_read_number(ta_xml_attribute(point, names[i]), "control point", fields[i], err));
    }
    return read_crs(header, ta_xml_attribute(list, "Projection"), err);
}

static ta_status read_items(ta_header *header, const ta_xml *list, ta_error *err)
{
    const char *domain = ta_xml_attribute(list, "domain");
    if (ta_same_word(domain, "RPC"))
        return ta_read_rpc_items(header, list, err);
    if (domain && *domain)
        return TA_OK;
    for (const ta_xml *item = ta_xml_child(list, "MDI"); item; item = ta_xml_next(item)) {
        if (!ta_xml_attribute(item, "key") || !ta_xml_text(item))
            continue;
        ta_metadata_item *kept = &header->items[header->item_count++];
        TA_KEPT(kept->name = ta_flow_copy_text(header->flow, ta_xml_attribute(item, "key")), err);
        TA_KEPT(kept->value = ta_flow_copy_text(header->flow, ta_xml_text(item)), err);
    }
    return TA_OK;
}

/* Where the decimal text is not exact, GDAL adds the double's bytes in hex, the least significant first. */
static ta_status read_nodata(ta_header *header, int band, const ta_xml *element, ta_error *err)
{
    const char *hex = ta_xml_attribute(element, "le_hex_equiv"), *text = ta_xml_text(element);
    ta_short_text exact;
    if (hex && strlen(hex) == 16 && strspn(hex, "0123456789abcdefABCDEF") == 16) {
        const uint64_t bits = __builtin_bswap64(strtoull(hex, NULL, 16));
        double value;
        memcpy(&value, &bits, sizeof value);
        exact = ta_double_text(value);
        text = exact.text;
    }
    if (text)
        TA_KEPT(header->nodata[band] = ta_flow_copy_text(header->flow, text), err);
    return TA_OK;
}

static ta_status read_band(ta_header *header, const ta_xml *element, ta_error *err)
{
    static const char *const roles[] = {"Scale", "Offset", "Description", "UnitType", "ColorInterp"};
    const char *number = ta_xml_attribute(element, "band");
    const long from_one = number ? strtol(number, NULL, 10) : 0;
    if (from_one < 1 || from_one > header->band_count)
        return TA_OK;
    const int band = (int)from_one - 1;
    for (size_t i = 0; i < TA_COUNT_OF(roles); i++)
        TA_TRY(ta_set_band_role(header, band, roles[i], ta_xml_text(ta_xml_child(element, roles[i])), err));
    TA_TRY(ta_read_aux_labels(header, band, element, err));
    return read_nodata(header, band, ta_xml_child(element, "NoDataValue"), err);
}

/* ArcGIS keeps a CRS, and its own kind of control points, in an element of its own. */
static ta_status read_arcgis_place(ta_header *header, const ta_xml *root, ta_error *err)
{
    const ta_xml *place = ta_xml_child(root, "GeodataXform");
    for (const ta_xml *list = ta_xml_child(root, "Metadata"); list && !place; list = ta_xml_next(list))
        place = ta_xml_child(list, "GeodataXform");
    if (!ta_xml_child(place, "SourceGCPs"))
        return read_crs(header, ta_xml_text(ta_xml_child(ta_xml_child(place, "SpatialReference"), "WKT")),
                        err);
    ta_flow_warn(
        header->flow,
        "the control points that ArcGIS keeps beside %s are not read: rectify it first, as with gdalwarp",
        header->name);
    return TA_OK;
}

static ta_status read_dataset(ta_header *header, const ta_xml *root, ta_error *err)
{
    const char *transform = ta_xml_text(ta_xml_child(root, "GeoTransform"));
    if (transform)
        TA_TRY(read_geotransform(header, transform, err));
    TA_TRY(read_crs(header, ta_xml_text(ta_xml_child(root, "SRS")), err));
    TA_TRY(read_arcgis_place(header, root, err));
    if (!transform)
        TA_TRY(read_control_points(header, ta_xml_child(root, "GCPList"), err));
    size_t count = 0;
    for (const ta_xml *list = ta_xml_child(root, "Metadata"); list; list = ta_xml_next(list))
        for (const ta_xml *item = ta_xml_child(list, "MDI"); item; item = ta_xml_next(item))
            count++;
    TA_TRY(ta_reserve_items(header, count, err));
    for (const ta_xml *list = ta_xml_child(root, "Metadata"); list; list = ta_xml_next(list))
        TA_TRY(read_items(header, list, err));
    for (const ta_xml *band = ta_xml_child(root, "PAMRasterBand"); band; band = ta_xml_next(band))
        TA_TRY(read_band(header, band, err));
    return TA_OK;
}

ta_status ta_read_aux_xml(ta_header *header, const char *text, size_t length, ta_error *err)
{
    if (length == 0)
        return TA_OK;
    ta_xml *root;
    TA_TRY(ta_xml_parse(text, length, &root, err));
    const ta_status status = read_dataset(header, root, err);
    ta_xml_free(root);
    return status;
}

/* Files */

static bool with_suffix(const char *path, const char *suffix, char *name)
{
    ta_format(name, PATH_MAX, "%s%s", path, suffix);
    return strlen(name) == strlen(path) + strlen(suffix);
}

bool ta_world_file_name(const char *path, int index, char *name)
{
    const char *base = strrchr(path, '/') ? strrchr(path, '/') : path, *dot = strrchr(base, '.');
    const size_t stem = dot ? (size_t)(dot - path) : strlen(path), extension = dot ? strlen(dot + 1) : 0;
    if (strlen(path) + 5 > PATH_MAX || (index / 2 < 2 && extension < 2))
        return false;
    if (index / 2 == 0)
        ta_format(name, PATH_MAX, "%.*s.%c%cw", (int)stem, path, path[stem + 1], path[stem + extension]);
    else
        ta_format(name, PATH_MAX, index / 2 == 1 ? "%.*sw" : "%.*s.wld", index / 2 == 1 ? INT_MAX : (int)stem,
                  path);
    const char from = index % 2 ? 'a' : 'A', to = index % 2 ? 'A' : 'a';
    for (char *at = name + stem; *at; at++)
        *at = (char)(*at >= from && *at < from + 26 ? *at - from + to : *at);
    return true;
}

ta_status ta_load_text(ta_flow *flow, const char *path, char **text, size_t *length, ta_error *err)
{
    ta_input *input;
    TA_TRY(ta_open_path(flow, path, &input, err));
    if (input->medium.size > TA_MAX_TEXT_BYTES)
        return TA_FAIL(err, TA_ERR_LIMIT, "it is larger than the limit of %s",
                       ta_bytes_text(TA_MAX_TEXT_BYTES).text);
    *length = (size_t)input->medium.size;
    if (!(*text = ta_alloc_zeroed(*length + 1, 1, err)))
        return TA_ERR_MEMORY;
    return ta_medium_read(&input->medium, 0, *text, *length, err);
}

/* ArcGIS's older kind is not WKT, and the cells can be read without it. */
static ta_status apply_prj_file(ta_header *header, const char *path, ta_error *err)
{
    static const char mention;
    char *text = NULL;
    size_t length;
    ta_status status = ta_load_text(header->flow, path, &text, &length, err);
    if (status == TA_OK && text)
        status = read_crs(header, text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), err);
    free(text);
    if (status == TA_ERR_MEMORY || status == TA_ERR_CANCELLED)
        return status;
    if (status != TA_OK)
        ta_flow_notice(header->flow, "%s is ignored: %s", path, err->message);
    else if (header->grid.crs && ta_is_first_mention(header->flow, &mention))
        ta_flow_notice(header->flow, "%s takes its CRS from %s", header->name, path);
    return TA_OK;
}

/* For a.tif: a.prj or a.tif.prj, in either case. */
static bool find_prj_file(const ta_flow *flow, const char *path, char *name)
{
    const char *dot = strrchr(path, '.');
    const int whole = (int)strlen(path), stem = dot && !strchr(dot, '/') ? (int)(dot - path) : whole;
    for (int i = 0; i < 4 && whole + 5 <= PATH_MAX; i++) {
        ta_format(name, PATH_MAX, "%.*s.%s", i < 2 ? stem : whole, path, i % 2 ? "PRJ" : "prj");
        if (ta_file_exists(flow, name))
            return true;
    }
    return false;
}

static ta_status apply_file(ta_header *header, const char *path, bool is_world_file, ta_error *err)
{
    char *text = NULL;
    size_t length = 0;
    ta_status status = ta_load_text(header->flow, path, &text, &length, err);
    if (status == TA_OK && text)
        status = is_world_file ? ta_read_world_file(header, text, err)
                               : ta_read_aux_xml(header, text, length, err);
    free(text);
    return ta_add_context(err, status, "its sidecar %s", path);
}

ta_status ta_read_sidecars(ta_header *header, const char *path, ta_error *err)
{
    char name[PATH_MAX];
    const ta_control_point *from_tags = header->grid.control_points;
    if (with_suffix(path, ".aux.xml", name) && ta_file_exists(header->flow, name))
        TA_TRY(apply_file(header, name, false, err));
    if (header->grid.control_points != from_tags)
        return TA_OK;
    for (int i = 0; i < TA_WORLD_FILE_NAMES && !ta_grid_has_transform(&header->grid); i++)
        if (ta_world_file_name(path, i, name) && ta_file_exists(header->flow, name))
            TA_TRY(apply_file(header, name, true, err));
    if (!header->grid.crs && ta_grid_has_transform(&header->grid) && find_prj_file(header->flow, path, name))
        return apply_prj_file(header, name, err);
    return TA_OK;
}

bool ta_find_rpc_file(const ta_flow *flow, const char *path, char *found)
{
    static const char *const endings[] = {".RPB", ".rpb", "_RPC.TXT", "_rpc.txt", "_RPC.txt"};
    const char *dot = strrchr(path, '.');
    const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    for (size_t i = 0; i < TA_COUNT_OF(endings) && stem + strlen(endings[i]) < PATH_MAX; i++) {
        ta_format(found, PATH_MAX, "%.*s%s", (int)stem, path, endings[i]);
        if (ta_file_exists(flow, found))
            return true;
    }
    return false;
}

/* These don't bear on the cells, so a fault in one is no reason to refuse the raster. */
static ta_status apply_label_file(ta_header *header, const char *path, bool is_table, ta_error *err)
{
    char *text = NULL;
    size_t length = 0;
    ta_status status = ta_load_text(header->flow, path, &text, &length, err);
    if (status == TA_OK && text)
        status = is_table ? ta_read_vat(header, text, length, err) : ta_read_rpc_text(header, text, err);
    free(text);
    if (status == TA_OK || status == TA_ERR_MEMORY || status == TA_ERR_CANCELLED)
        return status;
    ta_flow_notice(header->flow, "%s is ignored: %s", path, err->message);
    return TA_OK;
}

ta_status ta_read_label_files(ta_header *header, const char *path, ta_error *err)
{
    char name[PATH_MAX];
    if (!header->bands->attributes && header->band_count == 1 && with_suffix(path, ".vat.dbf", name) &&
        ta_file_exists(header->flow, name))
        TA_TRY(apply_label_file(header, name, true, err));
    return ta_find_rpc_file(header->flow, path, name) ? apply_label_file(header, name, false, err) : TA_OK;
}

bool ta_find_mask_file(const ta_flow *flow, const char *path, char *found)
{
    return (with_suffix(path, ".msk", found) && ta_file_exists(flow, found)) ||
           (with_suffix(path, ".MSK", found) && ta_file_exists(flow, found));
}

bool ta_find_overview_file(const ta_flow *flow, const char *path, char *found)
{
    return (with_suffix(path, ".ovr", found) && ta_file_exists(flow, found)) ||
           (with_suffix(path, ".OVR", found) && ta_file_exists(flow, found));
}
