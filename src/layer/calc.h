/* A formula over layers, in two steps, so that many scenes can agree on a grid in between. */
#ifndef TA_LAYER_CALC_H
#define TA_LAYER_CALC_H

#include <tilealg/composite.h>

#include "expr/expr.h"
#include "layer/layer.h"

typedef struct ta_globals ta_globals;

typedef struct {
    const ta_expr *expr;
    ta_layer **layers; /* of the inputs that it uses, with only the bands that it uses; or of all, if none */
    int *inputs;       /* the formula's input behind each */
    int count;
    int **places; /* for each input and band, where it is among all the bands of `layers` */
    const ta_output *output;
    ta_expr_grid grid;
    const ta_band_info *bands; /* by their places */
    size_t table_bytes;        /* see ta_expr_place */
    bool resamples;
    const int *results; /* the node of each band of `output` */
    int *kept;          /* once bands are selected: the places that its input still has, ascending */
    int kept_count;
    ta_layer *const *given; /* for each of the formula's inputs; valid until its layer is made */
    double days;            /* of its one scene, as from ta_layer_days(); NaN for those of its inputs */
    double (*times)[TA_TIME_PARTS]; /* of each scene, if the formula uses them */
    ta_globals *globals;            /* NULL unless its step must have them found */
    const double *global_values;    /* scene by scene */
    bool is_scene;                  /* one of many */
    const ta_features *clip;        /* or NULL */
    ta_window within; /* with a clip: its result's cells in `grid`, which has a margin for focal functions */
} ta_calculation;

/* NULL after failing the flow, and if it had failed. */
ta_calculation *ta_calculation_new(const ta_expr *expr, ta_layer *const *layers);
/* The one of `layers` that a band node reads, and which band of it. */
ta_layer *ta_calculation_input(const ta_calculation *calc, int node, int *band);
/* With `tell`, scaling and regridding go to the flow's `notice` function. */
ta_layer *ta_calculation_layer(ta_calculation *calc, const ta_grid *grid, const ta_grid_options *regridding,
                               ta_cell_type type, const ta_kernel_options *options, bool tell);

/* NULL unless the layer is a formula's step. */
const ta_calculation *ta_calculation_of(const ta_layer *layer);
/* Some nodes as float64, over `stack`, which is its step's input. Any globals in them are found already. */
ta_layer *ta_layer_of_nodes(const ta_calculation *whole, ta_layer *stack, const int *nodes, int count);

/*
 * Its first step, in masking.c. Where cells are about to be mixed, it changes `calc` to one whose
 * inputs are masked already. False after failing the flow.
 */
bool ta_prepare_resampling(ta_calculation *calc, const ta_grid *grid, const ta_grid_options *options);

/* One band that is stored so is nearly always classes or a mask, whose average means nothing. */
static inline bool ta_stores_plain_bytes(const ta_output *output)
{
    return ta_storage_size(output->type.storage) == 1 && output->options.pack.scale == 0;
}

/* Gives the formula's step its bands. Accepts NULL. In calc_labels.c. */
ta_layer *ta_label_results(ta_layer *layer, const ta_calculation *calc);

/* Makes an alpha band that is only passed on NoData where the colours are, so that they move as one. */
void ta_look_through_alpha(ta_calculation *calc);

/* Acts on `choose_nodata`, for formulas that are copied or mosaicked onto `grid`. In picture_nodata.c. */
void ta_choose_nodata(ta_calculation *const *calcs, int count, const ta_grid *grid, bool is_clipped,
                      ta_cell_type *type, ta_kernel_options *storing);

/* The notice that values are scaled as they load, if they are. `remark` ends it. */
void ta_tell_of_scaling(const ta_flow *flow, const char *name, ta_scaling scaling, const char *remark);

/*
 * ta_layer_calc_scenes(), but where the formulas only pass on narrow bands that are alike, the result has
 * their type and scaling. `reduced`, which is how a composite will store them, goes through
 * ta_choose_nodata(); without it, all keep `type`. `times` are as in ta_layer, and the flow must own them.
 */
ta_layer *ta_layer_calc_or_copy_scenes(const ta_scene_formula *scenes, const double *times, int count,
                                       const ta_grid_options *grid, ta_cell_type type, ta_output *reduced);

/* False after failing the flow, if a scene has no date. */
bool ta_layer_require_dates(const ta_layer *layer);

typedef struct {
    int day, scene;
} ta_dated_scene;

/* The scenes, which all have dates, by the first day of their period and then in order. The flow owns them.
 */
ta_dated_scene *ta_scenes_by_date(const ta_layer *layer, ta_period period);

#endif
