/* Any samples, however degenerate, are refused with a message or give finite estimates and errors. */
#include <math.h>
#include <stdlib.h>

#include <tilealg/interpolate.h>

enum { MOST = 40, COLUMNS = 5, HEAD = 3 };

/* Few values, so that places and covariates repeat, and some at the edges of the range. */
static double number(uint8_t byte)
{
    static const double odd[] = {NAN,    INFINITY, 1e300, -1e59,     1e14,
                                 1e-300, 1e-160,   1e-20, 1 + 1e-15, -3.4e38};
    return byte < 246 ? 0.1 * (byte % 32) : odd[byte - 246];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_flow *flow;
    if (size < HEAD || ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 26), &flow, NULL))
        return 0;
    double columns[COLUMNS][MOST];
    int count = 0;
    for (const uint8_t *row = data + HEAD; count < MOST && data + size - row >= COLUMNS;
         count++, row += COLUMNS)
        for (int j = 0; j < COLUMNS; j++)
            columns[j][count] = number(row[j]);
    const double *covariates[] = {columns[3], columns[4]};
    const ta_points points = {sizeof points, count, columns[0], columns[1], NULL, 2, covariates};
    const int flags = data[2];
    const ta_estimator_options options = {
        sizeof options,
        (ta_estimator_method)(data[0] % 7),
        data[1] % 16,
        (const bool[]){flags & 1, flags & 2},
        .block_size = flags & 4 ? 1 : 0,
        .power = flags & 8 ? 16 : 0,
        .variogram = flags & 16 ? (ta_variogram){TA_VARIOGRAM_EXPONENTIAL, 0, 1, 100} : (ta_variogram){0},
        .variance = data[0] % 7 == TA_METHOD_KRIGING || data[0] % 7 == TA_METHOD_KED};
    const ta_estimator *estimator = ta_estimator_fit(flow, &points, columns[2], &options);
    const ta_validation *scores = ta_estimator_validate(estimator);
    const double *estimates = ta_estimator_at_points(estimator, &points);
    ta_error err = {0};
    if (ta_flow_check(flow, &err) == TA_OK ? !isfinite(scores->rmse) : !err.message[0])
        abort();
    for (int i = 0; estimates && i < count * (1 + options.variance); i++)
        if (!isnan(scores->observed[i % count]) && !isfinite(estimates[i]))
            abort();
    ta_flow_free(flow);
    return 0;
}
