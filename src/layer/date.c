#include "layer/date.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "expr/expr.h"

int ta_date_to_days(ta_date date)
{
    return (int)(timegm(&(struct tm){
                     .tm_year = date.year - 1900, .tm_mon = date.month - 1, .tm_mday = date.day}) /
                 TA_DAY_SECONDS);
}

double ta_days_at(ta_date date, double seconds)
{
    /* A leap second stays in its day. */
    return date.year ? ta_date_to_days(date) + fmin(seconds, TA_DAY_SECONDS - 0.001) / TA_DAY_SECONDS : NAN;
}

ta_date ta_date_from_days(int days)
{
    struct tm parts;
    gmtime_r(&(time_t){(time_t)days * TA_DAY_SECONDS}, &parts);
    return (ta_date){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
}

int ta_day_of_year(ta_date date)
{
    return ta_date_to_days(date) - ta_date_to_days((ta_date){date.year, 1, 1}) + 1;
}

void ta_time_parts(double days, double *parts)
{
    const ta_date date = ta_date_from_days(isnan(days) ? 0 : (int)floor(days));
    const double known[TA_TIME_PARTS] = {days, date.year, date.month, date.day, ta_day_of_year(date)};
    for (int part = 0; part < TA_TIME_PARTS; part++)
        parts[part] = isnan(days) ? NAN : known[part];
}

bool ta_date_is_valid(ta_date date)
{
    return date.year >= 1 && date.year <= 9999 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= 31 && ta_date_from_days(ta_date_to_days(date)).day == date.day;
}

ta_name ta_date_text(ta_date date)
{
    ta_name name = {"none"};
    if (date.year)
        ta_format(name.text, sizeof name.text, "%04d-%02d-%02d", date.year, date.month, date.day);
    return name;
}

static int digits_at(const char *text)
{
    return (int)strspn(text, "0123456789");
}

static int number_at(const char *text, int digits)
{
    int number = 0;
    for (int i = 0; i < digits; i++)
        number = 10 * number + text[i] - '0';
    return number;
}

/* How surely digits are a date. Ids, tiles and versions are numbers too. */
typedef enum { NONE, YEAR, LOOSE_MONTH, MONTH, DAY_OF_YEAR, LOOSE_DAY, EIGHT_DIGITS, FULL } date_form;

typedef struct {
    ta_date date;
    date_form form;
} candidate;

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static bool is_letter(char letter)
{
    return ta_lower(letter) >= 'a' && ta_lower(letter) <= 'z';
}

/* As in products' ids, where a time or the date of processing follows. */
static bool is_stamp(const char *after)
{
    return is_one_of(*after, "Tt_-") && (digits_at(after + 1) == 6 || digits_at(after + 1) == 8);
}

/* MODIS writes A2019335, and NASA's subsets doy2019335. */
static bool is_called_a_day(const char *name, const char *text)
{
    return text > name &&
           (ta_lower(text[-1]) == 'y' || (text[-1] == 'A' && text - 1 > name && !is_letter(text[-2])));
}

/* The last word before an extension, and not the second of two numbers, as a tile's row is. */
static bool is_lone_year(const char *name, const char *text)
{
    const bool starts_word =
        text == name || (is_one_of(text[-1], "-_. ") && text - 1 > name && !digits_at(text - 2));
    return starts_word && text[4] == '.' && is_letter(text[5]);
}

static candidate separated_date_at(const char *text, int year)
{
    const char separator = text[4], *month = text + 5, *after = month + digits_at(month);
    const int month_digits = digits_at(month), day_digits = *after ? digits_at(after + 1) : 0;
    if (month_digits > 2)
        return (candidate){0};
    const bool is_metres =
        day_digits > 0 && after[1 + day_digits] == 'm' && !is_letter(after[2 + day_digits]);
    const bool day_follows = is_one_of(*after, "-_./") && day_digits >= 1 && day_digits <= 2 && !is_metres;
    if (day_follows && *after == separator)
        return (candidate){{year, number_at(month, month_digits), number_at(after + 1, day_digits)},
                           month_digits + day_digits == 4 ? FULL : LOOSE_DAY};
    if (month_digits < 2 || day_follows)
        return (candidate){0};
    return (candidate){{year, number_at(month, 2), 1}, separator == '_' ? LOOSE_MONTH : MONTH};
}

/* `text` starts a run of digits in `name`. One of 12 or 14 is a date with its time. */
static candidate date_at(const char *name, const char *text)
{
    const int digits = digits_at(text), year = digits >= 4 ? number_at(text, 4) : 0;
    if (year < 1970 || year > 2099)
        return (candidate){0};
    candidate found = {0};
    if (digits == 8 || digits == 12 || digits == 14)
        found = (candidate){{year, number_at(text + 4, 2), number_at(text + 6, 2)},
                            is_stamp(text + digits) ? FULL : EIGHT_DIGITS};
    else if (digits == 7)
        found = (candidate){
            ta_date_from_days(ta_date_to_days((ta_date){year, 1, 1}) + number_at(text + 4, 3) - 1),
            text[7] == 'T' || is_called_a_day(name, text) ? FULL : DAY_OF_YEAR};
    else if (digits == 4 && is_lone_year(name, text))
        found = (candidate){{year, 1, 1}, YEAR};
    else if (digits == 4 && is_one_of(text[4], "-_./"))
        found = separated_date_at(text, year);
    return found.date.year == year && ta_date_is_valid(found.date) ? found : (candidate){0};
}

static candidate surest_date(const char *name, const char *end)
{
    candidate best = {0};
    for (const char *at = name; at < end; at += 1 + digits_at(at)) {
        const candidate found = date_at(name, at);
        best = found.form > best.form ? found : best;
    }
    return best;
}

/* Of the nearest that has one. A folder of a month holds many days, so it dates none of them. */
static ta_date day_in_folders(const char *path, const char *end)
{
    for (const char *start = end; end > path; end = start) {
        start--;
        while (start > path && start[-1] != '/')
            start--;
        const candidate found = surest_date(start, end);
        if (found.form >= DAY_OF_YEAR)
            return found.date;
    }
    return (ta_date){0};
}

ta_named_date ta_find_date(const char *path)
{
    path = path ? path : "";
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const candidate own = surest_date(name, name + strlen(name));
    if (own.form >= DAY_OF_YEAR)
        return (ta_named_date){own.date, TA_PERIOD_DAY};
    const ta_date day = day_in_folders(path, name);
    const bool contradicted = own.form == MONTH && (day.year != own.date.year || day.month != own.date.month);
    if (own.form == NONE || (day.year && !contradicted))
        return (ta_named_date){day, TA_PERIOD_DAY};
    return (ta_named_date){own.date, own.form == YEAR ? TA_PERIOD_YEAR : TA_PERIOD_MONTH};
}

ta_date ta_date_in_path(const char *path)
{
    return ta_find_date(path).date;
}
