/* A scene while it is being opened. */
#ifndef TA_CATALOG_SCENE_READER_H
#define TA_CATALOG_SCENE_READER_H

#include "catalog/scene.h"
#include "catalog/scene_files.h"
#include "layer/layer.h"

typedef struct {
    ta_layer *layer;
    const ta_layer *whole; /* its file */
    bool is_numbers;       /* and not floats that are scaled already */
    bool is_tagged;
    ta_offset_choice offset;
    const char *doubt;
} ta_open_band;

typedef struct {
    ta_flow *flow;
    const ta_scene_parts *parts;
    const char *title;
    ta_scene_options options;
    ta_open_band bands[TA_MAX_SCENE_BANDS];
    unsigned told; /* a bit for each notice, since one band stands for all */
} ta_scene_reader;

static inline ta_storage ta_stored_as(const ta_band_info *info)
{
    return info->file_storage ? info->file_storage : info->type.storage;
}

/* Gives a `doubt` to each band whose cells don't suit its scaling. */
void ta_check_scene_cells(ta_scene_reader *reader);
/* Why the band may be another sensor's, or NULL. */
const char *ta_sensor_doubt_of(const ta_scene_reader *reader, const ta_open_band *band);

#endif
