/* Making, sharing and checking tiles. */
#include "tile/tile.h"

#include "base/memory.h"

enum { CELL_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

ta_status ta_check_size(int cols, int rows, int band_count, ta_error *err)
{
    if (cols < 1 || rows < 1 || band_count < 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%d x %d cells in %d bands: there must be at least one of each",
                       cols, rows, band_count);
    if (cols > TA_MAX_SIDE || rows > TA_MAX_SIDE || band_count > TA_MAX_BANDS)
        return TA_FAIL(err, TA_ERR_LIMIT, "%d x %d cells in %d bands: the limits are %d a side and %d bands",
                       cols, rows, band_count, TA_MAX_SIDE, TA_MAX_BANDS);
    return TA_OK;
}

ta_status ta_check_band(int band, int band_count, ta_error *err)
{
    if (band < 0 || band >= band_count)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "band %d is out of range: there %s %d, counted from 0", band,
                       band_count == 1 ? "is" : "are", band_count);
    return TA_OK;
}

ta_status ta_check_window(ta_window window, int cols, int rows, ta_error *err)
{
    if (ta_window_is_empty(window))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "the window of %d x %d cells at column %d, row %d is empty: it has none of the %d x %d cells",
            window.cols, window.rows, window.col, window.row, cols, rows);
    const bool overlaps =
        window.col < cols && window.row < rows && window.col > -window.cols && window.row > -window.rows;
    if (window.col < 0 || window.row < 0 || window.col > cols - window.cols ||
        window.row > rows - window.rows)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the window of %d x %d cells at column %d, row %d is %s the %d x %d cells",
                       window.cols, window.rows, window.col, window.row,
                       overlaps ? "partly outside" : "outside", cols, rows);
    return TA_OK;
}

ta_status ta_check_same_size(const ta_tile *a, const ta_tile *b, ta_error *err)
{
    if (a->cols != b->cols || a->rows != b->rows)
        return TA_FAIL(err, TA_ERR_MISMATCH, "the tiles differ in size: %d x %d and %d x %d", a->cols,
                       a->rows, b->cols, b->rows);
    return TA_OK;
}

ta_status ta_check_writable(const ta_tile *tile, ta_error *err)
{
    if (!tile->writable)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the tile is read-only: it is a view, or was wrapped without `writable`");
    if (atomic_load(&tile->references) != 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the tile is shared, so it cannot change: release its views and other references, or "
                       "use ta_tile_copy()");
    return TA_OK;
}

ta_tile *ta_tile_alloc_header(int cols, int rows, int band_count, size_t extra_bytes, ta_error *err)
{
    ta_tile *tile =
        ta_alloc(1, ta_size_add(sizeof *tile + (size_t)band_count * sizeof(ta_band), extra_bytes), err);
    if (!tile)
        return NULL;
    *tile = (ta_tile){.references = 1, .cols = cols, .rows = rows, .band_count = band_count};
    for (int band = 0; band < band_count; band++)
        tile->bands[band] = (ta_band){0};
    return tile;
}

static ta_status check_band_memory(const ta_band_memory *band, ta_error *err)
{
    TA_TRY(ta_cell_type_check(band->type, err));
    return ta_scaling_check(band->scaling, err);
}

static ta_band_memory resolve_defaults(ta_band_memory band, int cols)
{
    band.scaling = ta_scaling_resolve(band.scaling);
    if (band.cell_stride == 0)
        band.cell_stride = (ptrdiff_t)ta_storage_size(band.type.storage);
    if (band.row_stride == 0)
        band.row_stride = cols * band.cell_stride;
    return band;
}

static size_t band_bytes(int cols, int rows, ta_cell_type type)
{
    return ta_size_mul(ta_size_mul((size_t)cols, (size_t)rows), ta_storage_size(type.storage));
}

/* Band i is like the ta_band_memory that lies i * step bytes after `like`. Header and cells are one block. */
static ta_status alloc_bands(int cols, int rows, const void *like, size_t step, int band_count, ta_tile **out,
                             ta_error *err)
{
    *out = NULL;
    TA_TRY(ta_check_size(cols, rows, band_count, err));
    size_t bytes = 0;
    for (int band = 0; band < band_count; band++) {
        const ta_band_memory *model = (const void *)((const char *)like + (size_t)band * step);
        TA_TRY(check_band_memory(model, err));
        bytes = ta_size_add(bytes, ta_size_add(band_bytes(cols, rows, model->type), CELL_ALIGNMENT));
    }
    ta_tile *tile = ta_tile_alloc_header(cols, rows, band_count, bytes, err);
    if (!tile)
        return ta_add_context(err, TA_ERR_MEMORY, "a tile of %d x %d cells", cols, rows);
    tile->writable = true;
    const char *cells = (const char *)&tile->bands[band_count];
    for (int band = 0; band < band_count; band++) {
        const ta_band_memory *model = (const void *)((const char *)like + (size_t)band * step);
        cells += -(uintptr_t)cells % CELL_ALIGNMENT;
        tile->bands[band].memory =
            resolve_defaults((ta_band_memory){model->type, cells, .scaling = model->scaling}, cols);
        cells += band_bytes(cols, rows, model->type);
    }
    *out = tile;
    return TA_OK;
}

ta_status ta_tile_alloc(int cols, int rows, const ta_band_memory *like, int band_count, ta_tile **out,
                        ta_error *err)
{
    return alloc_bands(cols, rows, like, sizeof *like, band_count, out, err);
}

ta_status ta_tile_alloc_uniform(int cols, int rows, ta_cell_type type, ta_scaling scaling, int band_count,
                                ta_tile **out, ta_error *err)
{
    return alloc_bands(cols, rows, &(ta_band_memory){type, .scaling = scaling}, 0, band_count, out, err);
}

/* A new tile with the bands of another tile. */
static ta_status alloc_like(int cols, int rows, const ta_tile *like, ta_tile **out, ta_error *err)
{
    return alloc_bands(cols, rows, like->bands, sizeof *like->bands, like->band_count, out, err);
}

ta_status ta_tile_new(int cols, int rows, int band_count, ta_cell_type type, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_TRY(ta_tile_alloc_uniform(cols, rows, type, (ta_scaling){0}, band_count, out, err));
    for (int band = 0; band < band_count; band++)
        ta_band_clear(&(*out)->bands[band].memory, ta_tile_window(*out));
    return TA_OK;
}

ta_status ta_tile_copy(const ta_tile *tile, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_TRY(alloc_like(tile->cols, tile->rows, tile, out, err));
    ta_tile_paste(*out, 0, 0, tile);
    return TA_OK;
}

static size_t span_of(ptrdiff_t stride, int count)
{
    return ta_size_mul(stride < 0 ? -(size_t)stride : (size_t)stride, (size_t)count);
}

ta_status ta_tile_wrap(int cols, int rows, const ta_band_memory *bands, int band_count,
                       const ta_wrap_options *options, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(bands, err);
    ta_wrap_options wrap;
    TA_TRY(TA_READ_SIZED(ta_wrap_options, &wrap, options, err));
    TA_TRY(ta_check_size(cols, rows, band_count, err));
    for (int band = 0; band < band_count; band++) {
        TA_TRY(ta_add_context(err, check_band_memory(&bands[band], err), "band %d", band));
        if (!bands[band].cells)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "band %d: `cells` is NULL", band);
        if (span_of(bands[band].cell_stride, cols) > PTRDIFF_MAX / 4 ||
            span_of(bands[band].row_stride, rows) > PTRDIFF_MAX / 4)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "band %d: its strides reach beyond any memory", band);
        /* Catches strides that were given in cells. */
        const ta_band_memory memory = resolve_defaults(bands[band], cols);
        const ptrdiff_t size = (ptrdiff_t)ta_storage_size(memory.type.storage);
        const ptrdiff_t across = llabs(memory.cell_stride), down = llabs(memory.row_stride);
        const bool by_rows = across >= size && (rows == 1 || down >= (cols - 1) * across + size);
        const bool by_cols = down >= size && (cols == 1 || across >= (rows - 1) * down + size);
        if (!by_rows && !by_cols)
            return TA_FAIL(err, TA_ERR_ARGUMENT,
                           "band %d: cells of %td bytes overlap at a cell stride of %td and a row stride of "
                           "%td; strides are in bytes",
                           band, size, memory.cell_stride, memory.row_stride);
    }
    ta_tile *tile = ta_tile_alloc_header(cols, rows, band_count, 0, err);
    if (!tile)
        return TA_ERR_MEMORY;
    tile->writable = wrap.writable;
    tile->release = wrap.release;
    tile->user = wrap.user;
    for (int band = 0; band < band_count; band++)
        tile->bands[band].memory = resolve_defaults(bands[band], cols);
    *out = tile;
    return TA_OK;
}

ta_tile *ta_tile_retain(const ta_tile *tile)
{
    ta_tile *shared = (ta_tile *)tile;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void ta_tile_release(ta_tile *tile)
{
    if (!tile || atomic_fetch_sub(&tile->references, 1) != 1)
        return;
    for (int band = 0; band < tile->band_count; band++)
        ta_tile_release(tile->bands[band].owner);
    if (tile->release)
        tile->release(tile->user);
    free(tile);
}

int ta_tile_cols(const ta_tile *tile)
{
    return tile ? tile->cols : 0;
}

int ta_tile_rows(const ta_tile *tile)
{
    return tile ? tile->rows : 0;
}

int ta_tile_band_count(const ta_tile *tile)
{
    return tile ? tile->band_count : 0;
}

const ta_band_memory *ta_tile_band(const ta_tile *tile, int band)
{
    return band >= 0 && band < ta_tile_band_count(tile) ? &tile->bands[band].memory : NULL;
}

size_t ta_tile_bytes(const ta_tile *tile)
{
    size_t bytes = 0;
    for (int band = 0; band < tile->band_count; band++)
        bytes = ta_size_add(bytes, band_bytes(tile->cols, tile->rows, tile->bands[band].memory.type));
    return bytes;
}
