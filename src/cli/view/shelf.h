/* What requests have made, kept by name for later ones. The least lately used goes first. For any thread. */
#ifndef VIEW_SHELF_H
#define VIEW_SHELF_H

#include "cmdkit/job.h"

typedef struct view_shelf view_shelf;

/* The job owns it, and must outlast those that take from it. `limit` is in the units of the weights. */
view_shelf *view_shelf_new(kit_job *job, size_t limit, void (*release)(void *object));
/* Releases all now. Nothing may be taken. Accepts NULL. */
void view_shelf_clear(view_shelf *shelf);

/* NULL on failure. The weight is 1 unless it is set. */
typedef void *view_make_fn(void *user, size_t *weight);

/*
 * The object of that key, which stays until `taker` is freed. If there is none, `make` is called, and others
 * that ask for it meanwhile wait. NULL if that call fails, or if `taker` had failed.
 */
void *view_shelf_take(view_shelf *shelf, kit_job *taker, const char *key, view_make_fn *make, void *user);

#endif
