/*
 * One w plane, as one task. The whole grid never exists: a strip is transformed along u as soon as it is
 * complete, and only the rows that hold data and the columns that the image keeps are stored.
 */
#ifndef TA_RADIO_IMAGING_PLANE_H
#define TA_RADIO_IMAGING_PLANE_H

#include "radio/imaging/index.h"

enum { TA_IMAGE_BLOCK = 8 }; /* image rows that are transformed together */

typedef struct {
    const ta_w_plan *plan;
    void *ffts[2]; /* FFTW's plans of the right precision and sign, for each axis */
    const ta_vis_index *index;
    int plane, part;
    ta_task *task;
    /* Gridding calls this once it has done with the index. */
    void (*release_index)(void *user);
    void *user;
    const void *image; /* for degridding: corrected, in the plan's precision */
} ta_plane_job;

typedef struct {
    double re, im;
    size_t at;
} ta_vis_share;

/* An object, so that the flow need not copy it. One free() releases it. */
typedef struct {
    _Atomic size_t references;
    size_t bytes;
    max_align_t pixels[];
} ta_plane_image;

/* The plane's share of the image, with one reference. `*out` is left alone if the plane is empty. */
ta_status ta_grid_plane(const ta_plane_job *job, ta_plane_image **out, ta_error *err);
ta_status ta_grid_plane_float(const ta_plane_job *job, ta_plane_image **out, ta_error *err);
/* Emits arrays of ta_vis_share. */
ta_status ta_degrid_plane(const ta_plane_job *job, ta_error *err);
ta_status ta_degrid_plane_float(const ta_plane_job *job, ta_error *err);

#endif
