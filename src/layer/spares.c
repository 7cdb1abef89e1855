#include "layer/spares.h"

#include "base/memory.h"

static bool is_unwanted(void *user)
{
    const ta_spares *spares = user;
    return spares->is_over || ta_task_cancelled(spares->task);
}

static ta_status decode_from_the_last(ta_task *task, void *state, ta_error *err)
{
    (void)err;
    const ta_spares *spares = state;
    const ta_reading *workers = ta_reading_of(spares->task);
    ta_reading own = {workers->reader, workers->expected, .wishes = NULL};
    ta_task_set_context(task, &own);
    for (ta_wish wish; !ta_task_cancelled(task) && ta_fetcher_claim_last(workers->wishes, &wish);)
        spares->transport->decode_early(task, wish.image, wish.key);
    return TA_OK;
}

static void *help(void *argument)
{
    ta_spares *spares = argument;
    ta_error ignored;
    (void)ta_run_lone_task(
        ta_reading_of(spares->task)->reader->flow,
        &(ta_lone_task){decode_from_the_last, spares, is_unwanted, spares, .is_optional = true}, &ignored);
    return NULL;
}

void ta_spares_start(ta_spares *spares, const ta_task *task, const ta_transport *transport, int count)
{
    *spares = (ta_spares){task, transport, .count = 0};
    while (spares->count < TA_MIN_OF(count, TA_MOST_SPARES) &&
           pthread_create(&spares->threads[spares->count], NULL, help, spares) == 0)
        spares->count++;
}

void ta_spares_join(ta_spares *spares)
{
    spares->is_over = true;
    while (spares->count > 0)
        pthread_join(spares->threads[--spares->count], NULL);
}
