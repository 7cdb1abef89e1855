/* The restoring beam: a Gaussian that is fitted to the dirty beam's main lobe. */
#include "radio/imaging/batch.h"
#include "radio/imaging/clean.h"

enum { FURTHEST = 256, MOST_FITS = 20 };

/* A fit takes the pixels where the fit before it is above this. Sidelobes can join the lobe at half power. */
static const double lobe_level = 0.6;

/* exp(-(a x^2 + 2 b x y + c y^2)) */
typedef struct {
    double a, b, c;
} gaussian;

/* The sums of least squares of its logarithm, each with the target at its end. */
static void add_to_fit(double sums[3][4], int x, int y, double value)
{
    const double terms[4] = {x * x, 2.0 * x * y, y * y, -log(value)};
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 4; k++)
            sums[i][k] += terms[i] * terms[k] * value * value;
}

static gaussian solve(double sums[3][4])
{
    for (int pivot = 0; pivot < 3; pivot++)
        for (int i = 0; i < 3; i++)
            for (int k = 3; k >= pivot && i != pivot; k--)
                sums[i][k] -= sums[pivot][k] * sums[i][pivot] / sums[pivot][pivot];
    return (gaussian){sums[0][3] / sums[0][0], sums[1][3] / sums[1][1], sums[2][3] / sums[2][2]};
}

/* To the centre's neighbours, and to the pixels up to `reach` away that are in the lobe of `*shape`. */
static int fit_again(const ta_sky_image *image, int reach, gaussian *shape)
{
    const int nx = image->nx, ny = image->ny;
    const int reach_x = TA_MIN_OF((nx - 1) / 2, reach), reach_y = TA_MIN_OF((ny - 1) / 2, reach);
    const double *centre = image->pixels[TA_IMAGE_BEAM] + (ptrdiff_t)(ny / 2) * nx + nx / 2;
    const double edge = -log(lobe_level);
    double sums[3][4] = {0};
    int count = 0;
    for (int y = -reach_y; y <= reach_y; y++)
        for (int x = -reach_x; x <= reach_x; x++)
            if ((abs(x) <= 1 && abs(y) <= 1) ||
                shape->a * x * x + 2 * shape->b * x * y + shape->c * y * y < edge) {
                add_to_fit(sums, x, y, fmax(centre[(ptrdiff_t)y * nx + x] / *centre, 0.01));
                count++;
            }
    *shape = solve(sums);
    return count;
}

void ta_fit_beam(ta_sky_image *image)
{
    const int nx = image->nx, ny = image->ny;
    gaussian shape = {0};
    int count = fit_again(image, 1, &shape);
    for (int fits = 0, before = 0; fits < MOST_FITS && count != before; fits++) {
        before = count;
        count = fit_again(image, FURTHEST, &shape);
    }
    const double a = shape.a, b = shape.b, c = shape.c;
    const double spread = hypot((a - c) / 2, b), curvatures[2] = {(a + c) / 2 - spread, (a + c) / 2 + spread};
    double widths[2];
    /* A beam that doesn't fall off, as along a single baseline's fringe, is as wide as the image. */
    for (int i = 0; i < 2; i++)
        widths[i] = fmin(curvatures[i] > 0 ? 2 * sqrt(M_LN2 / curvatures[i]) : INFINITY, TA_MAX_OF(nx, ny));
    image->beam_major = widths[0] * image->scale;
    image->beam_minor = widths[1] * image->scale;
    image->beam_angle = isfinite(spread) ? atan2(2 * b, a - c) / 2 : 0;
}

void ta_restore(const ta_sky_image *image, const double *model, double *restored)
{
    const int nx = image->nx, ny = image->ny;
    const double major = image->beam_major / image->scale, minor = image->beam_minor / image->scale;
    const double sine = sin(image->beam_angle), cosine = cos(image->beam_angle);
    const int reach = (int)ceil(2.5 * major); /* where it is down to 3e-8 */
    for (int row = 0; row < ny; row++)
        for (int col = 0; col < nx; col++) {
            const double flux = model[(ptrdiff_t)row * nx + col];
            for (int y = -TA_MIN_OF(reach, row); flux != 0 && y <= TA_MIN_OF(reach, ny - 1 - row); y++)
                for (int x = -TA_MIN_OF(reach, col); x <= TA_MIN_OF(reach, nx - 1 - col); x++) {
                    const double along = (y * cosine - x * sine) / major,
                                 across = (x * cosine + y * sine) / minor;
                    restored[(ptrdiff_t)(row + y) * nx + col + x] +=
                        flux * exp(-4 * M_LN2 * (along * along + across * across));
                }
        }
}
