/* The gridder's inner loops, for each CPU path. plane.inc defines REAL and the types. */

typedef REAL TA_PATH(vector)
    __attribute__((vector_size(TA_PATH(VECTOR_BYTES)), aligned(sizeof(REAL)), may_alias));
#define VECTOR TA_PATH(vector)
#define LANES ((int)(sizeof(VECTOR) / sizeof(REAL)))
#define INLINE TA_TARGET static inline __attribute__((always_inline))

/* Looks up `count` visibilities of one tile and first plane, and finds their cells and their weights in w. */
TA_TARGET static void TA_PATH(prepare)(const ta_plane_job *job, const uint32_t *ids, int count, int layer,
                                       points *restrict out)
{
    const ta_w_plan *plan = job->plan;
    const ta_vis_batch batch = job->index->batch;
    const REAL *values = batch.values, *weights = batch.weights;
    const int bits = job->index->channel_bits, padded = (count + GROUP - 1) / GROUP * GROUP;
    const size_t channels = (size_t)batch.channels, mask = ((size_t)1 << bits) - 1;
    double uvw[3][POINTS];
    REAL weight[POINTS], re[POINTS], im[POINTS], w_offset[POINTS];
    for (int i = 0; i < padded; i++) {
        const uint32_t id = ids[TA_MIN_OF(i, count - 1)];
        const size_t at = (id >> bits) * channels + (id & mask);
        double position[3];
        ta_vis_position(&batch, id >> bits, id & mask, position);
        for (int axis = 0; axis < 3; axis++)
            uvw[axis][i] = position[axis];
        weight[i] = weights ? weights[at] : 1;
        re[i] = values ? values[2 * at] : 1;
        im[i] = values ? values[2 * at + 1] : 0;
        out->at[i] = at;
    }
    const double middle = job->plane - layer + 0.5;
    for (int first = 0; first < padded; first += GROUP) {
        for (int i = first; i < first + GROUP; i++) {
            const double sign = ta_mirror_sign(uvw[2][i]);
            double x, y;
            const int col =
                ta_first_cell(sign * uvw[0][i] * plan->pixel[0], plan->grid[0], plan->support, &x);
            const int row =
                ta_first_cell(sign * uvw[1][i] * plan->pixel[1], plan->grid[1], plan->support, &y);
            out->cell[i] = (row & (TA_UV_TILE - 1)) * 2 * PATCH + (col & (TA_UV_TILE - 1));
            out->offset[0][i] = (REAL)x;
            out->offset[1][i] = (REAL)y;
            out->sign[i] = (REAL)sign;
            w_offset[i] = (REAL)(2 * ((fabs(uvw[2][i]) - plan->least_w) * plan->planes_per_w - middle));
        }
    }
    for (int i = 0; i < padded; i += LANES) {
        const VECTOR x = *(VECTOR *)&w_offset[i], square = x * x;
        VECTOR sums[2][2] = {0};
        /* Odd and even powers apart, for shorter chains. There is an even number of them. */
        for (int term = 0; term < plan->w_terms; term += 2)
            for (int k = 0; k < 4; k++)
                sums[k / 2][k % 2] = sums[k / 2][k % 2] * square + out->w_taps[layer][term + k / 2][k % 2];
        const VECTOR w_re = sums[0][0] * x + sums[1][0], w_im = sums[0][1] * x + sums[1][1];
        const VECTOR g = *(VECTOR *)&weight[i], a = g * *(VECTOR *)&re[i];
        const VECTOR b = g * *(VECTOR *)&im[i] * *(VECTOR *)&out->sign[i];
        *(VECTOR *)&out->re[i] = a * w_re - b * w_im;
        *(VECTOR *)&out->im[i] = a * w_im + b * w_re;
    }
}

/* Neighbours on the grid are far apart in memory. Asking for them between sums hides the wait. */
INLINE void TA_PATH(prefetch)(const ta_vis_index *index, uint32_t id)
{
    const size_t row = id >> index->channel_bits;
    const size_t at = row * (size_t)index->batch.channels + (id - (row << index->channel_bits));
    __builtin_prefetch(index->batch.uvw + 3 * row);
    __builtin_prefetch(index->batch.uvw + 3 * row + 2);
    if (index->batch.values)
        __builtin_prefetch((const REAL *)index->batch.values + 2 * at);
    if (index->batch.weights)
        __builtin_prefetch((const REAL *)index->batch.weights + at);
}

/* The kernel's weights along u and v. Two points at a time keep the multipliers busy. */
INLINE void TA_PATH(weigh)(const ta_w_plan *plan, points *run, int count, const int vectors)
{
    for (int i = 0; i < count; i += 2) {
        VECTOR sums[4][TA_MAX_SUPPORT / LANES];
        for (int k = 0; k < 4; k++)
            for (int v = 0; v < vectors; v++)
                sums[k][v] = ((VECTOR *)run->taps[0])[v];
        for (int term = 1; term < plan->terms; term++)
            for (int k = 0; k < 4; k++)
                for (int v = 0; v < vectors; v++)
                    sums[k][v] = sums[k][v] * run->offset[k % 2][i + k / 2] + ((VECTOR *)run->taps[term])[v];
        for (int k = 0; k < 4; k++)
            for (int v = 0; v < vectors; v++)
                ((VECTOR *)run->kernel[i + k / 2][k % 2])[v] = sums[k][v];
    }
}

INLINE void TA_PATH(spread)(points *run, int count, int support, const int vectors)
{
    for (int i = 0; i < count; i++) {
        TA_PATH(prefetch)(run->index, run->ahead[i]);
        VECTOR re[TA_MAX_SUPPORT / LANES], im[TA_MAX_SUPPORT / LANES];
        for (int v = 0; v < vectors; v++) {
            re[v] = ((VECTOR *)run->kernel[i][0])[v] * run->re[i];
            im[v] = ((VECTOR *)run->kernel[i][0])[v] * run->im[i];
        }
        REAL *cells = run->patch + run->cell[i];
        for (int row = 0; row < support; row++, cells += (size_t)2 * PATCH) {
            const REAL weight = run->kernel[i][1][row];
            for (int v = 0; v < vectors; v++) {
                ((VECTOR *)cells)[v] += re[v] * weight;
                ((VECTOR *)(cells + PATCH))[v] += im[v] * weight;
            }
        }
    }
}

INLINE void TA_PATH(gather)(const points *run, int count, int support, const int vectors, ta_vis_share *out)
{
    for (int i = 0; i < count; i++) {
        TA_PATH(prefetch)(run->index, run->ahead[i]);
        VECTOR re[TA_MAX_SUPPORT / LANES] = {0}, im[TA_MAX_SUPPORT / LANES] = {0}, all_re = {0}, all_im = {0};
        const REAL *cells = run->patch + run->cell[i];
        for (int row = 0; row < support; row++, cells += (size_t)2 * PATCH)
            for (int v = 0; v < vectors; v++) {
                re[v] += ((const VECTOR *)cells)[v] * run->kernel[i][1][row];
                im[v] += ((const VECTOR *)(cells + PATCH))[v] * run->kernel[i][1][row];
            }
        for (int v = 0; v < vectors; v++) {
            all_re += re[v] * ((const VECTOR *)run->kernel[i][0])[v];
            all_im += im[v] * ((const VECTOR *)run->kernel[i][0])[v];
        }
        REAL a = 0, b = 0;
        for (int lane = 0; lane < LANES; lane++) {
            a += all_re[lane];
            b += all_im[lane];
        }
        out[i] = (ta_vis_share){a * run->re[i] + b * run->im[i],
                                (b * run->re[i] - a * run->im[i]) * run->sign[i], run->at[i]};
    }
}

INLINE void TA_PATH(visit_at_width)(const ta_w_plan *plan, points *run, int count, ta_vis_share *shares,
                                    const int width)
{
    const int vectors = (width + LANES - 1) / LANES;
    TA_PATH(weigh)(plan, run, count, vectors);
    if (shares)
        TA_PATH(gather)(run, count, plan->support, vectors, shares);
    else
        TA_PATH(spread)(run, count, plan->support, vectors);
}

/* Adds visibilities to the patch or, if there are `shares` to fill, reads them from it. */
TA_TARGET static void TA_PATH(visit)(const ta_plane_job *job, const uint32_t *ids, int count, int layer,
                                     points *run, ta_vis_share *shares)
{
    TA_PATH(prepare)(job, ids, count, layer, run);
    run->index = job->index;
    run->ahead = ids + TA_INDEX_SLACK;
    if (job->plan->support <= 4)
        TA_PATH(visit_at_width)(job->plan, run, count, shares, 4);
    else if (job->plan->support <= 8)
        TA_PATH(visit_at_width)(job->plan, run, count, shares, 8);
    else if (job->plan->support <= 12)
        TA_PATH(visit_at_width)(job->plan, run, count, shares, 12);
    else
        TA_PATH(visit_at_width)(job->plan, run, count, shares, 16);
}

/* exp(2 pi i w (n - 1)) along image row `i`, from its middle outward. */
TA_TARGET static void TA_PATH(find_screen)(const ta_w_plan *plan, double w, int i, pair *restrict screen)
{
    const int away = i - plan->size[0] / 2, count = plan->size[1] / 2 + 1;
    const double x = away * plan->pixel[0], step = plan->pixel[1];
    for (int j = 0; j < count; j++) {
        const double turns = w * ta_n_minus_one(x * x + (j * step) * (j * step));
        screen[j].re = (REAL)(M_PI * (turns - ta_nearest(turns)));
        screen[j].im = 0;
    }
    for (int j = 0; j < count; j++) {
        /* Taylor's series for half the angle, which is within a quarter of a turn. */
        const REAL half = screen[j].re, square = half * half;
        REAL sine = 1, cosine = 1;
#pragma GCC unroll 10
        for (int k = sizeof(REAL) == 4 ? 12 : 20; k > 0; k -= 2) {
            sine = 1 - sine * (square * (REAL)(1.0 / (k * (k + 1))));
            cosine = 1 - cosine * (square * (REAL)(1.0 / (k * (k - 1))));
        }
        sine *= half;
        screen[j] = (pair){cosine * cosine - sine * sine, 2 * sine * cosine};
    }
}

/* Between an image row and its transform, whose centre is at 0 and whose first half is at its end. */
TA_TARGET static void TA_PATH(line_to_pixels)(const ta_w_plan *plan, const pair *screen, const pair *line,
                                              REAL *restrict pixels)
{
    const ptrdiff_t half = plan->size[1] / 2, end = plan->grid[1];
    for (ptrdiff_t j = 0; j < half; j++)
        pixels[j] =
            line[end - half + j].re * screen[half - j].re + line[end - half + j].im * screen[half - j].im;
    for (ptrdiff_t j = 0; j < plan->size[1] - half; j++)
        pixels[half + j] = line[j].re * screen[j].re + line[j].im * screen[j].im;
}

TA_TARGET static void TA_PATH(pixels_to_line)(const ta_w_plan *plan, const pair *screen, const REAL *pixels,
                                              pair *restrict line)
{
    const ptrdiff_t half = plan->size[1] / 2, end = plan->grid[1];
    for (ptrdiff_t j = 0; j < half; j++)
        line[end - half + j] = (pair){pixels[j] * screen[half - j].re, pixels[j] * screen[half - j].im};
    for (ptrdiff_t j = 0; j < plan->size[1] - half; j++)
        line[j] = (pair){pixels[half + j] * screen[j].re, pixels[half + j] * screen[j].im};
}

static const loops TA_PATH(all_loops) = {TA_PATH(visit), TA_PATH(find_screen), TA_PATH(line_to_pixels),
                                         TA_PATH(pixels_to_line)};

#undef VECTOR
#undef LANES
#undef INLINE
