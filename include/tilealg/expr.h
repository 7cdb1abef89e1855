/*
 * Formulas as text: compile once, then run on tiles or layers. A compiled formula never changes, so any
 * number of threads may use it at once. The rules for storing and for tiles' ownership are those of kernel.h.
 */
#ifndef TILEALG_EXPR_H
#define TILEALG_EXPR_H

#include <tilealg/kernel.h>

TA_BEGIN_DECLS

#define TA_MAX_EXPR_LENGTH 131072 /* bytes of text */
#define TA_MAX_EXPR_NESTING 500   /* brackets, calls, signs and conditions inside each other */
#define TA_MAX_EXPR_STEPS 4096    /* `name = ...;` */
#define TA_MAX_EXPR_INPUTS 4096   /* and as many definitions */
#define TA_MAX_EXPR_WINDOWS 64    /* different ones, of focal functions */

typedef struct ta_expr ta_expr;

/** A name that a formula may use, for one tile or layer. */
typedef struct ta_expr_input {
    const char *name;
    int band_count; /* 0 means 1. In the text they count from 1: name[1] */
    /**
     * Optional, one for each band, as from ta_layer_as_input(). They give band names, and let the compiler
     * warn of scaling that is applied twice or not at all. The tiles that it runs on may differ from them.
     * Where one has a `file_storage`, that is the width in which `~` flips bits.
     */
    const ta_band_info *const *bands;
} ta_expr_input;

/**
 * A name for a formula, which is read only if it is used. In the definition of "before.clear", and in an
 * index used as "before.ndvi", a name such as `red` means "before.red". A definition of "L" or "SAVI.L"
 * replaces that constant in the indices.
 */
typedef struct ta_expr_definition {
    const char *name, *formula;
} ta_expr_definition;

typedef struct ta_expr_options {
    size_t size;
    const ta_expr_definition *definitions;
    int definition_count;
    const char *mask;     /* a formula: every result is NoData where it is 0 or NoData */
    ta_notice_fn *notice; /* gets the warnings, where there is no `warning` */
    void *user;
    const char *score;     /* a formula of one band, which comes after the others, as for TA_REDUCE_BEST */
    ta_notice_fn *warning; /* told, while compiling, of what is valid but is likely a mistake */
} ta_expr_options;

/**
 * Borrows its arguments for the call. A mistake in the text is TA_ERR_FORMAT, with a message of several lines
 * that shows the place and the fix. Release `*out` with ta_expr_release(); it is NULL on failure.
 */
TA_CHECKED ta_status ta_expr_compile(const char *formula, const ta_expr_input *inputs, int input_count,
                                     const ta_expr_options *options, ta_expr **out, ta_error *err);

/** Adds a reference, and returns the formula. Both accept NULL. */
TA_API ta_expr *ta_expr_retain(const ta_expr *expr);
TA_API void ta_expr_release(ta_expr *expr);

/** The bands of the result: one for each item of a final `[a, b]`, and each band of a multiband input. */
TA_API int ta_expr_band_count(const ta_expr *expr);
/** NULL if there is no such band. The formula owns the text. */
TA_API const char *ta_expr_band_name(const ta_expr *expr, int band);
/** Whether the result depends on that input. */
TA_API bool ta_expr_uses_input(const ta_expr *expr, int input);
/** Whether compiling read that one of the options' definitions, because some text named it. */
TA_API bool ta_expr_uses_definition(const ta_expr *expr, int definition);
/** Whether the result depends on where the grid lies, as by x() or ewres(). */
TA_API bool ta_expr_uses_coordinates(const ta_expr *expr);
/**
 * How many cells round a cell its results read, which is 0 without focal functions. It is -1 if they depend
 * on the grid or on whole-raster values, so that a part of the tiles cannot be run alone.
 */
TA_API int ta_expr_reach(const ta_expr *expr);
/**
 * Whether the result is no list and picks no bands, so that each of its bands needs only that of the inputs.
 */
TA_API bool ta_expr_is_bandwise(const ta_expr *expr);

/**
 * `tiles` has one tile for each input, all of one size; an unused one may be NULL. The formula decides what
 * NoData gives, so `pass_nodata` has no effect. Coordinates are those of a grid with no transform.
 */
TA_CHECKED ta_status ta_expr_run(const ta_expr *expr, ta_tile *const *tiles, ta_cell_type type,
                                 const ta_kernel_options *options, ta_tile **out, ta_error *err);

/** A spectral index, which formulas can use by name. All of it is static. It may gain fields at its end. */
typedef struct ta_index {
    const char *name, *title;
    const char *formula; /* over blue, green, red, rededge1, nir, swir1, swir2 and its constants */
    const ta_expr_definition *constants;
    int constant_count;
    bool needs_reflectance; /* it has constants that mean nothing beside unscaled digital numbers */
} ta_index;

/** The catalogue, from 0; NULL past its end. */
TA_API const ta_index *ta_index_at(int position);
/** In any letter case, and by the other names in use (NDREI, BI); NULL if there is none. */
TA_API const ta_index *ta_index_find(const char *name);

TA_END_DECLS
#endif
