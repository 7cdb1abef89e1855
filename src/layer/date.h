/* Dates in names, with how exact they are. */
#ifndef TA_LAYER_DATE_H
#define TA_LAYER_DATE_H

#include <tilealg/composite.h>

typedef struct {
    ta_date date;     /* the first day of the period; zero if there is none */
    ta_period period; /* what the name gives: a day, or only a month or a year */
} ta_named_date;

/* As ta_date_in_path(). */
ta_named_date ta_find_date(const char *path);

enum { TA_DAY_SECONDS = 86400 };

/* Days since 1970-01-01, with their fraction. NaN for no date. */
double ta_days_at(ta_date date, double seconds);

#endif
