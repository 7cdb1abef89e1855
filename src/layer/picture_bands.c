/* Which bands make a picture. Their names decide, and then their roles. */
#include <string.h>

#include <tilealg/render.h>

#include "base/text.h"

static const char *name_of(const ta_layer *layer, int band)
{
    const char *name = ta_layer_band(layer, band)->name;
    return name ? name : "";
}

static int find_color(const ta_layer *layer, const char *color, const char *ending)
{
    const int length = (int)strlen(color);
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        const char *name = name_of(layer, band);
        int same = 0;
        while (same < length && ta_lower(name[same]) == color[same])
            same++;
        if (same == length && ta_same_word(name + length, ending))
            return band;
    }
    return -1;
}

static bool find_colors(const ta_layer *layer, const char *ending, int bands[3])
{
    bands[0] = find_color(layer, "red", ending);
    bands[1] = find_color(layer, "green", ending);
    bands[2] = find_color(layer, "blue", ending);
    return bands[0] >= 0 && bands[1] >= 0 && bands[2] >= 0;
}

static bool find_roles(const ta_layer *layer, int bands[3])
{
    bands[0] = bands[1] = bands[2] = -1;
    for (int band = ta_layer_band_count(layer) - 1; band >= 0; band--) {
        const ta_color_role role = ta_layer_band(layer, band)->color_role;
        if (role >= TA_COLOR_RED && role <= TA_COLOR_BLUE)
            bands[role - TA_COLOR_RED] = band;
    }
    return bands[0] >= 0 && bands[1] >= 0 && bands[2] >= 0;
}

/* Whether two names are alike but for _1 and _2, as A_1_median and A_2_median are. */
static bool are_numbered(const char *first, const char *second)
{
    const char *mark = strstr(first, "_1");
    if (!mark)
        return false;
    const size_t digit = (size_t)(mark + 1 - first);
    return strncmp(first, second, digit) == 0 && second[digit] == '2' &&
           strcmp(first + digit + 1, second + digit + 1) == 0;
}

int ta_layer_picture_bands(const ta_layer *layer, int bands[3])
{
    if (!layer || !bands)
        return 0;
    const char *first = name_of(layer, 0), *ending = strchr(first, '_');
    if (find_colors(layer, "", bands) || (ending && find_colors(layer, ending, bands)) ||
        find_roles(layer, bands))
        return 3;
    for (int i = 0; i < 3; i++)
        bands[i] = i;
    return ta_layer_band_count(layer) >= 3 && (!*first || are_numbered(first, name_of(layer, 1))) ? 3 : 1;
}
