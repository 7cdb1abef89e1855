#include "catalog/cf_time.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, LAST_YEAR = 9999, LONGEST_TEXT = 200 };

/* Calendars */

static const ta_date first_gregorian_day = {1582, 10, 15};

static bool is_before(ta_date a, ta_date b)
{
    return a.year != b.year ? a.year < b.year : a.month != b.month ? a.month < b.month : a.day < b.day;
}

/* Counts on past the end of a month. Years start in March here, so that leap days come last. */
static int day_number(ta_calendar calendar, ta_date date)
{
    const int year = date.year + 400 - (date.month < 3), month = (date.month + 9) % 12;
    const int without_leaps = 365 * year + (153 * month + 2) / 5 + date.day;
    if (calendar == TA_CALENDAR_NO_LEAP)
        return without_leaps;
    if (calendar == TA_CALENDAR_STANDARD && is_before(date, first_gregorian_day))
        return without_leaps + year / 4 - 5; /* the two agree in the third century */
    return without_leaps + year / 4 - year / 100 + year / 400;
}

static ta_date months_after(ta_date date, int months)
{
    const int month = 12 * date.year + date.month - 1 + months;
    return (ta_date){month / 12, month % 12 + 1, date.day};
}

/* Of a day in the years from 0 to LAST_YEAR. */
static ta_date date_of_day(ta_calendar calendar, int day)
{
    const ta_date start = {0, 1, 1};
    int low = 0, high = 12 * (LAST_YEAR + 1);
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (day_number(calendar, months_after(start, middle)) <= day)
            low = middle;
        else
            high = middle;
    }
    ta_date date = months_after(start, low);
    date.day += day - day_number(calendar, date);
    if (calendar == TA_CALENDAR_STANDARD && date.year == 1582 && date.month == 10 && date.day > 4)
        date.day += 10;
    return date;
}

static bool calendar_has(ta_calendar calendar, ta_date date)
{
    return date.year >= (calendar == TA_CALENDAR_STANDARD) && date.year <= LAST_YEAR && date.month >= 1 &&
           date.month <= 12 && date_of_day(calendar, day_number(calendar, date)).day == date.day;
}

/* Text, in lower case. Each of these moves `*at` past what it takes. */

static int digits_at(const char *text)
{
    return (int)strspn(text, "0123456789");
}

static int take_digits(const char **at, int most)
{
    int number = 0;
    for (int i = 0; i < most && digits_at(*at); i++)
        number = 10 * number + *(*at)++ - '0';
    return number;
}

/* One of the separators, and then one or two digits. */
static bool take_field(const char **at, const char *separators, int *out)
{
    if (!**at || !strchr(separators, **at) || !digits_at(*at + 1) || digits_at(*at + 1) > 2)
        return false;
    ++*at;
    *out = take_digits(at, 2);
    return true;
}

static bool take_word(const char **at, const char *word)
{
    const char *start = *at + strspn(*at, " ");
    const bool found = strncmp(start, word, strlen(word)) == 0;
    *at = found ? start + strlen(word) : *at;
    return found;
}

/* 1992-10-8, 19921008, 1992-10 or 1992. Returns how many of the three it has. */
static int take_date(const char **at, ta_date *date)
{
    const int digits = digits_at(*at);
    *date = (ta_date){take_digits(at, 4), 1, 1};
    if (digits >= 8) {
        date->month = take_digits(at, 2);
        date->day = take_digits(at, 2);
        return 3;
    }
    if (digits < 1 || digits > 4)
        return 0;
    return !take_field(at, "-/._", &date->month) ? 1 : !take_field(at, "-/._", &date->day) ? 2 : 3;
}

/* 15:15:42.5, 15:15, 15, 1515 or 151542 */
static bool take_time(const char **at, const char *separators, double *seconds)
{
    const int digits = digits_at(*at), hour = take_digits(at, 2);
    int minute = 0, second = 0;
    bool has_seconds = digits == 6;
    if (digits == 4 || digits == 6) {
        minute = take_digits(at, 2);
        second = take_digits(at, 2);
    } else if (take_field(at, separators, &minute)) {
        has_seconds = take_field(at, separators, &second);
    }
    *seconds = hour * HOUR + minute * MINUTE + second;
    if (**at == '.' && has_seconds) {
        ++*at;
        for (int place = 1; digits_at(*at); place++)
            *seconds += take_digits(at, 1) / pow(10, place);
    }
    return digits > 0 && !digits_at(*at) && minute < 60 && second <= 60 && *seconds <= DAY;
}

/* Z, UTC, -6, -6:00, +0530 or UTC+1. After a time, UDUNITS lets the plus be left out. */
static bool take_zone(const char **at, bool has_time, double *seconds)
{
    if (!take_word(at, "utc") && !take_word(at, "gmt") && !take_word(at, "ut"))
        take_word(at, "z");
    const int sign = take_word(at, "-") ? -1 : take_word(at, "+");
    if (!sign && !(has_time && take_word(at, "") && digits_at(*at)))
        return true;
    const int digits = digits_at(*at), hours = take_digits(at, digits == 3 ? 1 : 2);
    int minutes = take_digits(at, 2);
    take_field(at, digits <= 2 ? ":" : "", &minutes);
    *seconds -= (sign ? sign : 1) * (hours * HOUR + minutes * MINUTE);
    return digits >= 1 && digits <= 4 && hours <= 14 && minutes < 60;
}

static bool take_unit(const char **at, ta_time_units *out)
{
    static const struct {
        const char *names; /* each between spaces */
        double seconds;
        int months;
    } units[] = {{" nanosecond nanosec nsec ns ", 1e-9, 0},
                 {" microsecond microsec usec us ", 1e-6, 0},
                 {" millisecond millisec msec ms ", 1e-3, 0},
                 {" second sec s ", 1, 0},
                 {" minute min ", MINUTE, 0},
                 {" hour hr h ", HOUR, 0},
                 {" day d ", DAY, 0},
                 {" week ", 7 * DAY, 0},
                 {" month mon ", 0, 1},
                 {" year yr ", 0, 12}};
    take_word(at, "");
    const int length = (int)strcspn(*at, " ");
    char word[LONGEST_TEXT + 3], singular[LONGEST_TEXT + 3];
    ta_format(word, sizeof word, " %.*s ", length, *at);
    ta_format(singular, sizeof singular, " %.*s ", length - (length > 2 && (*at)[length - 1] == 's'), *at);
    *at += length;
    for (size_t i = 0; i < TA_COUNT_OF(units); i++)
        if (strstr(units[i].names, word) || strstr(units[i].names, singular)) {
            out->seconds = units[i].seconds;
            out->months = units[i].months;
            return true;
        }
    return false;
}

static bool take_epoch(const char **at, ta_time_units *out)
{
    if (!take_word(at, "") || !take_date(at, &out->epoch))
        return false;
    const bool has_time = take_word(at, "t") || take_word(at, "_") || (take_word(at, "") && digits_at(*at));
    return (!has_time || take_time(at, ":", &out->epoch_time)) && take_zone(at, has_time, &out->epoch_time);
}

/* False if it is cut. */
static bool copy_in_lower_case(const char *text, char copy[LONGEST_TEXT])
{
    size_t length = 0;
    for (; text[length] && length < LONGEST_TEXT - 1; length++)
        copy[length] = (char)(text[length] == '\t' ? ' ' : ta_lower(text[length]));
    copy[length] = '\0';
    return !text[length];
}

/* Units */

static ta_status read_calendar(const char *name, ta_calendar *out, ta_error *err)
{
    if (!name || !*name || ta_same_word(name, "standard") || ta_same_word(name, "gregorian"))
        *out = TA_CALENDAR_STANDARD;
    else if (ta_same_word(name, "proleptic_gregorian"))
        *out = TA_CALENDAR_PROLEPTIC;
    else if (ta_same_word(name, "noleap") || ta_same_word(name, "365_day"))
        *out = TA_CALENDAR_NO_LEAP;
    else
        return TA_FAIL(
            err, TA_ERR_UNSUPPORTED,
            "its calendar, \"%.60s\", is not supported; standard, gregorian, proleptic_gregorian and "
            "noleap are. Convert it, as with xarray's convert_calendar",
            name);
    return TA_OK;
}

ta_status ta_parse_time_units(const char *units, const char *calendar, ta_time_units *out, ta_error *err)
{
    *out = (ta_time_units){0};
    TA_TRY(read_calendar(calendar, &out->calendar, err));
    char text[LONGEST_TEXT] = "";
    const char *at = text;
    if (!copy_in_lower_case(units, text) || !take_unit(&at, out) || !take_word(&at, "since") ||
        !take_epoch(&at, out) || at[strspn(at, " ")])
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "the units of its time, \"%.100s\", are not like \"hours since 1900-01-01 00:00:00\"",
                       units);
    if (!calendar_has(out->calendar, out->epoch))
        return TA_FAIL(err, TA_ERR_FORMAT, "its time is in \"%s\", and its calendar has no such day", units);
    if (out->months && out->epoch.day > 28)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its time is in \"%s\", and not every month has that day",
                       units);
    return TA_OK;
}

/* UDUNITS would make a month 30.4 days, but files mean those of the calendar. NaN if out of range. */
static double day_after_months(const ta_time_units *units, double value)
{
    const double months = value * units->months, whole = floor(months + 1e-6);
    if (!(whole >= -12 * units->epoch.year && whole <= 12 * LAST_YEAR))
        return NAN;
    const int start = day_number(units->calendar, months_after(units->epoch, (int)whole)),
              end = day_number(units->calendar, months_after(units->epoch, (int)whole + 1));
    return start + fmax(months - whole, 0) * (end - start);
}

ta_status ta_cf_time_at(const ta_time_units *units, double value, ta_cf_time *out, ta_error *err)
{
    const ta_calendar calendar = units->calendar;
    const double start = units->months ? day_after_months(units, value) : day_number(calendar, units->epoch);
    const double seconds = round(start * DAY + units->epoch_time + value * units->seconds),
                 day = floor(seconds / DAY);
    if (!(day >= day_number(calendar, (ta_date){1, 1, 1}) &&
          day <= day_number(calendar, (ta_date){LAST_YEAR, 12, 31})))
        return TA_FAIL(err, TA_ERR_FORMAT, "its time, %s, is not in the years 1 to %d",
                       ta_double_text(value).text, LAST_YEAR);
    *out = (ta_cf_time){date_of_day(calendar, (int)day), (int)(seconds - day * DAY)};
    if (!calendar_has(TA_CALENDAR_PROLEPTIC, out->date))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its date, %s, is one that only the Julian calendar has",
                       ta_date_text(out->date).text);
    return TA_OK;
}

/* Names */

/* The first whole date, in any year, with the time that follows it. */
static ta_cf_time first_day_in(const char *name)
{
    for (const char *start = name; *start; start += TA_MAX_OF(digits_at(start), 1)) {
        const char *at = start;
        const int digits = digits_at(at);
        ta_date date;
        if ((digits != 4 && digits != 8 && digits != 12 && digits != 14) || take_date(&at, &date) < 3 ||
            date.year < 1500 || date.year > 2500 || !ta_date_is_valid(date))
            continue;
        /* Other numbers follow dates too. R writes 2019.12.31.06.00.00. */
        const bool is_marked =
            *at == 't' || (*at && digits_at(at + 1) == 2 && (at[3] == ':' || (*at == '.' && at[3] == '.')));
        at += is_marked;
        double time;
        if (!(is_marked || digits > 8) || !take_time(&at, ":.", &time))
            return (ta_cf_time){date, -1};
        ta_cf_time zoned;
        ta_time_units units = {TA_CALENDAR_PROLEPTIC, 1, .epoch = date, .epoch_time = time};
        if (!(strchr("+-", *at) && strlen(at) == strlen("+01:00") && take_zone(&at, true, &units.epoch_time)))
            units.epoch_time = time;
        if (ta_cf_time_at(&units, 0, &zoned, NULL) == TA_OK)
            return zoned;
    }
    return (ta_cf_time){.second = -1};
}

ta_cf_time ta_cf_time_in_name(const char *name)
{
    char text[LONGEST_TEXT] = "";
    copy_in_lower_case(name ? name : "", text);
    const ta_cf_time day = first_day_in(text);
    if (day.date.year || !name)
        return day;
    /* A lone year counts only before an extension. */
    ta_format(text, sizeof text, "%s.band", name);
    return (ta_cf_time){ta_date_in_path(text), -1};
}

int ta_compare_cf_times(ta_cf_time a, ta_cf_time b)
{
    return is_before(a.date, b.date) ? -1 : is_before(b.date, a.date) ? 1 : a.second - b.second;
}

ta_name ta_cf_time_text(ta_cf_time instant)
{
    ta_name name = ta_date_text(instant.date);
    const int second = instant.second;
    if (second > 0)
        ta_format(name.text + strlen(name.text), sizeof " 00:00:00", " %02d:%02d:%02d", second / HOUR,
                  second / MINUTE % 60, second % 60);
    return name;
}
