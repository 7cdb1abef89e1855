/* What the columns of a zonal table measure. */
#ifndef TA_FRONTEND_COLUMNS_H
#define TA_FRONTEND_COLUMNS_H

#include "frontend/frontend.h"

/* The first three are those of a table by classes. */
typedef enum {
    TA_MEASURE_COUNT,
    TA_MEASURE_AREA,
    TA_MEASURE_FRACTION,
    TA_MEASURE_NODATA,
    TA_MEASURE_SUM,
    TA_MEASURE_MEAN,
    TA_MEASURE_STDDEV,
    TA_MEASURE_MIN,
    TA_MEASURE_MAX,
    TA_MEASURE_MODE,
    TA_MEASURE_WEIGHT,
    TA_MEASURE_WEIGHTED_SUM,
    TA_MEASURE_PERCENTILE
} ta_measure;

bool ta_columns_measure(const ta_zonal_columns *columns, ta_measure measure);
/* Whether the user named them. */
bool ta_columns_are_chosen(const ta_zonal_columns *columns);

#endif
