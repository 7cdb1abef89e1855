/* What the viewer serves. Once it is open, requests on any thread share it. */
#ifndef VIEW_SITE_H
#define VIEW_SITE_H

#include <stdatomic.h>

#include <tilealg/reader.h>
#include <tilealg/render.h>

#include "cli/view/http.h"
#include "cli/view/map.h"
#include "cli/view/shelf.h"
#include "cli/view/tiling.h"

typedef struct {
    const char *name, *type;
    ta_bytes bytes;
} view_file;

typedef struct {
    view_map *first;
    view_tiling tiling;
    ta_reader *reader;
    view_shelf *maps, *styles, *cells;
    atomic_uint_fast64_t edit_count;
    const char *base_map; /* the pattern of its tiles' URLs, or NULL */
    view_file leaflet[2];
    view_file outlines;
} view_site;

/* What one request asks to see. Its job has the call's options with its own colours, and a scope of the map.
 */
typedef struct {
    view_site *site;
    view_request *request;
    kit_job *job;
    const view_map *map;
    const view_frame *frame;
    int bands[3], band_count;
    ta_render_options colors;
} view_sight;

/* site.c */

/* Opens the call's inputs. `zones` and `base_map` may be NULL. The job owns the result, which is NULL on
 * failure. */
view_site *view_open_site(kit_job *job, const char *zones, const char *base_map);
/* Before the job's flow is freed, and once no request is in hand. Accepts NULL. */
void view_close_site(view_site *site);
/* A view_answer_fn, whose `user` is the site. */
void view_answer(view_request *request, void *user);

/* sight.c. Failures stay in the request's job. */

/* At the start: refuses colours that the first frame cannot have. */
void view_check_colors(kit_job *job, const view_map *first);
bool view_read_sight(view_site *site, view_request *request, view_sight *out);
/* The cells of a layer in the sight's scope, which the job releases; or NULL. */
const ta_tile *view_read(const view_sight *sight, ta_layer *layer, ta_window window);
/* NULL on failure. It lasts as long as the job. */
const ta_style *view_style(const view_sight *sight);
void view_answer_tile(const view_sight *sight, int zoom, int col, int row);

/* The parts of the page's answers, in description.c, commands.c and cell.c. They may be NULL on failure. */

json_t *view_describe_site(const view_site *site, kit_job *job);
json_t *view_describe_sight(const view_sight *sight);
/* Lines for a shell, or NULL if no command can write it. The job owns them. */
const char *view_commands(const view_sight *sight, const ta_style *style);
/* `place` is as in tiling.h. */
json_t *view_describe_cell(const view_sight *sight, const double place[2]);

/* outlines.c: JSON of the rings of --clip and of `zones`, which may be NULL. The first map's job owns it. */
ta_bytes view_outlines(const view_site *site, const char *zones);

/* The files of page/, up to one with no name. The build writes this. */
extern const view_file view_page_files[];

#endif
