#include "gdal/streams.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/text.h"
#include "gdal/file.h"
#include "gdal/guard.h"
#include "gdal/vrt.h"
#include "io/url.h"

#define PREFIX "/vsitilealg/"

/* Drivers make many small reads, and JPEG 2000's repeats them for each tile. Those are kept as pieces. */
enum { SMALLEST_PIECE = 1 << 13, LARGEST_PIECE = 1 << 20, DIRECT_READ = 1 << 16, MOST_KEPT = 4 << 20 };

typedef struct piece {
    struct piece *older;
    ta_span span;
    char bytes[];
} piece;

typedef struct ta_stream {
    const ta_plugin_source *source;
    char path[320];
    char *url; /* of a VRT's source, or NULL */
    int depth;

    pthread_mutex_t lock;
    ta_medium bytes; /* unless it is a URL that is not yet open */
    char *text;      /* stands in for them, if it is not NULL */
    bool is_ready;
    uint64_t size;
    int readers;
    piece *pieces;
} stream;

typedef struct {
    stream *of;
    uint64_t at;
    bool ended;
} cursor;

/* Reading */

typedef struct {
    stream *of;
    ta_span span;
    void *buffer;
    const ta_medium *bytes; /* in place of the stream's, or NULL */
} request;

static _Thread_local const ta_medium *stand_in;

void ta_read_source_from(const ta_medium *bytes)
{
    stand_in = bytes;
}

static ta_status fetch(void *argument, ta_error *err)
{
    const request *r = argument;
    const ta_status status =
        ta_medium_read(r->bytes ? r->bytes : &r->of->bytes, r->span.offset, r->buffer, r->span.size, err);
    return r->of->url ? ta_add_context(err, status, "its source %s", ta_url_shown(r->of->url).text) : status;
}

static void keep_pieces(stream *s, size_t bytes)
{
    piece **link = &s->pieces;
    for (; *link && (*link)->span.size <= bytes; link = &(*link)->older)
        bytes -= (*link)->span.size;
    while (*link) {
        piece *dropped = *link;
        *link = dropped->older;
        free(dropped);
    }
}

/* Pieces grow while each follows the last. */
static ta_status piece_at(stream *s, uint64_t offset, size_t count, const piece **out, ta_error *err)
{
    uint64_t size = TA_MAX_OF(count, SMALLEST_PIECE);
    for (*out = s->pieces; *out; *out = (*out)->older) {
        const ta_span span = (*out)->span;
        if (offset >= span.offset && offset - span.offset < span.size)
            return TA_OK;
        if (offset == span.offset + span.size)
            size = TA_MAX_OF(size, TA_MIN_OF(2 * span.size, LARGEST_PIECE));
    }
    size = TA_MIN_OF(size, s->size - offset);
    piece *made = ta_alloc(1, sizeof *made + size, err);
    if (!made)
        return TA_ERR_MEMORY;
    made->span = (ta_span){offset, size};
    const ta_status status = ta_call_outside(fetch, &(request){s, made->span, made->bytes, NULL}, err);
    if (status != TA_OK) {
        free(made);
        return status;
    }
    keep_pieces(s, MOST_KEPT - size);
    made->older = s->pieces;
    *out = s->pieces = made;
    return TA_OK;
}

/* The caller holds the lock. */
static ta_status read_pieces(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    for (size_t done = 0; done < count;) {
        const piece *found;
        TA_TRY(piece_at(object, offset + done, TA_MIN_OF(count - done, LARGEST_PIECE), &found, err));
        const size_t skipped = offset + done - found->span.offset;
        const size_t taken = TA_MIN_OF(count - done, found->span.size - skipped);
        memcpy((char *)buffer + done, found->bytes + skipped, taken);
        done += taken;
    }
    return TA_OK;
}

static ta_status read_stream(stream *s, ta_span span, void *buffer, ta_error *err)
{
    if (s->text) {
        memcpy(buffer, s->text + span.offset, span.size);
        return TA_OK;
    }
    if (span.size >= DIRECT_READ || s->source->is_indexed)
        return ta_call_outside(fetch, &(request){s, span, buffer, stand_in}, err);
    pthread_mutex_lock(&s->lock);
    const ta_status status = read_pieces(span.offset, buffer, span.size, s, err);
    pthread_mutex_unlock(&s->lock);
    return status;
}

/* A VRT's remote sources */

static ta_status open_url(void *argument, ta_error *err)
{
    stream *s = argument;
    return ta_add_context(err, s->source->open_url(s->source->user, s->url, &s->bytes, err), "its source");
}

static ta_status make_ready(stream *s, ta_error *err)
{
    if (!s->bytes.read)
        TA_TRY(ta_call_outside(open_url, s, err));
    s->size = s->bytes.size;
    const ta_medium bytes = {read_pieces, NULL, s, s->size};
    TA_TRY(ta_add_context(err,
                          ta_vet_remote_source(ta_guarded_file(), s->url, &bytes, s->depth, &s->text, err),
                          "its source %s", ta_url_shown(s->url).text));
    s->size = s->text ? strlen(s->text) : s->size;
    s->is_ready = true;
    return TA_OK;
}

/* GDAL's side. Its paths come without the prefix. */

static stream *find_stream(const char *path)
{
    ta_plugin_file *file = ta_guarded_file();
    const char *slash = strchr(path, '/');
    errno = ENOENT;
    if (!file || !slash)
        return NULL;
    const size_t index = strtoul(slash + 1, NULL, 10);
    pthread_mutex_lock(&file->lock);
    stream *s = index < file->stream_count ? file->streams[index] : NULL;
    pthread_mutex_unlock(&file->lock);
    return s && strcmp(s->path + strlen(PREFIX), path) == 0 ? s : NULL;
}

static void *open_stream(void *user, const char *path, const char *access)
{
    (void)user;
    stream *s = strpbrk(access, "wa+") ? NULL : find_stream(path);
    if (!s)
        return NULL;
    ta_error err;
    pthread_mutex_lock(&s->lock);
    cursor *made = s->is_ready || make_ready(s, &err) == TA_OK ? ta_alloc(1, sizeof *made, &err) : NULL;
    s->readers += made != NULL;
    pthread_mutex_unlock(&s->lock);
    if (made)
        *made = (cursor){.of = s};
    else
        ta_spoil_work(&err);
    return made;
}

static int close_stream(void *object)
{
    if (!object) /* newer GDALs close some files twice, the second time with NULL */
        return 0;
    stream *s = ((cursor *)object)->of;
    pthread_mutex_lock(&s->lock);
    if (--s->readers == 0)
        keep_pieces(s, 0);
    pthread_mutex_unlock(&s->lock);
    free(object);
    return 0;
}

static int stat_stream(void *user, const char *path, VSIStatBufL *out, int flags)
{
    (void)flags;
    cursor *opened = open_stream(user, path, "r");
    if (!opened)
        return -1;
    *out = (VSIStatBufL){.st_mode = S_IFREG | S_IRUSR, .st_size = (off_t)opened->of->size};
    return close_stream(opened);
}

static char **list_siblings(void *user, const char *path)
{
    (void)user;
    return CSLAddString(NULL, CPLGetFilename(path));
}

static vsi_l_offset tell(void *object)
{
    return ((cursor *)object)->at;
}

static int seek(void *object, vsi_l_offset offset, int whence)
{
    cursor *c = object;
    c->at = offset + (whence == SEEK_CUR ? c->at : whence == SEEK_END ? c->of->size : 0);
    c->ended = false;
    return 0;
}

static size_t read_items(void *object, void *buffer, size_t size, size_t count)
{
    cursor *c = object;
    const size_t wanted = ta_size_mul(size, count);
    const ta_span span = {c->at, TA_MIN_OF(wanted, c->of->size - TA_MIN_OF(c->at, c->of->size))};
    ta_error err;
    c->ended = span.size < wanted;
    if (span.size == 0)
        return 0;
    if (read_stream(c->of, span, buffer, &err) != TA_OK) {
        ta_spoil_work(&err);
        c->ended = true;
        return 0;
    }
    c->at += span.size;
    return span.size / size;
}

static int has_ended(void *object)
{
    return ((cursor *)object)->ended;
}

void ta_install_streams(void)
{
    VSIFilesystemPluginCallbacksStruct *calls = VSIAllocFilesystemPluginCallbacksStruct();
    calls->open = open_stream;
    calls->close = close_stream;
    calls->stat = stat_stream;
    calls->sibling_files = list_siblings;
    calls->tell = tell;
    calls->seek = seek;
    calls->read = read_items;
    calls->eof = has_ended;
    VSIInstallPluginHandler(PREFIX, calls);
    VSIFreeFilesystemPluginCallbacksStruct(calls);
}

/* Making them */

static void free_stream(stream *s)
{
    if (s->url && s->bytes.read)
        s->source->close_url(&s->bytes);
    keep_pieces(s, 0);
    CPLFree(s->url);
    CPLFree(s->text);
}

static ta_status add_stream(ta_plugin_file *file, const char *name, stream model, const char **path,
                            ta_error *err)
{
    const ta_url_text plain = ta_url_path(name);
    const char *last = CPLGetFilename(plain.text);
    last += strlen(last) - TA_MIN_OF(strlen(last), 255);
    model.source = &file->source;
    pthread_mutex_lock(&file->lock);
    const ta_status status =
        ta_reserve(&file->streams, &file->stream_capacity, file->stream_count + 1, sizeof(stream *), err);
    stream *s = status == TA_OK ? ta_alloc(1, sizeof *s, err) : NULL;
    if (s) {
        *s = model;
        pthread_mutex_init(&s->lock, NULL);
        ta_format(s->path, sizeof s->path, PREFIX "%" PRIu64 "/%zu/%s", file->serial, file->stream_count,
                  *last ? last : "file");
        file->streams[file->stream_count++] = s;
        *path = s->path;
    }
    pthread_mutex_unlock(&file->lock);
    if (!s)
        free_stream(&model);
    return s ? TA_OK : TA_ERR_MEMORY;
}

ta_status ta_stream_of_bytes(ta_plugin_file *file, const char *name, ta_medium bytes, const char **path,
                             ta_error *err)
{
    return add_stream(file, name, (stream){.bytes = bytes, .size = bytes.size, .is_ready = true}, path, err);
}

ta_status ta_stream_of_text(ta_plugin_file *file, const char *name, char *text, const char **path,
                            ta_error *err)
{
    return add_stream(file, name, (stream){.text = text, .size = strlen(text), .is_ready = true}, path, err);
}

ta_status ta_stream_of_url(ta_plugin_file *file, const char *url, int depth, const char **path, ta_error *err)
{
    TA_TRY(ta_add_context(err, file->source.allow_url(file->source.user, url, err), "its source"));
    return add_stream(file, url, (stream){.url = CPLStrdup(url), .depth = depth}, path, err);
}

void ta_free_streams(ta_plugin_file *file)
{
    for (size_t i = 0; i < file->stream_count; i++) {
        free_stream(file->streams[i]);
        pthread_mutex_destroy(&file->streams[i]->lock);
        free(file->streams[i]);
    }
    free(file->streams);
}

void ta_hide_stream_folders(char *message)
{
    for (char *at = strstr(message, PREFIX); at; at = strstr(at, PREFIX)) {
        const char *rest = at + strlen(PREFIX);
        for (int part = 0; part < 2; part++) {
            rest += strspn(rest, "0123456789");
            rest += *rest == '/';
        }
        memmove(at, rest, strlen(rest) + 1);
    }
}
