/* `tilealg interpolate --variogram-picture` */
#ifndef CLI_INTERPOLATE_PICTURE_H
#define CLI_INTERPOLATE_PICTURE_H

#include <tilealg/interpolate.h>

#include "cmdkit/file.h"

/* The samples' lags, and the model that kriging uses. `value` names what was estimated, as "ln zinc". */
void cli_draw_variogram(kit_job *job, kit_file file, const ta_estimator *estimator, const char *value);

#endif
