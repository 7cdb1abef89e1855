#ifndef TA_VECTOR_OPEN_H
#define TA_VECTOR_OPEN_H

#include "vector/features.h"

/* ta_features_open() with whole options, whose failure leaves the flow and `*out` as they were. */
ta_status ta_load_features(ta_flow *flow, const char *source, const ta_features_options *options,
                           ta_features **out, ta_error *err);

#endif
