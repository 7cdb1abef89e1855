#include "layer/overlaps.h"

#include "base/memory.h"

enum { MOST_SLABS = 64, WORD = 64 };
enum { STARTED_ACROSS, UNFINISHED_ACROSS, STARTED_DOWN, UNFINISHED_DOWN, SETS };

struct ta_overlaps {
    ta_layer *const *inputs;
    int count, words, slabs;
    ta_window ground;
    uint64_t bits[]; /* by set, slab and word */
};

static int slab_of(const ta_overlaps *o, int cell, int start, int length)
{
    return (int)(((int64_t)cell - start) * o->slabs / length);
}

/* The slabs under a window that lies within the ground. */
static ta_key_bounds slabs_under(const ta_overlaps *o, ta_window w)
{
    const ta_window g = o->ground;
    return (ta_key_bounds){
        {slab_of(o, w.col, g.col, g.cols), slab_of(o, w.row, g.row, g.rows)},
        {slab_of(o, w.col + w.cols - 1, g.col, g.cols), slab_of(o, w.row + w.rows - 1, g.row, g.rows)}};
}

static size_t word_at(const ta_overlaps *o, int set, int slab, int word)
{
    return (size_t)(set * o->slabs + slab) * (size_t)o->words + (size_t)word;
}

const ta_overlaps *ta_overlaps_new(const ta_layer *step)
{
    const int count = step->input_count, words = ta_div_up(count, WORD), slabs = TA_MIN_OF(count, MOST_SLABS);
    ta_overlaps *o =
        ta_flow_alloc(step->flow, 1, sizeof *o + (size_t)(SETS * slabs) * (size_t)words * sizeof *o->bits);
    if (!o)
        return NULL;
    *o = (ta_overlaps){step->inputs, count, words, slabs, step->extent};
    for (int i = 0; i < count; i++) {
        const ta_window extent = ta_window_intersect(o->inputs[i]->extent, o->ground);
        if (ta_window_is_empty(extent))
            continue;
        const ta_key_bounds own = slabs_under(o, extent);
        for (int slab = 0; slab < slabs; slab++) {
            const bool is_in[SETS] = {slab >= own.min.col, slab <= own.max.col, slab >= own.min.row,
                                      slab <= own.max.row};
            for (int set = 0; set < SETS; set++)
                o->bits[word_at(o, set, slab, i / WORD)] |= (uint64_t)is_in[set] << i % WORD;
        }
    }
    return o;
}

int ta_next_overlap(const ta_overlaps *o, ta_window window, int input)
{
    window = ta_window_intersect(window, o->ground);
    if (ta_window_is_empty(window))
        return o->count;
    const ta_key_bounds under = slabs_under(o, window);
    uint64_t wanted = UINT64_MAX << input % WORD;
    for (int word = input / WORD; word < o->words; word++, wanted = UINT64_MAX) {
        uint64_t near = wanted & o->bits[word_at(o, STARTED_ACROSS, under.max.col, word)] &
                        o->bits[word_at(o, UNFINISHED_ACROSS, under.min.col, word)] &
                        o->bits[word_at(o, STARTED_DOWN, under.max.row, word)] &
                        o->bits[word_at(o, UNFINISHED_DOWN, under.min.row, word)];
        for (; near; near &= near - 1) {
            const int i = word * WORD + __builtin_ctzll(near);
            if (!ta_window_is_empty(ta_window_intersect(window, o->inputs[i]->extent)))
                return i;
        }
    }
    return o->count;
}
