#include "raster/headers.h"

#include "base/memory.h"
#include "flow/flow.h"
#include "io/header_buffer.h"
#include "raster/jpeg2000.h"
#include "raster/network.h"

static ta_status read_if_kept(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const ta_span span = {offset, count};
    if (ta_remote_bytes_to_fetch(object, span) == 0)
        return ta_remote_read_header(object, span, buffer, (ta_cancel){0}, err);
    ta_remote_start_header(object, span);
    return ta_fail_cancelled(err);
}

/* Describes it, for nobody, up to the first bytes that it lacks. Those are then on their way. */
static void rehearse(const ta_flow *flow, ta_input *input, const void *user)
{
    const ta_formats *formats = user;
    ta_error ignored;
    ta_flow *scope;
    if (ta_flow_new_scope(flow, NULL, &scope, &ignored) != TA_OK)
        return;
    const ta_medium kept = {.read = read_if_kept, .object = input, .size = input->medium.size};
    ta_header_buffer buffer;
    ta_header_buffer_init(&buffer, &kept);
    unsigned char start[TA_SIGNATURE_BYTES] = {0};
    if (ta_medium_read(&buffer.medium, 0, start, (size_t)TA_MIN_OF(kept.size, sizeof start), &ignored) ==
        TA_OK)
        for (const ta_driver *const *driver = formats->drivers; *driver; driver++)
            if ((*driver)->decode_from && (*driver)->recognises(start))
                (void)(*driver)->describe(
                    &(ta_opening){.flow = scope, .input = input, .header = &buffer.medium},
                    &(ta_description){0}, &ignored);
    ta_header_buffer_release(&buffer);
    ta_jpeg2000_tiles tiles = {0};
    if (ta_flow_allows_plugin(flow))
        (void)ta_find_jpeg2000_tiles(&kept, &tiles, &ignored);
    free(tiles.spans);
    ta_flow_free(scope);
}

static ta_status read_header(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const ta_remote_header *header = object;
    const ta_span span = {offset, count};
    ta_network network = {0};
    TA_TRY(ta_flow_network(header->flow, header->input->name, &network, err));
    if (ta_remote_bytes_to_fetch(header->input, span) > 0)
        ta_advance_urls_ahead(header->flow, rehearse, header->formats);
    return ta_remote_read_header(header->input, span, buffer, network.cancel, err);
}

void ta_remote_header_init(ta_remote_header *header, ta_flow *flow, const ta_input *input,
                           const ta_formats *formats)
{
    *header = (ta_remote_header){
        {.read = read_header, .object = header, .size = input->medium.size}, flow, input, formats};
}
