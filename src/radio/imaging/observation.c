#include "radio/imaging/observation.h"

#include <errno.h>
#include <float.h>
#include <string.h>
#include <sys/stat.h>

#include "base/medium.h"
#include "base/text.h"

enum { LONGEST_SPAN = 4096 };

static void close_reader(ta_observation *observation)
{
    if (observation->reader.state)
        observation->reader.close(observation->reader.state);
    ta_arena_free(&observation->reader.arena);
    observation->reader = (ta_vis_reader){0};
    observation->open_file = -1;
}

static ta_status open_reader(ta_observation *observation, int file, ta_error *err)
{
    if (observation->open_file == file)
        return TA_OK;
    close_reader(observation);
    const char *path = observation->paths[file];
    struct stat status;
    if (stat(path, &status) != 0)
        return ta_fail_errno(err, errno, "cannot open it");
    if (S_ISREG(status.st_mode) && !observation->stamps[file])
        observation->stamps[file] = ta_file_stamp(&status);
    const char *column = observation->options.column;
    if (S_ISREG(status.st_mode) && column && strcmp(column, "DATA") != 0)
        return TA_FAIL(err, TA_ERR_MISMATCH, "it is no Measurement Set, and so has no column %s", column);
    if (S_ISREG(status.st_mode))
        TA_TRY(ta_uvfits_open(&observation->reader, path, err));
    else if (!S_ISDIR(status.st_mode))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "it is read several times, so it cannot be a pipe or a device");
    else
#ifdef TA_HAS_CASACORE
        TA_TRY(ta_measurement_set_open(&observation->reader, path, column, err));
#else
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "Measurement Sets need casacore, and this build has none");
#endif
    observation->open_file = file;
    return TA_OK;
}

static int find_product(const ta_file_band *band, int code)
{
    for (int i = 0; i < band->product_count; i++)
        if (band->products[i] == code)
            return i;
    return -1;
}

/* Both are the same where one product stands for Stokes I. */
static ta_status choose_hands(const ta_file_band *band, bool one_will_do, int hands[2], ta_error *err)
{
    static const char names[][3] = {"YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "?", "I", "Q", "U", "V"};
    static const int choices[][2] = {{1, 1}, {-1, -2}, {-5, -6}, {-1, -1}, {-2, -2}, {-5, -5}, {-6, -6}};
    for (size_t i = 0; i < (one_will_do ? TA_COUNT_OF(choices) : 3); i++) {
        hands[0] = find_product(band, choices[i][0]);
        hands[1] = find_product(band, choices[i][1]);
        if (hands[0] >= 0 && hands[1] >= 0)
            return TA_OK;
    }
    char list[3 * TA_MAX_PRODUCTS + 1] = "";
    for (int i = 0; i < band->product_count; i++) {
        const int code = band->products[i];
        ta_format(list + strlen(list), 4, " %s", names[code >= -8 && code <= 4 ? code + 8 : 8]);
    }
    return TA_FAIL(err, TA_ERR_MISMATCH,
                   "a polarisation is missing: Stokes I takes I, RR and LL, or XX and YY, and it has%s",
                   list);
}

static ta_status add_field(ta_observation *observation, const ta_sky_field *field, int *out, ta_error *err)
{
    if (!isfinite(field->ra) || !(fabs(field->dec) <= M_PI / 2 + 1e-9))
        return TA_FAIL(err, TA_ERR_FORMAT, "the field \"%s\" has no valid phase centre", field->name);
    for (*out = 0; (size_t)*out < observation->field_count; ++*out) {
        const ta_sky_field *known = &observation->fields[*out];
        if (known->frame == field->frame && fabs(known->dec - field->dec) < 1e-11 &&
            fabs(remainder(known->ra - field->ra, 2 * M_PI)) * cos(field->dec) < 1e-11)
            return TA_OK;
    }
    TA_TRY(ta_reserve(&observation->fields, &observation->field_room, (size_t)*out + 1, sizeof *field, err));
    observation->fields[observation->field_count++] = *field;
    return TA_OK;
}

static ta_status add_window(ta_observation *observation, ta_spectral_window window, int *out, ta_error *err)
{
    const size_t bytes = (size_t)window.channels * sizeof(double);
    for (*out = 0; (size_t)*out < observation->window_count; ++*out)
        if (observation->windows[*out].channels == window.channels &&
            memcmp(observation->windows[*out].frequencies, window.frequencies, bytes) == 0)
            return TA_OK;
    for (int i = 0; i < window.channels; i++)
        if (!(window.frequencies[i] > 0 && window.frequencies[i] < 1e20 && window.channel_width < 1e20))
            return TA_FAIL(err, TA_ERR_FORMAT, "a channel is at %g Hz, and %g Hz wide", window.frequencies[i],
                           window.channel_width);
    TA_TRY(
        ta_reserve(&observation->windows, &observation->window_room, (size_t)*out + 1, sizeof window, err));
    double *copy = ta_arena_alloc(&observation->arena, bytes, 1, err);
    if (!copy)
        return TA_ERR_MEMORY;
    window.frequencies = memcpy(copy, window.frequencies, bytes);
    observation->windows[observation->window_count++] = window;
    return TA_OK;
}

static int compare_ids(const void *left, const void *right)
{
    const int *a = left, *b = right, k = a[0] == b[0];
    return (a[k] > b[k]) - (a[k] < b[k]);
}

/* `places` has the observation's number for each of the file's fields, and then for each of its bands. */
static ta_status add_chunks(ta_observation *observation, ta_vis_chunk chunk, int setup, const int *places,
                            ta_error *err)
{
    const ta_vis_reader *reader = &observation->reader;
    const size_t before = observation->chunk_count;
    int field = 0;
    while (field < reader->field_count && reader->fields[field].id != chunk.field_id)
        field++;
    for (chunk.band = 0; field < reader->field_count && chunk.band < reader->band_count; chunk.band++) {
        if (reader->bands[chunk.band].setup != setup)
            continue;
        chunk.field = places[field];
        chunk.window = places[reader->field_count + chunk.band];
        chunk.channels = reader->bands[chunk.band].window.channels;
        TA_TRY(ta_reserve(&observation->chunks, &observation->chunk_room, observation->chunk_count + 1,
                          sizeof chunk, err));
        observation->chunks[observation->chunk_count++] = chunk;
    }
    if (observation->chunk_count == before)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "rows name field %d and setup %d, which its tables lack: is it truncated?",
                       chunk.field_id, setup);
    return TA_OK;
}

static void tell(const ta_observation *observation, int file, ta_notice_fn *listener, const char *prefix,
                 const char *what)
{
    char text[1024];
    if (!listener || !what)
        return;
    ta_format(text, sizeof text, "%s%s: %s", prefix, observation->paths[file], what);
    listener(text, observation->options.user);
}

static ta_status add_file(ta_observation *observation, int file, ta_error *err)
{
    TA_TRY(open_reader(observation, file, err));
    ta_vis_reader *reader = &observation->reader;
    int *places = TA_ARENA_NEW(&reader->arena, int, reader->field_count + reader->band_count, err);
    int(*ids)[2] = ta_arena_alloc(&reader->arena, LONGEST_SPAN, sizeof *ids, err);
    if (!ids)
        return TA_ERR_MEMORY;
    int span = LONGEST_SPAN;
    for (int i = 0; i < reader->field_count; i++)
        TA_TRY(add_field(observation, &reader->fields[i].field, &places[i], err));
    for (int i = 0; i < reader->band_count; i++) {
        TA_TRY(add_window(observation, reader->bands[i].window, &places[reader->field_count + i], err));
        span = TA_MIN_OF(span, TA_MAX_OF(1, TA_CHUNK_POINTS / reader->bands[i].window.channels));
    }
    for (uint64_t first = 0; first < reader->rows; first += (uint64_t)span) {
        const uint32_t count = (uint32_t)TA_MIN_OF((uint64_t)span, reader->rows - first);
        TA_TRY(reader->identify(reader, first, count, ids, err));
        qsort(ids, count, sizeof *ids, compare_ids);
        for (uint32_t start = 0, end = 0; start < count; start = end) {
            while (end < count && compare_ids(ids[start], ids[end]) == 0)
                end++;
            const ta_vis_chunk chunk = {file, .field_id = ids[start][0], .first = first, .span = count,
                                        .rows = end - start};
            TA_TRY(add_chunks(observation, chunk, ids[start][1], places, err));
        }
    }
    const ta_observation_options *options = &observation->options;
    tell(observation, file, options->notice, "", reader->remark);
    tell(observation, file, options->warning ? options->warning : options->notice,
         options->warning ? "" : "warning: ", reader->warning);
    return TA_OK;
}

static int compare_chunks(const void *left, const void *right)
{
    const ta_vis_chunk *a = left, *b = right;
    const int order = compare_ids((int[]){a->channels, a->file}, (int[]){b->channels, b->file});
    return order                  ? order
           : a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                  : compare_ids((int[]){a->band, a->field_id}, (int[]){b->band, b->field_id});
}

static const char *keep_text(ta_observation *observation, const char *text, ta_error *err)
{
    char *copy = ta_arena_alloc(&observation->arena, strlen(text) + 1, 1, err);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static ta_status add_files(ta_observation *observation, const char *const *paths, int count,
                           const ta_observation_options *options, ta_error *err)
{
    TA_TRY(TA_READ_SIZED(ta_observation_options, &observation->options, options, err));
    if (observation->options.column)
        observation->options.column = keep_text(observation, observation->options.column, err);
    if (!(observation->paths = TA_ARENA_NEW(&observation->arena, const char *, count, err)) ||
        !(observation->stamps = TA_ARENA_NEW(&observation->arena, uint64_t, count, err)))
        return TA_ERR_MEMORY;
    for (int file = 0; file < count; file++) {
        TA_REQUIRE(paths[file], err);
        if (!(observation->paths[file] = keep_text(observation, paths[file], err)))
            return TA_ERR_MEMORY;
        TA_TRY(ta_add_context(err, add_file(observation, file, err), "%s", paths[file]));
    }
    if (observation->chunk_count == 0)
        return TA_FAIL(err, TA_ERR_NODATA, "%s: it has no rows", paths[0]);
    qsort(observation->chunks, observation->chunk_count, sizeof(ta_vis_chunk), compare_chunks);
    return TA_OK;
}

ta_status ta_observation_open(const char *const *paths, int count, const ta_observation_options *options,
                              ta_observation **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    if (!paths || count < 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "an observation needs at least one file");
    ta_observation *observation = ta_alloc(1, sizeof *observation, err);
    if (!observation)
        return TA_ERR_MEMORY;
    *observation = (ta_observation){.lock = PTHREAD_MUTEX_INITIALIZER, .open_file = -1};
    const ta_status status = add_files(observation, paths, count, options, err);
    if (status == TA_OK)
        *out = observation;
    else
        ta_observation_close(observation);
    return status;
}

void ta_observation_close(ta_observation *observation)
{
    if (!observation)
        return;
    close_reader(observation);
    pthread_mutex_destroy(&observation->lock);
    ta_arena_free(&observation->arena);
    free(observation->fields);
    free(observation->windows);
    free(observation->chunks);
    free(observation);
}

const ta_sky_field *ta_observation_field(const ta_observation *observation, int field)
{
    return observation && (size_t)field < observation->field_count ? &observation->fields[field] : NULL;
}

const ta_spectral_window *ta_observation_window(const ta_observation *observation, int window)
{
    return observation && (size_t)window < observation->window_count ? &observation->windows[window] : NULL;
}

uint64_t ta_observation_rows(const ta_observation *observation, int field, int window)
{
    uint64_t rows = 0;
    for (size_t i = 0; observation && i < observation->chunk_count; i++) {
        const ta_vis_chunk *chunk = &observation->chunks[i];
        rows +=
            (field < 0 || chunk->field == field) && (window < 0 || chunk->window == window) ? chunk->rows : 0;
    }
    return rows;
}

static ta_status read_chunk(ta_observation *observation, const ta_vis_chunk *chunk, ta_row_request *request,
                            uint64_t *rows, int (*ids)[2], ta_error *err)
{
    TA_TRY(open_reader(observation, chunk->file, err));
    ta_vis_reader *reader = &observation->reader;
    size_t found = 0;
    if (reader->bands && chunk->band < reader->band_count &&
        reader->bands[chunk->band].window.channels == chunk->channels &&
        chunk->first + chunk->span <= reader->rows) {
        request->band = &reader->bands[chunk->band];
        TA_TRY(reader->identify(reader, chunk->first, chunk->span, ids, err));
        for (size_t i = 0; i < chunk->span; i++)
            if (ids[i][0] == chunk->field_id && ids[i][1] == request->band->setup)
                rows[found++] = chunk->first + i;
    }
    if (!request->band || found != chunk->rows)
        return TA_FAIL(err, TA_ERR_IO, "it has changed since it was opened");
    TA_TRY(choose_hands(request->band, observation->options.one_hand, request->hands, err));
    return reader->read(reader, request, err);
}

/* Returns the count that a visibility is dropped to, or NULL after filling in its value and weight. */
static uint64_t *combine(const ta_vis_sample hands[2], bool distinct, const ta_observation_options *options,
                         ta_dropped *dropped, double out[3])
{
    double weights[2];
    bool flagged[2], usable[2];
    for (int i = 0; i < 2; i++) {
        weights[i] = options->ignore_flags ? fabsf(hands[i].weight) : hands[i].weight;
        flagged[i] = weights[i] <= 0;
        usable[i] = !flagged[i] && isfinite(weights[i] + hands[i].re + hands[i].im);
    }
    if (usable[0] && usable[1] && distinct) {
        out[0] = ((double)hands[0].re + hands[1].re) / 2;
        out[1] = ((double)hands[0].im + hands[1].im) / 2;
        out[2] = fmin(4 * weights[0] * weights[1] / (weights[0] + weights[1]), FLT_MAX);
    } else if ((usable[0] || usable[1]) && (options->one_hand || !distinct)) {
        out[0] = hands[usable[1]].re;
        out[1] = hands[usable[1]].im;
        out[2] = weights[usable[1]];
    } else {
        return !flagged[0] && !flagged[1] ? &dropped->not_finite
               : usable[0] || usable[1]   ? &dropped->one_hand
                                          : &dropped->flagged;
    }
    return NULL;
}

static void form_stokes_i(const ta_row_request *request, size_t channels,
                          const ta_observation_options *options, ta_vis_chunk_output out)
{
    for (size_t row = 0, at = 0; row < request->count; row++) {
        const double *uvw = out.uvw + 3 * row;
        const bool placed = fabs(uvw[0]) + fabs(uvw[1]) + fabs(uvw[2]) < 1e100;
        for (size_t channel = 0; channel < channels; channel++, at++) {
            double stokes[3] = {0};
            uint64_t *count = request->is_auto[row]
                                  ? &out.dropped->autocorrelations
                                  : combine(request->samples + 2 * at, request->hands[0] != request->hands[1],
                                            options, out.dropped, stokes);
            count = count || placed ? count : &out.dropped->not_finite;
            if (count)
                ++*count;
            ta_set_real(out.values, out.single, 2 * at, stokes[0]);
            ta_set_real(out.values, out.single, 2 * at + 1, stokes[1]);
            ta_set_real(out.weights, out.single, at, count ? 0 : stokes[2]);
        }
    }
}

ta_status ta_observation_read(ta_observation *observation, const ta_vis_chunk *chunk, ta_vis_chunk_output out,
                              ta_error *err)
{
    ta_arena scratch = {0};
    uint64_t *rows = TA_ARENA_NEW(&scratch, uint64_t, chunk->span, err);
    int(*ids)[2] = ta_arena_alloc(&scratch, chunk->span, sizeof *ids, err);
    ta_row_request request = {.rows = rows,
                              .count = chunk->rows,
                              .uvw = out.uvw,
                              .start_mjd = out.provenance ? &out.provenance->start_mjd : NULL};
    request.is_auto = TA_ARENA_NEW(&scratch, bool, chunk->rows, err);
    request.samples = TA_ARENA_NEW(&scratch, ta_vis_sample, 2 * (size_t)chunk->channels * chunk->rows, err);
    ta_status status = TA_ERR_MEMORY;
    if (request.samples) {
        pthread_mutex_lock(&observation->lock);
        status = read_chunk(observation, chunk, &request, rows, ids, err);
        if (status == TA_OK && out.provenance) {
            memcpy(out.provenance->telescope, observation->reader.telescope,
                   sizeof out.provenance->telescope);
            memcpy(out.provenance->spectral_frame, request.band->spectral_frame,
                   sizeof out.provenance->spectral_frame);
        }
        const uint64_t stamp = observation->stamps[chunk->file];
        if (stamp && ta_check_path_stamp(observation->paths[chunk->file], stamp, err) != TA_OK)
            status = TA_ERR_IO;
        pthread_mutex_unlock(&observation->lock);
    }
    if (status == TA_OK)
        form_stokes_i(&request, (size_t)chunk->channels, &observation->options, out);
    ta_arena_free(&scratch);
    return ta_add_context(err, status, "%s", observation->paths[chunk->file]);
}
