/* What the page is told of the site, and of what it asks to see. */
#include <tilealg/remote.h>

#include "cli/view/site.h"
#include "cmdkit/options.h"

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static const char *title_of(const view_map *first, kit_job *job)
{
    if (!first->file)
        return NULL;
    return ta_is_url(first->file) ? kit_format(job, "%s", ta_url_shown(first->file).text) : first->file;
}

json_t *view_describe_site(const view_site *site, kit_job *job)
{
    json_t *ramps = json_array();
    for (int i = 0; ta_ramp_at(i); i++)
        json_array_append_new(ramps, json_string(ta_ramp_at(i)->name));
    const view_tiling *tiling = &site->tiling;
    const ta_bounds data = tiling->data;
    const ta_grid *grid = ta_layer_grid(site->first->frames->layer);
    /* clang-format off */
    return json_pack("{so so so sb s[ffff] si sf so so}",
                     "title", kit_json_text(job, title_of(site->first, job)),
                     "formula", kit_json_text(job, site->first->formula),
                     "mask", kit_json_text(job, site->first->mask),
                     "isMercator", tiling->is_mercator,
                     "bounds", data.x_min, data.y_min, data.x_max, data.y_max,
                     "cellZoom", tiling->cell_zoom,
                     "cellsAcross", grid->cols / (data.x_max - data.x_min),
                     "ramps", ramps,
                     "baseMap", kit_json_text(job, site->base_map));
    /* clang-format on */
}

static json_t *color_text(kit_job *job, ta_color color)
{
    return json_string(kit_format(job, "#%02x%02x%02x%02x", color.red, color.green, color.blue, color.alpha));
}

static json_t *describe_legend(kit_job *job, const ta_legend *legend)
{
    json_t *bar = json_array(), *entries = json_array();
    for (int i = 0; i < legend->bar_size; i++)
        json_array_append_new(bar, color_text(job, legend->bar[i]));
    for (int i = 0; i < legend->entry_count; i++) {
        const ta_legend_entry *entry = &legend->entries[i];
        json_array_append_new(entries, json_pack("{so so so so}", "label", kit_json_text(job, entry->label),
                                                 "value", number_or_null(entry->value), "position",
                                                 number_or_null(entry->position), "color",
                                                 color_text(job, entry->color)));
    }
    return json_pack("{so so so si}", "caption", kit_json_text(job, legend->caption), "bar", bar, "entries",
                     entries, "unlisted", legend->unlisted);
}

static json_t *describe_style(kit_job *job, const ta_style *style)
{
    json_t *ranges = json_array();
    for (int band = 0; band < style->band_count; band++)
        if (!isnan(style->ranges[band].min))
            json_array_append_new(ranges, json_pack("[oo]", number_or_null(style->ranges[band].min),
                                                    number_or_null(style->ranges[band].max)));
    /* clang-format off */
    return json_pack("{so so so sf so}",
                     "ramp", kit_json_text(job, style->ramp ? style->ramp->name : NULL),
                     "ranges", ranges,
                     "center", number_or_null(style->center),
                     "gamma", style->gamma,
                     "legend", describe_legend(job, style->legend));
    /* clang-format on */
}

static json_t *describe_frames(kit_job *job, const view_map *map)
{
    json_t *frames = json_array();
    for (int i = 0; i < map->frame_count; i++)
        json_array_append_new(frames, json_pack("{so sb}", "label", kit_json_text(job, map->frames[i].label),
                                                "isScene", map->frames[i].kind == VIEW_SCENE));
    return frames;
}

json_t *view_describe_sight(const view_sight *sight)
{
    kit_job *job = sight->job;
    const ta_style *style = view_style(sight);
    if (!style)
        return NULL;
    json_t *names = json_array(), *shown = json_array(), *warnings = json_array(), *given = json_object();
    for (int band = 0; band < ta_layer_band_count(sight->frame->layer); band++)
        json_array_append_new(names, kit_json_text(job, ta_layer_band(sight->frame->layer, band)->name));
    for (int i = 0; i < sight->band_count; i++)
        json_array_append_new(shown, json_integer(sight->bands[i] + 1));
    for (int i = 0; i < sight->map->warning_count; i++)
        json_array_append_new(warnings, kit_json_text(job, sight->map->warnings[i]));
    for (const char *const *name = (const char *[]){"ramp", "range", "center", "gamma", NULL}; *name; name++)
        json_object_set_new(given, *name, kit_json_text(job, kit_value(job, view_option(job, *name))));
    /* clang-format off */
    return json_pack("{so si so so so so so so}",
                     "frames", describe_frames(job, sight->map),
                     "frame", (int)(sight->frame - sight->map->frames),
                     "bandNames", names,
                     "bands", shown,
                     "given", given,
                     "style", describe_style(job, style),
                     "warnings", warnings,
                     "commands", kit_json_text(job, view_commands(sight, style)));
    /* clang-format on */
}
