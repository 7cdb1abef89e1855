#include "flow/outputs.h"

#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "flow/plan.h"

/* An unnamed file leaves nothing even after SIGKILL, but takes a descriptor. Later ones get hidden names. */
enum { MOST_UNNAMED = 16 };

typedef struct {
    ta_draft draft;   /* closed for a removal */
    ta_draft earlier; /* what had the name */
    bool is_published;
    char path[];
} change;

typedef struct {
    change **changes;
    size_t count, capacity;
    bool held;
} waiting_list;

static const char list_key;

static void drop_from(waiting_list *list, size_t first)
{
    while (list->count > first) {
        change *last = list->changes[--list->count];
        ta_draft_close(&last->draft);
        ta_draft_close(&last->earlier);
        free(last);
    }
}

static void destroy_list(void *object)
{
    waiting_list *list = object;
    drop_from(list, 0);
    free((void *)list->changes);
}

static waiting_list *list_if_any(const ta_flow *flow)
{
    return (waiting_list *)ta_flow_peek_slot(flow, &list_key);
}

static waiting_list *list_of(ta_flow *flow)
{
    void **slot = ta_flow_slot(flow, &list_key);
    if (slot && !*slot) {
        waiting_list *list = ta_flow_alloc(flow, 1, sizeof *list);
        *slot = list && ta_flow_own(flow, list, destroy_list) ? list : NULL;
    }
    return slot ? *slot : NULL;
}

/* Publishing */

static ta_status apply(change *step, bool may_be_undone, ta_error *err)
{
    if (!step->draft.medium.write)
        return ta_add_context(err, ta_draft_set_aside(&step->earlier, step->path, false, err),
                              "cannot remove the stale %s", step->path);
    ta_status status = ta_draft_check(step->draft.target, step->draft.keep_existing, err);
    if (status == TA_OK && may_be_undone)
        status = ta_draft_set_aside(&step->earlier, step->draft.target, true, err);
    if (status == TA_OK)
        status = ta_draft_publish(&step->draft, err);
    step->is_published = status == TA_OK;
    return ta_add_context(err, status, "cannot write %s", step->path);
}

static void undo(change *step)
{
    if (step->earlier.medium.write)
        ta_draft_put_back(&step->earlier);
    else if (step->is_published)
        unlink(step->draft.target);
}

ta_status ta_flow_publish_outputs(ta_flow *flow, ta_error *err)
{
    TA_REQUIRE(flow, err);
    ta_status status = ta_flow_check(flow, err);
    waiting_list *list = list_if_any(flow);
    if (!list)
        return status;
    if (list->count > 0 && ta_flow_cancelled(flow))
        status = ta_fail_cancelled(err);
    size_t tried = 0;
    for (; status == TA_OK && tried < list->count; tried++)
        status = apply(list->changes[tried], tried + 1 < list->count, err);
    while (status != TA_OK && tried > 0)
        undo(list->changes[--tried]);
    drop_from(list, 0);
    list->held = false;
    return status;
}

void ta_flow_hold_outputs(ta_flow *flow)
{
    waiting_list *list = flow ? list_of(flow) : NULL;
    if (list)
        list->held = true;
}

size_t ta_outputs_begin_run(ta_flow *flow)
{
    return list_if_any(flow) ? list_if_any(flow)->count : 0;
}

ta_status ta_outputs_end_run(ta_flow *flow, size_t mark, ta_status status, ta_error *err)
{
    waiting_list *list = list_if_any(flow);
    if (list && status != TA_OK)
        drop_from(list, mark);
    return list && list->count > 0 && !list->held ? ta_flow_publish_outputs(flow, err) : status;
}

/* Adding */

static change *append(waiting_list *list, const char *path, ta_error *err)
{
    if (ta_reserve(&list->changes, &list->capacity, list->count + 1, sizeof(change *), err) != TA_OK)
        return NULL;
    change *added = ta_alloc_zeroed(1, sizeof *added + strlen(path) + 1, err);
    if (added) {
        memcpy(added->path, path, strlen(path));
        list->changes[list->count++] = added;
    }
    return added;
}

ta_status ta_flow_add_removal(ta_flow *flow, const char *path, ta_error *err)
{
    waiting_list *list = list_of(flow);
    TA_KEPT(list, err);
    return append(list, path, err) ? TA_OK : TA_ERR_MEMORY;
}

ta_status ta_flow_add_output(ta_flow *flow, const ta_output_file *file, ta_error *err)
{
    ta_output_file given;
    TA_REQUIRE(flow, err);
    TA_TRY(TA_READ_SIZED(ta_output_file, &given, file, err));
    TA_REQUIRE(given.path, err);
    waiting_list *list = list_of(flow);
    TA_KEPT(list, err);
    change *added = append(list, given.path, err);
    if (!added)
        return TA_ERR_MEMORY;
    ta_status status = ta_draft_adopt(&added->draft, given.path, given.temporary, given.descriptor,
                                      given.keep_existing, err);
    if (status == TA_OK)
        status = ta_draft_sync(&added->draft, err);
    if (status == TA_OK && (given.temporary || list->count > MOST_UNNAMED))
        status = ta_draft_rest(&added->draft, err);
    if (status != TA_OK) {
        drop_from(list, list->count - 1);
        return ta_add_context(err, status, "cannot write %s", given.path);
    }
    return list->held || atomic_load(&flow->running) ? TA_OK : ta_flow_publish_outputs(flow, err);
}
