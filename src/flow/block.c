#include "flow/block.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

enum { POLL_MILLISECONDS = 100 };

_Static_assert(sizeof(ta_block_header) == 64, "a header has no padding");

/* CRC-32 as in zlib, eight bytes at a time. It is here because the core library depends on libc alone. */
struct ta_crc_tables {
    uint32_t entries[8][256];
};

static struct ta_crc_tables *new_tables(ta_flow *flow)
{
    struct ta_crc_tables *tables = ta_flow_alloc(flow, 1, sizeof *tables);
    for (uint32_t byte = 0; tables && byte < 256; byte++)
        for (uint32_t crc = byte, bit = 0; bit < 64; bit++)
            tables->entries[bit / 8][byte] = crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0xedb88320) : 0);
    return tables;
}

static uint32_t checksum(const ta_channel *channel, const void *bytes, size_t size)
{
    const uint32_t(*table)[256] = channel->tables->entries;
    const uint8_t *next = bytes;
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; size -= 8, next += 8)
        crc = table[7][(crc ^ next[0]) & 255] ^ table[6][(crc >> 8 ^ next[1]) & 255] ^
              table[5][(crc >> 16 ^ next[2]) & 255] ^ table[4][crc >> 24 ^ next[3]] ^
              (table[3][next[4]] ^ table[2][next[5]] ^ table[1][next[6]] ^ table[0][next[7]]);
    for (; size > 0; size--)
        crc = crc >> 8 ^ table[0][(crc ^ *next++) & 255];
    return ~crc;
}

ta_channel ta_channel_new(ta_flow *flow, bool is_socket)
{
    static const char key;
    void **slot = ta_flow_slot(flow, &key);
    if (slot && !*slot)
        *slot = new_tables(flow);
    return (ta_channel){flow, slot ? *slot : NULL, -1, is_socket};
}

static ta_status fail_transfer(const ta_channel *channel, bool writing, ssize_t moved, ta_error *err)
{
    if (moved == 0 || errno == EPIPE || errno == ECONNRESET)
        return channel->is_socket ? TA_FAIL(err, TA_ERR_IO, "the connection to the cluster was cut")
                                  : TA_FAIL(err, TA_ERR_FORMAT, "it is truncated");
    return ta_fail_errno(err, errno, "%s failed", writing ? "writing" : "reading");
}

/* A socket is never waited on for long, so that the flow can be cancelled, and it never raises SIGPIPE. */
static ta_status transfer(const ta_channel *channel, bool writing, char *bytes, size_t size, ta_error *err)
{
    const int fd = channel->fd;
    while (size > 0) {
        if (ta_flow_cancelled(channel->flow))
            return ta_fail_cancelled(err);
        ssize_t moved;
        if (channel->is_socket)
            moved = writing ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(fd, bytes, size, MSG_DONTWAIT);
        else
            moved = writing ? write(fd, bytes, size) : read(fd, bytes, size);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
        } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){fd, writing ? POLLOUT : POLLIN, 0}, 1, POLL_MILLISECONDS);
        } else {
            return fail_transfer(channel, writing, moved, err);
        }
    }
    return TA_OK;
}

ta_status ta_channel_write(const ta_channel *channel, const void *bytes, size_t size, ta_error *err)
{
    return transfer(channel, true, (char *)bytes, size, err);
}

static ta_status fail_too_large(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_LIMIT, "a record or a choice that leaves the process must be below 1 GiB");
}

ta_status ta_block_write(const ta_channel *channel, ta_block_header header, ta_bytes body, ta_error *err)
{
    if (body.size > TA_MAX_BLOCK_BYTES)
        return fail_too_large(err);
    header.magic = TA_BLOCK_MAGIC;
    header.size = body.size;
    header.checksum = checksum(channel, body.data, body.size);
    header.header_checksum = checksum(channel, &header, offsetof(ta_block_header, header_checksum));
    TA_TRY(ta_channel_write(channel, &header, sizeof header, err));
    return ta_channel_write(channel, body.data, body.size, err);
}

static ta_status fail_corrupt(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_FORMAT, "a block is corrupt");
}

ta_status ta_block_read_header(const ta_channel *channel, ta_block_header *header, ta_error *err)
{
    TA_TRY(transfer(channel, false, (char *)header, sizeof *header, err));
    if (header->magic != TA_BLOCK_MAGIC)
        return TA_FAIL(err, TA_ERR_FORMAT, "a block is corrupt, or not one of this version of libtilealg");
    if (header->header_checksum != checksum(channel, header, offsetof(ta_block_header, header_checksum)) ||
        header->size > TA_MAX_BLOCK_BYTES)
        return fail_corrupt(err);
    return TA_OK;
}

ta_status ta_block_read(const ta_channel *channel, ta_block *block, ta_error *err)
{
    TA_TRY(ta_block_read_header(channel, &block->header, err));
    const size_t size = (size_t)block->header.size;
    TA_TRY(ta_reserve(&block->body, &block->capacity, TA_MAX_OF(size, 1), 1, err));
    TA_TRY(transfer(channel, false, block->body, size, err));
    return block->header.checksum == checksum(channel, block->body, size) ? TA_OK : fail_corrupt(err);
}

/* Records */

ta_status ta_check_encodable(const ta_value_type *type, ta_error *err)
{
    if (type && !type->encode)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "values of the type \"%s\" cannot leave the process: it has no `encode` and `decode`",
                       type->name);
    return TA_OK;
}

ta_status ta_block_add(ta_block *block, const ta_value_type *type, const ta_record *record, ta_error *err)
{
    const size_t value_size = type ? type->encode(record->value.data, NULL) : record->value.size;
    const uint32_t sizes[] = {(uint32_t)record->key.size, (uint32_t)value_size};
    const size_t used = (size_t)block->header.size;
    const size_t size = ta_size_add(used + sizeof sizes, ta_size_add(record->key.size, value_size));
    if (size > TA_MAX_BLOCK_BYTES)
        return fail_too_large(err);
    TA_TRY(ta_reserve(&block->body, &block->capacity, size, 1, err));
    char *value =
        mempcpy(mempcpy(block->body + used, sizes, sizeof sizes), record->key.data, record->key.size);
    if (type)
        type->encode(record->value.data, value);
    else
        memcpy(value, record->value.data, value_size);
    block->header.size = size;
    return TA_OK;
}

ta_status ta_block_flush(const ta_channel *channel, ta_block *block, bool last, ta_error *err)
{
    block->header.kind = TA_BLOCK_RECORDS;
    block->header.last = last;
    TA_TRY(ta_block_write(channel, block->header, (ta_bytes){block->body, (size_t)block->header.size}, err));
    block->header.size = 0;
    block->header.sequence = last ? 0 : block->header.sequence + 1;
    return TA_OK;
}

static ta_status add_decoded(ta_batch *records, ta_record record, ta_error *err)
{
    if (!records->type)
        return ta_batch_add(records, &record, err);
    ta_error_clear(err);
    TA_TRY(ta_callback_result(err, records->type->decode(record.value, &record.value, err)));
    const ta_status status = ta_batch_add(records, &record, err);
    records->type->release(record.value.data);
    return status;
}

ta_status ta_block_decode(const ta_block *block, ta_batch *records, ta_error *err)
{
    const char *next = block->body;
    for (uint64_t left = block->header.size; left > 0;) {
        uint32_t sizes[2];
        if (left < sizeof sizes)
            return fail_corrupt(err);
        memcpy(sizes, next, sizeof sizes);
        const uint64_t size = sizeof sizes + (uint64_t)sizes[0] + sizes[1];
        if (size > left)
            return fail_corrupt(err);
        const char *key = next + sizeof sizes;
        TA_TRY(add_decoded(records, (ta_record){{key, sizes[0]}, {key + sizes[0], sizes[1]}}, err));
        next += size;
        left -= size;
    }
    return TA_OK;
}
