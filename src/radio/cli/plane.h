/* The picture of a fringe search. */
#ifndef RADIO_PLANE_H
#define RADIO_PLANE_H

#include <tilealg/radio/fringe.h>

#include "cmdkit/file.h"

/* Draws two views side by side, on one scale of SNR. */
bool radio_write_planes(kit_job *job, kit_file file, const char *title, const ta_fringe_plane *views);

#endif
