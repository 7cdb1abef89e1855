/* A flow's lifetime, its first error, and what it owns. */
#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "flow/link.h"
#include "flow/resources.h"
#include "flow/shared.h"

enum { DEFAULT_PARTITIONS = 64 };

struct ta_owned {
    struct ta_owned *previous;
    void (*destroy)(void *object);
    void *object;
    max_align_t bytes[];
};

struct ta_slot {
    struct ta_slot *next;
    const void *key;
    void *value;
};

ta_status ta_flow_new(const ta_flow_options *options, ta_flow **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    ta_flow_options resolved;
    TA_TRY(TA_READ_SIZED(ta_flow_options, &resolved, options, err));
    if (resolved.threads < 0 || resolved.threads > TA_MAX_THREADS)
        return TA_FAIL(err, resolved.threads < 0 ? TA_ERR_ARGUMENT : TA_ERR_LIMIT,
                       "a flow takes 1 to %d threads, not %d", TA_MAX_THREADS, resolved.threads);
    if (resolved.partitions < 0 || resolved.partitions > TA_MAX_SHUFFLE_PARTITIONS)
        return TA_FAIL(err, resolved.partitions < 0 ? TA_ERR_ARGUMENT : TA_ERR_LIMIT,
                       "a shuffle makes 1 to %d partitions, not %d", TA_MAX_SHUFFLE_PARTITIONS,
                       resolved.partitions);
    if (resolved.partitions == 0)
        resolved.partitions = DEFAULT_PARTITIONS;
    if (resolved.threads == 0)
        resolved.threads = ta_usable_cores();
    if (resolved.memory == 0)
        resolved.memory = ta_usable_memory() / 2;
    ta_flow *flow = ta_alloc_zeroed(1, sizeof *flow, err);
    if (!flow)
        return TA_ERR_MEMORY;
    flow->options = resolved;
    flow->sinks_end = &flow->sinks;
    flow->shared = ta_shared_new(resolved.threads, err);
    const ta_status status = !flow->shared      ? TA_ERR_MEMORY
                             : resolved.cluster ? ta_link_open(flow, err)
                                                : TA_OK;
    if (status == TA_OK)
        *out = flow;
    else
        ta_flow_free(flow);
    return status;
}

ta_status ta_flow_new_scope(const ta_flow *flow, const ta_scope_options *options, ta_flow **out,
                            ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_TRY(ta_flow_check(flow, err));
    ta_scope_options own;
    TA_TRY(TA_READ_SIZED(ta_scope_options, &own, options, err));
    ta_flow *scope = ta_alloc_zeroed(1, sizeof *scope, err);
    if (!scope)
        return TA_ERR_MEMORY;
    scope->parent = flow;
    scope->shared = flow->shared;
    scope->sinks_end = &scope->sinks;
    scope->options = flow->options;
    scope->options.cluster = false;
    scope->options.progress = own.progress;
    scope->options.notice = own.notice;
    scope->options.warning = own.warning;
    scope->options.user = own.user;
    *out = scope;
    return TA_OK;
}

const ta_flow *ta_flow_outermost(const ta_flow *flow)
{
    while (flow->parent)
        flow = flow->parent;
    return flow;
}

bool ta_flow_is_within(const ta_flow *inner, const ta_flow *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

void ta_flow_free(ta_flow *flow)
{
    while (flow && flow->owned) {
        struct ta_owned *owned = flow->owned;
        flow->owned = owned->previous;
        if (owned->destroy)
            owned->destroy(owned->object);
        free(owned);
    }
    if (flow && !flow->parent)
        ta_shared_free(flow->shared);
    free(flow);
}

int ta_flow_threads(const ta_flow *flow)
{
    return flow ? flow->options.threads : 0;
}

size_t ta_flow_memory(const ta_flow *flow)
{
    return flow ? flow->options.memory : 0;
}

bool ta_flow_allows_network(const ta_flow *flow)
{
    return flow->options.network;
}

bool ta_flow_allows_plugin(const ta_flow *flow)
{
    return flow->options.plugin;
}

void ta_flow_cancel(ta_flow *flow)
{
    if (flow)
        atomic_store(&flow->cancelled, true);
}

bool ta_flow_cancelled(const ta_flow *flow)
{
    while (flow && !atomic_load(&flow->cancelled))
        flow = flow->parent;
    return flow != NULL;
}

ta_status ta_fail_cancelled(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_CANCELLED, "the job was cancelled");
}

ta_status ta_flow_check(const ta_flow *flow, ta_error *err)
{
    TA_REQUIRE(flow, err);
    if (err && flow->first_error.status != TA_OK)
        *err = flow->first_error;
    return flow->first_error.status;
}

bool ta_flow_ok(const ta_flow *flow)
{
    return flow && flow->first_error.status == TA_OK;
}

bool ta_flow_accept(ta_flow *flow, ta_status status, const ta_error *err)
{
    if (status != TA_OK)
        ta_flow_fail(flow, status, "%s", err->message);
    return status == TA_OK;
}

void *ta_flow_fail(ta_flow *flow, ta_status status, const char *format, ...)
{
    if (ta_flow_ok(flow)) {
        va_list args;
        va_start(args, format);
        flow->first_error.status = status;
        ta_vformat(flow->first_error.message, sizeof flow->first_error.message, format, args);
        va_end(args);
        ta_hide_secrets(flow->first_error.message);
    }
    return NULL;
}

void ta_flow_notice(const ta_flow *flow, const char *format, ...)
{
    if (!ta_flow_ok(flow) || !flow->options.notice)
        return;
    char text[sizeof flow->first_error.message];
    va_list args;
    va_start(args, format);
    ta_vformat(text, sizeof text, format, args);
    va_end(args);
    ta_hide_secrets(text);
    flow->options.notice(text, flow->options.user);
}

typedef struct given_warning {
    struct given_warning *earlier;
    char text[];
} given_warning;

/* A flow remembers its latest few, which is enough where each of many scenes gives the same. */
static bool is_new_warning(ta_flow *flow, const char *text)
{
    enum { REMEMBERED = 64 };
    static const char key;
    given_warning **latest = (given_warning **)ta_flow_slot(flow, &key);
    const given_warning *given = latest ? *latest : NULL;
    for (int i = 0; given && i < REMEMBERED; i++, given = given->earlier)
        if (strcmp(given->text, text) == 0)
            return false;
    given_warning *added = latest ? ta_flow_alloc(flow, 1, sizeof *added + strlen(text) + 1) : NULL;
    if (!added)
        return false;
    memcpy(added->text, text, strlen(text));
    added->earlier = *latest;
    *latest = added;
    return true;
}

void ta_flow_warn(ta_flow *flow, const char *format, ...)
{
    if (!ta_flow_ok(flow) || !(flow->options.warning || flow->options.notice))
        return;
    char text[sizeof flow->first_error.message];
    va_list args;
    va_start(args, format);
    ta_vformat(text, sizeof text, format, args);
    va_end(args);
    ta_hide_secrets(text);
    if (!is_new_warning(flow, text))
        return;
    if (flow->options.warning)
        flow->options.warning(text, flow->options.user);
    else
        ta_flow_notice(flow, "warning: %s", text);
}

void *ta_flow_alloc(ta_flow *flow, size_t count, size_t size)
{
    ta_error err;
    struct ta_owned *owned = ta_alloc_zeroed(1, ta_size_add(sizeof *owned, ta_size_mul(count, size)), &err);
    if (!owned)
        return ta_flow_fail(flow, err.status, "%s", err.message);
    owned->previous = flow->owned;
    flow->owned = owned;
    return owned->bytes;
}

void *ta_flow_copy(ta_flow *flow, const void *data, size_t count, size_t size)
{
    void *copy = ta_flow_alloc(flow, count, size);
    return copy && count * size > 0 ? memcpy(copy, data, count * size) : copy;
}

char *ta_flow_copy_text(ta_flow *flow, const char *text)
{
    return text ? ta_flow_copy(flow, text, strlen(text) + 1, 1) : NULL;
}

bool ta_flow_own(ta_flow *flow, void *object, void (*destroy)(void *object))
{
    if (!ta_flow_alloc(flow, 0, 0)) {
        destroy(object);
        return false;
    }
    flow->owned->destroy = destroy;
    flow->owned->object = object;
    return true;
}

const ta_flow *ta_flow_outer(const ta_flow *flow)
{
    return flow->parent;
}

const void *ta_flow_peek_slot(const ta_flow *flow, const void *key)
{
    const struct ta_slot *slot = flow->slots;
    while (slot && slot->key != key)
        slot = slot->next;
    return slot ? slot->value : NULL;
}

void **ta_flow_slot(ta_flow *flow, const void *key)
{
    struct ta_slot *slot = flow->slots;
    while (slot && slot->key != key)
        slot = slot->next;
    if (!slot && (slot = ta_flow_copy(flow, &(struct ta_slot){flow->slots, key, NULL}, 1, sizeof *slot)))
        flow->slots = slot;
    return slot ? &slot->value : NULL;
}
