/* PROJ's objects for a CRS. The caller destroys each, and then their context. */
#ifndef TA_CRS_PROJ_OBJECTS_H
#define TA_CRS_PROJ_OBJECTS_H

#include <proj.h>

#include "crs/crs.h"

/* A context that logs nothing and stays off the network, for one thread. */
ta_status ta_proj_context_new(PJ_CONTEXT **out, ta_error *err);

typedef struct {
    char text[256];
} ta_proj_reason;

/* Keeps the first error that PROJ logs from now on in `reason`, which must last until a call with NULL. */
void ta_proj_listen(PJ_CONTEXT *context, ta_proj_reason *reason);
/* Fails, naming proj.db, if PROJ cannot use that. Without it PROJ takes all datums for one. */
ta_status ta_proj_require_database(PJ_CONTEXT *context, ta_error *err);
/* Fails with `what` and PROJ's reason, or else for want of the database. */
ta_status ta_proj_fail(PJ_CONTEXT *context, const ta_proj_reason *reason, ta_status status, const char *what,
                       ta_error *err);

/* As it is defined, but for its `vertical_code`. */
ta_status ta_crs_to_proj_as_defined(const ta_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err);
/* The horizontal CRS, with easting or longitude first, as the grids have it. */
ta_status ta_crs_to_proj(const ta_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err);

/* These two return NULL for what PROJ doesn't know. */
PJ *ta_proj_from_wkt(PJ_CONTEXT *context, const char *wkt);
PJ *ta_proj_from_epsg(PJ_CONTEXT *context, int code, PJ_CATEGORY category);

/* In the oldest dialect that loses nothing and fits `size` bytes, or NULL. `object` owns the text. */
const char *ta_proj_portable_wkt(PJ_CONTEXT *context, const PJ *object, size_t size);

/* Whether both place coordinates alike, if easting or longitude comes first. False if either is NULL. */
bool ta_proj_equivalent(PJ_CONTEXT *context, const PJ *a, const PJ *b);
/* Writers make up various names for a datum that has none. */
bool ta_proj_name_is_made_up(const char *name);
bool ta_proj_datum_is_nameless(PJ_CONTEXT *context, const PJ *crs);
/* Whether both have the same parameters, and nameless datums. One on WGS 84's ellipsoid also matches WGS 84.
 */
bool ta_proj_alike_and_nameless(PJ_CONTEXT *context, const PJ *a, const PJ *b);

#endif
