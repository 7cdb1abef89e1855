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

/* From 1. */
int ta_day_of_year(ta_date date);
/* What formulas see of a scene: a number for each of ta_time_names, all NaN if `days` is. */
void ta_time_parts(double days, double *parts);

/* In periods.c */

bool ta_is_period(ta_period period);

typedef struct {
    int year, part; /* the part is the same for the same period of other years */
} ta_place_in_year;
ta_place_in_year ta_period_in_year(ta_period period, ta_date start);

#endif
