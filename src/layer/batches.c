#include "layer/batches.h"

#include <stdlib.h>
#include <string.h>

void ta_drop_batch(ta_scene_batch *batch)
{
    for (int i = 0; batch->scenes && i < batch->count; i++)
        ta_tile_release(batch->scenes[i].tile);
    free(batch->scenes);
    *batch = (ta_scene_batch){0};
}

void ta_drop_batches(ta_scene_batches *batches)
{
    for (int i = 0; i < TA_MOST_BATCHES; i++)
        ta_drop_batch(&batches->kept[i]);
}

static const ta_scene_batch *note_read(ta_scene_batch *batch, int scene)
{
    batch->is_used_up = scene == batch->first + batch->count - 1;
    return batch;
}

const ta_scene_batch *ta_find_batch(ta_scene_batches *batches, const ta_layer *step, ta_window window,
                                    int scene)
{
    ta_scene_batch *const end = batches->kept + TA_MOST_BATCHES;
    for (ta_scene_batch *batch = batches->kept; batch < end; batch++)
        if (batch->step == step && memcmp(&batch->window, &window, sizeof window) == 0 &&
            scene >= batch->first && scene < batch->first + batch->count)
            return note_read(batch, scene);
    for (ta_scene_batch *batch = batches->kept; batch < end; batch++)
        if (batch->step == step || batch->is_used_up)
            ta_drop_batch(batch);
    return NULL;
}

const ta_scene_batch *ta_keep_batch(ta_scene_batches *batches, ta_scene_batch batch, int scene)
{
    ta_scene_batch *place = batches->kept;
    while (place->step && place < batches->kept + TA_MOST_BATCHES - 1)
        place++;
    ta_drop_batch(place);
    *place = batch;
    return note_read(place, scene);
}
