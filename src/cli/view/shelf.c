#include "cli/view/shelf.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

typedef struct item {
    const char *key;
    view_shelf *shelf;
    TAILQ_ENTRY(item) idle; /* while it has no takers */
    void *object;
    size_t weight;
    int takers;
    bool is_being_made;
    char text[];
} item;

struct view_shelf {
    pthread_mutex_t lock;
    pthread_cond_t made;
    void *tree;
    TAILQ_HEAD(, item) idle; /* the oldest first */
    size_t weight, limit;
    void (*release)(void *object);
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const item *)a)->key, ((const item *)b)->key);
}

static void discard(item *gone)
{
    view_shelf *shelf = gone->shelf;
    tdelete(gone, &shelf->tree, compare_keys);
    shelf->weight -= gone->weight;
    if (gone->object)
        shelf->release(gone->object);
    free(gone);
}

static void trim(view_shelf *shelf, size_t limit)
{
    for (item *oldest = TAILQ_FIRST(&shelf->idle), *next; oldest && shelf->weight > limit; oldest = next) {
        next = TAILQ_NEXT(oldest, idle);
        TAILQ_REMOVE(&shelf->idle, oldest, idle);
        discard(oldest);
    }
}

void view_shelf_clear(view_shelf *shelf)
{
    if (shelf)
        trim(shelf, 0);
}

static void destroy(void *object)
{
    view_shelf *shelf = object;
    view_shelf_clear(shelf);
    pthread_cond_destroy(&shelf->made);
    pthread_mutex_destroy(&shelf->lock);
}

view_shelf *view_shelf_new(kit_job *job, size_t limit, void (*release)(void *object))
{
    view_shelf *shelf = kit_alloc(job, 1, sizeof *shelf);
    *shelf =
        (view_shelf){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .limit = limit, .release = release};
    TAILQ_INIT(&shelf->idle);
    kit_own(job, shelf, destroy);
    return shelf;
}

static void put_back(void *object)
{
    item *taken = object;
    view_shelf *shelf = taken->shelf;
    pthread_mutex_lock(&shelf->lock);
    if (--taken->takers == 0 && !taken->object)
        discard(taken);
    else if (taken->takers == 0)
        TAILQ_INSERT_TAIL(&shelf->idle, taken, idle);
    trim(shelf, shelf->limit);
    pthread_mutex_unlock(&shelf->lock);
}

/* With the lock. NULL for lack of memory. */
static item *find_or_add(view_shelf *shelf, const char *key)
{
    item *const *found = tfind(&(item){.key = key}, &shelf->tree, compare_keys);
    if (found) {
        if ((*found)->takers++ == 0)
            TAILQ_REMOVE(&shelf->idle, *found, idle);
        return *found;
    }
    item *added = malloc(sizeof *added + strlen(key) + 1);
    if (!added)
        return NULL;
    *added = (item){added->text, shelf, .takers = 1};
    memcpy(added->text, key, strlen(key) + 1);
    if (tsearch(added, &shelf->tree, compare_keys))
        return added;
    free(added);
    return NULL;
}

void *view_shelf_take(view_shelf *shelf, kit_job *taker, const char *key, view_make_fn *make, void *user)
{
    if (!kit_ok(taker))
        return NULL;
    pthread_mutex_lock(&shelf->lock);
    item *taken = find_or_add(shelf, key);
    while (taken && taken->is_being_made)
        pthread_cond_wait(&shelf->made, &shelf->lock);
    if (taken && !taken->object) {
        taken->is_being_made = true;
        pthread_mutex_unlock(&shelf->lock);
        size_t weight = 1;
        void *made = make(user, &weight);
        pthread_mutex_lock(&shelf->lock);
        taken->is_being_made = false;
        taken->object = made;
        shelf->weight += taken->weight = made ? weight : 0;
        pthread_cond_broadcast(&shelf->made);
    }
    void *object = taken ? taken->object : NULL;
    pthread_mutex_unlock(&shelf->lock);
    if (taken)
        kit_own(taker, taken, put_back);
    else
        kit_fail(taker, "out of memory");
    return object;
}
