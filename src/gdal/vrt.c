#include "gdal/vrt.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include <cpl_conv.h>
#include <cpl_hash_set.h>
#include <cpl_minixml.h>
#include <cpl_string.h>

#include "base/text.h"
#include "gdal/companions.h"
#include "gdal/guard.h"
#include "gdal/streams.h"
#include "io/url.h"

enum { DEEPEST_VRT = 16, DEEPEST_XML = 64, LARGEST_VRT = 64 << 20, START_BYTES = 1024 };

typedef struct {
    ta_plugin_file *file;
    const char *path, *url; /* where it is: one of them, or neither for bytes that were handed over */
    int depth;
    CPLHashSet *seen; /* of pairs of texts: a source, and what GDAL opens for it */
    bool changed;
    const CPLXMLNode *top; /* above the document's root */
} vetting;

bool ta_names_network(const char *name)
{
    static const char *const signs[] = {"/vsicurl", "/vsis3",    "/vsigs",   "/vsiaz",      "/vsiadls",
                                        "/vsioss",  "/vsiswift", "/vsihdfs", "/vsiwebhdfs", "http://",
                                        "https://", "ftp://",    "s3://",    "dap4://",     "dods://"};
    for (size_t i = 0; i < TA_COUNT_OF(signs); i++)
        if (strcasestr(name, signs[i]))
            return true;
    return false;
}

static bool is_url(const char *name)
{
    return ta_is_url(name) && !STARTS_WITH_CI(name, "vrt://") && !STARTS_WITH_CI(name, "/vsizip/") &&
           !STARTS_WITH_CI(name, "/vsitar/");
}

static bool is_tiff(const char *start)
{
    return memcmp(start, "II*", 4) == 0 || memcmp(start, "II+", 4) == 0 || memcmp(start, "MM\0*", 4) == 0 ||
           memcmp(start, "MM\0+", 4) == 0;
}

/* As GDAL tells. */
static bool is_vrt(const char *start)
{
    return strstr(start, "<VRTDataset") != NULL;
}

static void read_start(const char *path, char start[START_BYTES + 1])
{
    memset(start, 0, START_BYTES + 1);
    VSILFILE *file = VSIFOpenL(path, "rb");
    if (file) {
        VSIFReadL(start, 1, START_BYTES, file);
        VSIFCloseL(file);
    }
}

static ta_status vet_file(vetting vrt, const char *path, const char **to_open, ta_error *err);

/* Local sources */

static ta_status check_opens(const vetting *vrt, const char *name, const char *path, ta_error *err)
{
    ta_forget_gdal_failures();
    GDALDatasetH dataset = GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!dataset)
        return ta_gdal_failure(err);
    ta_status status = ta_check_dataset(dataset, err);
    if (status == TA_OK)
        status = ta_note_companions(vrt->file, dataset, path, err);
    GDALClose(dataset);
    return status;
}

static ta_status check_file(const vetting *vrt, const char *path, ta_error *err)
{
    VSIStatBufL status;
    if (VSIStatL(path, &status) != 0)
        return TA_FAIL(err, TA_ERR_IO, "there is no such file");
    return ta_note_file(vrt->file, path, err);
}

/* `path` is the file in `name`, which may be a subdataset's. */
static ta_status vet_local(const vetting *vrt, const char *name, const char *path, bool is_raw,
                           const char **to_open, ta_error *err)
{
    char start[START_BYTES + 1];
    const char *driver;
    if (!path)
        return check_opens(vrt, name, NULL, err);
    TA_TRY(check_file(vrt, path, err));
    read_start(path, start);
    /* A mosaic may have thousands of TIFFs, and their driver misses no fault. */
    if (is_raw || is_tiff(start))
        return is_raw ? TA_OK : ta_note_tiff_companions(vrt->file, path, err);
    if (is_vrt(start) && strcmp(name, path) == 0)
        return vet_file((vetting){vrt->file, path, .depth = vrt->depth + 1}, path, to_open, err);
    TA_TRY(ta_identify(path, &driver, err));
    return check_opens(vrt, name, path, err);
}

/* Where the file is in a name such as NETCDF:"a.nc":rain or NETCDF:a.nc:rain. False if it is not known. */
static bool find_file(const char *name, size_t *start, size_t *length)
{
    const size_t word = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const char *quote = strchr(name, '"');
    *start = 0;
    *length = strlen(name);
    if (word < 2 || name[word] != ':')
        return !STARTS_WITH_CI(name, "vrt://");
    *start = quote ? (size_t)(quote + 1 - name) : word + 1;
    *length = strcspn(name + *start, quote ? "\"" : ":");
    return quote || STARTS_WITH(name, "NETCDF:") || STARTS_WITH(name, "HDF5:");
}

/* Sources */

/* `*name` is GDAL's memory, and becomes what doesn't depend on the VRT's place. */
static ta_status locate(const vetting *vrt, bool is_relative, char **name, char **path, ta_error *err)
{
    char *whole = NULL;
    size_t start, length;
    if (!vrt->url && is_url(*name))
        return TA_OK;
    if (vrt->url) {
        char *url;
        TA_TRY(ta_url_resolve(vrt->url, *name, &url, err)); /* never a local file */
        whole = CPLStrdup(url);
        free(url);
    } else if (ta_names_network(*name)) {
        return TA_FAIL(
            err, TA_ERR_UNSUPPORTED,
            "GDAL would fetch one of its sources itself, and is kept off the network: give a plain "
            "URL, or download it");
    } else if (!vrt->path) {
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it names %s, but only a VRT on disk may name local files",
                       *name);
    } else if (find_file(*name, &start, &length)) {
        const char *own = CPLSPrintf("%.*s", (int)length, *name + start);
        *path = CPLStrdup(is_relative ? CPLProjectRelativeFilename(CPLGetPath(vrt->path), own) : own);
        whole = CPLStrdup(CPLSPrintf("%.*s%s%s", (int)start, *name, *path, *name + start + length));
    } else {
        return TA_OK;
    }
    CPLFree(*name);
    *name = whole;
    return TA_OK;
}

static ta_status vet_source(vetting *vrt, char **name, const char *path, bool is_raw, ta_error *err)
{
    const char *known = CPLHashSetLookup(vrt->seen, *name), *to_open = known ? strchr(known, 0) + 1 : *name;
    if (!known) {
        TA_TRY(is_url(*name) ? ta_stream_of_url(vrt->file, *name, vrt->depth + 1, &to_open, err)
                             : ta_add_context(err, vet_local(vrt, *name, path, is_raw, &to_open, err),
                                              "its source %s", *name));
        const size_t size = strlen(*name) + strlen(to_open) + 2;
        char *pair = CPLMalloc(size);
        ta_format(pair, size, "%s%c%s", *name, 0, to_open);
        CPLHashSetInsert(vrt->seen, pair);
    }
    if (strcmp(*name, to_open) != 0) {
        CPLFree(*name);
        *name = CPLStrdup(to_open);
        vrt->changed = true;
    }
    return TA_OK;
}

/* GDAL gives zeros for what a raw file lacks. */
static ta_status check_raw_size(const vetting *vrt, const CPLXMLNode *band, const char *path, ta_error *err)
{
    const double cols = CPLAtof(CPLGetXMLValue(vrt->top, "VRTDataset.rasterXSize", "0")),
                 rows = CPLAtof(CPLGetXMLValue(vrt->top, "VRTDataset.rasterYSize", "0"));
    const int size =
        GDALGetDataTypeSizeBytes(GDALGetDataTypeByName(CPLGetXMLValue(band, "dataType", "Byte")));
    const double across = CPLAtof(CPLGetXMLValue(band, "PixelOffset", CPLSPrintf("%d", size))),
                 down = CPLAtof(CPLGetXMLValue(band, "LineOffset", CPLSPrintf("%.0f", across * cols)));
    const double needed = CPLAtof(CPLGetXMLValue(band, "ImageOffset", "0")) + fmax(across * (cols - 1), 0) +
                          fmax(down * (rows - 1), 0) + size;
    VSIStatBufL file;
    if (VSIStatL(path, &file) == 0 && (double)file.st_size < needed)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "its source %s is truncated: it has %.0f bytes, but its cells take %.0f", path,
                       (double)file.st_size, needed);
    return TA_OK;
}

static ta_status vet_name(vetting *vrt, CPLXMLNode *node, const CPLXMLNode *parent, ta_error *err)
{
    const bool is_raw = EQUAL(CPLGetXMLValue(parent, "subClass", ""), "VRTRawRasterBand");
    CPLXMLNode *text = node->psChild;
    while (text && text->eType != CXT_Text)
        text = text->psNext;
    if (!text)
        return TA_FAIL(err, TA_ERR_FORMAT, "one of its sources has no name");
    const char *relative = CPLGetXMLValue(node, "relativeToVRT", is_raw ? "1" : "0");
    char *path = NULL;
    ta_status status = locate(vrt, CPLTestBoolean(relative), &text->pszValue, &path, err);
    if (status == TA_OK)
        status = vet_source(vrt, &text->pszValue, path, is_raw, err);
    if (status == TA_OK && is_raw && path)
        status = check_raw_size(vrt, parent, path, err);
    CPLFree(path);
    return status;
}

/* The document */

/* These name files in other ways. */
static bool may_name_files(const char *word)
{
    return EQUAL(word, "DEMPath") || EQUAL(word, "GeoLocTransformer") || EQUAL(word, "ProcessingSteps") ||
           EQUAL(word, "OVERVIEW_FILE") || EQUAL(word, "ROOT_PATH");
}

static void take_hints(ta_vrt_hints *hints, const CPLXMLNode *node)
{
    if (EQUAL(node->pszValue, "SourceProperties") && !hints->block_cols) {
        hints->block_cols = (int)strtol(CPLGetXMLValue(node, "BlockXSize", "0"), NULL, 10);
        hints->block_rows = (int)strtol(CPLGetXMLValue(node, "BlockYSize", "0"), NULL, 10);
    }
    hints->share_bands |= EQUAL(node->pszValue, "GDALWarpOptions") ||
                          (EQUAL(node->pszValue, "SourceBand") && EQUAL(CPLGetXMLValue(node, NULL, ""), "2"));
}

/* GDAL finds a value in an attribute as well as in an element, and in any case. */
static ta_status vet_children(vetting *vrt, CPLXMLNode *parent, int depth, ta_error *err)
{
    if (depth > DEEPEST_XML)
        return TA_FAIL(err, TA_ERR_LIMIT, "its elements are nested more than %d deep", DEEPEST_XML);
    for (CPLXMLNode *node = parent->psChild; node; node = node->psNext) {
        const char *word = node->pszValue;
        if (!vrt->path && may_name_files(word))
            return TA_FAIL(err, TA_ERR_UNSUPPORTED, "only a VRT on disk may have %s", word);
        if (node->eType != CXT_Element && node->eType != CXT_Attribute)
            continue;
        if (EQUAL(word, "PixelFunctionLanguage") && !EQUAL(CPLGetXMLValue(node, NULL, ""), "C"))
            return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                           "it holds code, which is never run: use a formula instead");
        if (EQUAL(word, "SourceFilename") || EQUAL(word, "SourceDataset"))
            TA_TRY(vet_name(vrt, node, parent, err));
        /* Threads that a guard starts would stay in the pool that GDAL shares with the host. */
        if (EQUAL(word, "NumThreads") || EQUAL(CPLGetXMLValue(node, "name", ""), "NUM_THREADS") ||
            EQUAL(CPLGetXMLValue(node, "key", ""), "NUM_THREADS"))
            vrt->changed |= CPLSetXMLValue(node, "", "1") != 0;
        if (vrt->path && vrt->depth == 0)
            take_hints(&vrt->file->hints, node);
        TA_TRY(vet_children(vrt, node, depth + 1, err));
    }
    return TA_OK;
}

/* `*text` is NULL if GDAL may read the VRT where it is, with its sidecars. */
static ta_status vet_text(vetting vrt, const char *xml, char **text, ta_error *err)
{
    if (vrt.depth > DEEPEST_VRT)
        return TA_FAIL(err, TA_ERR_LIMIT, "VRTs name each other in a circle, or more than %d deep",
                       DEEPEST_VRT);
    ta_forget_gdal_failures();
    CPLXMLNode top = {CXT_Element, "", .psChild = CPLParseXMLString(xml)};
    if (!top.psChild)
        return ta_gdal_failure(err);
    vrt.top = &top;
    vrt.seen = CPLHashSetNew(CPLHashSetHashStr, CPLHashSetEqualStr, VSIFree);
    const ta_status status = vet_children(&vrt, &top, 0, err);
    if (status == TA_OK && (vrt.changed || !vrt.path))
        *text = CPLSerializeXMLTree(top.psChild);
    CPLHashSetDestroy(vrt.seen);
    CPLDestroyXMLNode(top.psChild);
    return status;
}

static ta_status check_length(uint64_t size, ta_error *err)
{
    if (size > LARGEST_VRT)
        return TA_FAIL(err, TA_ERR_LIMIT, "a VRT may have at most %s", ta_bytes_text(LARGEST_VRT).text);
    return TA_OK;
}

static ta_status vet_file(vetting vrt, const char *path, const char **to_open, ta_error *err)
{
    GByte *xml = NULL;
    char *text = NULL, real[PATH_MAX];
    VSIStatBufL file;
    TA_TRY(check_length(VSIStatL(path, &file) == 0 ? (uint64_t)file.st_size : 0, err));
    if (!VSIIngestFile(NULL, path, &xml, NULL, LARGEST_VRT))
        return ta_gdal_failure(err);
    /* GDAL looks for sources beside what a link leads to. */
    vrt.path = vrt.path && realpath(vrt.path, real) ? real : vrt.path;
    const ta_status status = vet_text(vrt, (const char *)xml, &text, err);
    VSIFree(xml);
    return text ? ta_stream_of_text(vrt.file, path, text, to_open, err) : status;
}

ta_status ta_vet_vrt(ta_plugin_file *file, ta_error *err)
{
    const ta_plugin_source *source = &file->source;
    const vetting vrt = {file, source->path, .url = source->is_remote ? source->name : NULL};
    return vet_file(vrt, file->root, &file->root, err);
}

ta_status ta_vet_remote_source(ta_plugin_file *file, const char *url, const ta_medium *bytes, int depth,
                               char **text, ta_error *err)
{
    char start[START_BYTES + 1] = "";
    TA_TRY(ta_medium_read(bytes, 0, start, (size_t)TA_MIN_OF(bytes->size, START_BYTES), err));
    if (!is_vrt(start)) {
        if (is_tiff(start) || memcmp(start, "\0\0\0\14jP  ", 8) == 0 || STARTS_WITH(start, "\377O\377Q") ||
            STARTS_WITH(start, "\211PNG") || STARTS_WITH(start, "\377\330\377"))
            return TA_OK;
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "a VRT's URLs must be TIFF, JPEG 2000, PNG, JPEG or VRT files");
    }
    TA_TRY(check_length(bytes->size, err));
    char *xml = ta_alloc_zeroed(bytes->size + 1, 1, err);
    ta_status status = xml ? ta_medium_read(bytes, 0, xml, bytes->size, err) : TA_ERR_MEMORY;
    if (status == TA_OK)
        status = vet_text((vetting){file, .url = url, .depth = depth}, xml, text, err);
    free(xml);
    return status;
}
