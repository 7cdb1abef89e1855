#include "catalog/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tilealg/crs.h>
#include <tilealg/raster.h>

#include "base/error.h"
#include "base/text.h"
#include "layer/grid.h"
#include "open/open.h"

const char *const ta_trait_headings[] = {"scale", "offset", "nodata",  "saturated",
                                         "grid",  "unit",   "quality", "crs"};
const char *const ta_field_headings[] = {"id",   "date",  "time", "pass",  "sensor",   "scene",
                                         "west", "south", "east", "north", "declared", "aliases"};

bool ta_has_part(const char *heading, const char *part)
{
    for (; *heading; heading++) {
        size_t length = 0;
        while (part[length] && ta_lower(heading[length]) == part[length])
            length++;
        if (!part[length])
            return true;
    }
    return false;
}

static bool holds_flags(const char *name)
{
    return ta_has_part(name, "qa") || ta_has_part(name, "scl") || ta_has_part(name, "mask") ||
           ta_has_part(name, "cloud") || ta_has_part(name, "quality");
}

bool ta_trait_is_shared(ta_trait trait, const char *name)
{
    return trait == TA_TRAIT_GRID || (trait < TA_TRAIT_GRID && !holds_flags(name));
}

bool ta_names_a_raster(const char *cell)
{
    return ta_is_raster_name(cell) || ta_is_url(cell);
}

const char *ta_table_format(ta_flow *flow, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const locale_t previous = ta_enter_c_locale();
    const bool is_made = vasprintf(&text, format, args) >= 0;
    ta_leave_c_locale(previous);
    va_end(args);
    if (!is_made) {
        ta_flow_fail(flow, TA_ERR_MEMORY, "out of memory");
        return "";
    }
    const char *kept = ta_flow_copy_text(flow, text);
    free(text);
    return kept ? kept : "";
}

/* Grids */

const char *ta_crs_as_text(ta_flow *flow, const ta_crs *crs)
{
    const char *text = NULL;
    ta_error err;
    if (crs && ta_flow_accept(flow, ta_crs_authority_code(crs, &text, &err), &err) && !text)
        ta_flow_accept(flow, ta_crs_wkt(crs, &text, &err), &err);
    return text;
}

const char *ta_grid_as_text(ta_flow *flow, const ta_grid *grid)
{
    const char *crs = ta_grid_has_transform(grid) ? ta_crs_as_text(flow, grid->crs) : NULL;
    if (!crs)
        return NULL;
    const double *t = grid->transform;
    const char *skew =
        t[2] == 0 && t[4] == 0
            ? ""
            : ta_table_format(flow, " skewed by %s %s", ta_double_text(t[2]).text, ta_double_text(t[4]).text);
    return ta_table_format(flow, "%d x %d cells of %s x %s from %s %s%s in %s", grid->cols, grid->rows,
                           ta_double_text(t[1]).text, ta_double_text(-t[5]).text, ta_double_text(t[0]).text,
                           ta_double_text(t[3]).text, skew, crs);
}

/* Moves past `word` and the spaces round it, if it is next. */
static bool take_word(const char **text, const char *word)
{
    const char *at = *text + strspn(*text, " ");
    for (; *word; word++, at++)
        if (ta_lower(*at) != *word)
            return false;
    *text = at + strspn(at, " ");
    return true;
}

/* The number after `word`. */
static bool take_number(const char **text, const char *word, double *out)
{
    char *end;
    if (!take_word(text, word))
        return false;
    *out = ta_strtod(*text, &end);
    const bool found = end > *text && isfinite(*out);
    *text = end;
    return found;
}

ta_status ta_grid_from_text(ta_flow *flow, const char *text, ta_grid *out, ta_error *err)
{
    *out = (ta_grid){.size = sizeof *out};
    double cols, rows, *t = out->transform;
    bool is_grid = take_number(&text, "", &cols) && take_number(&text, "x", &rows) &&
                   take_number(&text, "cells of", &t[1]) && take_number(&text, "x", &t[5]) &&
                   take_number(&text, "from", &t[0]) && take_number(&text, "", &t[3]);
    if (is_grid && take_word(&text, "skewed by"))
        is_grid = take_number(&text, "", &t[2]) && take_number(&text, "", &t[4]);
    if (!is_grid || !take_word(&text, "in") ||
        !(cols >= 1 && cols <= TA_MAX_SIDE && rows >= 1 && rows <= TA_MAX_SIDE))
        return TA_FAIL(
            err, TA_ERR_FORMAT,
            "is not a grid such as \"1098 x 1098 cells of 100 x 100 from 600000 5700000 in EPSG:32631\"");
    out->cols = (int)cols;
    out->rows = (int)rows;
    t[5] = -t[5];
    ta_error cause;
    if (ta_crs_parse(flow, text, &out->crs, &cause) != TA_OK || ta_grid_check(out, &cause) != TA_OK)
        return TA_FAIL(err, TA_ERR_FORMAT, "is not a grid: %s", cause.message);
    return TA_OK;
}

/* Times */

bool ta_time_from_text(const char *text, double *out)
{
    double hour, minute, second = 0;
    if (!take_number(&text, "", &hour) || !take_number(&text, ":", &minute) ||
        (*text == ':' && !take_number(&text, ":", &second)))
        return false;
    const bool is_late = take_word(&text, "pm"), is_of_twelve = is_late || take_word(&text, "am");
    take_word(&text, "z");
    *out = 3600 * (is_of_twelve ? fmod(hour, 12) + 12 * is_late : hour) + 60 * minute + second;
    return !*text && hour >= 0 && hour < (is_of_twelve ? 13 : 24) && minute >= 0 && minute < 60 &&
           second >= 0 && second < 61 && hour == floor(hour) && minute == floor(minute);
}
