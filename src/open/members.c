#include "open/members.h"

#include <string.h>

#include <tilealg/raster.h>

#include "base/text.h"
#include "open/open.h"
#include "raster/archives.h"

static bool is_raster(const ta_member *member)
{
    return ta_is_raster_name(strrchr(member->name, '.'));
}

static bool is_in_folder(const char *name, const char *folder)
{
    const size_t length = strlen(folder);
    return length == 0 || (strncmp(name, folder, length) == 0 && name[length] == '/');
}

static bool starts_word(const char *name, const char *at)
{
    return at == name || strchr("/_.-", at[-1]);
}

static bool ends_with_words(const char *name, const char *words)
{
    const size_t length = strlen(name), tail = strlen(words);
    return tail <= length && starts_word(name, name + length - tail) &&
           ta_same_word(name + length - tail, words);
}

static bool is_meant(const ta_member *member, const char *typed)
{
    return is_raster(member) && (is_in_folder(member->name, typed) || ends_with_words(member->name, typed));
}

/* Counts them, and gives the last. */
static size_t find_meant(const ta_archive *archive, const char *typed, const ta_member **last)
{
    size_t count = 0;
    for (size_t i = 0; i < archive->count; i++)
        if (is_meant(&archive->members[i], typed)) {
            *last = &archive->members[i];
            count++;
        }
    return count;
}

/* Such as B04_10m.jp2: two words and the extension, and more where another has the same. */
static const char *short_name(const ta_archive *archive, const char *name)
{
    const ta_member *other;
    int words = 0;
    for (const char *at = name + strlen(name) - 1; at > name; at--)
        if (starts_word(name, at) && (++words >= 3 || at[-1] == '/') && find_meant(archive, at, &other) == 1)
            return at;
    return name;
}

static void *refuse(ta_flow *flow, const ta_archive *archive, const char *typed, size_t meant)
{
    const char *name = archive->input->name, *among = meant ? typed : "", *example = NULL;
    const ta_member *last;
    const size_t count = find_meant(archive, among, &last);
    char choices[1400] = "";
    size_t used = 0, shown = 0;
    for (size_t i = 0; i < archive->count && used + 1 < sizeof choices; i++) {
        if (!is_meant(&archive->members[i], among))
            continue;
        const char *choice = short_name(archive, archive->members[i].name);
        if (shown > 0 && used + strlen(choice) + sizeof ",  and 1000000 more" > sizeof choices)
            break;
        ta_format(choices + used, sizeof choices - used, "%s%s", shown++ ? ", " : "", choice);
        used = strlen(choices);
        example = example ? example : choice;
    }
    if (!example)
        return ta_flow_fail(flow, TA_ERR_FORMAT, "%s holds no file with a raster's name%s%s%s%s", name,
                            *typed ? ", and none named " : "", typed,
                            archive->count ? ". It has files such as " : "",
                            archive->count ? archive->members[0].name : "");
    if (shown < count)
        ta_format(choices + used, sizeof choices - used, " and %zu more", count - shown);
    if (!meant)
        return ta_flow_fail(flow, TA_ERR_IO, "%s has no such file as %s. Its rasters are %s", name, typed,
                            choices);
    return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s%s%s stands for %zu rasters. Choose one, as in %s/%s: %s",
                        name, *typed ? "/" : "", typed, count, name, example, choices);
}

/* A folder of files with other names, such as a Zarr store. */
static bool is_left_to_gdal(const char *name, const ta_archive_place *place)
{
    if (strncmp(name, "/vsi", 4) != 0)
        return false;
    for (size_t i = 0; i < place->archive->count; i++)
        if (is_in_folder(place->archive->members[i].name, place->inside))
            return true;
    return false;
}

const char *ta_choose_member(ta_flow *flow, const char *name)
{
    ta_archive_place place;
    ta_error err;
    if (!ta_flow_accept(flow, ta_find_archive(flow, name, &place, &err), &err))
        return NULL;
    if (!place.archive)
        return name;
    const ta_member *member = ta_archive_find(place.archive, place.inside);
    const size_t meant = member ? 1 : find_meant(place.archive, place.inside, &member);
    if (meant == 1)
        return ta_path_of_member(flow, place.archive, member->name);
    return !meant && is_left_to_gdal(name, &place) ? name : refuse(flow, place.archive, place.inside, meant);
}

ta_status ta_path_for_gdal(ta_flow *flow, ta_input *input, const char **out, ta_error *err)
{
    static const char *const self_contained[] = {".jp2", ".nc", ".nc4"};
    *out = NULL;
    for (size_t i = 0; i < TA_COUNT_OF(self_contained); i++)
        if (ta_same_word(strrchr(input->name, '.'), self_contained[i]))
            return TA_OK;
    ta_archive_place place;
    TA_TRY(ta_find_archive(flow, input->name, &place, err));
    if (!place.archive || !place.archive->input->path)
        return TA_OK;
    /* GDAL won't verify it, and this read does. */
    char first, path[3 * PATH_MAX];
    ta_put_off_verifying(input, false);
    TA_TRY(ta_medium_read(&input->medium, 0, &first, 1, err));
    ta_format(path, sizeof path, "/vsi%s/{%s}/%s", place.archive->is_zip ? "zip" : "tar",
              place.archive->input->path, place.inside);
    TA_KEPT(*out = ta_flow_copy_text(flow, path), err);
    return TA_OK;
}
