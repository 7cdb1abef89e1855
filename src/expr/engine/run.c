/* Running a program over a tile. */
#include <string.h>

#include "expr/engine/difference.h"
#include "expr/engine/program.h"
#include "expr/engine/store.h"

/* By now, running has taken about as long as making tables does. */
enum { CELLS_BEFORE_TABLES = 1 << 20 };
enum { CACHE_LINE = 64, MOST_STREAMS = 16 };

typedef struct {
    ta_band_memory memory; /* with no cells where the input is a constant */
    size_t cell_size;
    bool in_place; /* steps may read it where it lies */
} input_band;

/* A plan, and the memory to run it in. */
typedef struct {
    const ta_schedule *schedule;
    ta_step_run run;
    char *memory;
} machine;

typedef struct {
    const ta_expr *expr;
    ta_program *program;
    ta_window window;
    input_band *inputs;
    ta_result_band *results;
    bool takes_nodata;
    machine usual, careful;

    const ta_band_memory *streams[MOST_STREAMS]; /* the bands to prefetch */
    int stream_count, next_col, next_row;
    size_t next_length, prefetched;
} tile_job;

static ta_status start_machine(const tile_job *job, ta_plan_kind kind, machine *m, ta_error *err)
{
    TA_TRY(ta_program_plan(job->expr, job->program, kind, &m->schedule, err));
    TA_TRY(ta_schedule_begin(m->schedule, &m->run, err));
    m->memory = (char *)m->run.stack_levels - m->schedule->stack_offset;
    return TA_OK;
}

static void bind_inputs(const tile_job *job, machine *m, int col, int row, size_t length)
{
    const size_t padding = -length % TA_BLOCK;
    m->run.blocks = (length + padding) / TA_BLOCK;
    m->run.col = job->window.col + col;
    m->run.row = job->window.row + row;
    m->run.unusual = false;
    for (int k = 0; k < job->program->input_count; k++) {
        const input_band *input = &job->inputs[k];
        if (!m->schedule->places[k].width)
            continue;
        void *cells = ta_cell_at(&input->memory, col, row);
        if (!input->in_place || padding > 0) {
            const size_t size = input->cell_size;
            char *copy = m->memory + m->schedule->places[k].offset;
            ta_copy_cells(copy, (ptrdiff_t)size, cells, input->memory.cell_stride, size, length);
            memset(copy + length * size, 0, padding * size);
            cells = copy;
        }
        m->run.arrays[k].cells = cells;
    }
}

/*
 * Memory would idle while steps compute, and then steps would wait for it. So before each step, this asks for
 * a share of the bands' next run. Asking for all at once would block.
 */
static void prefetch_share(tile_job *job, size_t cells)
{
    const size_t from = job->prefetched, to = TA_MIN_OF(from + cells, job->next_length);
    job->prefetched = to;
    for (int k = 0; from < to && k < job->stream_count; k++) {
        const ta_band_memory *band = job->streams[k];
        const size_t size = (size_t)band->cell_stride;
        const unsigned char *next = ta_cell_at(band, job->next_col, job->next_row);
        for (size_t at = from * size; at < to * size; at += CACHE_LINE)
            __builtin_prefetch(next + at);
    }
}

static void aim_prefetching(tile_job *job, int col, int end, int row, size_t length)
{
    const bool ends_row = col + (int)length == end;
    job->next_col = ends_row ? 0 : col + (int)length;
    job->next_row = row + ends_row;
    const bool has_next = job->next_row < job->window.rows && (!ends_row || end == job->window.cols);
    job->next_length =
        has_next ? TA_MIN_OF(job->usual.schedule->run_length, (size_t)(end - job->next_col)) : 0;
    job->prefetched = 0;
}

typedef struct {
    size_t first, length;
} stretch;

/* What is left of a run without the blocks at either end that the mask hides. */
static stretch shown_stretch(const uint8_t *hidden, size_t length)
{
    const uint8_t *shown = memchr(hidden, 0, length);
    if (!shown)
        return (stretch){0};
    const size_t first = (size_t)(shown - hidden) / TA_BLOCK * TA_BLOCK;
    size_t end = length;
    for (size_t last = (end - 1) / TA_BLOCK * TA_BLOCK; !memchr(hidden + last, 0, end - last);
         last -= TA_BLOCK)
        end = last;
    return (stretch){first, end - first};
}

static void store_hidden(const tile_job *job, int col, int row, size_t length)
{
    for (int band = 0; length > 0 && band < job->program->result_count; band++)
        ta_store_nodata(&job->results[band], col, row, length);
}

/* Constants have no width, and so stay. */
static void shift_arrays(machine *m, int cells)
{
    m->run.col += cells;
    for (int k = 0; cells != 0 && k < m->schedule->array_count; k++)
        m->run.arrays[k].cells =
            (char *)m->run.arrays[k].cells + cells * (ptrdiff_t)m->schedule->places[k].width;
}

static ta_status run_late_steps(tile_job *job, machine *m, int col, int row, size_t length, ta_error *err)
{
    const ta_schedule *schedule = m->schedule;
    const int blocks_ahead = ta_div_up((int)job->next_length, TA_BLOCK);
    const size_t share =
        (size_t)ta_div_up(blocks_ahead, schedule->step_count - schedule->early_count) * TA_BLOCK;
    m->run.blocks = (size_t)ta_div_up((int)length, TA_BLOCK);
    for (int k = schedule->early_count; k < schedule->step_count; k++) {
        const ta_step *step = &schedule->steps[k];
        prefetch_share(job, share);
        if (step->run)
            step->run(step, &m->run);
        else
            TA_TRY(ta_store_run(&job->results[step->result], step, &m->run, col, row, length, err));
    }
    return TA_OK;
}

static ta_status run_span(tile_job *job, machine *m, int col, int end, int row, ta_error *err);

static ta_status run_once(tile_job *job, machine *m, int col, int row, size_t length, ta_error *err)
{
    const ta_schedule *schedule = m->schedule;
    bind_inputs(job, m, col, row, length);
    for (const ta_step *step = schedule->steps; step < schedule->steps + schedule->early_count; step++)
        step->run(step, &m->run);
    if (m->run.unusual && m != &job->careful)
        return run_span(job, &job->careful, col, col + (int)length, row, err);
    const stretch shown = job->takes_nodata ? shown_stretch(m->run.arrays[schedule->watched].cells, length)
                                            : (stretch){0, length};
    const size_t end = shown.first + shown.length;
    store_hidden(job, col, row, shown.first);
    store_hidden(job, col + (int)end, row, length - end);
    if (shown.length == 0)
        return TA_OK;
    shift_arrays(m, (int)shown.first);
    const ta_status status = run_late_steps(job, m, col + (int)shown.first, row, shown.length, err);
    shift_arrays(m, -(int)shown.first);
    return status;
}

static ta_status run_span(tile_job *job, machine *m, int col, int end, int row, ta_error *err)
{
    if (!m->memory)
        TA_TRY(start_machine(job, TA_PLAN_CAREFUL, m, err));
    for (size_t length; col < end; col += (int)length) {
        length = TA_MIN_OF(m->schedule->run_length, (size_t)(end - col));
        if (m == &job->usual)
            aim_prefetching(job, col, end, row, length);
        TA_TRY(run_once(job, m, col, row, length, err));
    }
    return TA_OK;
}

static bool has_joined_rows(const ta_band_memory *band, int cols)
{
    return band->row_stride == band->cell_stride * cols;
}

static ta_status bind_bands(tile_job *job, const ta_expr_place *place, const ta_kernel *kernel, ta_error *err)
{
    const ta_program *program = job->program;
    const ta_store_loops *loops = ta_select_store_loops();
    uintptr_t first_result = UINTPTR_MAX, last_result = 0;
    for (int band = 0; band < program->result_count; band++) {
        const ta_band_memory *memory = &kernel->result->bands[band].memory;
        job->results[band] = (ta_result_band){loops, .storer = ta_storer_for(memory)};
        if (kernel->options.has_fill)
            TA_TRY(ta_storer_set_fill(&job->results[band].storer, kernel->options.fill, err));
        job->takes_nodata = job->results[band].storer.takes_nodata;
        first_result = TA_MIN_OF(first_result, (uintptr_t)memory->cells);
        last_result = TA_MAX_OF(last_result, (uintptr_t)memory->cells);
    }
    for (int k = 0; k < program->input_count; k++) {
        if (program->inputs[k].is_constant)
            continue;
        const ta_operation *is = &job->expr->graph.nodes[program->inputs[k].node].is;
        /* With strides of 0, every cell is the one number. */
        ta_band_memory memory =
            is->op == TA_OP_TIME
                ? (ta_band_memory){program->inputs[k].type, .cells = &place->time[(int)is->number]}
                : *place->band(place->user, is);
        memory.scaling = program->inputs[k].scaling;
        const bool may_be_result =
            (uintptr_t)memory.cells >= first_result && (uintptr_t)memory.cells <= last_result;
        job->inputs[k] = (input_band){memory, ta_storage_size(memory.type.storage),
                                      ta_band_is_packed(&memory) && !may_be_result};
    }
    for (int band = 0; band < program->result_count; band++) {
        const int copied = program->results[band].copied;
        if (copied >= 0 && job->inputs[copied].memory.cells)
            job->results[band].copied = ta_loader_for(&job->inputs[copied].memory, false);
    }
    return TA_OK;
}

/* How many rows can be taken as one, so that runs are long in a narrow tile too. */
static int rows_in_span(const tile_job *job)
{
    const int cols = job->window.cols;
    bool joined = !job->program->sees_position;
    for (int k = 0; k < job->program->input_count; k++)
        joined &= has_joined_rows(&job->inputs[k].memory, cols);
    for (int band = 0; band < job->program->result_count; band++)
        joined &= has_joined_rows(&job->results[band].storer.band, cols);
    return joined ? TA_MAX_SIDE / cols : 1;
}

static ta_status run_tile(tile_job *job, const ta_expr_place *place, ta_kernel *kernel, ta_error *err)
{
    const int cols = job->window.cols, rows = job->window.rows;
    const uint64_t cells = (uint64_t)cols * (uint64_t)rows;
    const bool is_long_job = atomic_fetch_add(&job->program->cells, cells) + cells >= CELLS_BEFORE_TABLES;
    TA_TRY(bind_bands(job, place, kernel, err));
    TA_TRY(start_machine(job, is_long_job ? TA_PLAN_WITH_TABLES : TA_PLAN_FIRST, &job->usual, err));
    for (int k = 0; k < job->program->input_count; k++)
        if (job->inputs[k].in_place && job->stream_count < MOST_STREAMS)
            job->streams[job->stream_count++] = &job->inputs[k].memory;
    for (int row = 0, joined = rows_in_span(job); row < rows; row += joined)
        TA_TRY(run_span(job, &job->usual, 0, cols * TA_MIN_OF(joined, rows - row), row, err));
    for (int band = 0; band < job->program->result_count; band++)
        ta_counts_add(&kernel->counts, &job->results[band].storer.counts);
    return TA_OK;
}

ta_status ta_program_run(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                         ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    ta_kernel kernel;
    tile_job job = {expr, .window = place->window};
    TA_TRY(ta_kernel_begin(&kernel, &(ta_tile){.cols = job.window.cols, .rows = job.window.rows}, count, type,
                           options, out, err));
    ta_band_memory pair[2];
    if (count == 1 && ta_is_plain_difference(expr, nodes[0], place, &kernel, pair))
        return ta_kernel_end(&kernel, ta_run_difference(pair, &kernel, err), out);
    ta_arena arena = {0};
    ta_status status =
        ta_program_find(expr, nodes, place, kernel.options.raw, kernel.result, &job.program, err);
    if (status == TA_OK) {
        job.inputs = TA_ARENA_NEW(&arena, input_band, job.program->input_count, err);
        job.results = TA_ARENA_NEW(&arena, ta_result_band, count, err);
        status = job.results ? run_tile(&job, place, &kernel, err) : TA_ERR_MEMORY;
    }
    free(job.usual.run.arrays);
    free(job.careful.run.arrays);
    ta_arena_free(&arena);
    ta_program_done(job.program);
    return ta_kernel_end(&kernel, status, out);
}
