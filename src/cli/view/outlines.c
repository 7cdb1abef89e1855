/* The polygons of --zones and --clip, as rings of places for the page to draw. */
#include <stdlib.h>
#include <string.h>

#include "cli/view/site.h"
#include "cmdkit/options.h"
#include "frontend/viewing.h"

/* A page stays quick with about so many vertices. With more, those close together are left out. */
enum { AMPLE_VERTICES = 200000, MOST_VERTICES = 1000000 };

typedef struct {
    const view_tiling *tiling;
    double step; /* the least from one vertex to the next */
    json_t *rings;
    size_t vertex_count;
} tracing;

static void add_ring(const double *xy, size_t count, void *user)
{
    tracing *t = user;
    const ta_bounds data = t->tiling->data;
    json_t *ring = json_array();
    double last[2] = {INFINITY, INFINITY}, turns = 0;
    for (size_t i = 0; i < count && t->vertex_count <= MOST_VERTICES; i++) {
        double place[2];
        view_find_place(t->tiling, xy[2 * i], xy[2 * i + 1], place);
        if (i == 0 && t->tiling->is_mercator && data.x_max - data.x_min < 0.5)
            turns = rint((data.x_min + data.x_max) / 2 - place[0]);
        if (!isfinite(place[0] + place[1] + turns) || hypot(place[0] - last[0], place[1] - last[1]) < t->step)
            continue;
        json_array_append_new(ring, json_real(place[0] + turns));
        json_array_append_new(ring, json_real(place[1]));
        memcpy(last, place, sizeof last);
    }
    if (json_array_size(ring) > 2) {
        t->vertex_count += json_array_size(ring) / 2;
        json_array_append(t->rings, ring);
    }
    json_decref(ring);
}

static json_t *trace(const view_site *site, const ta_features *polygons)
{
    kit_job *job = site->first->job;
    const ta_features_info *info = ta_features_get_info(polygons);
    const double cell = ldexp(1.0 / VIEW_TILE_SIDE, -site->tiling.cell_zoom);
    tracing t = {&site->tiling, info && info->vertex_count > AMPLE_VERTICES ? cell : cell / 64,
                 .rings = json_array()};
    while (info && ta_features_outline(job->flow, polygons, site->tiling.world.crs, add_ring, &t) &&
           t.vertex_count > MOST_VERTICES) {
        json_array_clear(t.rings);
        t.vertex_count = 0;
        t.step *= 4;
    }
    return t.rings;
}

/* Coordinates with no CRS of their own are in the raster's, and not in that of the tiles. */
static const ta_features *read_polygons(const view_site *site, const char *source, const char *option)
{
    kit_job *job = site->first->job;
    const ta_crs *fallback = cli_input_crs(job, NULL);
    const ta_features_options wanted = {
        sizeof wanted, TA_GEOMETRY_POLYGONS, .crs = cli_crs_of_features(job, source, option),
        .fields = (const char *[]){NULL},
        .fallback_crs = fallback ? fallback : ta_layer_grid(site->first->frames->layer)->crs};
    return kit_ok(job) ? ta_features_open(job->flow, source, &wanted) : NULL;
}

ta_bytes view_outlines(const view_site *site, const char *zones)
{
    kit_job *job = site->first->job;
    const ta_features *clip = site->first->grid.clip;
    if (clip && !ta_features_bounding_grid(job->flow, clip))
        clip = read_polygons(site, kit_value(job, view_option(job, "clip")), "clip");
    json_t *of_clip = trace(site, clip),
           *of_zones = trace(site, zones ? read_polygons(site, zones, "zones") : NULL);
    json_t *all = json_pack("{so so}", "clip", of_clip, "zones", of_zones);
    char *text = json_dumps(all, JSON_COMPACT | JSON_REAL_PRECISION(11));
    json_decref(all);
    kit_own(job, text, free);
    if (!text)
        kit_fail(job, "out of memory");
    return (ta_bytes){text, text ? strlen(text) : 0};
}
