/* The formulas, each as text for the library and as a plain loop. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include <tilealg/cell_type.h>

#include "scene.h"

/** Writes the bands of a result one after the other. */
typedef void loop_fn(scene bands, void *results);

typedef struct formula {
    const char *name, *text;
    const char *type;   /* of the result */
    loop_fn *loop;      /* NULL for those with transcendental functions, whose yardstick is numpy */
    const char *mask;   /* as in ta_expr_options */
    ta_scaling scaling; /* the metadata of blue, green, red and nir */
    ta_scaling pack;
} formula;

/* One list, with its loops built for this CPU and for AVX2. A formula with no name ends it. */
extern const formula suite_native[], suite_avx2[];

#endif
