/*
 * The yardstick for work from file to file: the codecs alone. It inflates the tiles of the inputs, and
 * deflates the bytes that the tiles of RESULT hold, all from memory to a reused buffer. Prints the seconds.
 *
 *     codecs THREADS RESULT.tif INPUT.tif...
 */
#include <err.h>
#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <tiffio.h>
#include <time.h>

typedef struct {
    uint8_t *bytes;
    uint32_t size;
    bool to_deflate;
} piece;

enum { MOST_PIECES = 1 << 20, MOST_THREADS = 256, ROOM = 1 << 26 };
static piece pieces[MOST_PIECES];
static int piece_count;
static atomic_int next_piece;

static void *allocate(size_t size)
{
    void *memory = calloc(size, 1);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

static uint32_t inflate_piece(piece in, uint8_t *out, uint32_t room)
{
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = in.bytes;
    state.avail_in = in.size;
    state.next_out = out;
    state.avail_out = room;
    if (isal_inflate_stateless(&state) != ISAL_DECOMP_OK)
        errx(1, "a tile is not deflate data");
    return state.total_out;
}

static void deflate_piece(piece in, uint8_t *out, uint8_t *level_buffer)
{
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.level_buf = level_buffer;
    stream.level_buf_size = ISAL_DEF_LVL1_EXTRA_LARGE;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.end_of_stream = 1;
    stream.next_in = in.bytes;
    stream.avail_in = in.size;
    stream.next_out = out;
    stream.avail_out = ROOM;
    if (isal_deflate_stateless(&stream) != COMP_OK)
        errx(1, "a tile cannot be deflated");
}

static void load(const char *path, bool to_deflate)
{
    TIFF *file = TIFFOpen(path, "rm");
    if (!file || !TIFFIsTiled(file) || TIFFNumberOfTiles(file) > (uint32_t)(MOST_PIECES - piece_count))
        errx(1, "%s is not a TIFF of few enough tiles", path);
    for (uint32_t tile = 0; tile < TIFFNumberOfTiles(file); tile++) {
        const uint32_t stored = (uint32_t)TIFFGetStrileByteCount(file, tile),
                       whole = (uint32_t)TIFFTileSize(file);
        if (stored == 0)
            continue;
        piece *loaded = &pieces[piece_count++];
        *loaded = (piece){allocate(stored), stored, to_deflate};
        if (TIFFReadRawTile(file, tile, loaded->bytes, stored) != stored)
            errx(1, "%s is truncated", path);
        if (to_deflate) {
            const piece packed = *loaded;
            loaded->bytes = allocate(whole);
            loaded->size = inflate_piece(packed, loaded->bytes, whole);
            free(packed.bytes);
        }
    }
    TIFFClose(file);
}

static void *work(void *unused)
{
    uint8_t *out = allocate(ROOM), *level_buffer = allocate(ISAL_DEF_LVL1_EXTRA_LARGE);
    for (int i = next_piece++; i < piece_count; i = next_piece++)
        if (pieces[i].to_deflate)
            deflate_piece(pieces[i], out, level_buffer);
        else
            inflate_piece(pieces[i], out, ROOM);
    free(level_buffer);
    free(out);
    return unused;
}

int main(int argc, char **argv)
{
    const long count = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        errx(2, "usage: codecs THREADS RESULT.tif INPUT.tif...");
    TIFFSetWarningHandler(NULL); /* of GeoTIFF's tags */
    for (int i = 2; i < argc; i++)
        load(argv[i], i == 2);
    pthread_t threads[MOST_THREADS];
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    return 0;
}
