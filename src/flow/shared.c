#include "flow/shared.h"

#include <pthread.h>

#include "base/memory.h"
#include "flow/plan.h"

typedef struct shared_object {
    struct shared_object *earlier;
    const ta_shared_kind *kind;
    max_align_t bytes[];
} shared_object;

struct ta_shared {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    shared_object *objects;
    atomic_uint_fast64_t last_id;
    uint64_t arrived, served; /* of those who ask for an index */
    int free_count;
    bool taken[];
};

ta_shared *ta_shared_new(int threads, ta_error *err)
{
    ta_shared *shared = ta_alloc_zeroed(1, sizeof *shared + (size_t)threads, err);
    if (shared) {
        pthread_mutex_init(&shared->lock, NULL);
        pthread_cond_init(&shared->changed, NULL);
        shared->free_count = threads;
    }
    return shared;
}

void ta_shared_free(ta_shared *shared)
{
    if (!shared)
        return;
    for (shared_object *object = shared->objects, *earlier; object; object = earlier) {
        earlier = object->earlier;
        if (object->kind->destroy)
            object->kind->destroy(object->bytes);
        free(object);
    }
    pthread_cond_destroy(&shared->changed);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

void *ta_flow_shared(const ta_flow *flow, const ta_shared_kind *kind, ta_error *err)
{
    ta_shared *shared = flow->shared;
    pthread_mutex_lock(&shared->lock);
    shared_object *object = shared->objects;
    while (object && object->kind != kind)
        object = object->earlier;
    if (!object && (object = ta_alloc_zeroed(1, sizeof *object + kind->size, err))) {
        object->earlier = shared->objects;
        object->kind = kind;
        if (kind->init)
            kind->init(object->bytes);
        shared->objects = object;
    }
    pthread_mutex_unlock(&shared->lock);
    return object ? object->bytes : NULL;
}

uint64_t ta_flow_new_id(const ta_flow *flow)
{
    return ++flow->shared->last_id;
}

/* With the lock, which it lets go. */
static int take_in_turn(ta_shared *shared)
{
    const uint64_t turn = shared->arrived++;
    while (turn != shared->served || shared->free_count == 0)
        pthread_cond_wait(&shared->changed, &shared->lock);
    int index = 0;
    while (shared->taken[index])
        index++;
    shared->taken[index] = true;
    shared->free_count--;
    if (++shared->served != shared->arrived)
        pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
    return index;
}

int ta_take_worker_index(const ta_flow *flow)
{
    pthread_mutex_lock(&flow->shared->lock);
    return take_in_turn(flow->shared);
}

int ta_try_worker_index(const ta_flow *flow)
{
    ta_shared *shared = flow->shared;
    pthread_mutex_lock(&shared->lock);
    if (shared->arrived == shared->served && shared->free_count > 0)
        return take_in_turn(shared);
    pthread_mutex_unlock(&shared->lock);
    return -1;
}

void ta_return_worker_index(const ta_flow *flow, int index)
{
    ta_shared *shared = flow->shared;
    pthread_mutex_lock(&shared->lock);
    shared->taken[index] = false;
    shared->free_count++;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
}
