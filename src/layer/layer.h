/*
 * How layers are made. A layer is a node that can compute any window of any of its scenes from its inputs.
 * Windows, not fixed tiles, are what let steps crop, resample and read neighbours without a shuffle. Keys
 * come in at the sink, which makes a flow partition of each.
 */
#ifndef TA_LAYER_LAYER_H
#define TA_LAYER_LAYER_H

#include <tilealg/date.h>
#include <tilealg/layer.h>

#include "flow/flow.h"
#include "layer/footprint.h"
#include "tile/tile.h"

enum { TA_DEFAULT_TILE_SIZE = 512 };

typedef struct ta_coarsening ta_coarsening;
typedef struct ta_facts ta_facts;

/* A step that is used twice is computed twice, so steps that reuse each other multiply the work. */
enum { TA_MAX_PATHS = 1 << 22 };
enum { TA_WIDEST_STRIPE = 12288 }; /* cells; see route.h */

typedef struct {
    /*
     * Puts a tile of the window's size, with the layer's types and scaling, in `*out`, or leaves NULL for
     * no tile. The window is inside the grid. Called on several threads at once, through ta_layer_read().
     */
    ta_status (*read)(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err);

    /* The rest are optional. */

    /* The window of its inputs that a read needs. Default: the same. */
    ta_window (*input_window)(const ta_layer *layer, ta_window window);
    /*
     * Traces each read that `read` would make, and returns the bytes that it holds beside the tile that it
     * gives. Default: ta_trace_inputs().
     */
    size_t (*trace)(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer);
    /* If it can tell at once that a read would give only NoData: counts those cells as stored, and says so.
     */
    bool (*skip_blank)(const ta_layer *layer, ta_window window);
    /* Only one input's tiles are held at a time. */
    bool inputs_take_turns;
    /* Its tiles are views of its inputs' tiles, and take no memory of their own. */
    bool shares_tiles;
    /* It tells a missing tile from one of NoData, so no window that it reads may lie across the edge of a
     * gap. */
    bool sees_gaps;
    /* Its cells are not those of its inputs, whose gaps it fills with NoData. */
    bool hides_gaps;
    /* A layer of these bands that costs less than reading all of them. The bands have been checked. */
    ta_layer *(*select_bands)(ta_layer *layer, const int *bands, int count);
    /* How many bands to compute at a time, for a sink that asks for `wanted`. See ta_layer_band_groups(). */
    int (*group_size)(const ta_layer *layer, int wanted);
    /* A new layer that reads overviews, or else `layer`. See coarsen.h. */
    ta_layer *(*coarsened)(ta_layer *layer, ta_coarsening wanted);
    /* What its cells depend on beside its inputs. See facts.h. A source without it may always have changed.
     */
    void (*identify)(const ta_layer *layer, ta_window window, ta_facts *facts);
} ta_layer_ops;

struct ta_layer {
    ta_flow *flow;
    const ta_layer_ops *ops;
    void *state;
    const char *origin; /* for messages: the file that it comes from, or NULL */
    ta_layer **inputs;
    int input_count, depth;
    int earlier_passes;  /* that whole-raster values take, here and upstream: see globals.h */
    size_t paths;        /* from here to sources */
    size_t source_bytes; /* in a step: of one cell of one scene in those sources */

    ta_grid grid;
    ta_band_info *bands; /* with the scaling resolved */
    int band_count, scene_count, tile_size;
    int scenes_at_once;             /* if scenes are computed in batches, the size of those; or 0 */
    const ta_date *dates;           /* of each scene, or NULL */
    const double *times;            /* with `dates`: seconds from midnight UTC, or NULL for all 0 */
    ta_window extent;               /* the cells outside it have no tiles */
    bool has_gaps;                  /* keys were filtered out, here or upstream on the same cells */
    bool has_wide_blocks;           /* a source stores strips that are wider than a stripe */
    bool counts;                    /* each read of this step adds to a caller's ta_counts */
    bool is_computed;               /* a formula made some band, which is then no band of a source */
    bool lost_rpc;                  /* a source has RPCs that don't hold here */
    const ta_transport *transport;  /* NULL unless a source is remote */
    const ta_rpc *rpc;              /* or NULL */
    const ta_layer_plan *plan;      /* of its latest sink, or NULL */
    const struct ta_output *output; /* how this step stores what it computes, or NULL */
};

/* These return NULL or false after failing the flow. */

/* The one flow of `layers`. NULL, with no failure, if its building has failed or all are NULL. */
ta_flow *ta_layers_flow(ta_layer *const *layers, int count);
/* A source of one scene over the whole grid, in tiles of the default size. It copies `grid`. */
ta_layer *ta_layer_new_source(ta_flow *flow, const ta_layer_ops *ops, void *state, const ta_grid *grid);
/*
 * A step with the metadata of its first input, the largest tile size, and an extent that covers all. Its
 * state is a copy of `state`, or zeroed if that is NULL.
 */
ta_layer *ta_layer_new_step(ta_layer *const *inputs, int count, const ta_layer_ops *ops, const void *state,
                            size_t state_size);
/*
 * A step that calls `fn` on each tile, with the input's bands until they are set. With `fills_gaps` it covers
 * the whole grid, and `fn` gets a NULL tile where the input has none.
 */
ta_layer *ta_layer_new_map(ta_layer *input, ta_layer_map_fn *fn, void *user, bool fills_gaps);
/* An input, to build on. Those of a borrowed layer belong to another flow, which must not change. */
ta_layer *ta_layer_input(const ta_layer *layer, int input);
/* A step from all the scenes of `input` to one, which has no date. */
ta_layer *ta_layer_new_reduction(ta_layer *input, const ta_layer_ops *ops, const void *state,
                                 size_t state_size);
/* The `user` of a map that was made with `fn`. NULL for any other layer. */
void *ta_layer_map_user(const ta_layer *layer, ta_layer_map_fn *fn);
/* Checks and copies `grid`, and makes all of it the extent. */
bool ta_layer_set_grid(ta_layer *layer, const ta_grid *grid);
/* The same into `copy`. */
bool ta_flow_read_grid(ta_flow *flow, const ta_grid *grid, ta_grid *copy);
/* Gives it `count` zeroed bands, for the builder to fill in. */
bool ta_layer_alloc_bands(ta_layer *layer, int count);
/* Checks and copies one of those. Items, categories and a table that it already has are shared. */
bool ta_layer_set_band(ta_layer *layer, int band, const ta_band_info *info);
/* Checks and copies `bands`, with their text and palettes. */
bool ta_layer_set_bands(ta_layer *layer, const ta_band_info *const *bands, int count);
/* The same from an array that the library made. */
bool ta_layer_set_band_array(ta_layer *layer, const ta_band_info *bands, int count);
/* The layer with its raw integer bands in the next wider type, which has room for a marker. */
ta_layer *ta_layer_with_markers(ta_layer *layer);
/* Gives a new step a copy of the operations that it shares with others, to change. NULL for NULL. */
ta_layer_ops *ta_layer_own_ops(ta_layer *step);

/* For sinks that take one scene. `sink` is a verb for the message, such as "write". */
bool ta_layer_require_one_scene(const ta_layer *layer, const char *sink);

/* How a step that runs a kernel stores its results. */
typedef struct ta_output {
    int band_count;
    ta_cell_type type;
    ta_kernel_options options;
    ta_flow *flow;
    struct ta_rounding **rounding; /* of each band, or NULL: see rounding.h */
} ta_output;

ta_output *ta_output_new(ta_flow *flow, int band_count, ta_cell_type type, const ta_kernel_options *options);
/* Notes that a new step, which may be NULL, stores so. */
ta_layer *ta_layer_storing(ta_layer *step, const ta_output *output);
/* A copy for some of its bands. */
ta_output *ta_output_select(ta_flow *flow, const ta_output *whole, const int *bands, int count);
/* A tile of NoData or the fill value, counted like any other result. */
ta_status ta_output_nodata(const ta_output *output, ta_window window, ta_tile **out, ta_error *err);
/* The label of a band whose values are copied to `output`. */
ta_band_info ta_band_converted(const ta_band_info *band, const ta_output *output);

static inline const char *ta_layer_origin(const ta_layer *layer)
{
    return layer->origin ? layer->origin : "a layer";
}

/* Reads `place->window`, and checks the tile against the layer's metadata. `*out` is NULL for no tile. */
ta_status ta_layer_read(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err);
/* A writable tile with the layer's bands, and cells unset. */
ta_status ta_layer_alloc_tile(const ta_layer *layer, int cols, int rows, ta_tile **out, ta_error *err);
/* A writable tile of NoData with the layer's bands. Fails with TA_ERR_NODATA if one cannot hold it. */
ta_status ta_layer_empty_tile(const ta_layer *layer, int cols, int rows, ta_tile **out, ta_error *err);

/* The tile under `place->window`, with NoData wherever `input` has none or the cell is outside `keep`. */
ta_status ta_layer_read_within(const ta_layer *input, const ta_place *place, ta_window keep, ta_tile **out,
                               ta_error *err);
/* Fails unless `tile` has the window's size, and the layer's types and scaling. `subject` is as "a step
 * gave". */
ta_status ta_layer_check_tile(const ta_layer *layer, const ta_tile *tile, ta_window window,
                              const char *subject, ta_error *err);
/* Looks through unions for the layer that has `*scene`, which becomes its number there. */
ta_layer *ta_layer_holding_scene(const ta_layer *layer, int *scene);
static inline ta_window ta_layer_scene_extent(const ta_layer *layer, int scene)
{
    return ta_layer_holding_scene(layer, &scene)->extent;
}
/* The first scene from `scene` on that may have cells in the window, or the count of scenes. */
int ta_next_scene_under(const ta_layer *layer, ta_window window, int scene);
/* The bytes that one cell takes in all bands. */
size_t ta_layer_cell_bytes(const ta_layer *layer);

static inline ta_window ta_grid_window(const ta_grid *grid)
{
    return (ta_window){0, 0, grid->cols, grid->rows};
}

static inline ta_window ta_window_on_inputs(const ta_layer *layer, ta_window window)
{
    return layer->ops->input_window ? layer->ops->input_window(layer, window) : window;
}

/* If a read of the window must be made in two, so that neither lies across the edge of a gap, gives both. */
bool ta_split_at_gap(const ta_layer *layer, ta_window window, ta_window parts[2]);

/* The `task_bytes` of a traversal whose records are as large as its tiles. */
size_t ta_waiting_tile_bytes(const ta_layer *layer);

/* Called on a worker for each key and scene, to emit what the sink needs. `tile` is NULL for no tile. */
typedef ta_status ta_visit_fn(const ta_tile *tile, const ta_place *place, int part, void *user,
                              ta_error *err);

typedef struct {
    int tile_size;             /* of the windows visited; they cover the whole grid */
    const ta_value_type *type; /* of what `visit` emits, with ta_emit(place->task, ...) */
    size_t task_bytes;         /* what `visit` and the records that wait for the sink need, on each thread */
    bool grouped;              /* see ta_source */
    ta_visit_fn *visit;
    void *user;
    bool extent_only;      /* visit only the windows that meet the layer's extent */
    size_t grouped_prefix; /* see ta_source */
    size_t sink_bytes;     /* what the sink holds all the while */
    bool skips_blanks;     /* `visit` takes no tile and one of NoData alike, so the latter need not be made */
    bool sink_grows;       /* by an amount that only the run shows, so most of the limit is left to it */
    bool in_rows;          /* visit whole rows of windows, where the order would otherwise go by stripes */
    /* Optional: layers on the same grid to visit in its place, in turn at each window. The flow must own the
     * list. */
    ta_layer *const *parts;
    int part_count;
    /* Optional: a layer on the same grid, each of whose scenes `visit` reads under the window. */
    const ta_layer *also_read;
    const ta_layer *also_evaluated; /* optional: one whose whole-raster values `visit` needs */
    /* Optional: the windows to visit in place of the grid's, and the most of them in a row. */
    const ta_window *windows;
    size_t window_count;
    int windows_across;
} ta_traversal;

/* The one way from a layer to the executor: a collection with a partition for each window. */
ta_collection *ta_layer_traverse(ta_layer *layer, const ta_traversal *traversal);

#endif
