#include "cli/interpolate_picture.h"

#include "cmdkit/chart.h"
#include "cmdkit/text.h"

enum { CURVE_POINTS = 200 };

static const char *describe_model(kit_job *job, const ta_estimator_info *info)
{
    const ta_variogram *v = &info->variogram;
    return kit_format(job, "%s %s%s: nugget %.4g, partial sill %.4g, range %.4g",
                      info->lag_count ? "fitted" : "given", ta_variogram_model_name(v->model),
                      info->smoothness ? kit_format(job, " %g", info->smoothness) : "", v->nugget,
                      v->partial_sill, v->range);
}

void cli_draw_variogram(kit_job *job, kit_file file, const ta_estimator *estimator, const char *value)
{
    int count;
    const ta_lag *lags = kit_ok(job) ? ta_estimator_lags(estimator, &count) : NULL;
    if (!lags)
        return;
    const ta_estimator_info *info = ta_estimator_get_info(estimator);
    double *distances = kit_alloc(job, (size_t)count, 3 * sizeof(double)), *semivariances = distances + count,
           *pairs = semivariances + count;
    for (int i = 0; i < count; i++) {
        distances[i] = lags[i].distance;
        semivariances[i] = lags[i].semivariance;
        pairs[i] = (double)lags[i].pairs;
    }
    const double end = 1.05 * (count ? distances[count - 1] : info->variogram.range);
    double x[CURVE_POINTS], y[CURVE_POINTS];
    for (int i = 0; i < CURVE_POINTS; i++) {
        x[i] = end * i / (CURVE_POINTS - 1);
        y[i] = i ? ta_estimator_semivariance(estimator, x[i]) : info->variogram.nugget;
    }
    const kit_series series[] = {
        {"samples, sized by their pairs", distances, semivariances, count, .weights = pairs},
        {describe_model(job, info), x, y, CURVE_POINTS, .is_curve = true}};
    const char *title =
        kit_format(job, "Variogram of %s%s", value, info->method == TA_METHOD_KED ? ", less its drift" : "");
    if (kit_write_chart(job, file,
                        &(kit_chart){title, "distance, in the map's units", "semivariance", series,
                                     KIT_COUNT_OF(series), .from_zero = true}))
        kit_summarise(job, file.path, kit_plural(job, count, "lag"), NULL);
}
