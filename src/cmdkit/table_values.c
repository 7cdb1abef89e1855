/* Numbers and dates in a table's cells. A cell that could be read two ways goes by the others that cannot. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cmdkit/table.h"

enum { DECIMAL_POINT = 1, DECIMAL_COMMA = 2, DAY_FIRST = 4, MONTH_FIRST = 8, LONGEST = 80 };

#define DIGITS "0123456789"

bool kit_is_missing(const char *cell)
{
    return ta_means_missing(cell);
}

static bool skip(const char **text, const char *start)
{
    const bool found = strncmp(*text, start, strlen(start)) == 0;
    *text += found ? strlen(start) : 0;
    return found;
}

/* NaN unless all of `text` is a number with this decimal mark, and any other marks between groups of three.
 */
static double read_number(const char *text, char mark)
{
    char plain[LONGEST + 1], *end = plain;
    if (strlen(text) > LONGEST)
        return NAN;
    if (skip(&text, "-") || skip(&text, "\u2212"))
        *end++ = '-';
    else
        skip(&text, "+");
    const size_t leading = strspn(text, DIGITS);
    const bool may_group = leading >= 1 && leading <= 3 && *text != '0';
    end = mempcpy(end, text, leading);
    text += leading;
    while (may_group && (skip(&text, mark == '.' ? "," : ".") || skip(&text, " ") || skip(&text, "'") ||
                         skip(&text, "\u00A0") || skip(&text, "\u202F") || skip(&text, "\u2019"))) {
        if (strspn(text, DIGITS) != 3)
            return NAN;
        end = mempcpy(end, text, 3);
        text += 3;
    }
    if (*text == mark) {
        *end++ = '.';
        text++;
    }
    if (text[strspn(text, DIGITS "eE+-")])
        return NAN;
    memcpy(end, text, strlen(text) + 1);
    const double value = strtod(plain, &end);
    return end > plain && !*end && isfinite(value) ? value : NAN;
}

static int month_named(const char *word, size_t length)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (int month = 0; month < KIT_COUNT_OF(months) && length >= 3; month++)
        if (strncasecmp(word, months[month], length) == 0)
            return month + 1;
    return 0;
}

/* A date's three parts as written. A month's name has no digits. */
typedef struct {
    int value[3], digits[3];
    char first_mark;
} date_parts;

static bool split_date(const char *text, date_parts *parts)
{
    const char *weekday = strcasestr(text, "day,");
    text = weekday ? weekday + strlen("day") + strspn(weekday + strlen("day"), ", ") : text;
    const size_t compact = strspn(text, DIGITS);
    for (int i = 0; i < 3; i++) {
        size_t length = compact == 8 ? (i ? 2 : 4) : strspn(text, DIGITS);
        parts->digits[i] = (int)length;
        parts->value[i] = 0;
        for (size_t k = 0; k < length && length <= 4; k++)
            parts->value[i] = 10 * parts->value[i] + text[k] - '0';
        while (!parts->digits[i] && isalpha((unsigned char)text[length]))
            length++;
        if (!parts->digits[i])
            parts->value[i] = month_named(text, length);
        text += length;
        (void)(skip(&text, "st") || skip(&text, "nd") || skip(&text, "rd") || skip(&text, "th"));
        if (i == 0)
            parts->first_mark = *text;
        text += i < 2 ? strspn(text, "-/._, ") : 0;
    }
    const char *time = text + strspn(text, "T, ");
    return !*text || (time > text && isdigit((unsigned char)*time));
}

/* `order` is DAY_FIRST or MONTH_FIRST, and decides only where the text doesn't. */
static ta_date read_date(const char *text, int order)
{
    date_parts p;
    ta_date date = {0};
    if (!split_date(text, &p))
        return date;
    if (p.digits[0] == 4 && p.digits[2] > 0)
        date = (ta_date){p.value[0], p.value[1], p.value[2]};
    else if (p.digits[2] == 4 && (p.digits[0] || p.digits[1]))
        date = !p.digits[1] || (p.digits[0] && (p.first_mark == '.' || order == DAY_FIRST))
                   ? (ta_date){p.value[2], p.value[1], p.value[0]}
                   : (ta_date){p.value[2], p.value[0], p.value[1]};
    return ta_date_is_valid(date) ? date : (ta_date){0};
}

int kit_habits_of(const char *cell)
{
    if (!cell[strspn(cell, DIGITS)])
        return 0;
    const bool point = !isnan(read_number(cell, '.')), comma = !isnan(read_number(cell, ','));
    if (point || comma)
        return point == comma ? 0 : point ? DECIMAL_POINT : DECIMAL_COMMA;
    const bool day = read_date(cell, DAY_FIRST).year, month = read_date(cell, MONTH_FIRST).year;
    return day == month ? 0 : day ? DAY_FIRST : MONTH_FIRST;
}

/* The decimal mark of a column's cells that could be read two ways, or 0 if nothing tells. */
static int mark_of(const kit_table *table, int column, bool has_point)
{
    const int marks = DECIMAL_POINT | DECIMAL_COMMA, in_column = table->habits[column] & marks;
    const int habit = in_column ? in_column : table->habits[table->header.count] & marks;
    if (habit == 0 && has_point && table->separator != ';')
        return DECIMAL_POINT;
    return habit == marks ? 0 : habit;
}

double kit_cell_number(kit_job *job, const kit_table *table, int row, int column)
{
    const char *cell = kit_cell(table, row, column);
    if (kit_is_missing(cell))
        return NAN;
    const double point = read_number(cell, '.'), comma = strpbrk(cell, ".,") ? read_number(cell, ',') : point;
    if (isnan(point) && isnan(comma))
        kit_refuse_cell(job, table, row, column, "is not a number");
    else if (table->continues && isnan(point + comma) &&
             mark_of(table, column, true) == (isnan(point) ? DECIMAL_POINT : DECIMAL_COMMA))
        kit_refuse_cell(job, table, row, column,
                        "has another decimal mark than the table's first rows: save all numbers with a "
                        "decimal point and no thousands marks");
    if (isnan(point) || isnan(comma) || point == comma)
        return isnan(point) ? comma : point;
    const int mark = mark_of(table, column, strchr(cell, '.') != NULL);
    if (mark)
        return mark == DECIMAL_POINT ? point : comma;
    kit_refuse_cell(job, table, row, column,
                    kit_format(job,
                               "could be %g or %g: save numbers with a decimal point and no thousands marks, "
                               "separated by commas",
                               point, comma));
    return NAN;
}

ta_date kit_cell_date(kit_job *job, const kit_table *table, int row, int column)
{
    const char *cell = kit_cell(table, row, column);
    if (kit_is_missing(cell))
        return (ta_date){0};
    const ta_date day = read_date(cell, DAY_FIRST), month = read_date(cell, MONTH_FIRST);
    const int habit = table->habits[column] & (DAY_FIRST | MONTH_FIRST);
    if (!day.year && !month.year)
        kit_refuse_cell(
            job, table, row, column,
            "is not a date with a day, a month and a year of four digits: write it as 2019-12-31");
    if (!day.year || !month.year || day.month == month.month)
        return day.year ? day : month;
    if (habit == DAY_FIRST || habit == MONTH_FIRST)
        return habit == DAY_FIRST ? day : month;
    kit_refuse_cell(job, table, row, column,
                    kit_format(job, "could be %s or %s: write it as one of those", ta_date_text(day).text,
                               ta_date_text(month).text));
    return (ta_date){0};
}
