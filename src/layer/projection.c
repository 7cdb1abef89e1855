#include "layer/projection.h"

#include <pthread.h>

#include "base/memory.h"

/* A transformer serves one thread at a time, so there are as many as threads have needed at once. */
struct ta_projection {
    ta_projection *next;
    const ta_crs *from, *to;
    const ta_crs_ops *ops; /* which outlive the CRSs */
    ta_crs_geometry target;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    int count, most, idle_count;
    ta_transformer *idle[];
};

typedef struct {
    pthread_mutex_t lock;
    ta_projection *first;
} projections;

static void free_projection(ta_projection *projection)
{
    for (int i = 0; i < projection->idle_count; i++)
        projection->ops->free_transformer(projection->idle[i]);
    pthread_cond_destroy(&projection->returned);
    pthread_mutex_destroy(&projection->lock);
    free(projection);
}

static void init_projections(void *object)
{
    pthread_mutex_init(&((projections *)object)->lock, NULL);
}

static void destroy_projections(void *object)
{
    projections *all = object;
    for (ta_projection *next; all->first; all->first = next) {
        next = all->first->next;
        free_projection(all->first);
    }
    pthread_mutex_destroy(&all->lock);
}

static projections *projections_for(ta_flow *flow, const ta_crs *from, const ta_crs *to)
{
    static const ta_shared_kind kind = {sizeof(projections), init_projections, destroy_projections};
    if (from->flow == ta_flow_outermost(flow) && to->flow == from->flow) {
        ta_error err;
        projections *shared = ta_flow_shared(flow, &kind, &err);
        return ta_flow_accept(flow, shared ? TA_OK : TA_ERR_MEMORY, &err) ? shared : NULL;
    }
    void **slot = ta_flow_slot(flow, &kind);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    projections *own = ta_flow_alloc(flow, 1, sizeof *own);
    if (!own)
        return NULL;
    init_projections(own);
    return *slot = ta_flow_own(flow, own, destroy_projections) ? own : NULL;
}

static ta_status find_or_add(projections *all, const ta_crs *from, const ta_crs *to, int threads,
                             ta_projection **out, ta_error *err)
{
    for (*out = all->first; *out; *out = (*out)->next)
        if ((*out)->from == from && (*out)->to == to)
            return TA_OK;
    ta_projection *added = ta_alloc(1, sizeof *added + (size_t)threads * sizeof(ta_transformer *), err);
    if (!added)
        return TA_ERR_MEMORY;
    *added = (ta_projection){all->first,
                             from,
                             to,
                             from->ops,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .returned = PTHREAD_COND_INITIALIZER,
                             .count = 1,
                             .most = threads};
    ta_status status = from->ops->new_transformer(from, to, &added->idle[0], err);
    added->idle_count = status == TA_OK;
    if (status == TA_OK)
        status = to->ops->get_geometry(to, &added->target, err);
    if (status == TA_OK)
        *out = all->first = added;
    else
        free_projection(added);
    return status;
}

ta_projection *ta_projection_between(ta_flow *flow, const ta_crs *from, const ta_crs *to, const char *origin)
{
    projections *all = projections_for(flow, from, to);
    if (!all)
        return NULL;
    ta_projection *projection;
    ta_error err;
    pthread_mutex_lock(&all->lock);
    const ta_status status = find_or_add(all, from, to, ta_flow_threads(flow), &projection, &err);
    pthread_mutex_unlock(&all->lock);
    return ta_flow_accept(flow, ta_add_context(&err, status, "%s", origin), &err) ? projection : NULL;
}

ta_crs_geometry ta_projection_target(const ta_projection *projection)
{
    return projection->target;
}

/* Where no more can be made, those that there are give the same points. */
static ta_transformer *take_transformer(ta_projection *p)
{
    ta_transformer *taken = NULL;
    pthread_mutex_lock(&p->lock);
    if (p->idle_count == 0 && p->count < p->most) {
        p->count++;
        pthread_mutex_unlock(&p->lock);
        if (p->ops->new_transformer(p->from, p->to, &taken, &(ta_error){0}) == TA_OK)
            return taken;
        pthread_mutex_lock(&p->lock);
    }
    while (p->idle_count == 0)
        pthread_cond_wait(&p->returned, &p->lock);
    taken = p->idle[--p->idle_count];
    pthread_mutex_unlock(&p->lock);
    return taken;
}

void ta_project(ta_projection *projection, double *x, double *y, size_t count)
{
    ta_transformer *transformer = take_transformer(projection);
    projection->ops->transform(transformer, x, y, count);
    pthread_mutex_lock(&projection->lock);
    projection->idle[projection->idle_count++] = transformer;
    pthread_cond_signal(&projection->returned);
    pthread_mutex_unlock(&projection->lock);
}
