/* Parts in an S3 bucket. Each is made in a scratch file, and one PUT has it appear whole. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "parts/store.h"
#include "raster/network.h"

enum { HEADS_AT_ONCE = 64 };

/* The network's messages start with the URL, and a store's do not. */
static ta_status without_url(const char *url, ta_status status, ta_error *err)
{
    const ta_url_text shown = ta_url_shown(url);
    const size_t length = strlen(shown.text);
    if (status != TA_OK && err && strncmp(err->message, shown.text, length) == 0 &&
        strncmp(err->message + length, ": ", 2) == 0)
        memmove(err->message, err->message + length + 2, strlen(err->message + length + 2) + 1);
    return status;
}

typedef struct {
    size_t prefix_length;
    ta_name_fn *each;
    void *user;
} lister;

static ta_status take_object(const char *url, uint64_t size, void *user, ta_error *err)
{
    (void)size;
    const lister *to = user;
    const char *name = url + TA_MIN_OF(to->prefix_length, strlen(url));
    return *name && !strchr(name, '/') ? to->each(name, to->user, err) : TA_OK;
}

static ta_status list(ta_part_store *store, ta_name_fn *each, void *user, ta_error *err)
{
    char prefix[TA_LONGEST_URL];
    ta_format(prefix, sizeof prefix, "%s/", store->folder);
    lister to = {strlen(prefix), each, user};
    ta_network network;
    ta_status status = ta_flow_network(store->flow, prefix, &network, err);
    if (status == TA_OK)
        status = ta_object_list(network.net, prefix, false, take_object, &to, network.cancel, err);
    return without_url(prefix, status, err);
}

/* Frees the request. */
static ta_status finish_head(ta_request *request, ta_cancel cancel, size_t index, ta_head_fn *each,
                             void *user, ta_error *err)
{
    ta_error ignored;
    if (ta_request_wait(request, cancel, &ignored) != TA_OK && ta_request_found_nothing(request)) {
        ta_request_free(request);
        return TA_OK;
    }
    ta_input *input;
    TA_TRY(ta_remote_open_finish(request, cancel, &input, err));
    char head[TA_HEAD_BYTES];
    const ta_span span = {0, TA_MIN_OF(input->medium.size, sizeof head)};
    ta_status status = ta_remote_read(input, span, head, cancel, err);
    if (status == TA_OK)
        status = each(index, (ta_bytes){head, (size_t)span.size}, input->medium.size, user, err);
    ta_input_free(input);
    return status;
}

static ta_status read_heads(ta_part_store *store, const char *const *paths, size_t count, ta_head_fn *each,
                            void *user, ta_error *err)
{
    ta_network network;
    ta_request *requests[HEADS_AT_ONCE];
    size_t started = 0, finished = 0;
    ta_status status = ta_flow_network(store->flow, store->folder, &network, err);
    while (status == TA_OK && finished < count) {
        if (started < TA_MIN_OF(count, finished + HEADS_AT_ONCE)) {
            status =
                ta_remote_open_start(network.net, paths[started], &requests[started % HEADS_AT_ONCE], err);
            started += status == TA_OK;
        } else {
            status =
                finish_head(requests[finished % HEADS_AT_ONCE], network.cancel, finished, each, user, err);
            finished++;
        }
    }
    while (started > finished)
        ta_request_free(requests[--started % HEADS_AT_ONCE]);
    return without_url(store->vrt, status, err);
}

static ta_status open_draft(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err)
{
    (void)store, (void)path;
    const char *given = secure_getenv("TMPDIR"), *folder = given && *given ? given : "/tmp";
    char scratch[PATH_MAX];
    ta_format(scratch, sizeof scratch, "%s/tilealg-part", folder);
    return ta_add_context(err, ta_draft_open(draft, scratch, TA_DRAFT_SCRATCH, false, err),
                          "its scratch file in %s, which TMPDIR chooses", folder);
}

static ta_status publish(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err)
{
    const char *type = strcmp(path, store->vrt) == 0
                           ? "application/xml"
                           : "image/tiff; application=geotiff; profile=cloud-optimized";
    ta_network network;
    ta_status status = ta_flow_network(store->flow, path, &network, err);
    if (status == TA_OK)
        status = ta_object_put(network.net, path, &draft->medium, type, network.cancel, err);
    return without_url(path, status, err);
}

static ta_status remove_object(ta_part_store *store, const char *path, ta_error *err)
{
    ta_network network;
    ta_status status = ta_flow_network(store->flow, path, &network, err);
    if (status == TA_OK)
        status = ta_object_delete(network.net, path, network.cancel, err);
    return without_url(path, status, err);
}

const ta_store_ops *ta_bucket_ops(void)
{
    static const ta_store_ops ops = {.list = list,
                                     .read_heads = read_heads,
                                     .open_draft = open_draft,
                                     .publish = publish,
                                     .remove = remove_object};
    return &ops;
}
