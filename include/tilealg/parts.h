/*
 * A raster as a folder of COGs and a VRT, which a later run completes or brings up to date. docs/parts.md
 * says when a part is kept. The rules for building, errors, ownership and threads are those of flow.h.
 * Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_PARTS_H
#define TILEALG_PARTS_H

#include <tilealg/catalog.h>

TA_BEGIN_DECLS

#define TA_MIN_PART_SIDE 16
#define TA_MAX_PART_SIDE 131072
#define TA_MAX_PARTS 1000000 /* over one grid, whether they are written or not */

typedef struct ta_parts_options {
    size_t size;
    int side; /* of a part, in cells; default 8192 */
    /**
     * Text that stands for the computation. The library follows the input files, formulas, polygons, samples
     * and the program's own code. Put here all else that decides a cell: the arguments that set a step's
     * options, and whatever your callbacks read. Only a digest of it is stored. With NULL no part is ever
     * kept, and those of any earlier run count as another job's.
     */
    const char *job;
    bool overwrite; /* replace another job's parts, and any file that has the VRT's name */
    /** Parts are always COGs, so `cog` and `keep_existing` are ignored. The metadata goes in the VRT. */
    const ta_geotiff_write_options *format;
    bool dry_run; /* count the parts at once, and add no sink */
} ta_parts_options;

/** The flow owns it. It may gain fields at its end. */
typedef struct ta_parts_report {
    int parts;         /* that the result has */
    int written, kept; /* of those */
    int removed;       /* of an earlier result, which this one lacks */
} ta_parts_report;

/**
 * Has the next ta_flow_run() write a layer of one scene as `path`, which is NAME.vrt, and the folder NAME.
 * Each part appears as soon as it is complete, whatever becomes of the run, and the VRT last. A part that
 * still holds is not computed. The report is filled in when this sink has succeeded. NULL on failure.
 */
TA_API const ta_parts_report *ta_parts_write(ta_layer *layer, const char *path,
                                             const ta_parts_options *options);

/**
 * Builds the result of some scenes, as ta_series_composite() does. It gives NULL after failing their flow.
 */
typedef ta_layer *ta_series_result_fn(const ta_series *series, void *user);

/**
 * The same for more scenes than can be open at once, from a plan that has a grid. Only one scene is opened
 * now, and none in a dry run. `result` is called for it, and then by the run for those under a few parts at a
 * time. A cell's result must depend only on the scenes over it, and the bands' types and scaling on none.
 */
TA_API const ta_parts_report *ta_parts_write_plan(const ta_scene_plan *plan, ta_series_result_fn *result,
                                                  void *user, const char *path,
                                                  const ta_parts_options *options);

/**
 * For `lattice` in ta_grid_options: the grid of a part that `job` has left beside `path`. NULL, with no
 * failure, if there is none.
 */
TA_API const ta_grid *ta_parts_lattice(ta_flow *flow, const char *path, const char *job);

TA_END_DECLS
#endif
