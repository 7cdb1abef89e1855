#include "layer/islands.h"

/* Takes in each island that it overlaps, and one more if there is no room. */
static void add_island(ta_islands *islands, ta_window added)
{
    int i = 0;
    while (i < islands->count) {
        if (islands->count < TA_MOST_ISLANDS &&
            ta_window_is_empty(ta_window_intersect(added, islands->windows[i]))) {
            i++;
            continue;
        }
        added = ta_window_cover(added, islands->windows[i]);
        islands->windows[i] = islands->windows[--islands->count];
        i = 0; /* it has grown, and may now reach those that it missed */
    }
    islands->windows[islands->count++] = added;
}

ta_islands ta_find_islands(const ta_layer *layer, ta_window window)
{
    ta_islands islands = {.blank_cells = ta_window_cells(window)};
    for (int scene = ta_next_scene_under(layer, window, 0); scene < layer->scene_count;
         scene = ta_next_scene_under(layer, window, scene + 1)) {
        add_island(&islands, ta_scene_within(layer, scene, window));
        islands.scene_count++;
    }
    for (int i = 0; i < islands.count; i++)
        islands.blank_cells -= ta_window_cells(islands.windows[i]);
    return islands;
}
