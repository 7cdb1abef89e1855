/* Any units, calendar and value are refused with a message or give a sound time, as any band's name does. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "catalog/cf_time.h"

static void check(ta_cf_time instant)
{
    if (!ta_date_is_valid(instant.date) || instant.second < -1 || instant.second >= 86400)
        abort();
}

/* The three are on lines of their own. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text;
    const char *units = strsep(&rest, "\n"), *calendar = strsep(&rest, "\n");
    ta_cf_time instant = ta_cf_time_in_name(units);
    if (instant.date.year)
        check(instant);
    ta_time_units parsed;
    ta_error err = {0};
    if (ta_parse_time_units(units, calendar, &parsed, &err) == TA_OK &&
        ta_cf_time_at(&parsed, rest ? ta_strtod(rest, NULL) : 0, &instant, &err) == TA_OK)
        check(instant);
    else if (!err.message[0])
        abort();
    free(text);
    return 0;
}
