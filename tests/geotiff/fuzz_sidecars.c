/* Any text is applied or refused with a message: as an .aux.xml file, a world file, RPCs, a dBase table and a
 * NoData tag. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "geotiff/labels.h"

static void check(ta_status status, const ta_error *err)
{
    if (status != TA_OK && (err->status != status || !err->message[0]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_error err = {0};
    ta_header header = {
        .name = "a.tif", .band_count = 2, .bands = (ta_band_info[2]){0}, .nodata = (const char *[2]){0}};
    if (ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 24), &header.flow, &err))
        abort();
    char *text = calloc(size + 1, 1);
    memcpy(text, data, size);
    check(ta_read_aux_xml(&header, text, size, &err), &err);
    check(ta_read_world_file(&header, text, &err), &err);
    check(ta_read_rpc_text(&header, text, &err), &err);
    check(ta_read_vat(&header, text, size, &err), &err);
    ta_text written = {0};
    check(ta_format_aux_xml(header.bands, 2, TA_INT16, &written, &err), &err);
    free(written.text);
    for (int i = 0; i < 6; i++)
        if (!isfinite(header.grid.transform[i]))
            abort();
    ta_cell_type type;
    for (ta_storage storage = TA_INT8; storage <= TA_FLOAT64; storage++)
        check(ta_parse_nodata(header.nodata[0] ? header.nodata[0] : text, storage, &type, &err), &err);

    /* Whatever is escaped comes back. */
    ta_text escaped = {0};
    if (ta_xml_escape(&escaped, text, 1, &err) == TA_OK && escaped.text) {
        ta_xml_unescape(escaped.text);
        if (strcmp(escaped.text, text) != 0)
            abort();
    }
    free(escaped.text);
    free(text);
    ta_flow_free(header.flow);
    return 0;
}
