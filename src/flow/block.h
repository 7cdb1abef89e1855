/*
 * Blocks: all that passes between the processes of a cluster job, and what files of records are made of. They
 * are in the machine's byte order. src/spark/tilealg-spark has the same header and kinds.
 *
 * The driver sends the engine its CHOICEs and a STAGE. If the stage is gathered, the engine answers with
 * RECORDS in any order and a RANGE of the partitions that they complete, again and again; then COUNTS, and
 * DONE. A worker gets the manifest (CHOICEs, and the RECORDS to replay) and the driver's STAGE. Then, again
 * and again, it gets its input RECORDS and a RANGE, and answers with RECORDS and that RANGE. To DONE it
 * answers COUNTS, DONE. A FAILURE may take the place of any answer.
 */
#ifndef TA_FLOW_BLOCK_H
#define TA_FLOW_BLOCK_H

#include "flow/plan.h"

#define TA_BLOCK_MAGIC UINT32_C(0x01424154) /* "TAB", and the version */
#define TA_MAX_BLOCK_BYTES (UINT64_C(1) << 30)

typedef enum {
    TA_BLOCK_RECORDS = 1, /* each is two uint32_t sizes, a key and a value */
    TA_BLOCK_CHOICE,
    TA_BLOCK_STAGE,    /* see link.c */
    TA_BLOCK_RANGE,    /* from `source` to below `target` */
    TA_BLOCK_COUNTS,   /* a uint64_t to add to each counter */
    TA_BLOCK_PROGRESS, /* `source` partitions of `target` */
    TA_BLOCK_FAILURE,  /* the message; `sequence` is the status */
    TA_BLOCK_DONE
} ta_block_kind;

typedef struct {
    uint32_t magic;
    uint16_t kind;
    uint16_t last; /* of its sequence */
    uint64_t fingerprint, stage;
    uint64_t source, target; /* partitions: the first that it may come from, and the one that it goes to */
    uint64_t sequence;       /* from 0, among those of its stage, source and target */
    uint64_t size;
    uint32_t checksum, header_checksum; /* CRC-32, of the body, and of all before this field */
} ta_block_header;

/* Start it zeroed, and free `body`. */
typedef struct {
    ta_block_header header;
    char *body;
    size_t capacity;
} ta_block;

typedef struct {
    const ta_flow *flow; /* whose cancellation ends a wait */
    const struct ta_crc_tables *tables;
    int fd;
    bool is_socket;
} ta_channel;

/* With no descriptor yet. While building only: it may fail the flow, and `tables` is then NULL. */
ta_channel ta_channel_new(ta_flow *flow, bool is_socket);
ta_status ta_channel_write(const ta_channel *channel, const void *bytes, size_t size, ta_error *err);

/* Fills in the magic, size and checksums. */
ta_status ta_block_write(const ta_channel *channel, ta_block_header header, ta_bytes body, ta_error *err);
/* Both refuse what is truncated, corrupt or of another version. */
ta_status ta_block_read_header(const ta_channel *channel, ta_block_header *header, ta_error *err);
ta_status ta_block_read(const ta_channel *channel, ta_block *block, ta_error *err);

/* Fails unless values of `type` can leave the process. */
ta_status ta_check_encodable(const ta_value_type *type, ta_error *err);
ta_status ta_block_add(ta_block *block, const ta_value_type *type, const ta_record *record, ta_error *err);
/* Writes a block of records, and makes it the empty next one of its sequence. */
ta_status ta_block_flush(const ta_channel *channel, ta_block *block, bool last, ta_error *err);
ta_status ta_block_decode(const ta_block *block, ta_batch *records, ta_error *err);

#endif
