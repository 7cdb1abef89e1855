/* Any text that a server sends is refused with a message, or gives sound scenes whose sources are all URLs.
 */
#include <stdlib.h>

#include "catalog/inputs.h"
#include "catalog/stac_reader.h"
#include "io/url.h"

static ta_status take(const json_t *json, bool is_alone, void *user, ta_error *err)
{
    ta_stac_item item = {user, json, .collection = "", .location = "http://127.0.0.1/a/b.json",
                         .is_alone = is_alone};
    return ta_stac_read_item(&item, false, err);
}

static bool is_sound(const ta_listed_scene *scene)
{
    bool sound = ta_date_is_valid(scene->entry.date) && scene->entry.time >= 0 && scene->entry.time < 86401;
    for (int i = 0; i < scene->asset_count; i++) {
        const ta_asset *asset = &scene->assets[i];
        sound = sound && ta_is_url(asset->source) && ta_url_split(asset->source).kind != TA_URL_OTHER &&
                ta_check_rescaling(asset->rescaling, NULL) == TA_OK;
        for (int k = 0; k < i; k++)
            sound = sound && strcmp(asset->name, scene->assets[k].name) != 0;
    }
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_flow *flow;
    FILE *file = fmemopen((void *)data, size, "r");
    if (!file || ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 26), &flow, NULL))
        abort();
    ta_stac_reader *reader = ta_stac_reader_new(flow);
    json_t *rest;
    ta_error err = {0};
    if (!reader || (ta_stac_parse(file, take, reader, &rest, &err) != TA_OK && !err.message[0]))
        abort();
    ta_stac_extent_may_match(reader, json_object_get(rest, "extent"));
    for (size_t i = 0; i < reader->count && ta_flow_ok(flow); i++)
        if (!is_sound(&reader->scenes[i].listed))
            abort();
    json_decref(rest);
    ta_stac_reader_free(reader);
    ta_flow_free(flow);
    fclose(file);
    return 0;
}
