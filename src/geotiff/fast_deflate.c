#include "geotiff/fast_deflate.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

/* On predicted cells, ISA-L's level 0 gives a fifth more bytes, and its higher levels no fewer. */
enum { LEVEL = 1, LEVEL_BYTES = ISAL_DEF_LVL1_EXTRA_LARGE };

/*
 * When ISA-L 2.30's main x86 loop starts a stream, it hashes the stream's address in place of the third byte,
 * which now and then changes a match. A start this short, flushed alone, never enters that loop.
 */
enum { START_BYTES = 8 };

size_t ta_fast_deflate_work_bytes(void)
{
    return sizeof(struct isal_zstream) + LEVEL_BYTES;
}

size_t ta_fast_deflate(void *work, const void *in, size_t size, void *out, size_t room)
{
    /* Nothing may remain of what this worker compressed before. */
    struct isal_zstream *stream = memset(work, 0, ta_fast_deflate_work_bytes());
    isal_deflate_init(stream);
    stream->level = LEVEL;
    stream->level_buf = (uint8_t *)(stream + 1);
    stream->level_buf_size = LEVEL_BYTES;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->next_in = (uint8_t *)in;
    stream->next_out = out;
    stream->avail_out = (uint32_t)room;

    stream->avail_in = size < START_BYTES ? (uint32_t)size : START_BYTES;
    stream->flush = SYNC_FLUSH;
    if (isal_deflate(stream) != COMP_OK)
        return 0;

    stream->avail_in = (uint32_t)size - stream->total_in;
    stream->flush = NO_FLUSH;
    stream->end_of_stream = 1;
    const int ended = isal_deflate(stream) == COMP_OK && stream->internal_state.state == ZSTATE_END;
    return ended ? stream->total_out : 0;
}
