/*
 * Scenes that a step computes together, though they are read one by one. A task keeps such a batch for its
 * next reads. A tracer keeps a like record, so that it names a batch's blocks only when a read would meet
 * them.
 */
#ifndef TA_LAYER_BATCHES_H
#define TA_LAYER_BATCHES_H

#include <tilealg/layer.h>

enum { TA_MOST_BATCHES = 8 };

/* Each has its own tile, since malloc would hand one for them all back to the system after every window. */
typedef struct {
    ta_tile *tile;
    ta_counts counts;
} ta_batched_scene;

typedef struct {
    const ta_layer *step; /* NULL in a free place */
    ta_window window;
    int first, count;         /* of scenes */
    bool is_used_up;          /* its last scene has been read */
    ta_batched_scene *scenes; /* in a task */
    size_t bytes;             /* in a tracer: what it takes to compute */
} ta_scene_batch;

/* Start it zeroed. */
typedef struct {
    ta_scene_batch kept[TA_MOST_BATCHES];
} ta_scene_batches;

/* Notes a read of a scene, and gives its batch. If none is kept, it drops those that have served, for NULL.
 */
const ta_scene_batch *ta_find_batch(ta_scene_batches *batches, const ta_layer *step, ta_window window,
                                    int scene);
/* Takes over a batch that was computed for a read of `scene`. */
const ta_scene_batch *ta_keep_batch(ta_scene_batches *batches, ta_scene_batch batch, int scene);
void ta_drop_batch(ta_scene_batch *batch);
void ta_drop_batches(ta_scene_batches *batches);

#endif
