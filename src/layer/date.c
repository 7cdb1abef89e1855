#include <tilealg/date.h>

#include <string.h>
#include <time.h>

#include "base/text.h"

enum { DAY = 86400 };

int ta_date_to_days(ta_date date)
{
    return (int)(timegm(&(struct tm){
                     .tm_year = date.year - 1900, .tm_mon = date.month - 1, .tm_mday = date.day}) /
                 DAY);
}

ta_date ta_date_from_days(int days)
{
    struct tm parts;
    gmtime_r(&(time_t){(time_t)days * DAY}, &parts);
    return (ta_date){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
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

/* `text` starts a run of digits. One of 12 or 14 is a date with its time. */
static ta_date date_at(const char *text)
{
    const int digits = digits_at(text), year = digits >= 4 ? number_at(text, 4) : 0;
    if (year < 1970 || year > 2099)
        return (ta_date){0};
    ta_date date = {0};
    if (digits == 8 || digits == 12 || digits == 14) {
        date = (ta_date){year, number_at(text + 4, 2), number_at(text + 6, 2)};
    } else if (digits == 7) {
        date = ta_date_from_days(ta_date_to_days((ta_date){year, 1, 1}) + number_at(text + 4, 3) - 1);
    } else if (digits == 4 && text[4] && strchr("-_./", text[4])) {
        const char *month = text + 5, *day = month + digits_at(month) + 1;
        if (day - month <= 3 && day[-1] == text[4] && digits_at(day) <= 2)
            date = (ta_date){year, number_at(month, digits_at(month)), number_at(day, digits_at(day))};
    }
    return date.year == year && ta_date_is_valid(date) ? date : (ta_date){0};
}

ta_date ta_date_in_path(const char *path)
{
    for (size_t end = path ? strlen(path) : 0; end > 0;) {
        size_t start = end - 1;
        while (start > 0 && path[start - 1] != '/')
            start--;
        for (size_t at = start; at < end; at += 1 + (size_t)digits_at(path + at)) {
            const ta_date date = date_at(path + at);
            if (date.year)
                return date;
        }
        end = start;
    }
    return (ta_date){0};
}
