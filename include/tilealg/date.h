/* Days of the Gregorian calendar. They are plain values, usable from any thread. */
#ifndef TILEALG_DATE_H
#define TILEALG_DATE_H

#include <tilealg/cell_type.h>

TA_BEGIN_DECLS

/** Years run from 1 to 9999, months and days from 1. All zero means no date. */
typedef struct ta_date {
    int year, month, day;
} ta_date;

TA_API bool ta_date_is_valid(ta_date date);
/** Days since 1970-01-01, of a valid date. */
TA_API int ta_date_to_days(ta_date date);
TA_API ta_date ta_date_from_days(int days);
/** "2019-12-01", or "none". */
TA_API ta_name ta_date_text(ta_date date);

/**
 * The date in a file's name, from 1970 to 2099. Of several, the first of the surest form counts: 2019-12-01,
 * 2019_12_01 or a product's stamp such as 20191201T101031; then 20191201; then 2019335 (the day of the year).
 * Failing that, the same in its folders' names from the nearest up, or as folders such as 2019/12/1. A file
 * named for a month or a year, as p_2019-12.tif and p_2019.tif are, has its first day. No date if there is
 * none.
 */
TA_API ta_date ta_date_in_path(const char *path);

TA_END_DECLS
#endif
