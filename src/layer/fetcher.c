#include "layer/fetcher.h"

#include "base/memory.h"
#include "flow/flow.h"

enum {
    FETCH_OVERHEAD = 4 << 10, /* a request's own memory */
    WIDEST_GAP = 16,          /* a COG has 8 bytes between blocks; more could be another block's */
    SMALLEST_MERGE = 256 << 10,
    MERGED_REQUESTS = 16, /* that are wanted of one announcement, so that a small job uses many connections */
    MOST_EARLY = 32       /* wishes that may be decoded before their turn */
};

/* It has no padding. */
typedef struct {
    uint64_t file;
    ta_span span;
} piece_key;

typedef struct {
    piece_key key;
    ta_fetch *fetch;
} known_piece;

/* It lives while a wish names it, or it has bytes. It is idle while it has bytes that nobody holds. */
struct ta_fetch {
    TAILQ_ENTRY(ta_fetch) idle;
    ta_remote_bytes range; /* its file is good only while it is named */
    char *bytes;           /* NULL until it is started */
    void *request;         /* NULL once nothing names it */
    size_t mentions, holds;
    size_t piece_count;
    known_piece pieces[];
};

struct ta_fetcher {
    pthread_mutex_t lock;
    ta_hash_table pieces;
    struct ta_wishes_queue line;
    TAILQ_HEAD(, ta_fetch) idle; /* the oldest first */
    size_t bytes, idle_bytes;
};

ta_remote_bytes ta_piece_at(const ta_remote_bytes *block, uint64_t offset)
{
    const uint64_t skipped = (offset - block->span.offset) / TA_PIECE_BYTES * TA_PIECE_BYTES;
    ta_remote_bytes piece = *block;
    piece.span =
        (ta_span){block->span.offset + skipped, TA_MIN_OF(block->span.size - skipped, TA_PIECE_BYTES)};
    return piece;
}

/* Fetches. All of these need the lock. */

static uint64_t hash_of(const piece_key *key)
{
    return ta_hash(0, key, sizeof *key);
}

static ta_fetch *find(const ta_fetcher *fetcher, const ta_remote_bytes *piece)
{
    const piece_key key = {piece->file_id, piece->span};
    for (ta_hash_search search = ta_hash_find(&fetcher->pieces, hash_of(&key)); ta_hash_next(&search);)
        if (memcmp(&((const known_piece *)search.item.pointer)->key, &key, sizeof key) == 0)
            return ((const known_piece *)search.item.pointer)->fetch;
    return NULL;
}

static size_t cost_of(const ta_fetch *fetch)
{
    return (size_t)fetch->range.span.size + FETCH_OVERHEAD + fetch->piece_count * 2 * sizeof(known_piece);
}

static void delete_fetch(ta_fetcher *fetcher, ta_fetch *fetch)
{
    for (known_piece *piece = fetch->pieces; piece < fetch->pieces + fetch->piece_count; piece++)
        ta_hash_remove(&fetcher->pieces, hash_of(&piece->key), (ta_hash_item){piece});
    free(fetch);
}

static uint64_t end_of(const ta_wished_piece *piece)
{
    return piece->bytes.span.offset + piece->bytes.span.size;
}

/* Of pieces that follow each other. */
static ta_status add_fetch(ta_fetcher *fetcher, ta_wished_piece *const *pieces, size_t count, ta_error *err)
{
    ta_fetch *fetch = ta_alloc_zeroed(1, sizeof *fetch + count * sizeof(known_piece), err);
    if (!fetch)
        return TA_ERR_MEMORY;
    fetch->range = pieces[0]->bytes;
    fetch->range.span.size = end_of(pieces[count - 1]) - fetch->range.span.offset;
    for (size_t i = 0; i < count; i++, fetch->piece_count++) {
        known_piece *known = &fetch->pieces[i];
        *known = (known_piece){{pieces[i]->bytes.file_id, pieces[i]->bytes.span}, fetch};
        if (ta_hash_add(&fetcher->pieces, hash_of(&known->key), (ta_hash_item){known}, err) != TA_OK) {
            delete_fetch(fetcher, fetch);
            return TA_ERR_MEMORY;
        }
    }
    for (size_t i = 0; i < count; i++)
        pieces[i]->fetch = fetch;
    return TA_OK;
}

static void stop_idling(ta_fetcher *fetcher, ta_fetch *fetch)
{
    TAILQ_REMOVE(&fetcher->idle, fetch, idle);
    fetcher->idle_bytes -= cost_of(fetch);
}

static void end_request(ta_fetch *fetch)
{
    if (fetch->request)
        fetch->range.transport->end(fetch->request);
    fetch->request = NULL;
}

static void evict(ta_fetcher *fetcher, ta_fetch *idle)
{
    stop_idling(fetcher, idle);
    end_request(idle);
    free(idle->bytes);
    idle->bytes = NULL;
    fetcher->bytes -= cost_of(idle);
    if (idle->mentions == 0)
        delete_fetch(fetcher, idle);
}

static void trim(ta_fetcher *fetcher, size_t bytes)
{
    while (fetcher->bytes > bytes && !TAILQ_EMPTY(&fetcher->idle))
        evict(fetcher, TAILQ_FIRST(&fetcher->idle));
}

/* Starts a fetch that is named, unless it has bytes, whether or not there is room. */
static ta_status hold(ta_fetcher *fetcher, ta_fetch *fetch, size_t room, ta_error *err)
{
    if (fetch->bytes && fetch->holds == 0)
        stop_idling(fetcher, fetch);
    if (!fetch->bytes) {
        trim(fetcher, room - TA_MIN_OF(cost_of(fetch), room));
        char *bytes = ta_alloc((size_t)fetch->range.span.size, 1, err);
        const ta_status status =
            bytes ? fetch->range.transport->start(&fetch->range, bytes, &fetch->request, err) : TA_ERR_MEMORY;
        if (status != TA_OK) {
            free(bytes);
            return status;
        }
        fetch->bytes = bytes;
        fetcher->bytes += cost_of(fetch);
    }
    fetch->holds++;
    return TA_OK;
}

static void let_go(ta_fetcher *fetcher, ta_fetch *fetch)
{
    if (--fetch->holds > 0)
        return;
    TAILQ_INSERT_TAIL(&fetcher->idle, fetch, idle);
    fetcher->idle_bytes += cost_of(fetch);
}

/* Of one that is held. */
static bool is_done(const ta_fetch *fetch)
{
    return !fetch->request || fetch->range.transport->is_done(fetch->request);
}

static ta_status wait_for(const ta_fetch *fetch, bool (*stops)(const void *), const void *user, ta_error *err)
{
    return fetch->request ? fetch->range.transport->wait(fetch->request, stops, user, err) : TA_OK;
}

/* Its file may be closed once nothing names it, so only bytes that have come can stay. */
static void unmention(ta_fetcher *fetcher, ta_fetch *fetch)
{
    ta_error ignored;
    if (--fetch->mentions > 0)
        return;
    if (!fetch->bytes)
        delete_fetch(fetcher, fetch);
    else if (is_done(fetch) && wait_for(fetch, NULL, NULL, &ignored) == TA_OK)
        end_request(fetch);
    else
        evict(fetcher, fetch);
}

/* The fetcher */

static void init_fetcher(void *zeroed)
{
    ta_fetcher *fetcher = zeroed;
    pthread_mutex_init(&fetcher->lock, NULL);
    TAILQ_INIT(&fetcher->line);
    TAILQ_INIT(&fetcher->idle);
}

static void destroy_fetcher(void *object)
{
    ta_fetcher *fetcher = object;
    trim(fetcher, 0);
    ta_hash_table_free(&fetcher->pieces);
    pthread_mutex_destroy(&fetcher->lock);
}

ta_fetcher *ta_fetcher_of(const ta_flow *flow, ta_error *err)
{
    static const ta_shared_kind kind = {sizeof(ta_fetcher), init_fetcher, destroy_fetcher};
    return ta_flow_shared(flow, &kind, err);
}

ta_fetcher *ta_fetcher_new(ta_error *err)
{
    ta_fetcher *fetcher = ta_alloc_zeroed(1, sizeof *fetcher, err);
    if (fetcher)
        init_fetcher(fetcher);
    return fetcher;
}

void ta_fetcher_free(ta_fetcher *fetcher)
{
    destroy_fetcher(fetcher);
    free(fetcher);
}

void ta_fetcher_trim(ta_fetcher *fetcher, size_t bytes)
{
    pthread_mutex_lock(&fetcher->lock);
    trim(fetcher, bytes);
    pthread_mutex_unlock(&fetcher->lock);
}

/* Merging */

static int compare_places(const void *a, const void *b)
{
    const ta_remote_bytes *p = &(*(ta_wished_piece *const *)a)->bytes,
                          *q = &(*(ta_wished_piece *const *)b)->bytes;
    return p->file_id != q->file_id ? (p->file_id > q->file_id ? 1 : -1)
                                    : (p->span.offset > q->span.offset) - (p->span.offset < q->span.offset);
}

/* How many of the sorted pieces make one request. */
static size_t count_neighbours(ta_wished_piece *const *sorted, size_t count, uint64_t most_bytes)
{
    const ta_remote_bytes *first = &sorted[0]->bytes;
    size_t taken = 1;
    for (; taken < count; taken++) {
        const ta_remote_bytes *next = &sorted[taken]->bytes;
        const uint64_t end = end_of(sorted[taken - 1]);
        if (next->file_id != first->file_id || next->span.offset < end ||
            next->span.offset > end + WIDEST_GAP || end_of(sorted[taken]) - first->span.offset > most_bytes)
            break;
    }
    return taken;
}

static bool is_decoded(const ta_fetch_terms *terms, ta_block_key key)
{
    return terms->cache && ta_cache_holds(terms->cache, key);
}

/* Gives a fetch to each piece that needs one. `fresh` has room for all. */
static ta_status merge(const ta_fetch_terms *terms, ta_wished_piece *pieces, size_t count,
                       ta_wished_piece **fresh, ta_fetch_count *added, ta_error *err)
{
    size_t fresh_count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        ta_wished_piece *piece = &pieces[i];
        if (!(piece->fetch = find(terms->fetcher, &piece->bytes)) && !is_decoded(terms, piece->key)) {
            fresh[fresh_count++] = piece;
            bytes += piece->bytes.span.size;
        }
    }
    qsort(fresh, fresh_count, sizeof(ta_wished_piece *), compare_places);
    const uint64_t most = TA_MIN_OF(TA_MAX_OF(bytes / MERGED_REQUESTS, SMALLEST_MERGE), TA_PIECE_BYTES);
    for (size_t first = 0, taken; first < fresh_count; first += taken) {
        taken = count_neighbours(fresh + first, fresh_count - first, most);
        TA_TRY(add_fetch(terms->fetcher, fresh + first, taken, err));
        added->requests++;
        added->bytes += fresh[first]->fetch->range.span.size;
    }
    return TA_OK;
}

ta_status ta_fetcher_announce(ta_wishes *first, ta_wished_piece *pieces, size_t count, ta_fetch_count *added,
                              ta_error *err)
{
    ta_fetcher *fetcher = first->terms.fetcher;
    ta_wished_piece **fresh = ta_alloc(count + 1, sizeof(ta_wished_piece *), err);
    if (!fresh)
        return TA_ERR_MEMORY;
    pthread_mutex_lock(&fetcher->lock);
    const ta_status status = merge(&first->terms, pieces, count, fresh, added, err);
    for (ta_wishes *list = first; list; list = TAILQ_NEXT(list, of_maker)) {
        for (size_t i = 0; i < list->count; i++) {
            ta_wish *wish = &list->items[i];
            if ((wish->fetch = pieces[wish->piece].fetch) && wish->fetch->mentions++ == 0)
                list->weight += cost_of(wish->fetch);
        }
        if ((list->is_in_line = list->count > 0))
            TAILQ_INSERT_TAIL(&fetcher->line, list, in_line);
    }
    pthread_mutex_unlock(&fetcher->lock);
    free(fresh);
    return status;
}

/* Lists */

/* False if there is no room for the next. One that cannot be started is left for its reader to fail on. */
static bool issue(ta_fetcher *fetcher, ta_wishes *list)
{
    ta_error ignored;
    for (; list->issued < list->count; list->issued++) {
        ta_wish *wish = &list->items[list->issued];
        ta_fetch *fetch = wish->fetch;
        if (!fetch || is_decoded(&list->terms, wish->key))
            continue;
        const size_t charge = fetch->holds == 0 ? cost_of(fetch) : 0;
        if (charge > 0 && list->charged >= list->terms.share)
            return true;
        if (charge > 0 && fetcher->bytes - fetcher->idle_bytes + charge > list->terms.room)
            return false;
        wish->holds = hold(fetcher, fetch, list->terms.room, &ignored) == TA_OK;
        list->charged += wish->charge = charge;
    }
    TAILQ_REMOVE(&fetcher->line, list, in_line);
    list->is_in_line = false;
    return true;
}

static void issue_in_line(ta_fetcher *fetcher)
{
    for (ta_wishes *list = TAILQ_FIRST(&fetcher->line), *next; list; list = next) {
        next = TAILQ_NEXT(list, in_line);
        if (!issue(fetcher, list))
            break;
    }
}

static void pass(ta_fetcher *fetcher, ta_wishes *list, size_t end)
{
    for (; list->passed < end; list->passed++) {
        const ta_wish *wish = &list->items[list->passed];
        if (wish->holds)
            let_go(fetcher, wish->fetch);
        list->charged -= wish->charge;
    }
    list->issued = TA_MAX_OF(list->issued, end);
}

/* The window's reading has come to this fetch, so it has done with those before it. False if it has none. */
static bool arrive_at(ta_fetcher *fetcher, ta_wishes *list, const ta_fetch *fetch)
{
    size_t at = list->passed;
    while (at < list->count && list->items[at].fetch != fetch)
        at++;
    if (at < list->count)
        pass(fetcher, list, at);
    issue_in_line(fetcher);
    return at < list->count;
}

void ta_fetcher_begin(ta_wishes *list)
{
    ta_fetcher *fetcher = list->terms.fetcher;
    pthread_mutex_lock(&fetcher->lock);
    if (list->is_in_line) {
        TAILQ_REMOVE(&fetcher->line, list, in_line);
        TAILQ_INSERT_HEAD(&fetcher->line, list, in_line);
    }
    trim(fetcher, list->terms.room);
    issue_in_line(fetcher);
    pthread_mutex_unlock(&fetcher->lock);
}

void ta_fetcher_drop(ta_wishes *list)
{
    if (!list)
        return;
    ta_fetcher *fetcher = list->terms.fetcher;
    pthread_mutex_lock(&fetcher->lock);
    if (list->is_in_line)
        TAILQ_REMOVE(&fetcher->line, list, in_line);
    pass(fetcher, list, list->count);
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].fetch)
            unmention(fetcher, list->items[i].fetch);
    pthread_mutex_unlock(&fetcher->lock);
    free(list->items);
    free(list);
}

/* Reading */

static ta_status take(const ta_fetching *by, ta_remote_bytes bytes, ta_fetch **out, ta_error *err)
{
    ta_fetcher *fetcher = by->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    ta_wished_piece piece = {bytes, .fetch = find(fetcher, &bytes)};
    ta_status status = piece.fetch ? TA_OK : add_fetch(fetcher, &(ta_wished_piece *){&piece}, 1, err);
    if (status == TA_OK) {
        piece.fetch->mentions++;
        status = hold(fetcher, piece.fetch, by->list ? by->list->terms.room : fetcher->bytes, err);
        if (status != TA_OK)
            unmention(fetcher, piece.fetch);
        else if (by->list)
            arrive_at(fetcher, by->list, piece.fetch);
    }
    pthread_mutex_unlock(&fetcher->lock);
    *out = piece.fetch;
    return status;
}

static void give_back(ta_fetcher *fetcher, ta_fetch *fetch)
{
    pthread_mutex_lock(&fetcher->lock);
    let_go(fetcher, fetch);
    unmention(fetcher, fetch);
    pthread_mutex_unlock(&fetcher->lock);
}

static bool is_task_cancelled(const void *task)
{
    return ta_task_cancelled(task);
}

ta_status ta_fetcher_read(const ta_fetching *by, const ta_remote_bytes *block, ta_span range, void *buffer,
                          ta_error *err)
{
    for (uint64_t at = range.offset, end = range.offset + range.size, count; at < end; at += count) {
        const ta_remote_bytes piece = ta_piece_at(block, at);
        count = TA_MIN_OF(end, piece.span.offset + piece.span.size) - at;
        ta_fetch *fetch;
        TA_TRY(take(by, piece, &fetch, err));
        const ta_status status = wait_for(fetch, is_task_cancelled, by->task, err);
        if (status == TA_OK)
            memcpy((char *)buffer + (at - range.offset), fetch->bytes + (at - fetch->range.span.offset),
                   (size_t)count);
        give_back(by->fetcher, fetch);
        TA_TRY(status);
    }
    return TA_OK;
}

static bool is_on_offer(const ta_wish *wish)
{
    return wish->image && wish->holds;
}

static void claim(ta_wish *wish, ta_wish *out)
{
    *out = *wish;
    wish->image = NULL;
}

/* It is claimed unless `out` is NULL. */
static bool find_early(const ta_fetching *by, ta_wish *out)
{
    const ta_wishes *list = by->list;
    pthread_mutex_lock(&by->fetcher->lock);
    const size_t end = TA_MIN_OF(list->issued, list->passed + MOST_EARLY);
    size_t at = list->passed + 1;
    while (at < end && !(is_on_offer(&list->items[at]) && is_done(list->items[at].fetch)))
        at++;
    if (at < end && out)
        claim(&list->items[at], out);
    pthread_mutex_unlock(&by->fetcher->lock);
    return at < end;
}

bool ta_fetcher_claim_last(ta_wishes *list, ta_wish *out)
{
    pthread_mutex_lock(&list->terms.fetcher->lock);
    size_t end = TA_MIN_OF(list->issued, list->passed + 2 * (size_t)MOST_EARLY);
    while (end > list->passed + 1 && !is_on_offer(&list->items[end - 1]))
        end--;
    const bool found = end > list->passed + 1;
    if (found)
        claim(&list->items[end - 1], out);
    pthread_mutex_unlock(&list->terms.fetcher->lock);
    return found;
}

static bool has_better_to_do(const void *user)
{
    const ta_fetching *by = user;
    return ta_task_cancelled(by->task) || find_early(by, NULL);
}

/* Reading moves on to the piece. NULL unless the list holds it. */
static const ta_fetch *reach(const ta_fetching *by, ta_remote_bytes piece)
{
    ta_wishes *list = by->list;
    pthread_mutex_lock(&by->fetcher->lock);
    const ta_fetch *fetch = find(by->fetcher, &piece);
    const bool is_held = fetch && arrive_at(by->fetcher, list, fetch) && list->items[list->passed].holds;
    pthread_mutex_unlock(&by->fetcher->lock);
    return is_held ? fetch : NULL;
}

bool ta_fetcher_await(const ta_fetching *by, const ta_remote_bytes *block, ta_wish *early)
{
    ta_error ignored;
    const ta_fetch *fetch = by->list->terms.cache ? reach(by, ta_piece_at(block, block->span.offset)) : NULL;
    return fetch && wait_for(fetch, has_better_to_do, by, &ignored) == TA_ERR_CANCELLED &&
           !ta_task_cancelled(by->task) && find_early(by, early);
}
