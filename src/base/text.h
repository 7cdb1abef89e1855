/* Numbers to and from text, and words compared, whatever the host program's locale. */
#ifndef TA_BASE_TEXT_H
#define TA_BASE_TEXT_H

#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Puts this thread in the C locale until ta_leave_c_locale(), round libraries that format numbers. */
locale_t ta_enter_c_locale(void);
void ta_leave_c_locale(locale_t previous);

/* snprintf in the C locale. Text that doesn't fit is cut. */
void ta_format(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
void ta_vformat(char *text, size_t size, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

static inline char ta_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

/* Equal but for the case of ASCII letters, whatever the locale. False if `a` is NULL. */
static inline bool ta_same_word(const char *a, const char *b)
{
    for (; a && *a && ta_lower(*a) == ta_lower(*b); a++)
        b++;
    return a && !*a && !*b;
}

/* A table's headings are compared by these: in any letter case, and with spaces or dashes for underscores. */
static inline char ta_heading_letter(char letter)
{
    return (char)(letter == ' ' || letter == '-' ? '_' : ta_lower(letter));
}

/* Whether a table's cell is empty, NA, N/A, #N/A, NaN, null or a dash. */
bool ta_means_missing(const char *cell);

/* strtod in the C locale. */
double ta_strtod(const char *text, char **end);
/* False unless the whole of `text` is one number that a double can hold, or a word such as "nan" or "inf". */
bool ta_parse_double(const char *text, double *out);
/* "256M", "1.5 GiB", "4096b": powers of 1024, from 1 KiB. A number with no unit counts `bare_unit` bytes. */
bool ta_parse_size(const char *text, size_t bare_unit, size_t *out);

enum { TA_LONGEST_GUESS = 48 };
/* Letters added, dropped, changed or swapped, in any letter case. Neither length is above TA_LONGEST_GUESS.
 */
int ta_edit_distance(const char *a, int a_length, const char *b, int b_length);
/* That distance if `typed` is close enough to be meant for `candidate`; otherwise INT_MAX. */
int ta_misspelling_distance(const char *typed, const char *candidate);

typedef struct {
    char text[96];
} ta_short_text;

/* The fewest digits that read back as the same double: "0.1", "-9999", "1e+20", "nan". */
ta_short_text ta_double_text(double value);
/* "1.5 GiB" */
ta_short_text ta_bytes_text(size_t bytes);
ta_short_text ta_errno_text(int code);

#endif
