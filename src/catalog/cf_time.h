/* Times as the CF conventions write them: a number of "UNIT since DATE", in a calendar. */
#ifndef TA_CATALOG_CF_TIME_H
#define TA_CATALOG_CF_TIME_H

#include <tilealg/date.h>

typedef enum {
    TA_CALENDAR_STANDARD, /* Julian up to 1582-10-04, and Gregorian from the next day, 1582-10-15 */
    TA_CALENDAR_PROLEPTIC,
    TA_CALENDAR_NO_LEAP
} ta_calendar;

typedef struct {
    ta_calendar calendar;
    double seconds; /* in the unit, or 0 if it counts months */
    int months;
    ta_date epoch;
    double epoch_time; /* seconds from that day's midnight in UTC, which a time zone can make negative */
} ta_time_units;

typedef struct {
    ta_date date;
    int second; /* from midnight UTC, or -1 if only the day is known */
} ta_cf_time;

/* `calendar` is NULL for the standard one. */
ta_status ta_parse_time_units(const char *units, const char *calendar, ta_time_units *out, ta_error *err);
/* To the nearest second. The date is the one that its own calendar gives the day. */
ta_status ta_cf_time_at(const ta_time_units *units, double value, ta_cf_time *out, ta_error *err);

/* As in a band's name: "NDVI_2019-12-31", "20191231T060000", "2019-12". The date is zero if there is none. */
ta_cf_time ta_cf_time_in_name(const char *name);

/* As for qsort. */
int ta_compare_cf_times(ta_cf_time a, ta_cf_time b);
/* "2019-12-31 06:00:00", or only the date at midnight. */
ta_name ta_cf_time_text(ta_cf_time instant);

#endif
