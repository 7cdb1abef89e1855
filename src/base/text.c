/* The POSIX strerror_r, not GNU's. */
#undef _GNU_SOURCE
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

locale_t ta_enter_c_locale(void)
{
    /* C libraries keep the C locale as a static object, so this allocates nothing. */
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c_locale ? uselocale(c_locale) : (locale_t)0;
}

void ta_leave_c_locale(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

void ta_vformat(char *text, size_t size, const char *format, va_list args)
{
    const locale_t previous = ta_enter_c_locale();
    (void)vsnprintf(text, size, format, args);
    ta_leave_c_locale(previous);
}

void ta_format(char *text, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ta_vformat(text, size, format, args);
    va_end(args);
}

double ta_strtod(const char *text, char **end)
{
    const locale_t previous = ta_enter_c_locale();
    const double value = strtod(text, end);
    ta_leave_c_locale(previous);
    return value;
}

bool ta_parse_double(const char *text, double *out)
{
    char *end;
    *out = ta_strtod(text, &end);
    const bool overflowed = isinf(*out) && !strpbrk(text, "iI");
    return !overflowed && end != text && *end == '\0' && !isspace((unsigned char)text[0]);
}

bool ta_parse_size(const char *text, size_t bare_unit, size_t *out)
{
    static const char prefixes[] = "kmgt";
    char *unit;
    double bytes = ta_strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, ta_lower(*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += ta_same_word(unit + 1, "ib") ? 2 : 1;
    } else if (!*unit) {
        bytes *= (double)bare_unit;
    }
    const bool fine = (!*unit || ta_same_word(unit, "b")) && bytes >= 1024 && bytes < (double)SIZE_MAX;
    *out = fine ? (size_t)bytes : 0;
    return fine;
}

int ta_edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[TA_LONGEST_GUESS + 1][TA_LONGEST_GUESS + 1];
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i > 0 && j > 0)
                best = TA_MIN_OF(cost[i - 1][j - 1] + (ta_lower(a[i - 1]) != ta_lower(b[j - 1])),
                                 TA_MIN_OF(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && ta_lower(a[i - 1]) == ta_lower(b[j - 2]) &&
                ta_lower(a[i - 2]) == ta_lower(b[j - 1]))
                best = TA_MIN_OF(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

ta_short_text ta_double_text(double value)
{
    ta_short_text result = {"nan"};
    for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
        ta_format(result.text, sizeof result.text, "%.*g", digits, value);
        if (ta_strtod(result.text, NULL) == value)
            break;
    }
    return result;
}

ta_short_text ta_bytes_text(size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    ta_short_text result;
    ta_format(result.text, sizeof result.text, "%.*f %s", unit > 0 && amount < 100, amount, units[unit]);
    return result;
}

ta_short_text ta_errno_text(int code)
{
    ta_short_text result;
    if (strerror_r(code, result.text, sizeof result.text) != 0)
        ta_format(result.text, sizeof result.text, "error %d", code);
    return result;
}

int ta_misspelling_distance(const char *typed, const char *candidate)
{
    const size_t typed_length = strlen(typed), length = strlen(candidate);
    if (typed_length > TA_LONGEST_GUESS || length > TA_LONGEST_GUESS)
        return INT_MAX;
    const int shorter = (int)(typed_length < length ? typed_length : length);
    const int distance = ta_edit_distance(typed, (int)typed_length, candidate, (int)length);
    bool same_start = shorter >= 3;
    for (int i = 0; i < shorter; i++)
        same_start &= ta_lower(typed[i]) == ta_lower(candidate[i]);
    return same_start || distance <= (shorter + 1) / 3 ? distance : INT_MAX;
}

bool ta_means_missing(const char *cell)
{
    static const char *const words[] = {"",     "NA",   "N/A", "#N/A",   "n.a.",  "NaN",
                                        "null", "None", "-",   "\u2013", "\u2014"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (ta_same_word(cell, words[i]))
            return true;
    return false;
}
