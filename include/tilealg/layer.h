/*
 * Layers: rasters in a flow, as tiles keyed by their position on a grid, with metadata that every step
 * derives from its inputs. The rules for building, errors, ownership and threads are those of flow.h.
 *
 * A key may have no tile, which reads as NoData. It has several where the layer holds several scenes, as
 * after a union. Layers meet cell by cell, on one grid and with no shuffle: a worker takes one key
 * through every step, and holds only that key's tiles.
 */
#ifndef TILEALG_LAYER_H
#define TILEALG_LAYER_H

#include <tilealg/dataflow.h>
#include <tilealg/date.h>
#include <tilealg/grid.h>
#include <tilealg/kernel.h>

TA_BEGIN_DECLS

typedef struct ta_layer ta_layer;

/* Metadata. The flow owns what these return. For a NULL layer they give NULL or 0. */

/** Key (0, 0) is the tile at the top left. Tiles at the right and bottom edges are cut to the grid. */
typedef struct ta_tile_key {
    int col, row;
} ta_tile_key;

/** Inclusive. Empty if `max` is below `min`. */
typedef struct ta_key_bounds {
    ta_tile_key min, max;
} ta_key_bounds;

TA_API ta_flow *ta_layer_flow(const ta_layer *layer);
TA_API const ta_grid *ta_layer_grid(const ta_layer *layer);
TA_API int ta_layer_band_count(const ta_layer *layer);
/** NULL if there is no such band. */
TA_API const ta_band_info *ta_layer_band(const ta_layer *layer, int band);
/** NULL if it has none. They follow a crop, and are lost by resampling. */
TA_API const ta_rpc *ta_layer_rpc(const ta_layer *layer);
TA_API int ta_layer_scene_count(const ta_layer *layer);
/** Cells along a tile's side: 512, or more to suit a file's blocks. Layers that meet take the largest. */
TA_API int ta_layer_tile_size(const ta_layer *layer);
/** The keys that may have tiles. */
TA_API ta_key_bounds ta_layer_key_bounds(const ta_layer *layer);

/* Sources */

/**
 * What a callback is working on. The window is a key's tile, unless a later step or a sink needs other
 * cells, so a cell's result must not depend on the window that it is in. It may gain fields at its end.
 */
typedef struct ta_place {
    ta_task *task;
    ta_window window; /* on the layer's grid */
    int scene;
} ta_place;

/** Cuts a raster into a layer, with no copy. The flow keeps a reference. A NULL `grid` gives it no place. */
TA_API ta_layer *ta_layer_from_tile(ta_flow *flow, const ta_tile *raster, const ta_grid *grid);

/** Puts a tile of the window's size in `*out`, which the flow takes over, or leaves NULL for no tile. */
typedef ta_status ta_layer_source_fn(const ta_place *place, void *user, ta_tile **out, ta_error *err);

/** A layer whose tiles come from `fn`. Each is checked against `bands`. */
TA_API ta_layer *ta_layer_source(ta_flow *flow, const ta_grid *grid, const ta_band_info *const *bands,
                                 int band_count, ta_layer_source_fn *fn, void *user);

/**
 * A layer of a flow, for a scope within that flow to build on: see ta_flow_new_scope(). It reads no header
 * again and copies no cells.
 */
TA_API ta_layer *ta_layer_borrow(ta_flow *scope, const ta_layer *layer);

/* Steps */

/** Borrows `tile`, and puts a tile of its size in `*out`, which the flow takes over, or leaves NULL. */
typedef ta_status ta_layer_map_fn(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                                  ta_error *err);

/** `fn` of every tile, giving one band of `type`. A tile that is anything else fails the run. */
TA_API ta_layer *ta_layer_map(ta_layer *layer, ta_layer_map_fn *fn, void *user, ta_cell_type type);
/** The same for results of several bands, or with names or scaling. */
TA_API ta_layer *ta_layer_map_bands(ta_layer *layer, ta_layer_map_fn *fn, void *user,
                                    const ta_band_info *const *bands, int band_count);

/** ta_convert() of every tile. A fill value fills missing tiles too. `options.into` must be NULL. */
TA_API ta_layer *ta_layer_convert(ta_layer *layer, ta_cell_type type, const ta_kernel_options *options);

/** The listed bands in that order. A file's other bands are not decoded, where its layout allows. */
TA_API ta_layer *ta_layer_select_bands(ta_layer *layer, const int *bands, int count);
TA_API ta_layer *ta_layer_select_band(ta_layer *layer, int band);

/** Relabels one band: its marker, scaling, name and so on. The storage must stay the same. */
TA_API ta_layer *ta_layer_with_band(ta_layer *layer, int band, const ta_band_info *info);

/** The same cells with these RPCs, or with none for NULL. */
TA_API ta_layer *ta_layer_with_rpc(ta_layer *layer, const ta_rpc *rpc);

/** The same cells under keys of another size. */
TA_API ta_layer *ta_layer_with_tile_size(ta_layer *layer, int tile_size);

/** The cells under `window`, on a grid of their own. Only they are read. */
TA_API ta_layer *ta_layer_crop(ta_layer *layer, ta_window window);

/** The tiles within `bounds`, on the same grid. */
TA_API ta_layer *ta_layer_filter_keys(ta_layer *layer, ta_key_bounds bounds);

/**
 * All the bands of `layers` side by side. They must be on one grid, and have equally many scenes or a
 * single one, which then meets every scene.
 */
TA_API ta_layer *ta_layer_stack(ta_layer *const *layers, int count);

/**
 * A spatial join: ta_layer_stack() of two layers, at the keys where both have a tile (inner), `left` has one
 * (left), or either has (full). A side with no tile reads as NoData. It needs no shuffle.
 */
TA_API ta_layer *ta_layer_join(ta_layer *left, ta_layer *right, ta_join_kind kind);

/** All the scenes of `layers` in order. They must agree in grid, cell types and scaling. */
TA_API ta_layer *ta_layer_union(ta_layer *const *layers, int count);

/** Borrows both tiles, and puts one like them in `*out`, which the flow takes over. */
typedef ta_status ta_layer_reduce_fn(const ta_tile *so_far, const ta_tile *next, const ta_place *place,
                                     void *user, ta_tile **out, ta_error *err);

/** Folds each key's tiles in scene order, holding two at a time. A lone tile passes untouched. */
TA_API ta_layer *ta_layer_reduce_by_key(ta_layer *layer, ta_layer_reduce_fn *fn, void *user);

/* Sinks */

/**
 * Has the next ta_flow_run() put a layer of one scene together in `*out`, for you to release. It is NULL
 * until this sink has succeeded. The raster must fit in the flow's memory limit.
 */
TA_API void ta_layer_stitch(ta_layer *layer, ta_tile **out);

#define TA_TILE_KEY_SIZE 16 /* the first bytes of a tile record's key, which give its position */

/**
 * The layer's tiles as a collection, for flow.h and dataflow.h. A key is in space and time: the row, column,
 * scene and days since 1970, each as ta_key_put_int() makes it. ta_group_by_prefix() with TA_TILE_KEY_SIZE
 * brings a position's scenes together, with no shuffle.
 */
TA_API ta_collection *ta_layer_tiles(ta_layer *layer);

typedef struct ta_tile_layout {
    size_t size;
    const ta_grid *grid;
    int tile_size; /* default 512 */
    const ta_band_info *const *bands;
    int band_count;
    int scene_count;      /* default 1, in which case the keys' scenes are ignored */
    const ta_date *dates; /* optional: one for each scene */
} ta_tile_layout;

/**
 * The way back: a layer of tiles that are keyed so, or by position alone. Each is checked against `layout`.
 * This adds a sink that gathers them, within the memory limit, so the layer has cells for the sinks added
 * after it, and for readers once the flow has run.
 */
TA_API ta_layer *ta_layer_from_tiles(ta_collection *tiles, const ta_tile_layout *layout);

/** The position of a record from ta_layer_tiles(). Its `value.data` is a `const ta_tile *`. */
TA_API ta_tile_key ta_record_tile_key(const ta_record *record);
/** Its scene, or -1, and its date, or none. These also work inside a group of one position. */
TA_API int ta_record_scene(const ta_record *record);
TA_API ta_date ta_record_date(const ta_record *record);
/** The value type of tiles, and a tile as a value to emit. */
TA_API const ta_value_type *ta_tile_value_type(void);
TA_API ta_bytes ta_tile_value(const ta_tile *tile);

/** What running a layer will take, estimated from headers alone. */
typedef struct ta_layer_plan {
    size_t size;
    uint64_t tiles;
    int threads;    /* those that the memory limit allows */
    size_t memory;  /* bytes of tiles, buffers and cached blocks at the peak */
    double decodes; /* how often each input block is decoded: 1, or more if the memory limit is tight */
    uint64_t requests, bytes_to_fetch; /* for the blocks of remote inputs, if nothing is tried twice */
} ta_layer_plan;

/**
 * Set `out->size` first. If the layer has a sink, the plan includes the buffers of the latest one. Fails with
 * TA_ERR_LIMIT if even one thread would pass the memory limit.
 */
TA_CHECKED ta_status ta_layer_get_plan(const ta_layer *layer, ta_layer_plan *out, ta_error *err);

TA_END_DECLS
#endif
