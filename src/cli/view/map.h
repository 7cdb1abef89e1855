/* A map: the call's inputs under one formula and mask. Once built it never changes, and any thread may read
 * it. */
#ifndef VIEW_MAP_H
#define VIEW_MAP_H

#include "cli/composite.h"

typedef enum { VIEW_RESULT, VIEW_PERIOD, VIEW_SCENE } view_frame_kind;

/* One picture among those that the page steps through. */
typedef struct {
    view_frame_kind kind;
    const char *label;
    const ta_layer *layer;
    int scene; /* in that */
    ta_date date;
} view_frame;

typedef struct {
    kit_job *job;    /* the call with this formula and mask. Its flow has the layers */
    uint64_t number; /* 0 for the command line's own map, and never the same for two */
    const char *formula, *mask;
    const char *file;   /* the one that the call gave in place of a formula, or NULL */
    bool is_plain_file; /* that file is shown as it is, and not as a formula would store it */
    view_frame *frames;
    int frame_count;
    ta_grid_options grid;
    cli_output output;
    double work;           /* as ta_expr_work() has it */
    const char **warnings; /* of an edit; those of the call go to standard error */
    int warning_count;

    /* As for calc. */
    ta_layer *calculated;
    const ta_expr *expr;
    const ta_inputs *inputs;

    /* Or else as for composite. */
    const ta_scene_list *list;
    const ta_series *series;
    cli_reduction reduction; /* it may have no reducer */
    ta_layer *scenes;
    bool is_dated; /* so `scenes` goes by day, and not by pass */
} view_map;

/* That of the call, in its flow. The job owns it. NULL on failure. */
view_map *view_first_map(kit_job *job);

/*
 * The same call with a formula and mask from outside, so within limits, in a scope. `mask` may be empty. It
 * is NULL after failing `asker`.
 */
view_map *view_edit_map(const view_map *first, const char *formula, const char *mask, uint64_t number,
                        kit_job *asker);
void view_free_edited_map(void *map);

/* By its label, or the first for NULL. NULL after failing `asker`. */
const view_frame *view_find_frame(const view_map *map, const char *label, kit_job *asker);
/* A layer of one scene. */
ta_layer *view_borrow_frame(ta_flow *scope, const view_frame *frame);
/* Whether a scene of the series is part of a frame of the kind VIEW_SCENE. */
bool view_frame_has(const view_map *map, const view_frame *frame, const ta_series_scene *scene);

/* Gives `job` copies of the call's operands and options, with room to set more. */
void view_copy_call(kit_job *job, const kit_job *call);
/* The option of that name among those of the job's command. */
const kit_option *view_option(const kit_job *job, const char *name);
/* In such a copy: replaces an option's values by one, or by none for NULL or "". */
void view_set_option(kit_job *job, const char *name, const char *value);

#endif
