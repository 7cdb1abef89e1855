#include "gdal/variables.h"

#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/text.h"
#include "gdal/attributes.h"

static const char *shown(const char *name)
{
    return name + strspn(name, "/");
}

/* Higher is better: the whole name, then that in another case, then its last part. */
static int likeness(const char *name, const char *wanted)
{
    const char *last = name + strlen(name);
    while (last > name && !strchr("/:", last[-1]))
        last--;
    return strcmp(shown(name), shown(wanted)) == 0 ? 3
           : EQUAL(shown(name), shown(wanted))     ? 2
                                                   : EQUAL(last, wanted);
}

static ta_status choose(const ta_plugin_file *file, char **names, const char *wanted, int *out, ta_error *err)
{
    const int count = CSLCount(names);
    int best = 0, rivals = wanted ? 0 : count;
    *out = 0;
    if (!names)
        return TA_FAIL(err, TA_ERR_FORMAT, "it holds no raster");
    for (int i = 0; wanted && i < count; i++) {
        const int like = likeness(names[i], wanted);
        rivals = like > best ? 1 : rivals + (like && like == best);
        *out = like > best ? i : *out;
        best = TA_MAX_OF(best, like);
    }
    if (rivals == 1)
        return TA_OK;
    char list[1200] = "";
    int listed = 0;
    for (size_t used = 0; listed < count && used < sizeof list - 200; used = strlen(list), listed++)
        ta_format(list + used, sizeof list - used, "%s%.150s", listed ? ", " : "", shown(names[listed]));
    return TA_FAIL(err, TA_ERR_ARGUMENT, "%s. Name one, as in %s:%s. It has: %s%s",
                   !wanted  ? "it has several variables"
                   : rivals ? CPLSPrintf("several variables are named \"%.100s\"", wanted)
                            : CPLSPrintf("it has no variable \"%.100s\"", wanted),
                   CPLGetFilename(file->source.name), shown(names[*out]), list,
                   listed < count ? CPLSPrintf(" and %d more", count - listed) : "");
}

/* netCDF and Zarr */

/* GDAL writes the bands of one raster as the variables Band1, Band2 and so on. */
static bool are_bands(char **names)
{
    const int count = CSLCount(names);
    for (int i = 1; i <= count; i++)
        if (CSLFindString(names, CPLSPrintf("/Band%d", i)) < 0)
            return false;
    return count > 0;
}

static ta_status set_arrays(ta_plugin_file *file, GDALGroupH root, char **names, const char *wanted,
                            ta_array_facts *facts, ta_plugin_raster *out, ta_error *err)
{
    int chosen = 0;
    out->has_variables = !are_bands(names);
    if (out->has_variables) {
        TA_TRY(choose(file, names, wanted, &chosen, err));
        out->info.variable = ta_file_text(file, shown(names[chosen]));
    }
    GDALMDArrayH array = GDALGroupOpenMDArrayFromFullname(root, names[chosen], NULL);
    const ta_status status = array ? ta_examine_array(file, root, array, facts, err) : ta_gdal_failure(err);
    /* The classic driver fails on bytes that are marked so. */
    const bool is_unsigned = EQUAL(ta_attribute_text(array, "_Unsigned"), "true");
    GDALMDArrayRelease(array);
    TA_TRY(status);
    file->validity.blanks &= out->has_variables || !names[1];
    /* netCDF's classic driver knows more conventions, but only the usual order of axes, and shallow chunks.
     */
    const ta_axes *axes = &file->axes;
    const bool is_usual = axes->x == axes->count - 1 && axes->y == axes->count - 2 && axes->deep < 0;
    file->by_array = !EQUAL(file->driver, "netCDF") || (!is_usual && facts->has_coordinates);
    if (!file->by_array && is_usual && out->has_variables && facts->has_coordinates &&
        (ta_bands_per_step(axes, -1) > 1 || is_unsigned))
        facts->series = ta_file_text(file, names[chosen]);
    for (int i = 0; i < (out->has_variables ? 1 : CSLCount(names)); i++) {
        const char *name = out->has_variables ? names[chosen] : CPLSPrintf("/Band%d", i + 1);
        if (!file->by_array)
            name = CPLSPrintf("NETCDF:\"%s\":%s", file->root, strchr(name + 1, '/') ? name : name + 1);
        file->parts = CSLAddString(file->parts, name);
    }
    return TA_OK;
}

static ta_status open_arrays(ta_handle *handle, const char *wanted, ta_array_facts *facts,
                             ta_plugin_raster *out, ta_error *err)
{
    GDALDatasetH whole;
    TA_TRY(ta_open_dataset(handle->file, handle->file->root, GDAL_OF_MULTIDIM_RASTER, &whole, err));
    GDALGroupH root = GDALDatasetGetRootGroup(whole);
    char **names = root ? ta_list_arrays(root) : NULL;
    const ta_status status = names ? set_arrays(handle->file, root, names, wanted, facts, out, err)
                                   : TA_FAIL(err, TA_ERR_FORMAT, "it holds no raster");
    CSLDestroy(names);
    GDALGroupRelease(root);
    GDALClose(whole);
    TA_TRY(status);
    return ta_open_parts(handle, NULL, err);
}

/* GDAL's usual view of HDF5 knows nothing of an array's coordinates, packing or range. */
static bool follows_cf(ta_plugin_file *file, const char *wanted)
{
    GDALDatasetH whole = GDALOpenEx(file->root, GDAL_OF_MULTIDIM_RASTER, NULL, NULL, NULL);
    GDALGroupH root = whole ? GDALDatasetGetRootGroup(whole) : NULL;
    char **names = root ? ta_list_arrays(root) : NULL;
    int chosen;
    ta_error ignored;
    GDALMDArrayH array = choose(file, names, wanted, &chosen, &ignored) == TA_OK
                             ? GDALGroupOpenMDArrayFromFullname(root, names[chosen], NULL)
                             : NULL;
    const ta_axes unexamined = file->axes;
    ta_array_facts facts = {0};
    const bool has = array && (ta_array_is_coded(array) ||
                               (ta_examine_array(file, root, array, &facts, &ignored) == TA_OK &&
                                (facts.times || facts.is_in_degrees)));
    file->axes = unexamined;
    file->validity = (ta_valid_values){0};
    GDALMDArrayRelease(array);
    CSLDestroy(names);
    GDALGroupRelease(root);
    GDALClose(whole);
    return has;
}

/* GRIB: a variable is all the messages of one element. */

static const char *element_of(GDALDatasetH dataset, int number)
{
    const char *element = GDALGetMetadataItem(GDALGetRasterBand(dataset, number), "GRIB_ELEMENT", NULL);
    return element ? element : "";
}

static ta_status pick_messages(ta_plugin_file *file, GDALDatasetH dataset, const char *wanted,
                               ta_plugin_raster *out, ta_error *err)
{
    const int count = GDALGetRasterCount(dataset);
    char **names = NULL;
    for (int number = 1; number <= count; number++)
        if (CSLFindStringCaseSensitive(names, element_of(dataset, number)) < 0)
            names = CSLAddString(names, element_of(dataset, number));
    int chosen;
    const ta_status status = choose(file, names, wanted, &chosen, err);
    if (status == TA_OK && names)
        out->info.variable = ta_file_format(file, "%s", names[chosen]);
    CSLDestroy(names);
    TA_TRY(status);
    TA_KEPT(file->band_numbers = ta_file_alloc(file, (size_t)count, sizeof(int)), err);
    for (int number = 1; number <= count; number++)
        if (out->info.variable && strcmp(element_of(dataset, number), out->info.variable) == 0)
            file->band_numbers[out->band_count++] = number;
    return TA_OK;
}

/* Other formats' subdatasets */

/* What follows the file in DRIVER:"file":name, or else what precedes it. HDF4 has only numbers there. */
static const char *subdataset_name(const ta_plugin_file *file, const char *name, const char *description)
{
    const char *path = strstr(name, file->root),
               *rest = path ? path + strlen(file->root) : strrchr(name, ':');
    const char *title = strstr(description, "] ");
    if (STARTS_WITH(name, "HDF4_SDS:") && title && strrchr(title, '('))
        return CPLSPrintf("%.*s", (int)TA_MAX_OF(strrchr(title, '(') - title - 3, 0), title + 2);
    rest = rest ? rest + strspn(rest, "\":/") : name;
    return *rest || !path ? rest : CPLSPrintf("%.*s", (int)TA_MAX_OF(path - name - 1, 0), name);
}

static ta_status pick_subdataset(ta_plugin_file *file, CSLConstList items, const char *wanted,
                                 ta_plugin_raster *out, ta_error *err)
{
    char **names = NULL;
    for (int i = 1;; i++) {
        const char *name = CSLFetchNameValue(items, CPLSPrintf("SUBDATASET_%d_NAME", i));
        if (!name)
            break;
        names = CSLAddString(
            names, subdataset_name(file, name,
                                   CSLFetchNameValueDef(items, CPLSPrintf("SUBDATASET_%d_DESC", i), "")));
        /* Colons part a source's variable from its band. */
        for (char *colon = strchr(names[i - 1], ':'); colon; colon = strchr(colon, ':'))
            *colon = '/';
    }
    int chosen;
    const ta_status status = choose(file, names, wanted, &chosen, err);
    if (names && status == TA_OK) {
        out->info.variable = ta_file_text(file, names[chosen]);
        file->parts =
            CSLAddString(NULL, CSLFetchNameValue(items, CPLSPrintf("SUBDATASET_%d_NAME", chosen + 1)));
    }
    CSLDestroy(names);
    return status;
}

/* GDAL opens the only array of an HDF5 file at once, and then doesn't say what it is named. */
static ta_status name_only_array(ta_plugin_file *file, const char *wanted, ta_plugin_raster *out,
                                 ta_error *err)
{
    GDALDatasetH whole = GDALOpenEx(file->root, GDAL_OF_MULTIDIM_RASTER, NULL, NULL, NULL);
    GDALGroupH root = whole ? GDALDatasetGetRootGroup(whole) : NULL;
    char **names = root ? ta_list_arrays(root) : NULL;
    int chosen;
    out->has_variables = names && !names[1];
    if (out->has_variables)
        out->info.variable = ta_file_text(file, shown(names[0]));
    const ta_status status = out->has_variables ? choose(file, names, wanted, &chosen, err) : TA_OK;
    CSLDestroy(names);
    GDALGroupRelease(root);
    GDALClose(whole);
    return status;
}

ta_status ta_open_variable(ta_handle *handle, const char *wanted, ta_array_facts *facts,
                           ta_plugin_raster *out, ta_error *err)
{
    ta_plugin_file *file = handle->file;
    if (file->traits & TA_HAS_ARRAYS || (EQUAL(file->driver, "HDF5") && follows_cf(file, wanted)))
        return open_arrays(handle, wanted, facts, out, err);
    GDALDatasetH dataset;
    TA_TRY(ta_open_dataset(file, file->root, GDAL_OF_RASTER, &dataset, err));
    if (GDALGetRasterCount(dataset) == 0) {
        out->has_variables = true;
        const ta_status status =
            pick_subdataset(file, GDALGetMetadata(dataset, "SUBDATASETS"), wanted, out, err);
        GDALClose(dataset);
        return status == TA_OK ? ta_open_parts(handle, NULL, err) : status;
    }
    file->parts = CSLAddString(NULL, file->root);
    TA_TRY(ta_open_parts(handle, dataset, err));
    TA_TRY(ta_check_dataset(dataset, err));
    if (STARTS_WITH(file->driver, "HDF"))
        return name_only_array(file, wanted, out, err);
    out->has_variables = file->traits & TA_MESSAGES;
    return out->has_variables && wanted ? pick_messages(file, dataset, wanted, out, err) : TA_OK;
}
