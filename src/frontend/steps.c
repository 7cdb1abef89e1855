/* The default types of steps, and the words for sizes and regular dates. */
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "frontend/frontend.h"
#include "tile/cell_type.h"

ta_cell_type ta_focal_default_type(const ta_layer *layer, ta_focal_op op, const ta_focal_options *options,
                                   bool is_clipped)
{
    const ta_band_info *band = ta_layer_band_count(layer) == 1 ? ta_layer_band(layer, 0) : NULL;
    ta_focal_options window;
    if (!band || ta_is_scaled(band->scaling) ||
        TA_READ_SIZED(ta_focal_options, &window, options, NULL) != TA_OK)
        return ta_cell_type_of(TA_FLOAT32);
    const bool picks_a_class =
        op == TA_FOCAL_MODE || (band->palette_size > 0 && (op == TA_FOCAL_MIN || op == TA_FOCAL_MAX));
    const bool may_add_nodata = is_clipped || window.shape == TA_SHAPE_ANNULUS;
    return picks_a_class && (band->type.has_marker || !may_add_nodata) ? band->type
                                                                       : ta_cell_type_of(TA_FLOAT32);
}

ta_cell_type ta_terrain_default_type(ta_terrain_op op, ta_storage storage)
{
    /* Shades go from 1 to 255, so the usual marker of 255 would be one of them. */
    if (op == TA_TERRAIN_HILLSHADE && (!storage || storage == TA_UINT8))
        return ta_cell_type_constant(TA_UINT8);
    return ta_cell_type_of(storage ? storage : TA_FLOAT32);
}

ta_status ta_memory_parse(const char *text, size_t *out, ta_error *err)
{
    TA_REQUIRE(text, err);
    TA_REQUIRE(out, err);
    return ta_parse_size(text, 1, out)
               ? TA_OK
               : TA_FAIL(err, TA_ERR_ARGUMENT, "\"%s\" is not a size with its unit, such as 256M or 4G",
                         text);
}

/* Moves `*text` past a whole number. -1 if there is none, or it is too large to be meant. */
static int take_count(const char **text)
{
    enum { MOST = 100000 };
    int count = -1;
    for (*text += strspn(*text, " "); **text >= '0' && **text <= '9'; ++*text)
        count = TA_MIN_OF(MOST + 1, 10 * TA_MAX_OF(count, 0) + (**text - '0'));
    *text += strspn(*text, " ");
    return count <= MOST ? count : -1;
}

/* The letters at the start of both, in any case. `word` is in lower case. */
static size_t shared_letters(const char *text, const char *word)
{
    size_t count = 0;
    while (word[count] && ta_lower(text[count]) == word[count])
        count++;
    return count;
}

static bool take_word(const char **text, const char *word)
{
    const bool is_there = shared_letters(*text, word) == strlen(word);
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

ta_status ta_regular_parse_step(const char *text, ta_regular_options *out, ta_error *err)
{
    static const struct {
        const char *name;
        int days, months;
    } units[] = {{"days", 1, 0}, {"weeks", 7, 0}, {"months", 0, 1}, {"years", 0, 12}};
    TA_REQUIRE(text, err);
    TA_REQUIRE(out, err);
    const char *unit = text;
    const int count = take_count(&unit);
    for (int i = 0; count > 0 && i < (int)TA_COUNT_OF(units); i++)
        if (!unit[shared_letters(unit, units[i].name)]) {
            out->days = count * units[i].days;
            out->months = count * units[i].months;
            return TA_OK;
        }
    return TA_FAIL(err, TA_ERR_ARGUMENT,
                   "--every takes whole days, weeks, months or years, as in 10d, 2w, 1m or 1y, not \"%s\"",
                   text);
}

ta_status ta_regular_parse_smoothing(const char *text, ta_regular_options *out, ta_error *err)
{
    TA_REQUIRE(text, err);
    TA_REQUIRE(out, err);
    const char *rest = text;
    if (take_word(&rest, "savgol:")) {
        out->smoothing = TA_SMOOTH_SAVGOL;
        out->window = take_count(&rest);
        out->order = take_word(&rest, ",") ? take_count(&rest) : -1;
        if (out->window >= 0 && out->order >= 0 && !*rest)
            return TA_OK;
    } else if (take_word(&rest, "whittaker:") && ta_parse_double(rest + strspn(rest, " "), &out->lambda)) {
        out->smoothing = TA_SMOOTH_WHITTAKER;
        return TA_OK;
    }
    return TA_FAIL(
        err, TA_ERR_ARGUMENT,
        "--smooth takes savgol:WINDOW,ORDER or whittaker:LAMBDA, as in savgol:7,2 or whittaker:10, "
        "not \"%s\"",
        text);
}
