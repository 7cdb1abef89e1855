/* Fitting variograms: that of ln zinc on the Meuse is compared with what gstat publishes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

enum { SAMPLES = 155 };
static double x[SAMPLES], y[SAMPLES], zinc[SAMPLES];

static void read_samples(void)
{
    char line[4096];
    snprintf(line, sizeof line, "%s/soil-meuse/samples.csv", getenv("TILEALG_TEST_DATA"));
    FILE *file = fopen(line, "r");
    assert_true(file && fgets(line, sizeof line, file));
    for (int i = 0; i < SAMPLES; i++) {
        assert_non_null(fgets(line, sizeof line, file));
        double cells[7];
        char *next = line;
        for (int column = 0; column < 7; column++, next++)
            cells[column] = strtod(next, &next);
        x[i] = cells[1];
        y[i] = cells[2];
        zinc[i] = cells[6];
    }
    fclose(file);
}

#define assert_near(got, wanted, share) assert_true(fabs((got) / (wanted)-1) < (share))

static void lags_and_fit_are_gstats(void)
{
    if (!getenv("TILEALG_TEST_DATA"))
        skip();
    read_samples();
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    const ta_estimator_info *info = ta_estimator_get_info(
        ta_estimator_fit(flow, TA_OPTIONS(ta_points, .count = SAMPLES, .x = x, .y = y), zinc,
                         TA_OPTIONS(ta_estimator_options, .method = TA_METHOD_KRIGING, .log = true)));
    assert_int_equal(info->lag_count, 15);
    const ta_lag wanted[] = {
        {57, 79.29244, 0.1234479}, {299, 163.97367, 0.2162185}, {415, 1543.20248, 0.5748227}};
    for (int i = 0; i < 3; i++) {
        const ta_lag *got = &info->lags[i < 2 ? i : 14];
        assert_int_equal(got->pairs, wanted[i].pairs);
        assert_near(got->distance, wanted[i].distance, 1e-6);
        assert_near(got->semivariance, wanted[i].semivariance, 1e-6);
    }
    assert_int_equal(info->variogram.model, TA_VARIOGRAM_SPHERICAL);
    assert_near(info->variogram.nugget, 0.05066243, 1e-3);
    assert_near(info->variogram.partial_sill, 0.59060780, 1e-3);
    assert_near(info->variogram.range, 897.0209, 1e-3);
    ta_flow_free(flow);
}

static void a_pair_at_nearly_one_place_does_not_decide_the_fit(void)
{
    ta_variogram fits[2];
    for (int i = 0; i < 2; i++) {
        double east[40], north[40] = {0}, values[40];
        for (int j = 0; j < 40; j++)
            east[j] = j, values[j] = sin(j / 4.0);
        east[1] = i == 0 ? 1e-160 : 1e-20;
        ta_flow *flow;
        assert_ok(ta_flow_new(NULL, &flow, &err));
        fits[i] = ta_estimator_get_info(
                      ta_estimator_fit(flow, TA_OPTIONS(ta_points, .count = 40, .x = east, .y = north),
                                       values, TA_OPTIONS(ta_estimator_options, .method = TA_METHOD_KRIGING)))
                      ->variogram;
        ta_flow_free(flow);
    }
    assert_true(fits[0].partial_sill > 0.3);
    assert_near(fits[0].partial_sill, fits[1].partial_sill, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(lags_and_fit_are_gstats),
                                       plain_test(a_pair_at_nearly_one_place_does_not_decide_the_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
