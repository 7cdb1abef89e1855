/*
 * What the cells under a window depend on, as a digest that lasts from one run to the next. It follows the
 * window's footprint, so it changes with the inputs under the window and not with those elsewhere.
 *
 * It covers data: files, formulas, weights, polygons and samples. Of the steps' plain options it has only
 * some, and of a caller's functions nothing. Whoever compares digests must vouch for those.
 */
#ifndef TA_LAYER_FACTS_H
#define TA_LAYER_FACTS_H

#include "algebra/focal.h"
#include "base/hash.h"
#include "layer/layer.h"

/* What a step's `identify` adds to. It must add nothing that scenes or cells outside its window could change,
 * unless its own cells would change too. */
struct ta_facts {
    uint64_t digest;
    bool with_globals; /* given: whole-raster values have been found; else their inputs count */
    bool is_last;      /* given: no later step computes with its cells */
    bool has_input;    /* it reads something under the window */
    bool fills;        /* it may give values where no input has any */
    bool gives_zeros;  /* it gives 0 there, in a type with no NoData */
    const char *name;  /* of what it reads, with no secrets */
    bool is_unknown;   /* nothing tells whether that has changed */
    const struct ta_identifying *within; /* private */
};

/* Whether the window meets a scene of a step's input. An extent doesn't tell: a pass's spans all its pieces.
 */
bool ta_meets_scene(const ta_facts *facts, const ta_layer *input, int scene);

static inline void ta_add_fact(ta_facts *facts, uint64_t word)
{
    facts->digest = ta_hash_word(facts->digest, word);
}

static inline void ta_add_bytes(ta_facts *facts, const void *bytes, size_t size)
{
    facts->digest = ta_hash(facts->digest, bytes, size);
}

static inline void ta_add_number(ta_facts *facts, double number)
{
    ta_add_bytes(facts, &number, sizeof number);
}

/* Accepts NULL. */
static inline void ta_add_text(ta_facts *facts, const char *text)
{
    ta_add_bytes(facts, text, text ? strlen(text) : 0);
}

/* How its stored values are read. */
void ta_add_band(ta_facts *facts, const ta_band_info *band);
/* Accepts NULL. */
void ta_add_crs(ta_facts *facts, const ta_crs *crs);
/* Where a window lies, counted from the origin of the CRS, so that a grid may grow round it. */
void ta_add_ground(ta_facts *facts, const ta_grid *grid, ta_window window);
void ta_add_neighbourhood(ta_facts *facts, const ta_neighbourhood *near);
void ta_add_fill(ta_facts *facts, const ta_kernel_options *storing, ta_cell_type type);

typedef void ta_identify_fn(const ta_layer *layer, ta_window window, ta_facts *facts);

/* Gives a new step its own `identify`. Passes NULL through. */
ta_layer *ta_layer_identifying_by(ta_layer *step, ta_identify_fn *identify);
/* For a caller's function, which sees where its window is, and may make values of NoData. */
ta_identify_fn ta_identify_callback;
/* In calc_facts.c. */
ta_identify_fn ta_identify_formula;

/* Start it zeroed, use it again and again, and free `names`. */
typedef struct {
    uint64_t digest;
    bool has_input, fills, gives_zeros; /* of any step */
    const char *unknown;                /* the first input whose changes cannot be told, or NULL */
    const char **names;                 /* of the inputs, in order; the flow owns the texts */
    size_t count, capacity;
} ta_window_facts;

/* Reads no file's cells. `with_globals` is as above. */
ta_status ta_layer_identify(const ta_layer *layer, ta_window window, bool with_globals, ta_window_facts *out,
                            ta_error *err);

#endif
