/* Which raster in an archive a name means. */
#ifndef TA_OPEN_MEMBERS_H
#define TA_OPEN_MEMBERS_H

#include "flow/flow.h"
#include "io/member.h"

/*
 * A name that is not in an archive comes back as it is. An archive, or a folder in it, means its only raster,
 * and a member may go by the last words of its name. NULL after failing the flow, with the choices there are.
 */
const char *ta_choose_member(ta_flow *flow, const char *name);

/* Of a member's input: GDAL's own spelling, where it may need the files beside it; or else NULL. */
ta_status ta_path_for_gdal(ta_flow *flow, ta_input *input, const char **out, ta_error *err);

#endif
