/* The calendar's periods: where each starts, its name, and its like in other years. */
#include "base/text.h"
#include "layer/date.h"

bool ta_is_period(ta_period period)
{
    return period >= TA_PERIOD_DAY && period <= TA_PERIOD_MONTH_OF_YEAR;
}

static int monday_of(ta_date date)
{
    const int days = ta_date_to_days(date), since_monday = ((days + 3) % 7 + 7) % 7;
    return days - since_monday;
}

ta_date ta_period_start(ta_period period, ta_date date)
{
    if (!ta_date_is_valid(date))
        return (ta_date){0};
    switch (period) {
    case TA_PERIOD_DAY:
        return date;
    case TA_PERIOD_WEEK:
        return ta_date_from_days(monday_of(date));
    case TA_PERIOD_DEKAD:
        return (ta_date){date.year, date.month, date.day > 20 ? 21 : date.day > 10 ? 11 : 1};
    case TA_PERIOD_MONTH:
        return (ta_date){date.year, date.month, 1};
    case TA_PERIOD_SEASON:
        return date.month < 3 ? (ta_date){date.year - 1, 12, 1} : (ta_date){date.year, date.month / 3 * 3, 1};
    case TA_PERIOD_YEAR:
        return (ta_date){date.year, 1, 1};
    case TA_PERIOD_MONTH_OF_YEAR:
        return (ta_date){1970, date.month, 1};
    default:
        return (ta_date){0};
    }
}

ta_place_in_year ta_period_in_year(ta_period period, ta_date start)
{
    if (period == TA_PERIOD_WEEK) {
        /* A week belongs to the year of its Thursday. */
        const ta_date thursday = ta_date_from_days(monday_of(start) + 3);
        return (ta_place_in_year){thursday.year, (ta_day_of_year(thursday) + 6) / 7};
    }
    if (period == TA_PERIOD_SEASON)
        return (ta_place_in_year){start.year + (start.month == 12), start.month % 12 / 3};
    return (ta_place_in_year){start.year, 100 * start.month + start.day};
}

ta_name ta_period_name(ta_period period, ta_date date)
{
    static const char *const seasons[] = {"DJF", "MAM", "JJA", "SON"};
    const ta_date start = ta_period_start(period, date);
    ta_name name = ta_date_text(start);
    if (!start.year)
        return name;
    const ta_place_in_year place = ta_period_in_year(period, start);
    if (period == TA_PERIOD_WEEK)
        ta_format(name.text, sizeof name.text, "%04d-W%02d", place.year, place.part);
    else if (period == TA_PERIOD_SEASON)
        ta_format(name.text, sizeof name.text, "%04d-%s", place.year, seasons[place.part]);
    else if (period == TA_PERIOD_MONTH_OF_YEAR)
        ta_format(name.text, sizeof name.text, "%02d", start.month);
    else if (period == TA_PERIOD_MONTH || period == TA_PERIOD_YEAR)
        name.text[period == TA_PERIOD_MONTH ? sizeof "2019-12" - 1 : sizeof "2019" - 1] = '\0';
    return name;
}
