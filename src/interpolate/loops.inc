/* Compiled by loops.c for each CPU path. */

typedef double VECTOR __attribute__((vector_size(TA_PATH(VECTOR_BYTES)), aligned(8), may_alias));
typedef int64_t FLAGS __attribute__((vector_size(TA_PATH(VECTOR_BYTES)), aligned(8), may_alias));

/*
 * A sample is a box with no extent. Boxes go through the very operations that their samples do, and rounding
 * keeps order, so a box is never further than a sample in it.
 */
TA_TARGET ALWAYS_INLINE unsigned TA_PATH(reach)(const ta_metric *metric, const ta_lanes *low,
                                                const ta_lanes *high, bool boxes, const double *target,
                                                double radius, double *out)
{
    static const int64_t bits[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                   256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const VECTOR zero = {0}, two = zero + 2;
    VECTOR gaps[VECTORS], mismatches[VECTORS];
    FLAGS within = {0};
    for (int v = 0; v < VECTORS; v++)
        gaps[v] = mismatches[v] = zero;
    for (int j = 0; j < metric->continuous; j++)
        for (int v = 0; v < VECTORS; v++) {
            VECTOR gap = ((const VECTOR *)low[j])[v] - target[j];
            if (boxes) {
                const VECTOR past = ((const VECTOR *)high[j])[v] - target[j];
                gap = WHERE(gap > 0, gap) + WHERE(past < 0, past);
            }
            gap /= metric->scales[j];
            gaps[v] += gap * gap;
        }
    for (int j = metric->continuous; j < metric->columns; j++)
        for (int v = 0; v < VECTORS; v++) {
            const VECTOR from = ((const VECTOR *)low[j])[v], to = ((const VECTOR *)high[j])[v];
            if (boxes)
                mismatches[v] += WHERE(from > target[j], two) + WHERE(to < target[j], two);
            else
                mismatches[v] += WHERE(from != target[j], two);
        }
    for (int v = 0; v < VECTORS; v++) {
        const VECTOR distances = ((VECTOR *)out)[v] = gaps[v] + mismatches[v];
        within |= (distances <= radius) & ((const FLAGS *)bits)[v];
    }
    int64_t mask = 0;
    for (int lane = 0; lane < TA_WIDTH / VECTORS; lane++)
        mask |= within[lane];
    return (unsigned)mask;
}

TA_TARGET static void TA_PATH(measure)(const ta_metric *metric, const ta_lanes *leaves, unsigned wanted,
                                       const double *target, double radius, ta_lanes *out, uint64_t *within)
{
    for (; wanted; wanted &= wanted - 1) {
        const size_t i = (size_t)__builtin_ctz(wanted);
        const ta_lanes *leaf = leaves + i * (size_t)metric->columns;
        within[i / 4] |= (uint64_t)TA_PATH(reach)(metric, leaf, leaf, false, target, radius, out[i])
                         << i % 4 * TA_WIDTH;
    }
}

TA_TARGET static unsigned TA_PATH(bound)(const ta_metric *metric, const ta_lanes *low, const ta_lanes *high,
                                         const double *target, double radius, double *out)
{
    return TA_PATH(reach)(metric, low, high, true, target, radius, out);
}

TA_TARGET static int TA_PATH(count_within)(const double *distances, int count, double radius)
{
    FLAGS sums = {0};
    for (int i = 0; i < count; i += TA_WIDTH)
        for (int v = 0; v < VECTORS; v++)
            sums -= ((const VECTOR *)(distances + i))[v] <= radius;
    int within = 0;
    for (int lane = 0; lane < TA_WIDTH / VECTORS; lane++)
        within += (int)sums[lane];
    return within;
}

/* Of `count` pairs of quads. */
TA_TARGET ALWAYS_INLINE double TA_PATH(dot_quads)(const quad *a, const quad *b, size_t count)
{
    quad even = {0}, odd = {0};
    for (size_t i = 0; i < 2 * count; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    even += odd;
    return SUM_OF(even);
}

TA_TARGET static double TA_PATH(dot)(const double *a, const double *b, size_t count)
{
    double sum = TA_PATH(dot_quads)((const quad *)a, (const quad *)b, count / TA_DOT_LANES);
    for (size_t i = count / TA_DOT_LANES * TA_DOT_LANES; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

TA_TARGET static double TA_PATH(regress)(const ta_regression *fit)
{
    const size_t p = (size_t)fit->metric->columns, count = fit->count, pairs = (count + 7) / 8,
                 quads = 2 * pairs;
    /* A column for each covariate's differences, and one for the values. */
    quad *weights = (quad *)fit->scratch, *weighted = weights + quads, *columns = weighted + quads;
    double *moments = (double *)(columns + (p + 1) * quads), *means = moments + (p + 1) * (p + 1);
    int *rows = fit->rows;

    double furthest = 0, least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = TA_MIN_OF(least, fit->values[rows[i]]);
        most = TA_MAX_OF(most, fit->values[rows[i]]);
        furthest = TA_MAX_OF(furthest, fit->distances[i]);
    }
    const double reach = furthest > 0 ? 1.1 * furthest : 1;
    for (size_t i = count; i < 4 * quads; i++) {
        rows[i] = rows[0];
        fit->distances[i] = reach; /* so it weighs nothing */
    }
    quad sum = {0};
    for (size_t q = 0; q < quads; q++) {
        const quad root = 1 - ((const quad *)fit->distances)[q] / reach;
        sum += weights[q] = root * root;
    }
    const double total = SUM_OF(sum);

    for (size_t j = 0; j <= p; j++) {
        const double *from = j < p ? fit->features + j * fit->sample_count : fit->values,
                     at = j < p ? fit->target[j] : 0;
        const bool is_class = j >= (size_t)fit->metric->continuous && j < p;
        const double inverse_scale = j < (size_t)fit->metric->continuous ? 1 / fit->metric->scales[j] : 1;
        quad *column = columns + j * quads;
        sum = (quad){0};
        for (size_t q = 0; q < quads; q++) {
            const int *four = rows + 4 * q;
            quad gaps =
                ((quad){from[four[0]], from[four[1]], from[four[2]], from[four[3]]} - at) * inverse_scale;
            if (is_class)
                gaps = (quad)((gaps != 0) & (__typeof__(gaps != 0))(quad){1, 1, 1, 1});
            sum += weights[q] * (column[q] = gaps);
        }
        means[j] = SUM_OF(sum) / total;
    }
    for (size_t j = 0; j <= p; j++) {
        const double mean = means[j];
        for (size_t q = 0; q < quads; q++)
            weighted[q] = weights[q] * (columns[j * quads + q] -= mean);
        for (size_t l = 0; l <= j && l < p; l++)
            moments[j * (p + 1) + l] = TA_PATH(dot_quads)(weighted, columns + l * quads, pairs);
    }

    /* Eliminating each covariate from the means too leaves the intercept, with no need for the slopes. */
    for (size_t j = 0; j < p; j++) {
        const double inverse_pivot = 1 / (moments[j * (p + 1) + j] + 1);
        for (size_t i = j + 1; i <= p; i++) {
            const double ratio = moments[i * (p + 1) + j] * inverse_pivot;
            means[i] -= ratio * means[j];
            for (size_t l = j + 1; l <= i && l < p; l++)
                moments[i * (p + 1) + l] -= ratio * moments[l * (p + 1) + j];
        }
    }
    return means[p] < least ? least : means[p] > most ? most : means[p];
}

TA_TARGET ALWAYS_INLINE void TA_PATH(weigh_all)(const ta_sites *sites, const double *restrict x,
                                                const double *restrict y, const double *restrict z,
                                                bool on_globe, bool level, size_t length,
                                                double *restrict out)
{
    double sums[TA_RUN] = {0}, weights[TA_RUN] = {0};
    const double *sx = sites->x, *sy = sites->y, *v = sites->values;
    const double *sz = sites->z;
    size_t s = 0;
    /* Four fractions over one denominator: a division costs as much as all the rest. */
    for (; s + 4 <= sites->count; s += 4)
        for (size_t i = 0; i < length; i++) {
            double h[4];
            for (size_t n = 0; n < 4; n++)
                h[n] = on_globe ? squared(x[i] - sx[s + n]) + squared(y[i] - sy[s + n]) +
                                      squared(z[level ? 0 : i] - sz[s + n])
                                : squared(x[i] - sx[s + n]) + squared(y[level ? 0 : i] - sy[s + n]);
            const double first = h[0] * h[1], second = h[2] * h[3], inverse = 1 / (first * second);
            const double of_first = second * inverse, of_second = first * inverse;
            weights[i] += (h[0] + h[1]) * of_first + (h[2] + h[3]) * of_second;
            sums[i] +=
                (v[s] * h[1] + v[s + 1] * h[0]) * of_first + (v[s + 2] * h[3] + v[s + 3] * h[2]) * of_second;
        }
    for (; s < sites->count; s++)
        for (size_t i = 0; i < length; i++) {
            const double weight =
                1 / (squared(x[i] - sx[s]) + squared(y[i] - sy[s]) + (on_globe ? squared(z[i] - sz[s]) : 0));
            weights[i] += weight;
            sums[i] += weight * v[s];
        }
    for (size_t i = 0; i < length; i++)
        out[i] = sums[i] / weights[i];
}

TA_TARGET static void TA_PATH(inverse_squares)(const ta_sites *sites, const double *x, const double *y,
                                               const double *z, size_t length, double *out)
{
    /* Along a row of a grid, half of each distance stays the same. */
    bool level = length > 0;
    for (size_t i = 1; i < length; i++)
        level &= sites->z ? z[i] == z[0] : y[i] == y[0];
    if (sites->z && level)
        TA_PATH(weigh_all)(sites, x, y, z, true, true, length, out);
    else if (sites->z)
        TA_PATH(weigh_all)(sites, x, y, z, true, false, length, out);
    else if (level)
        TA_PATH(weigh_all)(sites, x, y, z, false, true, length, out);
    else
        TA_PATH(weigh_all)(sites, x, y, z, false, false, length, out);
}

TA_TARGET ALWAYS_INLINE void TA_PATH(correlate_in)(ta_correlogram model, ta_sites sites,
                                                   const double place[3], double *restrict out)
{
    const double at[] = {place[0], place[1], place[2]};
    const size_t count = sites.count;
    if (model.model == TA_VARIOGRAM_SPHERICAL) {
        for (size_t i = 0; i < count; i++) {
            const double h = sqrt(ta_squared_distance(&sites, i, at));
            const double far = h * model.inverse_range, r = far < 1 ? far : 1;
            out[i] = h == 0 ? 1 : model.share * (1 - r * (1.5 - 0.5 * r * r));
        }
        return;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = sqrt(ta_squared_distance(&sites, i, at));
    if (model.model == TA_VARIOGRAM_EXPONENTIAL) {
        for (size_t i = 0; i < count; i++)
            out[i] = out[i] == 0 ? 1 : model.share * decay(out[i] * model.inverse_range);
        return;
    }
    const bool gaussian = model.model == TA_VARIOGRAM_GAUSSIAN;
    for (size_t i = 0; i < count; i++) {
        const double far = out[i] * model.inverse_range, r = far < 600 ? far : 600;
        const double shape = decay(gaussian ? r * r : r) * (1 + r * (model.linear + r * model.square));
        out[i] = out[i] == 0 ? 1 : model.share * shape;
    }
}

TA_TARGET static void TA_PATH(correlate)(ta_correlogram model, const ta_sites *sites, const double place[3],
                                         double *out)
{
    /* Each call compiles to loops of its own, with no test inside. */
    if (sites->z)
        TA_PATH(correlate_in)(model, *sites, place, out);
    else
        TA_PATH(correlate_in)(model, (ta_sites){sites->count, sites->x, .y = sites->y}, place, out);
}

/* From `rows` rows of the panel, takes the rows `from` to `to` times their entries in the factor. */
TA_TARGET ALWAYS_INLINE void TA_PATH(eliminate)(const double *factor, size_t row, size_t rows, size_t from,
                                                size_t to, ta_lanes *panel)
{
    VECTOR left[2][VECTORS];
    for (size_t r = 0; r < rows; r++)
        for (int v = 0; v < VECTORS; v++)
            left[r][v] = ((const VECTOR *)panel[row + r])[v];
    for (size_t j = from; j < to; j++)
        for (size_t r = 0; r < rows; r++)
            for (int v = 0; v < VECTORS; v++)
                left[r][v] -= factor[ta_triangle(row + r) + j] * ((const VECTOR *)panel[j])[v];
    for (size_t r = 0; r < rows; r++)
        for (int v = 0; v < VECTORS; v++)
            ((VECTOR *)panel[row + r])[v] = left[r][v];
}

TA_TARGET ALWAYS_INLINE void TA_PATH(scale_lanes)(double *lanes, double by)
{
    for (int v = 0; v < VECTORS; v++)
        ((VECTOR *)lanes)[v] *= by;
}

TA_TARGET static void TA_PATH(solve)(const double *factor, size_t first, size_t count, ta_lanes *panel)
{
    for (size_t row = first; row < count; row++) {
        /* Rows go in pairs, which halves the loads. */
        if ((row - first) % 2 == 1)
            TA_PATH(eliminate)(factor, row, 1, row - 1, row, panel);
        else if (row + 1 < count)
            TA_PATH(eliminate)(factor, row, 2, first, row, panel);
        else
            TA_PATH(eliminate)(factor, row, 1, first, row, panel);
        TA_PATH(scale_lanes)(panel[row], factor[ta_triangle(row) + row]);
    }
}

/* Cholesky's, in bands of rows: each band is a solution against the rows above it. */
TA_TARGET static void TA_PATH(factorise)(double *matrix, size_t count, ta_lanes *panel)
{
    for (size_t top = 0; top < count; top += TA_WIDTH) {
        const size_t end = TA_MIN_OF(top + TA_WIDTH, count);
        memset(panel, 0, end * sizeof *panel);
        for (size_t row = top; row < end; row++)
            for (size_t j = 0; j <= row; j++)
                panel[j][row - top] = matrix[ta_triangle(row) + j];
        TA_PATH(solve)(matrix, 0, top, panel);
        for (size_t row = top; row < end; row++) {
            double *entries = matrix + ta_triangle(row);
            for (size_t j = 0; j < row; j++)
                entries[j] = panel[j][row - top];
            TA_PATH(eliminate)(matrix, row, 1, 0, row, panel);
            entries[row] = 1 / sqrt(TA_MAX_OF(panel[row][row - top], LEAST_PIVOT));
            TA_PATH(scale_lanes)(panel[row], entries[row]);
            for (size_t done = top; done <= row; done++)
                panel[row][done - top] = 0;
        }
    }
}

static const ta_estimator_loops TA_PATH(loops) = {
    TA_PATH(measure),   TA_PATH(bound), TA_PATH(count_within), TA_PATH(regress), TA_PATH(inverse_squares),
    TA_PATH(correlate), TA_PATH(dot),   TA_PATH(factorise),    TA_PATH(solve)};
