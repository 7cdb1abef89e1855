#include "io/inflater.h"

#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"

enum { MARKS = 32, LEAST_STEP = 512 << 10, RECENT = 12, FREE_RECENT = 3, CHUNK = 64 << 10 };
/* A JPEG 2000 decoder finds each tile by hopping over the headers of all before it. Pages keep those. */
enum { PAGE = 2048, PAGES = 512 };

typedef struct {
    uint64_t in, out; /* the next bytes of the source and of the result */
    struct inflate_state state;
} place;

typedef struct {
    uint64_t start;
    unsigned char bytes[PAGE];
} page;

typedef struct {
    place at;
    unsigned char in[CHUNK], skipped[CHUNK];
} cursor;

struct ta_inflater {
    const ta_medium *source;
    uint64_t offset, size, step;
    _Atomic int64_t *allowance;
    pthread_mutex_t lock; /* over the rest */
    int64_t taken;
    place *places[MARKS + RECENT]; /* each may be NULL */
    page *pages[PAGES];
    int next_recent, next_page;
};

ta_inflater *ta_inflater_new(const ta_medium *source, uint64_t offset, uint64_t size,
                             _Atomic int64_t *allowance, ta_error *err)
{
    ta_inflater *inflater = ta_alloc(1, sizeof *inflater, err);
    if (!inflater)
        return NULL;
    *inflater =
        (ta_inflater){source, offset, size, TA_MAX_OF(size / MARKS + 1, LEAST_STEP), .allowance = allowance};
    pthread_mutex_init(&inflater->lock, NULL);
    return inflater;
}

void ta_inflater_free(ta_inflater *inflater)
{
    if (!inflater)
        return;
    for (int i = 0; i < MARKS + RECENT; i++)
        free(inflater->places[i]);
    for (int i = 0; i < PAGES; i++)
        free(inflater->pages[i]);
    atomic_fetch_add(inflater->allowance, inflater->taken);
    pthread_mutex_destroy(&inflater->lock);
    free(inflater);
}

/* What is kept. It only saves time, so a lack of memory is no failure. */

static void *take(ta_inflater *inflater, size_t size, bool is_needed)
{
    void *memory = is_needed || atomic_load(inflater->allowance) >= (int64_t)size ? malloc(size) : NULL;
    if (memory) {
        atomic_fetch_sub(inflater->allowance, (int64_t)size);
        inflater->taken += (int64_t)size;
    }
    return memory;
}

static void keep_mark(ta_inflater *inflater, const place *at)
{
    place **slot = &inflater->places[at->out / inflater->step];
    pthread_mutex_lock(&inflater->lock);
    if (!*slot && (*slot = take(inflater, sizeof *at, false)))
        **slot = *at;
    pthread_mutex_unlock(&inflater->lock);
}

static void keep_recent(ta_inflater *inflater, const place *at)
{
    place **recent = inflater->places + MARKS;
    pthread_mutex_lock(&inflater->lock);
    int next = inflater->next_recent;
    if (!recent[next] && !(recent[next] = take(inflater, sizeof *at, next < FREE_RECENT)))
        next = 0;
    if (recent[next])
        *recent[next] = *at;
    inflater->next_recent = (next + 1) % RECENT;
    pthread_mutex_unlock(&inflater->lock);
}

static void find_nearest(ta_inflater *inflater, uint64_t offset, place *out)
{
    const place *best = NULL;
    pthread_mutex_lock(&inflater->lock);
    for (int i = 0; i < MARKS + RECENT; i++) {
        const place *at = inflater->places[i];
        if (at && at->out <= offset && (!best || at->out > best->out))
            best = at;
    }
    if (best)
        *out = *best;
    pthread_mutex_unlock(&inflater->lock);
    if (best)
        return;
    out->in = inflater->offset;
    out->out = 0;
    isal_inflate_init(&out->state);
}

static bool find_page(ta_inflater *inflater, page *wanted)
{
    pthread_mutex_lock(&inflater->lock);
    page *const *at = inflater->pages, *const *end = at + PAGES;
    while (at < end && *at && (*at)->start != wanted->start)
        at++;
    const bool found = at < end && *at;
    if (found)
        *wanted = **at;
    pthread_mutex_unlock(&inflater->lock);
    return found;
}

static void keep_page(ta_inflater *inflater, const page *made)
{
    pthread_mutex_lock(&inflater->lock);
    page **slot = &inflater->pages[inflater->next_page];
    if (*slot || (*slot = take(inflater, sizeof *made, false))) {
        **slot = *made;
        inflater->next_page = (inflater->next_page + 1) % PAGES;
    }
    pthread_mutex_unlock(&inflater->lock);
}

/* Inflating */

static ta_status fill(const ta_inflater *inflater, cursor *c, unsigned char *to, uint32_t count,
                      ta_error *err)
{
    struct inflate_state *state = &c->at.state;
    state->next_out = to;
    state->avail_out = count;
    while (state->avail_out > 0) {
        if (state->avail_in == 0) {
            state->next_in = c->in;
            state->avail_in = (uint32_t)TA_MIN_OF(CHUNK, inflater->source->size - c->at.in);
            TA_TRY(ta_medium_read(inflater->source, c->at.in, c->in, state->avail_in, err));
        }
        const uint32_t had = state->avail_in, room = state->avail_out;
        if (isal_inflate(state) != ISAL_DECOMP_OK || (state->avail_in == had && state->avail_out == room) ||
            (state->avail_in > had && state->block_state != ISAL_BLOCK_FINISH))
            return TA_FAIL(err, TA_ERR_FORMAT, "the archive is damaged: the file cannot be inflated");
        /* At the stream's end, newer ISA-Ls give back the bytes that they had read ahead. */
        c->at.in = c->at.in + had - state->avail_in;
    }
    c->at.out += count;
    return TA_OK;
}

static ta_status inflate_range(ta_inflater *inflater, uint64_t offset, unsigned char *to, size_t count,
                               ta_error *err)
{
    cursor *c = ta_alloc(1, sizeof *c, err);
    if (!c)
        return TA_ERR_MEMORY;
    find_nearest(inflater, offset, &c->at);
    c->at.state.avail_in = 0;
    ta_status status = TA_OK;
    for (uint64_t at; status == TA_OK && (at = c->at.out) < offset + count;) {
        const uint64_t mark = (at / inflater->step + 1) * inflater->step;
        const uint64_t stop = at < offset ? TA_MIN_OF(offset, at + CHUNK) : offset + count;
        status = fill(inflater, c, at < offset ? c->skipped : to + (at - offset),
                      (uint32_t)TA_MIN_OF(TA_MIN_OF(stop, mark) - at, INT32_MAX), err);
        if (status == TA_OK && c->at.out == mark)
            keep_mark(inflater, &c->at);
    }
    /* Most bands of a scene are opened, and no more. */
    if (status == TA_OK && c->at.out > CHUNK)
        keep_recent(inflater, &c->at);
    free(c);
    return status;
}

ta_status ta_inflater_read(ta_inflater *inflater, uint64_t offset, void *buffer, size_t count, ta_error *err)
{
    unsigned char *to = buffer;
    /* The ends of a long read go through pages too, so that the next read never starts behind its state. */
    for (size_t length; count > 0; to += length, offset += length, count -= length) {
        if (offset % PAGE == 0 && count > PAGE) {
            length = count - count % PAGE;
            TA_TRY(inflate_range(inflater, offset, to, length, err));
            continue;
        }
        page part = {.start = offset - offset % PAGE};
        if (!find_page(inflater, &part)) {
            TA_TRY(inflate_range(inflater, part.start, part.bytes,
                                 (size_t)TA_MIN_OF(PAGE, inflater->size - part.start), err));
            keep_page(inflater, &part);
        }
        length = TA_MIN_OF(count, PAGE - (size_t)(offset % PAGE));
        memcpy(to, part.bytes + offset % PAGE, length);
    }
    return TA_OK;
}
