/* The POSIX strerror_r, not GNU's. */
#undef _GNU_SOURCE
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
