/* What a flow keeps of a CRS, and the operations that layers call: see ta_crs_ops. */
#ifndef TA_CRS_RECORD_H
#define TA_CRS_RECORD_H

#include "crs/crs.h"

typedef struct {
    char authority_code[64]; /* empty if it has none */
    char wkt[];
} ta_crs_texts;

/* Scopes on many threads read it at once, so what changes after ta_crs_define() is atomic. */
typedef struct ta_crs_record {
    ta_crs base;
    ta_crs_definition definition;
    const struct ta_crs_record *earlier; /* in its flow */

    /* What PROJ last found, among the CRSs that live at least as long as this one. */
    _Atomic(const struct ta_crs_record *) last_equal, last_unequal;
    _Atomic(ta_crs_texts *) texts; /* NULL until asked for, as are the next two */
    _Atomic(void *) geometry, traits;
} ta_crs_record;

/* For a CRS that was made here. */
static inline ta_crs_record *ta_crs_record_of(const ta_crs *crs)
{
    return (ta_crs_record *)crs;
}

/* Of a zone on WGS 84. */
static inline bool ta_is_utm_code(long code)
{
    return (code >= 32601 && code <= 32660) || (code >= 32701 && code <= 32760);
}

/* The commonest codes, which are known without the database. Those that are projected are in metres. */
static inline bool ta_is_common_code(long code)
{
    return ta_is_utm_code(code) || code == TA_EPSG_WGS84 || code == TA_EPSG_WEB_MERCATOR;
}

/* Whether both are NULL, or hold the same text. */
bool ta_same_wkt(const char *a, const char *b);

bool ta_crs_compare(const ta_crs *a, const ta_crs *b);
uint64_t ta_crs_digest(const ta_crs *crs);
ta_status ta_crs_known_geometry(const ta_crs *crs, ta_crs_geometry *out, ta_error *err);
ta_crs_traits ta_crs_get_traits(const ta_crs *crs);
ta_status ta_crs_get_base(const ta_crs *crs, ta_flow *flow, const ta_crs **out, ta_error *err);
ta_status ta_crs_rate_shift(const ta_crs *from, const ta_crs *to, double x, double y, ta_datum_shift *out,
                            ta_error *err);
ta_status ta_crs_get_geometry(const ta_crs *crs, ta_crs_geometry *out, ta_error *err);
ta_status ta_transformer_new(const ta_crs *from, const ta_crs *to, ta_transformer **out, ta_error *err);
void ta_transformer_run(ta_transformer *transformer, double *x, double *y, size_t count);
void ta_transformer_free(ta_transformer *transformer);

#endif
