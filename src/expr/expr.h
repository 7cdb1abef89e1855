/* A compiled formula, as layers see it. */
#ifndef TA_EXPR_EXPR_H
#define TA_EXPR_EXPR_H

#include <stdatomic.h>

#include <tilealg/expr.h>

#include "algebra/neighbourhood.h"
#include "expr/graph.h"

typedef struct {
    const char *name;
    int band_count;
    bool used;
    ta_storage *file_storages; /* of each band, where the caller described them */
} ta_expr_slot;

typedef struct {
    ta_focal_options options;
    ta_neighbourhood near;
} ta_expr_window;

/* Of a result that a formula gives band by band: which band, and of which inputs. Otherwise it has none. */
typedef struct {
    int band, input_count;
    const int *inputs, *firsts; /* each input counts from that band of its own */
    bool is_alone;              /* the formula has no other item, and gives this one no name */
} ta_expr_origin;

typedef struct ta_program ta_program;

struct ta_expr {
    atomic_size_t references;
    _Atomic(ta_program *) programs; /* the only part that changes: what running it has planned */
    ta_graph graph;
    ta_expr_slot *inputs;
    int input_count;
    bool *definitions_used;
    int definition_count;
    int *results; /* a node for each band */
    const char **names;
    ta_expr_origin *origins;
    int result_count;
    int *uses;               /* of each node; 0 if no result needs it */
    bool blank_gives_nodata; /* every result is NoData where every input is */
    bool has_mask;           /* the option, which is the outermost choice of every result */
    bool is_bandwise;
    ta_arena arena;

    ta_expr_window *windows;
    size_t window_capacity;
    int window_count;
    int reach;          /* how far round a cell the results read the inputs */
    int focal_count;    /* the focal nodes that they need, each of which holds a tile of doubles */
    size_t focal_bytes; /* the most scratch space of one of those */

    int *globals, global_count; /* the nodes of whole-raster values that are used, ascending */
    int passes;                 /* that they usually take */
};

enum { TA_MAX_GLOBALS = 4096 };

/* Fails unless a tile or layer of `band_count` bands, or 0 for NULL, suits an input that is used. */
ta_status ta_expr_check_input(const ta_expr *expr, int input, int band_count, ta_error *err);

/* The band node whose values `node` passes on, unless it makes them NoData; or -1. */
int ta_expr_copied_band(const ta_expr *expr, int node);

enum { TA_TIME_PARTS = 5 };
extern const char *const ta_time_names[TA_TIME_PARTS];
/* The first of those that the results need, or NULL. */
const char *ta_expr_time_used(const ta_expr *expr);

/* What a formula can see of a grid. A transform of all zeros is none. */
typedef struct {
    double transform[6];
    int cols, rows;
} ta_expr_grid;

/* Where a formula runs. */
typedef struct {
    /* An input's band under `window` and the formula's reach, up to the grid's edge; NULL if all is NoData.
     */
    const ta_band_memory *(*band)(const void *user, const ta_operation *band);
    const void *user;
    const ta_expr_grid *grid;
    ta_window window; /* on the grid */
    /* Optional: the storage that a band had before it was widened to gain a marker, or 0. */
    ta_storage (*file_storage)(const void *user, const ta_operation *band);
    size_t table_bytes; /* the most that the formula may keep in tables, for these types */
    bool passes_ends;   /* the bands hold the whole reach to left and right, even past the edges of a globe */
    const double *time; /* a number for each of ta_time_names, if the formula uses any */
    const double *globals; /* the value of each, if the nodes need it */
} ta_expr_place;

enum { TA_TABLE_BYTES = 2 << 20 }; /* four tables of doubles for 16-bit bands */

/* A tile with a band for each of `nodes`. The other rules are those of ta_expr_run(). */
ta_status ta_expr_evaluate(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                           ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err);

#endif
