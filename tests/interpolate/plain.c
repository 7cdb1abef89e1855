#include "plain.h"

#include <math.h>
#include <stdlib.h>

enum { N = PLAIN_SAMPLES, TERMS = PLAIN_COVARIATES + 2, CLASS = PLAIN_COVARIATES - 1 };

typedef struct {
    const plain_sample *sample;
    double distance, terms[1 + TERMS];
} neighbour;

static int by_distance(const void *left, const void *right)
{
    const neighbour *a = left, *b = right;
    return a->distance != b->distance ? (a->distance > b->distance ? 1 : -1) : (int)(a->sample - b->sample);
}

/* Gauss and Jordan's, with pivoting. The right-hand side is column `size`, and becomes the solution. */
static void solve(double matrix[N + 1][N + 2], int size)
{
    for (int j = 0; j < size; j++) {
        int pivot = j;
        for (int i = j; i < size; i++)
            pivot = fabs(matrix[i][j]) > fabs(matrix[pivot][j]) ? i : pivot;
        const double by = matrix[pivot][j];
        for (int l = 0; l <= size; l++) {
            const double entry = matrix[pivot][l] / by;
            matrix[pivot][l] = matrix[j][l];
            matrix[j][l] = entry;
        }
        for (int i = 0; i < size; i++)
            for (int l = size; i != j && l >= j; l--)
                matrix[i][l] -= matrix[i][j] * matrix[j][l];
    }
}

static double term(const plain_sample *sample, int j)
{
    return j < PLAIN_COVARIATES ? sample->covariates[j] : j == PLAIN_COVARIATES ? sample->x : sample->y;
}

static double deviation(const plain_sample *samples, int j)
{
    double mean = 0, variance = 0;
    for (int i = 0; i < N; i++)
        mean += term(&samples[i], j) / N;
    for (int i = 0; i < N; i++)
        variance += pow(term(&samples[i], j) - mean, 2) / N;
    return sqrt(variance);
}

static double semivariance(ta_variogram v, const plain_sample *a, const plain_sample *b)
{
    const double r = hypot(a->x - b->x, a->y - b->y) / v.range;
    const double shape = v.model == TA_VARIOGRAM_EXPONENTIAL ? 1 - exp(-r)
                         : r < 1                             ? 1.5 * r - 0.5 * r * r * r
                                                             : 1;
    return r == 0 ? 0 : v.nugget + v.partial_sill * shape;
}

static double krige(const neighbour *near, int k, ta_variogram v, const plain_sample *target,
                    double *variance)
{
    static double matrix[N + 1][N + 2];
    for (int i = 0; i <= k; i++) {
        for (int j = 0; j <= k; j++)
            matrix[i][j] = i < k && j < k ? semivariance(v, near[i].sample, near[j].sample) : i != j;
        matrix[i][k + 1] = i < k ? semivariance(v, near[i].sample, target) : 1;
    }
    solve(matrix, k + 1);
    double estimate = 0;
    *variance = matrix[k][k + 1];
    for (int i = 0; i < k; i++) {
        estimate += matrix[i][k + 1] * near[i].sample->value;
        *variance += matrix[i][k + 1] * semivariance(v, near[i].sample, target);
    }
    return estimate;
}

static double regress(const neighbour *near, int k, int terms)
{
    static double matrix[N + 1][N + 2];
    double least = INFINITY, most = -INFINITY;
    for (int a = 0; a <= terms; a++)
        for (int b = 0; b <= terms + 1; b++) {
            matrix[a][b] = a == b && a > 0;
            for (int i = 0; i < k; i++) {
                const double reach = 1.1 * near[k - 1].distance, value = near[i].sample->value;
                const double weight = reach > 0 ? pow(1 - near[i].distance / reach, 2) : 1;
                matrix[a][b] += weight * near[i].terms[a] * (b <= terms ? near[i].terms[b] : value);
                least = fmin(least, value);
                most = fmax(most, value);
            }
        }
    solve(matrix, terms + 1);
    return fmin(fmax(matrix[0][terms + 1], least), most);
}

double plain_estimate(const plain_sample *samples, const ta_estimator_options *options, plain_sample target,
                      double *variance)
{
    const ta_estimator_method method = options->method;
    const int terms = method == TA_METHOD_LASWR_XY ? TERMS : PLAIN_COVARIATES;
    double scales[TERMS];
    for (int j = 0; j < terms; j++)
        scales[j] = deviation(samples, j);
    neighbour near[N];
    int count = 0;
    for (const plain_sample *sample = samples; sample < samples + N; sample++) {
        neighbour one = {sample, 0, {1}};
        for (int j = 0; j < terms; j++) {
            const double gap = term(sample, j) - term(&target, j);
            one.terms[1 + j] = j == CLASS ? gap != 0 : gap / scales[j];
            one.distance += (j == CLASS ? 2 : 1) * pow(one.terms[1 + j], 2);
        }
        if (method != TA_METHOD_LASWR && method != TA_METHOD_LASWR_XY)
            one.distance = pow(sample->x - target.x, 2) + pow(sample->y - target.y, 2);
        if (!sample->held_out)
            near[count++] = one;
    }
    qsort(near, (size_t)count, sizeof *near, by_distance);
    const int k = options->k < count ? options->k : count;
    if (method == TA_METHOD_KRIGING)
        return krige(near, k, options->variogram, &target, variance);
    if (method != TA_METHOD_IDW && method != TA_METHOD_MEAN)
        return regress(near, k, terms);
    double sum = 0, total = 0;
    for (int i = 0; i < k; i++) {
        const double weight = method == TA_METHOD_MEAN ? 1
                              : near[0].distance == 0  ? near[i].distance == 0
                                                       : pow(near[i].distance, -options->power / 2);
        sum += weight * near[i].sample->value;
        total += weight;
    }
    return sum / total;
}
