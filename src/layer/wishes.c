#include "layer/wishes.h"

#include "base/memory.h"

/* Far more than they take, so that a weight also bounds the time spent in tracing ahead. */
enum { LIST_WEIGHT = 16 << 10, WISH_WEIGHT = 1 << 10 };

static ta_status find_or_add_piece(ta_wish_batch *batch, const ta_remote_bytes *bytes, ta_block_key key,
                                   size_t *out)
{
    const uint64_t hash = ta_hash(bytes->file_id, &bytes->span, sizeof bytes->span);
    for (ta_hash_search search = ta_hash_find(&batch->positions, hash); ta_hash_next(&search);) {
        const ta_remote_bytes *known = &batch->pieces[ *out = search.item.position].bytes;
        if (known->file_id == bytes->file_id && memcmp(&known->span, &bytes->span, sizeof bytes->span) == 0)
            return TA_OK;
    }
    TA_TRY(ta_reserve(&batch->pieces, &batch->capacity, batch->count + 1, sizeof *batch->pieces, batch->err));
    TA_TRY(ta_hash_add(&batch->positions, hash, (ta_hash_item){.position = batch->count}, batch->err));
    batch->pieces[ *out = batch->count++] = (ta_wished_piece){*bytes, key, .latest_list = NULL};
    batch->weight += (size_t)bytes->span.size;
    return TA_OK;
}

static ta_status add_wish(ta_wish_batch *batch, const ta_traced_block *block, ta_remote_bytes bytes)
{
    ta_wishes *list = batch->last;
    size_t position;
    TA_TRY(find_or_add_piece(batch, &bytes, block->key, &position));
    ta_wished_piece *piece = &batch->pieces[position];
    if (piece->latest_list && piece->latest_list == list && (batch->terms.cache || block->stream_name))
        return TA_OK;
    piece->latest_list = list;
    TA_TRY(ta_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items, batch->err));
    const bool is_whole = bytes.span.size == block->remote.span.size;
    list->items[list->count++] = (ta_wish){block->key, is_whole ? block->image : NULL, .piece = position};
    list->weight += WISH_WEIGHT;
    batch->weight += WISH_WEIGHT;
    return TA_OK;
}

static void wish_for_block(ta_tracer *tracer, const ta_traced_block *block)
{
    ta_wish_batch *batch = (ta_wish_batch *)tracer;
    const ta_span span = block->stream_name && !batch->takes_streams ? (ta_span){0} : block->remote.span;
    for (uint64_t done = 0; done < span.size && batch->status == TA_OK; done += TA_PIECE_BYTES)
        batch->status = add_wish(batch, block, ta_piece_at(&block->remote, span.offset + done));
}

ta_wish_batch ta_wish_batch_for(ta_fetch_terms terms, struct ta_wishes_queue *queue, ta_error *err)
{
    return (ta_wish_batch){{.block = wish_for_block}, terms, .queue = queue, .err = err};
}

bool ta_batch_window(ta_wish_batch *batch, uint64_t number)
{
    ta_wishes *list = batch->status == TA_OK ? ta_alloc(1, sizeof *list, batch->err) : NULL;
    if (!list) {
        batch->status = TA_ERR_MEMORY;
        return false;
    }
    *list = (ta_wishes){batch->terms, .number = number, .weight = LIST_WEIGHT};
    TAILQ_INSERT_TAIL(batch->queue, list, of_maker);
    batch->first = batch->first ? batch->first : list;
    batch->last = list;
    batch->weight += LIST_WEIGHT;
    return true;
}

ta_status ta_batch_announce(ta_wish_batch *batch, ta_fetch_count *added)
{
    if (batch->status == TA_OK && batch->first)
        batch->status = ta_fetcher_announce(batch->first, batch->pieces, batch->count,
                                            added ? added : &(ta_fetch_count){0}, batch->err);
    free(batch->pieces);
    ta_hash_table_free(&batch->positions);
    return batch->status;
}

ta_wishes *ta_take_wishes(struct ta_wishes_queue *queue, uint64_t number)
{
    ta_wishes *list = TAILQ_FIRST(queue);
    while (list && list->number < number)
        list = TAILQ_NEXT(list, of_maker);
    if (!list || list->number != number)
        return NULL;
    TAILQ_REMOVE(queue, list, of_maker);
    return list;
}

void ta_drop_all_wishes(struct ta_wishes_queue *queue)
{
    for (ta_wishes *last; (last = TAILQ_LAST(queue, ta_wishes_queue));) {
        TAILQ_REMOVE(queue, last, of_maker);
        ta_fetcher_drop(last);
    }
}
