/* How a reader of polygons and points, here or in the plug-in, hands them over. */
#ifndef TA_RASTER_FEATURE_SINK_H
#define TA_RASTER_FEATURE_SINK_H

#include <tilealg/status.h>

typedef enum { TA_RING_OUTLINE, TA_RING_HOLE, TA_RING_POINTS, TA_RING_LINE } ta_ring_role;

typedef struct {
    enum { TA_VALUE_NONE, TA_VALUE_INTEGER, TA_VALUE_REAL, TA_VALUE_TEXT } type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} ta_field_value;

typedef struct ta_builder ta_builder;

/* The functions of vector/builder.h. They copy what they are given, and any one thread may call them. */
typedef struct {
    ta_builder *builder;
    ta_status (*add_vertex)(ta_builder *builder, double x, double y, ta_error *err);
    ta_status (*end_ring)(ta_builder *builder, ta_ring_role role, ta_error *err);
    ta_status (*set_field)(ta_builder *builder, const char *name, ta_field_value value, ta_error *err);
    ta_status (*end_feature)(ta_builder *builder, ta_error *err);
    ta_status (*name_crs)(ta_builder *builder, const char *text, ta_error *err);
} ta_feature_sink;

#endif
