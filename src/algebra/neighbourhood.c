#include "algebra/neighbourhood.h"

const char *ta_focal_op_name(ta_focal_op op)
{
    static const char *const names[] = {NULL,     "sum",    "mean", "min",      "max",
                                        "stddev", "median", "mode", "gaussian", "convolve"};
    return (size_t)op < TA_COUNT_OF(names) ? names[op] : NULL;
}

const char *ta_focal_shape_name(ta_focal_shape shape)
{
    static const char *const names[] = {"square", "circle", "cross", "annulus", "wedge"};
    return (size_t)shape < TA_COUNT_OF(names) ? names[shape] : NULL;
}

static ta_status refuse_idle_options(ta_focal_op op, const ta_focal_options *given, ta_error *err)
{
    const bool convolves = op == TA_FOCAL_CONVOLVE;
    const char *problem = NULL;
    if (convolves != (given->kernel != NULL) || (given->normalize && !convolves))
        problem = convolves ? "convolve needs a kernel" : "only convolve has a kernel, or normalizes";
    else if (op == TA_FOCAL_GAUSSIAN ? !(given->sigma > 0 && isfinite(given->sigma)) : given->sigma != 0)
        problem = op == TA_FOCAL_GAUSSIAN ? "gaussian needs a sigma above 0" : "only gaussian has a sigma";
    else if (convolves && (given->radius != 0 || given->shape != TA_SHAPE_SQUARE))
        problem = "the kernel gives convolve its window, so it takes no radius or shape";
    else if (op == TA_FOCAL_GAUSSIAN && given->shape != TA_SHAPE_SQUARE)
        problem = "the window of gaussian is a square";
    else if (given->inner_radius != 0 && given->shape != TA_SHAPE_ANNULUS)
        problem = "only an annulus has an inner radius";
    else if ((given->start_angle != 0 || given->end_angle != 0) && given->shape != TA_SHAPE_WEDGE)
        problem = "only a wedge has angles";
    return problem ? TA_FAIL(err, TA_ERR_ARGUMENT, "%s", problem) : TA_OK;
}

static ta_status check_shape(const ta_focal_options *given, ta_error *err)
{
    const double radius = given->radius;
    if (radius > TA_MAX_FOCAL_RADIUS)
        return TA_FAIL(err, TA_ERR_LIMIT, "a radius of %.10g%s is past the limit of %d cells", radius,
                       given->sigma > 0 ? " for the Gaussian" : "", TA_MAX_FOCAL_RADIUS);
    if (!(radius >= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a radius is in cells, and at least 1, not %g", radius);
    if ((given->shape == TA_SHAPE_SQUARE || given->shape == TA_SHAPE_CROSS) && radius != floor(radius))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the radius of a %s is a whole number of cells, not %.10g",
                       ta_focal_shape_name(given->shape), radius);
    if (!(given->inner_radius >= 0 && given->inner_radius <= radius))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the inner radius must be from 0 to the radius of %g, not %g",
                       radius, given->inner_radius);
    if (!(fabs(given->start_angle) <= 360 && fabs(given->end_angle) <= 360))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a wedge's angles go from -360 to 360, not %g and %g",
                       given->start_angle, given->end_angle);
    return TA_OK;
}

static bool in_wedge(const ta_focal_options *wedge, int right, int down)
{
    const double slack = 1e-9; /* keeps the cells on a diagonal, however atan2 rounds */
    const double width = wedge->end_angle - wedge->start_angle;
    const double past_start =
        fmod(atan2(-down, right) * (180 / M_PI) - wedge->start_angle + slack + 720, 360);
    return past_start <= (width < 0 ? fmod(width + 720, 360) : width) + 2 * slack;
}

static bool in_shape(const ta_focal_options *given, int right, int down)
{
    if (given->shape == TA_SHAPE_SQUARE || given->shape == TA_SHAPE_CROSS)
        return given->shape == TA_SHAPE_SQUARE || right == 0 || down == 0;
    const double distance = sqrt(right * right + down * down);
    return distance >= given->inner_radius && distance <= given->radius &&
           (given->shape != TA_SHAPE_WEDGE || distance == 0 || in_wedge(given, right, down));
}

static int compare_spans(const void *first, const void *second)
{
    const ta_row_span *a = first, *b = second;
    return a->col != b->col         ? a->col - b->col
           : a->length != b->length ? a->length - b->length
                                    : a->row - b->row;
}

/* No shape has more than two spans in a row. */
static void list_shape(ta_neighbourhood *near, const ta_focal_options *given, ta_row_span *spans)
{
    const int side = 2 * near->reach + 1;
    for (int row = 0; row < (near->separable ? 1 : side); row++)
        for (int col = 0, length = 0; col <= side; col++) {
            const bool inside = col < side && in_shape(given, col - near->reach, row - near->reach);
            if (!inside && length > 0)
                spans[near->span_count++] = (ta_row_span){col - length, row, length, 1};
            length = inside ? length + 1 : 0;
        }
    qsort(spans, (size_t)near->span_count, sizeof *spans, compare_spans);
}

static void list_gaussian(ta_neighbourhood *near, double sigma, ta_row_span *spans)
{
    for (int col = 0; col <= 2 * near->reach; col++) {
        const double sigmas = (col - near->reach) / sigma, weight = exp(-0.5 * sigmas * sigmas);
        if (weight > 0)
            spans[near->span_count++] = (ta_row_span){col, 0, 1, weight};
    }
}

static ta_status check_kernel(const ta_focal_options *given, ta_error *err)
{
    const int cols = given->kernel_cols, rows = given->kernel_rows;
    if (cols > TA_MAX_KERNEL_SIDE || rows > TA_MAX_KERNEL_SIDE)
        return TA_FAIL(err, TA_ERR_LIMIT, "a kernel of %d x %d is past the limit of %d a side", cols, rows,
                       TA_MAX_KERNEL_SIDE);
    if (cols % 2 != 1 || rows % 2 != 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a kernel of %d x %d has no centre: its columns and rows must both be odd in number",
                       cols, rows);
    double sum = 0, size = 0;
    for (int i = 0; i < cols * rows; i++) {
        sum += given->kernel[i];
        size += fabs(given->kernel[i]);
    }
    if (!(size > 0 && isfinite(size)))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a kernel's weights must be finite, and not all 0");
    if (given->normalize && fabs(sum) <= 1e-12 * size)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a kernel whose weights sum to 0 cannot be normalized");
    return TA_OK;
}

static void list_kernel(ta_neighbourhood *near, const ta_focal_options *given, ta_row_span *spans)
{
    const int cols = given->kernel_cols, rows = given->kernel_rows;
    for (int i = 0; i < cols * rows; i++)
        if (given->kernel[i] != 0)
            spans[near->span_count++] = (ta_row_span){near->reach + cols / 2 - i % cols,
                                                      near->reach + rows / 2 - i / cols, 1, given->kernel[i]};
}

ta_status ta_neighbourhood_init(ta_neighbourhood *out, ta_focal_op op, const ta_focal_options *options,
                                ta_arena *arena, ta_error *err)
{
    ta_focal_options given;
    TA_TRY(TA_READ_SIZED(ta_focal_options, &given, options, err));
    if (!ta_focal_op_name(op) || !ta_focal_shape_name(given.shape))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "focal operation %d or shape %d is unknown", op, given.shape);
    TA_TRY(refuse_idle_options(op, &given, err));
    if (given.radius == 0)
        given.radius = fmax(1, round(4 * given.sigma));
    TA_TRY(given.kernel ? check_kernel(&given, err) : check_shape(&given, err));

    const int reach = given.kernel ? TA_MAX_OF(given.kernel_cols, given.kernel_rows) / 2 : (int)given.radius;
    ta_row_span *spans = TA_ARENA_NEW(
        arena, ta_row_span, given.kernel ? given.kernel_cols * given.kernel_rows : 2 * (2 * reach + 1), err);
    if (!spans)
        return TA_ERR_MEMORY;
    *out = (ta_neighbourhood){op,
                              given.fill_nodata,
                              given.normalize || op == TA_FOCAL_GAUSSIAN,
                              reach,
                              .spans = spans,
                              .separable =
                                  given.shape == TA_SHAPE_SQUARE && !given.kernel && !ta_needs_order(op)};
    if (given.kernel)
        list_kernel(out, &given, spans);
    else if (op == TA_FOCAL_GAUSSIAN)
        list_gaussian(out, given.sigma, spans);
    else
        list_shape(out, &given, spans);
    for (int i = 0; i < out->span_count; i++)
        out->cells += spans[i].length;
    out->cells *= out->separable ? out->cells : 1;
    if (out->cells == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "no cell lies in an annulus from %g to %g", given.inner_radius,
                       given.radius);
    return TA_OK;
}
