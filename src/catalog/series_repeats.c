/* Finding an acquisition that a series holds twice. */
#include <sys/stat.h>

#include "base/hash.h"
#include "base/memory.h"
#include "catalog/axes.h"
#include "catalog/inputs.h"
#include "catalog/scene_names.h"
#include "catalog/series.h"
#include "layer/layer.h"

/* Of many scenes with one key, each is compared with only so many. */
enum { NEIGHBOURS = 8 };

typedef struct {
    uint64_t key;
    int scene;
} keyed_scene;

static const ta_opened_input *first_input(const ta_opened_scene *opened)
{
    return &opened->scene.inputs->items[0];
}

static const char *label_of(const ta_opened_scene *opened)
{
    const ta_opened_input *first = first_input(opened);
    return first->band ? first->band->scene : first->input.source;
}

/* The same by any path or link. */
static uint64_t key_of_files(const ta_opened_scene *opened)
{
    uint64_t key = 0;
    for (int i = 0; i < opened->scene.inputs->count; i++) {
        const ta_named_input *input = &opened->scene.inputs->items[i].input;
        const char *path = input->path ? input->path : input->source;
        struct stat status;
        key = stat(path, &status) == 0 ? ta_hash_word(ta_hash_word(key, status.st_dev), status.st_ino)
                                       : ta_hash_text(key, path);
        key = ta_hash_word(key, (uint64_t)input->first_band);
    }
    return key;
}

static uint64_t key_of_day_and_place(const ta_opened_scene *opened)
{
    const ta_grid *grid = &first_input(opened)->input.layer->grid;
    const double place[] = {grid->transform[0], grid->transform[3], opened->moment.second};
    return ta_hash((uint64_t)ta_date_to_days(opened->scene.date), place, sizeof place);
}

/* Hourly maps and a model's runs share a day and a grid too, so the names must be a satellite's. Steps know
 * their times. */
static bool are_one_acquisition(const ta_opened_scene *a, const ta_opened_scene *b)
{
    const ta_named_input *p = &first_input(a)->input, *q = &first_input(b)->input;
    if (p->file && q->file && ta_is_step(p->layer) && ta_is_step(q->layer))
        return ta_grid_equal(&p->layer->grid, &q->layer->grid);
    return a->scene.date.year && p->first_band == q->first_band &&
           ta_grid_equal(&p->layer->grid, &q->layer->grid) && ta_name_one_acquisition(p->source, q->source);
}

static int compare_keys(const void *a, const void *b)
{
    const keyed_scene *p = a, *q = b;
    return p->key != q->key ? (p->key > q->key) - (p->key < q->key) : p->scene - q->scene;
}

/* Notes in `twins` an earlier scene with the same key that `agree`, if there is one, accepts. */
static void find_twins(const ta_series *series, uint64_t (*key_of)(const ta_opened_scene *),
                       bool (*agree)(const ta_opened_scene *, const ta_opened_scene *),
                       const ta_opened_scene **twins)
{
    keyed_scene *keys = ta_flow_alloc(series->flow, (size_t)series->count, sizeof *keys);
    if (!keys)
        return;
    for (int i = 0; i < series->count; i++)
        keys[i] = (keyed_scene){key_of(&series->scenes[i]), i};
    qsort(keys, (size_t)series->count, sizeof *keys, compare_keys);
    for (int i = 1; i < series->count; i++)
        for (int k = TA_MAX_OF(i - NEIGHBOURS, 0); k < i && !twins[keys[i].scene]; k++) {
            const ta_opened_scene *earlier = &series->scenes[keys[k].scene];
            if (keys[k].key == keys[i].key &&
                earlier->scene.merged != series->scenes[keys[i].scene].scene.merged &&
                (!agree || agree(earlier, &series->scenes[keys[i].scene])))
                twins[keys[i].scene] = earlier;
        }
}

void ta_warn_of_repeats(const ta_series *series)
{
    const ta_opened_scene **twins =
        ta_flow_alloc(series->flow, (size_t)series->count, sizeof(ta_opened_scene *));
    if (!twins)
        return;
    find_twins(series, key_of_files, NULL, twins);
    find_twins(series, key_of_day_and_place, are_one_acquisition, twins);
    int repeats = 0, first = 0;
    for (int i = series->count - 1; i >= 0; i--) {
        repeats += twins[i] != NULL;
        first = twins[i] ? i : first;
    }
    if (repeats > 0)
        ta_flow_warn(series->flow,
                     "%s and %s are the same acquisition, which counts twice; %d of the %d scenes %s. Keep "
                     "one of each",
                     label_of(twins[first]), label_of(&series->scenes[first]), repeats, series->count,
                     repeats == 1 ? "is a repeat" : "are repeats");
}
