/* Every method against its formulas: as a map, at points and in cross-validation. */
#include <math.h>
#include <string.h>

#include "plain.h"
#include "support/threads.h"
#include "support/tiles.h"

enum { N = PLAIN_SAMPLES, P = PLAIN_COVARIATES, COLS = 37, ROWS = 21, CELLS = COLS * ROWS };

#define SPHERICAL                             \
    {                                         \
        TA_VARIOGRAM_SPHERICAL, 0.2, 1.5, 120 \
    }
#define EXPONENTIAL                        \
    {                                      \
        TA_VARIOGRAM_EXPONENTIAL, 0, 2, 60 \
    }
static const ta_estimator_options cases[] = {
    {.method = TA_METHOD_LASWR, .k = 13},
    {.method = TA_METHOD_LASWR, .k = 1},
    {.method = TA_METHOD_LASWR_XY, .k = TA_ALL_SAMPLES},
    {.method = TA_METHOD_GWR, .k = 24},
    {.method = TA_METHOD_IDW, .k = TA_ALL_SAMPLES, .power = 2},
    {.method = TA_METHOD_IDW, .k = 7, .power = 1.5},
    {.method = TA_METHOD_MEAN, .k = TA_ALL_SAMPLES},
    {.method = TA_METHOD_KRIGING, .k = TA_ALL_SAMPLES, .variogram = SPHERICAL, .variance = true},
    {.method = TA_METHOD_KRIGING, .k = TA_ALL_SAMPLES, .variogram = EXPONENTIAL},
    {.method = TA_METHOD_KRIGING, .k = 19, .variogram = EXPONENTIAL, .variance = true},
};

static const ta_grid grid = {sizeof grid, COLS, ROWS, .transform = {1000, 10, 0, 5000, 0, -10}};
static double rasters[P][CELLS], centres[2][CELLS];
static plain_sample samples[N];

/* Some samples are on the very centres of cells, and some cells lack a covariate. */
static int make_survey(void **state)
{
    (void)state;
    uint64_t seed = 8;
    for (int cell = 0; cell < CELLS; cell++) {
        const int col = cell % COLS, row = cell / COLS;
        centres[0][cell] = 1005 + 10 * col;
        centres[1][cell] = 4995 - 10 * row;
        rasters[0][cell] = 100 + col + 1e-3 * random_below(&seed, 5000);
        rasters[1][cell] =
            cell % 8 == 5 && cell % 3 ? NAN : sin(row * 0.4) + 1e-4 * random_below(&seed, 5000);
        rasters[2][cell] = random_below(&seed, cell % 8 ? 4 : 3);
    }
    for (int i = 0, cell = 0; i < N; i++, cell += 8) {
        const double off = i % 4 ? 1e-3 * random_below(&seed, 4000) : 0;
        samples[i] = (plain_sample){centres[0][cell] + off,
                                    centres[1][cell] - off * off / 5,
                                    {rasters[0][cell], rasters[1][cell], rasters[2][cell]},
                                    .value = 5 + rasters[1][cell] + rasters[2][cell] +
                                             1e-3 * random_below(&seed, 999)};
    }
    return 0;
}

static const ta_estimator *fit(ta_flow *flow, const plain_sample *from, int count,
                               ta_estimator_options options)
{
    double x[N], y[N], values[N], columns[P][N];
    for (int i = 0; i < count; i++) {
        x[i] = from[i].x;
        y[i] = from[i].y;
        values[i] = from[i].value;
        for (int j = 0; j < P; j++)
            columns[j][i] = from[i].covariates[j];
    }
    options.size = sizeof options;
    options.is_class = (const bool[P]){[P - 1] = true};
    const double *covariates[] = {columns[0], columns[1], columns[2]};
    return ta_estimator_fit(
        flow,
        TA_OPTIONS(ta_points, .count = count, .x = x, .y = y, .covariate_count = P, .covariates = covariates),
        values, &options);
}

static ta_status wrap_raster(ta_flow *flow, const double *cells, int tile_size, ta_layer **layer,
                             ta_error *err)
{
    ta_tile *tile;
    const ta_status status = ta_tile_wrap(
        COLS, ROWS, &(ta_band_memory){ta_cell_type_of(TA_FLOAT64), .cells = cells}, 1, NULL, &tile, err);
    *layer = tile ? ta_layer_with_tile_size(ta_layer_from_tile(flow, tile, &grid), tile_size) : NULL;
    ta_tile_release(tile);
    return status;
}

static ta_status try_map(ta_flow *flow, const ta_estimator *estimator, int tile_size, ta_tile **map,
                         ta_error *err)
{
    ta_layer *layers[P];
    for (int j = 0; j < P; j++)
        if (wrap_raster(flow, rasters[j], tile_size, &layers[j], err) != TA_OK)
            return TA_ERR_MEMORY;
    ta_layer_stitch(ta_layer_interpolate(estimator, layers, NULL, ta_cell_type_of(TA_FLOAT64), NULL), map);
    return ta_flow_run(flow, err);
}

static ta_tile *map_of(ta_estimator_options options, int threads, int tile_size)
{
    ta_flow *flow = new_flow(threads, 0);
    ta_tile *map = NULL;
    assert_ok(try_map(flow, fit(flow, samples, N, options), tile_size, &map, &err));
    ta_flow_free(flow);
    return map;
}

static const double *at_all_cells(const ta_estimator *estimator)
{
    const double *covariates[] = {rasters[0], rasters[1], rasters[2]};
    return ta_estimator_at_points(estimator,
                                  TA_OPTIONS(ta_points, .count = CELLS, .x = centres[0], .y = centres[1],
                                             .covariate_count = P, .covariates = covariates));
}

#define assert_close(got, wanted) assert_true(fabs((got) - (wanted)) < 1e-9)

static void maps_and_points_follow_the_formulas(void)
{
    for (const ta_estimator_options *options = cases; options < cases + COUNT_OF(cases); options++) {
        ta_flow *flow = new_flow(2, 0);
        const double *at_points = at_all_cells(fit(flow, samples, N, *options));
        ta_tile *map = map_of(*options, 1, 512);
        assert_int_equal(ta_tile_band_count(map), 1 + options->variance);
        for (int cell = 0; cell < CELLS; cell++) {
            const plain_sample target = {
                centres[0][cell], centres[1][cell],
                .covariates = {rasters[0][cell], rasters[1][cell], rasters[2][cell]}};
            double wanted[2] = {NAN, NAN}, got;
            const bool blank = isnan(rasters[1][cell]), checked = !blank && cell % 16 < 3;
            if (checked)
                wanted[0] = plain_estimate(samples, options, target, &wanted[1]);
            for (int band = 0; band <= (options->variance ? 1 : 0); band++) {
                assert_ok(ta_tile_get_double(map, band, cell % COLS, cell / COLS, &got, &err));
                assert_same_double(at_points[band * CELLS + cell], got);
                assert_int_equal(isnan(got) != 0, blank);
                if (checked)
                    assert_close(got, wanted[band]);
            }
        }
        ta_tile_release(map);
        ta_flow_free(flow);
    }
}

/* tests/cli/test_kriging.py has their formulas. */
static const ta_estimator_options drift_cases[] = {
    {.method = TA_METHOD_KED, .variogram = {.model = TA_VARIOGRAM_MATERN}, .variance = true},
    {.method = TA_METHOD_KED, .k = 9, .variogram = {TA_VARIOGRAM_GAUSSIAN, 0.1, 1, 50}, .variance = true},
};
enum { ALL_CASES = COUNT_OF(cases) + COUNT_OF(drift_cases) };

static ta_estimator_options any_case(int i)
{
    return i < COUNT_OF(cases) ? cases[i] : drift_cases[i - COUNT_OF(cases)];
}

static ta_tile *first_maps[ALL_CASES];

static void compare_with_first_maps(void)
{
    for (int i = 0; i < ALL_CASES; i++)
        for (int t = 0; t < THREAD_COUNTS; t++) {
            ta_tile *map = map_of(any_case(i), thread_counts[t], (int[]){512, 16, 5}[t]);
            assert_same_tile(map, first_maps[i]);
            ta_tile_release(map);
        }
}

static void bits_do_not_depend_on_tiles_threads_or_the_cpu(void)
{
    for (int i = 0; i < ALL_CASES; i++)
        first_maps[i] = map_of(any_case(i), 1, 512);
    on_each_cpu_path(compare_with_first_maps);
    for (int i = 0; i < ALL_CASES; i++)
        ta_tile_release(first_maps[i]);
}

/* Returns the RMSE. */
static double check_validation(ta_estimator_options options)
{
    ta_flow *flow = new_flow(2, 0);
    const ta_validation *got = ta_estimator_validate(fit(flow, samples, N, options));
    assert_non_null(got);
    const double side = options.block_size;
    double squares = 0, sizes = 0, sum = 0, unused;
    for (int i = 0; i < N; i++) {
        plain_sample rest[N];
        for (int l = 0; l < N; l++) {
            rest[l] = samples[l];
            rest[l].held_out = side == 0 ? l == i
                                         : floor(samples[l].x / side) == floor(samples[i].x / side) &&
                                               floor(samples[l].y / side) == floor(samples[i].y / side);
        }
        const double estimate = plain_estimate(rest, &options, samples[i], &unused);
        assert_close(got->estimated[i], estimate);
        squares += pow(estimate - samples[i].value, 2);
        sizes += fabs(estimate - samples[i].value);
        sum += estimate - samples[i].value;
    }
    assert_close(got->rmse, sqrt(squares / N));
    assert_close(got->mae, sizes / N);
    assert_close(got->bias, sum / N);
    ta_flow_free(flow);
    return sqrt(squares / N);
}

static void validation_is_a_fit_without_the_sample(void)
{
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        ta_estimator_options options = cases[i / 2];
        options.block_size = i % 2 * 170;
        check_validation(options);
    }
}

static void the_best_k_is_chosen(void)
{
    static const int ks[] = {8, 12, 16, 24, 32, 48, 64};
    double least = INFINITY;
    int best = 0;
    for (int i = 0; i < COUNT_OF(ks); i++) {
        const double rmse = check_validation((ta_estimator_options){.method = TA_METHOD_GWR, .k = ks[i]});
        best = rmse < least ? ks[i] : best;
        least = fmin(least, rmse);
    }
    ta_flow *flow = new_flow(2, 0);
    const ta_estimator_options options = {.method = TA_METHOD_GWR};
    assert_int_equal(ta_estimator_get_info(fit(flow, samples, N, options))->k, best);
    assert_int_equal(ta_estimator_get_info(fit(flow, samples, 8, options))->k, TA_ALL_SAMPLES);
    ta_flow_free(flow);
}

static void kriging_takes_the_nearest_64_of_over_3000(void)
{
    static double x[3001], y[3001];
    for (int i = 0; i < 3001; i++) {
        x[i] = i % 61;
        y[i] = i % 59;
    }
    ta_flow *flow = new_flow(1, 1 << 20);
    const ta_estimator_options *options =
        TA_OPTIONS(ta_estimator_options, .method = TA_METHOD_KRIGING, .variogram = SPHERICAL);
    ta_points points = {sizeof points, 3001, x, .y = y};
    assert_int_equal(ta_estimator_get_info(ta_estimator_fit(flow, &points, x, options))->k, 64);
    points.count = 3000;
    assert_null(ta_estimator_fit(flow, &points, x, options));
    assert_run_fails(flow, TA_ERR_LIMIT, "from 3000 samples at once");
}

static void samples_at_one_place_give_their_mean(void)
{
    plain_sample twins[N];
    memcpy(twins, samples, sizeof twins);
    twins[5] = twins[40] = twins[0];
    twins[5].value += 1;
    twins[40].value += 5;
    twins[7].value = NAN;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i].method != TA_METHOD_IDW && cases[i].method != TA_METHOD_KRIGING)
            continue;
        ta_flow *flow = new_flow(1, 0);
        const ta_estimator *estimator = fit(flow, twins, N, cases[i]);
        assert_close(at_all_cells(estimator)[0], twins[0].value + 2);
        const ta_validation *scores = ta_estimator_validate(estimator);
        plain_sample rest[N];
        memcpy(rest, twins, sizeof rest);
        rest[0].held_out = rest[5].held_out = rest[40].held_out = rest[7].held_out = true;
        double variance;
        assert_close(scores->estimated[5], plain_estimate(rest, &cases[i], twins[5], &variance));
        assert_true(isnan(scores->estimated[7]) && isfinite(scores->rmse));
        assert_int_equal(ta_estimator_get_info(estimator)->sample_count, N - 1);
        ta_flow_free(flow);
    }
}

static void constant_values_and_covariates_do_no_harm(void)
{
    plain_sample flat[N];
    for (int i = 0; i < N; i++)
        flat[i] =
            (plain_sample){samples[i].x, samples[i].y, {0.1, samples[i].covariates[1], 2}, .value = 0.7};
    for (ta_estimator_method method = 0; ta_estimator_method_name(method); method++) {
        ta_flow *flow = new_flow(1, 0);
        const ta_estimator *estimator =
            fit(flow, flat, N, (ta_estimator_options){.method = method, .log = method % 2});
        assert_close(at_all_cells(estimator)[100], 0.7);
        assert_close(ta_estimator_validate(estimator)->rmse, 0);
        ta_flow_free(flow);
    }
}

static void check_refusal(const plain_sample *from, int count, ta_estimator_options options, ta_status status,
                          const char *words)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_estimator *estimator = fit(flow, from, count, options);
    assert_null(ta_estimator_validate(estimator));
    assert_null(at_all_cells(estimator));
    assert_null(ta_layer_interpolate(estimator, NULL, NULL, ta_cell_type_of(TA_FLOAT32), NULL));
    assert_run_fails(flow, status, words);
}

static void hopeless_fits_are_refused(void)
{
    const ta_estimator_options kriging = {.method = TA_METHOD_KRIGING};
    const plain_sample odd[] = {samples[0], samples[0], {.value = -1}, {.value = 1e300}};
    check_refusal(samples, 1, cases[0], TA_ERR_MISMATCH, "too few samples");
    check_refusal(samples, 4, kriging, TA_ERR_MISMATCH, "too few samples to fit a variogram");
    check_refusal(odd, 2, kriging, TA_ERR_MISMATCH, "at one place");
    check_refusal(odd, 3, (ta_estimator_options){.log = true}, TA_ERR_MISMATCH, "no logarithm");
    check_refusal(odd, 4, cases[0], TA_ERR_LIMIT, "1e+300");
    check_refusal(samples, N, (ta_estimator_options){.block_size = 1e6}, TA_ERR_MISMATCH, "one block");
    check_refusal(samples, N, (ta_estimator_options){.variance = true}, TA_ERR_ARGUMENT, "only kriging");
    check_refusal(samples, N, (ta_estimator_options){.variogram = {.nugget = 1}}, TA_ERR_ARGUMENT,
                  "needs a model");
}

static void layers_are_read_at_points(void)
{
    const double x[] = {1000, 1369.9, 1370, 1055, 1200, NAN}, y[] = {5000, 4790.1, 4900, 4995, 4880, 4900};
    const int cells[] = {0, CELLS - 1, -1, 5, 12 * COLS + 20, -1};
    ta_flow *flow = new_flow(2, 0);
    ta_layer *layers[2];
    for (int j = 0; j < 2; j++)
        assert_ok(wrap_raster(flow, rasters[j], 8, &layers[j], &err));
    bool inside[6];
    const double *got =
        ta_layer_sample(ta_layer_stack(layers, 2), TA_OPTIONS(ta_points, .count = 6, .x = x, .y = y), inside);
    for (int i = 0; i < 12; i++) {
        assert_int_equal(inside[i % 6], cells[i % 6] >= 0);
        assert_same_double(got[i], cells[i % 6] < 0 ? NAN : rasters[i / 6][cells[i % 6]]);
    }
    ta_flow_free(flow);
}

typedef struct {
    const ta_predictor *predictor;
    ta_prediction results[CELLS];
} row_job;

/* The first covariate comes with the points. */
static ta_status predict_row(ta_task *task, uint64_t row, void *user, ta_error *err)
{
    row_job *job = user;
    const size_t first = (size_t)row * COLS;
    const double *covariates[P] = {rasters[0] + first};
    return ta_predictor_run(job->predictor, task,
                            TA_OPTIONS(ta_points, .count = COLS, .x = centres[0] + first,
                                       .y = centres[1] + first, .covariate_count = P,
                                       .covariates = covariates),
                            job->results + first, err);
}

static ta_status predict_rows(ta_flow *flow, const ta_estimator *estimator, row_job *job, ta_error *err)
{
    ta_layer *layers[P] = {NULL};
    for (int j = 1; j < P; j++)
        if (wrap_raster(flow, rasters[j], 16, &layers[j], err) != TA_OK)
            return TA_ERR_MEMORY;
    job->predictor = ta_predictor_new(estimator, NULL, layers);
    ta_collect(ta_read(flow,
                       TA_OPTIONS(ta_source, .partitions = ROWS, .read = predict_row,
                                  .task_memory = ta_predictor_memory(job->predictor, COLS)),
                       job));
    return ta_flow_run(flow, err);
}

static bool is_same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void a_predictor_gives_the_numbers_at_points(void)
{
    for (int i = 0; i < ALL_CASES; i++) {
        ta_flow *flow = new_flow(3, 0);
        const ta_estimator *estimator = fit(flow, samples, N, any_case(i));
        const double *wanted = at_all_cells(estimator);
        row_job job;
        assert_ok(predict_rows(flow, estimator, &job, &err));
        for (int cell = 0; cell < CELLS; cell++) {
            const ta_prediction got = job.results[cell];
            assert_true(is_same_number(got.estimate, wanted[cell]));
            assert_true(is_same_number(got.variance, any_case(i).variance ? wanted[CELLS + cell] : NAN));
            assert_int_equal(got.missing, isnan(rasters[1][cell]) ? 1 : -1);
            assert_true(!got.outside && got.x == centres[0][cell]);
        }
        ta_flow_free(flow);
    }
}

static void a_given_variogram_can_be_set_beside_the_samples(void)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_estimator *given =
        fit(flow, samples, N,
            (ta_estimator_options){.method = TA_METHOD_KED, .variogram = {TA_VARIOGRAM_MATERN, 1, 2, 30}});
    assert_close(ta_estimator_semivariance(given, 0), 0);
    assert_close(ta_estimator_semivariance(given, 60), 1 + 2 * (1 - 3 * exp(-2)));
    const ta_estimator_info *fitted =
        ta_estimator_get_info(fit(flow, samples, N, (ta_estimator_options){.method = TA_METHOD_KED}));
    int count;
    const ta_lag *lags = ta_estimator_lags(given, &count);
    assert_int_equal(count, fitted->lag_count);
    assert_memory_equal(lags, fitted->lags, (size_t)count * sizeof *lags);
    const ta_estimator *other = fit(flow, samples, N, (ta_estimator_options){.method = TA_METHOD_IDW});
    assert_true(isnan(ta_estimator_semivariance(other, 1)));
    assert_null(ta_estimator_lags(other, &count));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "kriging or ked");
}

static ta_status whole_job(void *options, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    const ta_estimator *estimator = fit(flow, samples, 12, *(const ta_estimator_options *)options);
    ta_estimator_validate(estimator);
    ta_tile *map = NULL;
    status = try_map(flow, estimator, 512, &map, err);
    ta_tile_release(map);
    row_job job;
    if (status == TA_OK && ((const ta_estimator_options *)options)->method == TA_METHOD_KED)
        status = predict_rows(flow, estimator, &job, err);
    ta_flow_free(flow);
    return status;
}

static void allocations_may_fail(void)
{
    fail_each_allocation(whole_job, &(ta_estimator_options){.method = TA_METHOD_LASWR});
    fail_each_allocation(whole_job, &(ta_estimator_options){.method = TA_METHOD_KRIGING});
    fail_each_allocation(whole_job, &(ta_estimator_options){.method = TA_METHOD_KED});
    fail_each_allocation(whole_job, &(ta_estimator_options){.method = TA_METHOD_KRIGING, .k = 4});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(maps_and_points_follow_the_formulas),
        plain_test(bits_do_not_depend_on_tiles_threads_or_the_cpu),
        plain_test(validation_is_a_fit_without_the_sample),
        plain_test(the_best_k_is_chosen),
        plain_test(kriging_takes_the_nearest_64_of_over_3000),
        plain_test(samples_at_one_place_give_their_mean),
        plain_test(constant_values_and_covariates_do_no_harm),
        plain_test(hopeless_fits_are_refused),
        plain_test(layers_are_read_at_points),
        plain_test(a_predictor_gives_the_numbers_at_points),
        plain_test(a_given_variogram_can_be_set_beside_the_samples),
        plain_test(allocations_may_fail),
    };
    return cmocka_run_group_tests(tests, make_survey, NULL);
}
