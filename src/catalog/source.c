#include "catalog/source.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tilealg/inputs.h>
#include <tilealg/raster.h>

#include "base/text.h"
#include "io/member.h"
#include "io/url.h"
#include "layer/layer.h"

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* Whether a file is in an archive shows only once that is listed. */
static bool may_exist(const char *path)
{
    ta_member_path split;
    return access(path, F_OK) == 0 || ta_split_member_path(path, &split);
}

const char *ta_cut_band(char *source)
{
    char *colon = ta_is_url(source) ? (char *)ta_url_band(source) : strrchr(source, ':');
    if (!colon || access(source, F_OK) == 0 ||
        (may_exist(source) && strpbrk(colon, "/.") && !ta_is_url(source)))
        return NULL;
    *colon = '\0';
    if (ta_is_url(source) || is_number(colon + 1) || may_exist(source))
        return colon + 1;
    *colon = ':';
    return NULL;
}

/* The variable of "PATH:VARIABLE:BAND", or else NULL with the source as it was. */
static const char *cut_variable_and_band(char *source)
{
    char *colon = strrchr(source, ':');
    if (!colon || (!ta_is_url(source) && access(source, F_OK) == 0))
        return NULL;
    *colon = '\0';
    const char *variable = ta_cut_band(source);
    if (variable && !is_number(variable))
        return variable;
    if (variable)
        source[strlen(source)] = ':';
    *colon = ':';
    return NULL;
}

ta_selectors ta_cut_selectors(char *source)
{
    const char *variable = cut_variable_and_band(source);
    if (variable)
        return (ta_selectors){variable, variable + strlen(variable) + 1};
    const char *word = ta_cut_band(source);
    return (ta_selectors){word && !is_number(word) && !strchr(word, '=') ? word : NULL, word};
}

/* As ta_group_by_scene() names a scene. */
static bool is_list_of_files(const char *pattern)
{
    glob_t found = {0};
    const bool matches = strchr(pattern, '{') && glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return matches;
}

bool ta_source_exists(const char *source)
{
    char path[PATH_MAX];
    if (ta_is_url(source))
        return true;
    if (!source || strlen(source) >= sizeof path)
        return false;
    ta_format(path, sizeof path, "%s", source);
    ta_cut_selectors(path);
    return may_exist(path) || is_list_of_files(path);
}

const char *ta_file_item(const ta_layer *file, const char *name)
{
    ta_raster_info info = {.size = sizeof info};
    if (ta_raster_get_info(file, &info, NULL) != TA_OK)
        return NULL;
    for (int i = info.metadata_count - 1; i >= 0; i--)
        if (ta_same_word(info.metadata[i].name, name))
            return info.metadata[i].value;
    return NULL;
}

static void refuse_band(const ta_layer *layer, const char *text)
{
    const char *closest = NULL;
    int least = INT_MAX;
    for (int band = 0; band < layer->band_count; band++) {
        const char *name = layer->bands[band].name;
        const int distance = name ? ta_misspelling_distance(text, name) : INT_MAX;
        if (distance < least) {
            closest = name;
            least = distance;
        }
    }
    char suggestion[TA_LONGEST_GUESS + sizeof "; did you mean ?"] = "";
    if (closest)
        ta_format(suggestion, sizeof suggestion, "; did you mean %s?", closest);
    ta_flow_fail(layer->flow, TA_ERR_ARGUMENT, "%s has %d band%s, counted from 1, and no band \"%s\"%s",
                 ta_layer_origin(layer), layer->band_count, layer->band_count == 1 ? "" : "s", text,
                 suggestion);
}

int ta_layer_find_band(const ta_layer *layer, const char *text)
{
    if (!layer || !ta_flow_ok(layer->flow))
        return -1;
    text = text ? text : "";
    const long number = is_number(text) ? strtol(text, NULL, 10) : 0;
    if (number >= 1 && number <= layer->band_count)
        return (int)number - 1;
    int found = -1;
    for (int band = 0; band < layer->band_count; band++) {
        if (!ta_same_word(layer->bands[band].name, text))
            continue;
        if (found >= 0) {
            ta_flow_fail(layer->flow, TA_ERR_ARGUMENT,
                         "bands %d and %d of %s are both named %s: give a number", found + 1, band + 1,
                         ta_layer_origin(layer), text);
            return -1;
        }
        found = band;
    }
    if (found < 0)
        refuse_band(layer, text);
    return found;
}
