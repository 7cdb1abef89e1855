#include "support/tiles.h"

#define TYPES \
    "uint16 float32 int16ud-9999 uint8raw float64 int32raw int64 bool uint32 int8 float32ud0 uint64raw"
enum { COLS = 263, ROWS = 3, BANDS = 12 };
static const int order[] = {4, 1, 7, 0, 4, 11, 2, 9, 5, 6, 3, 8, 10};

/* Each callback's `user`. All weigh their values by position, so that a swap shows. */
typedef struct {
    int count;
    int cells, gaps; /* those seen, and those with NoData */
} probe;

static double list_double(const double *values, int count, void *user)
{
    probe *seen = user;
    double sum = 0;
    bool gap = false;
    for (int k = 1; k < count; k++) {
        sum += isnan(values[k]) ? 1000 : (k + 1) * values[k];
        gap = gap || isnan(values[k]);
    }
    seen->cells++;
    seen->gaps += gap || isnan(values[0]);
    return (sum + 1) / values[0];
}

static int32_t list_int(const int32_t *values, int count, void *user)
{
    probe *seen = user;
    int64_t sum = 0;
    bool gap = false;
    for (int k = 0; k < count; k++) {
        sum += (int64_t)(k + 1) * values[k];
        gap = gap || values[k] == TA_NODATA_INT;
    }
    seen->cells++;
    seen->gaps += gap;
    return sum % 7 == 0 ? TA_NODATA_INT : (int32_t)(sum % 40000);
}

static double through_int_view(const double *values, int count, void *user)
{
    int32_t ints[16];
    for (int k = 0; k < count; k++)
        ints[k] = reference_int_view(values[k]);
    const int32_t result = list_int(ints, count, user);
    return result == TA_NODATA_INT ? TA_NODATA : result;
}

#define DEFINE_RUNS(view, CELL)                                                                        \
    static ta_status runs_##view(const CELL *const *values, CELL results[], size_t length, void *user, \
                                 ta_error *err)                                                        \
    {                                                                                                  \
        const int count = ((probe *)user)->count;                                                      \
        for (size_t i = 0; i < length; i++) {                                                          \
            CELL cell[16] = {0};                                                                       \
            for (int k = 0; k < count; k++)                                                            \
                cell[k] = values[k][i];                                                                \
            results[i] = list_##view(cell, count, user);                                               \
        }                                                                                              \
        return length > 0 ? TA_OK : ta_fail(err, TA_ERR_CALLBACK, "an empty run");                     \
    }
DEFINE_RUNS(double, double)
DEFINE_RUNS(int, int32_t)

#define VALUE(k) value##k
#define DEFINE_ARITY(n)                                                       \
    static double double##n(TA_PP_LIST_##n(TA_PP_DOUBLE), void *user)         \
    {                                                                         \
        return list_double((const double[]){TA_PP_LIST_##n(VALUE)}, n, user); \
    }                                                                         \
    static int32_t integer##n(TA_PP_LIST_##n(TA_PP_INT), void *user)          \
    {                                                                         \
        return list_int((const int32_t[]){TA_PP_LIST_##n(VALUE)}, n, user);   \
    }
TA_PP_ARITIES(DEFINE_ARITY)

typedef enum { ARITY_DOUBLE, ARITY_INT, LIST_DOUBLE, LIST_INT, RUNS_DOUBLE, RUNS_INT } form;

static ta_status combine(form how, const ta_tile *tile, probe *seen, ta_cell_type type,
                         const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
#define BAND(k) order[k]
#define CALL_ARITY(n)                                                                                   \
    if (how == ARITY_DOUBLE && seen->count == (n))                                                      \
        return ta_combine_double(tile, TA_PP_LIST_##n(BAND), double##n, seen, type, options, out, err); \
    if (how == ARITY_INT && seen->count == (n))                                                         \
        return ta_combine_int(tile, TA_PP_LIST_##n(BAND), integer##n, seen, type, options, out, err);
    TA_PP_ARITIES(CALL_ARITY)
    if (how == RUNS_DOUBLE)
        return ta_combine_runs_double(tile, order, seen->count, runs_double, seen, type, options, out, err);
    if (how == RUNS_INT)
        return ta_combine_runs_int(tile, order, seen->count, runs_int, seen, type, options, out, err);
    if (how % 2)
        return ta_combine_list_int(tile, order, seen->count, list_int, seen, type, options, out, err);
    return ta_combine_list_double(tile, order, seen->count, list_double, seen, type, options, out, err);
}

static void every_form_and_arity_gives_the_reference(void)
{
    static const char *const names[] = {"double", "int", "list", "int list", "runs", "int runs"};
    static const char *const results[] = {"float32", "int16", "float64", "uint8"};
    ta_tile *plain = random_tile(1, COLS, ROWS, TYPES, true);
    ta_tile *tiles[] = {plain, scaled(ta_tile_retain(plain), 0.25, -1)}, *out;
    for (form how = ARITY_DOUBLE; how <= RUNS_INT; how++)
        for (int count = 1; count <= COUNT_OF(order); count++)
            for (int mode = 0; mode < 4; mode++) {
                const ta_tile *tile = tiles[mode / 2];
                const ta_kernel_options *options =
                    TA_OPTIONS(ta_kernel_options, .pass_nodata = mode % 2, .counts = &(ta_counts){0});
                probe seen = {.count = count}, wanted = seen;
                reference_kernel kernel = {names[how], count, .fn = how % 2 ? through_int_view : list_double,
                                           .user = &wanted};
                for (int k = 0; k < count; k++)
                    kernel.inputs[k] = (reference_input){.tile = tile, .band = order[k]};
                assert_ok(
                    combine(how, tile, &seen, type_named(results[(count + mode) % 4]), options, &out, &err));
                assert_kernel(out, &kernel, options);
                assert_int_equal(seen.cells, wanted.cells);
                assert_int_equal(seen.gaps, wanted.gaps);
                assert_int_equal(seen.gaps > 0, options->pass_nodata);
            }
    ta_tile_release(tiles[0]);
    ta_tile_release(tiles[1]);
}

static void no_callback_sees_a_tile_of_nodata(void)
{
    ta_tile *tile, *out;
    assert_ok(ta_tile_new(3, 1, BANDS, type_named("int16"), &tile, &err));
    for (form how = ARITY_DOUBLE; how <= RUNS_INT; how++) {
        probe seen = {.count = 2};
        assert_ok(combine(how, tile, &seen, type_named("uint8ud9"), NULL, &out, &err));
        assert_row(out, "uint8ud9", 9, 9, 9);
        assert_int_equal(seen.cells, 0);
    }
    ta_tile_release(tile);
}

static double sum_double(const double *values, int count, void *user)
{
    (void)user;
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += values[k];
    return sum;
}

static void a_list_may_have_all_the_bands_that_a_tile_can(void)
{
    ta_tile *one = TILE_ROW("uint8", 2, 0), *tile, *out;
    static const int firsts[TA_MAX_BANDS];
    assert_ok(ta_tile_select_bands(one, firsts, TA_MAX_BANDS, &tile, &err));
    assert_ok(ta_combine_list_double(tile, NULL, TA_MAX_BANDS, sum_double, NULL, type_named("int32"), NULL,
                                     &out, &err));
    assert_row(out, "int32", 2 * TA_MAX_BANDS, INT32_MIN);
    ta_tile_release(tile);
    ta_tile_release(one);
}

/* Fails at the second run, with a message if `*user` started at 0. */
static ta_status fail_later(const double *const *values, double *results, size_t length, void *user,
                            ta_error *err)
{
    for (size_t i = 0; i < length; i++)
        results[i] = values[0][i];
    const int call = ++*(int *)user;
    return call == 2    ? ta_fail(err, TA_ERR_CALLBACK, "cloud at run %d", call)
           : call == 12 ? TA_ERR_IO
                        : TA_OK;
}

static void failures_stop_the_kernel(void)
{
    ta_tile *tile = random_tile(1, 5000, 4, "int16 int16", false), *out = tile;
    const ta_cell_type type = type_named("float32");
    int calls = 0;
    assert_fails(ta_combine_runs_double(tile, NULL, 1, fail_later, &calls, type, NULL, &out, &err),
                 TA_ERR_CALLBACK, "cloud at run 2");
    assert_true(calls == 2 && !out);
    calls = 0;
    assert_int_equal(ta_combine_runs_double(tile, NULL, 1, fail_later, &calls, type, NULL, &out, NULL),
                     TA_ERR_CALLBACK);
    calls = 10;
    assert_fails(ta_combine_runs_double(tile, NULL, 1, fail_later, &calls, type, NULL, &out, &err), TA_ERR_IO,
                 "callback");

    probe seen = {.count = 2};
    for (form how = ARITY_DOUBLE; how <= RUNS_INT; how++) {
        assert_fails(combine(how, tile, &seen, type, NULL, &out, &err), TA_ERR_ARGUMENT, "band 4");
        assert_fails(combine(how, NULL, &seen, type, NULL, &out, &err), TA_ERR_ARGUMENT, "NULL");
    }
    assert_fails(ta_combine_double2(tile, 0, -1, double2, &seen, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "band -1");
    assert_fails(ta_combine_double2(tile, 0, 1, NULL, NULL, type, NULL, &out, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_combine_list_int(tile, NULL, 2, NULL, NULL, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "NULL");
    assert_fails(ta_combine_list_int(tile, NULL, 0, list_int, &seen, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "band");
    assert_fails(ta_combine_list_int(tile, NULL, 3, list_int, &seen, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "band");
    assert_int_equal(seen.cells, 0);
    ta_tile_release(tile);
}

/* Visitors check that they get the cells in order, each with its own position. */
typedef struct {
    const ta_tile *tile;
    const ta_kernel_options *options;
    int next; /* counted through all bands */
} walk;

static double next_value(walk *w, ta_position *at)
{
    while (w->next < BANDS * ROWS * COLS) {
        *at = (ta_position){w->next / (ROWS * COLS), w->next % COLS, w->next / COLS % ROWS};
        w->next++;
        const double value = reference_load(w->tile, at->band, at->col, at->row, w->options->raw);
        if (w->options->pass_nodata || !isnan(value))
            return value;
    }
    at->band = -1;
    return 0;
}

static void visit_double(double value, ta_position at, void *user)
{
    ta_position wanted;
    assert_same_double(value, next_value(user, &wanted));
    assert_memory_equal(&at, &wanted, sizeof at);
}

static void visit_int(int32_t value, ta_position at, void *user)
{
    ta_position wanted;
    assert_int_equal(value, reference_int_view(next_value(user, &wanted)));
    assert_memory_equal(&at, &wanted, sizeof at);
}

static double map_double(double value, ta_position at, void *user)
{
    const walk *w = user;
    assert_same_double(value, reference_load(w->tile, at.band, at.col, at.row, w->options->raw));
    return list_double(&value, 1, &(probe){0});
}

static int32_t map_int(int32_t value, ta_position at, void *user)
{
    const walk *w = user;
    assert_int_equal(value,
                     reference_int_view(reference_load(w->tile, at.band, at.col, at.row, w->options->raw)));
    return list_int(&value, 1, &(probe){0});
}

static void map_and_foreach_know_their_positions(void)
{
    ta_tile *tile = scaled(random_tile(2, COLS, ROWS, TYPES, true), 3, 0.5), *out;
    const ta_cell_type type = type_named("float32");
    for (int mode = 0; mode < 8; mode++) {
        const bool ints = mode & 4;
        ta_counts counts = {0}, wanted = {0};
        walk w = {tile,
                  TA_OPTIONS(ta_kernel_options, .pass_nodata = mode & 1, .raw = mode & 2, .counts = &counts),
                  0};
        assert_ok(ints ? ta_foreach_int(tile, visit_int, &w, w.options, &err)
                       : ta_foreach_double(tile, visit_double, &w, w.options, &err));
        ta_position left;
        next_value(&w, &left);
        assert_int_equal(left.band, -1);

        assert_ok(ints ? ta_map_int(tile, map_int, &w, type, w.options, &out, &err)
                       : ta_map_double(tile, map_double, &w, type, w.options, &out, &err));
        for (int band = 0; band < BANDS; band++) {
            const reference_kernel kernel = {
                "map", 1, {{tile, band, 0}}, ints ? through_int_view : list_double, .user = &(probe){0}};
            assert_kernel_band(out, band, &kernel, w.options, &wanted);
        }
        assert_counts("map", counts, wanted);
        ta_tile_release(out);
    }
    ta_tile_release(tile);
}

static ta_status run_each_kernel(void *tile, ta_error *err)
{
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT32);
    walk w = {tile, TA_OPTIONS(ta_kernel_options, .raw = false), 0};
    ta_tile *t[RUNS_INT + 7] = {0}, **out = t;
    bool failed = ta_convert(tile, type, NULL, out++, err) || ta_tile_interpret_as(tile, type, out++, err) ||
                  ta_map_int(tile, map_int, &w, type, NULL, out++, err) ||
                  ta_foreach_double(tile, visit_double, &w, NULL, err) ||
                  ta_local(tile, TA_ADD, tile, type, NULL, out++, err) ||
                  ta_local_unary(tile, TA_ABS, type, NULL, out++, err) ||
                  ta_local_rescale(tile, NULL, (ta_range){0, 1}, type, NULL, out++, err) ||
                  ta_tile_statistics(tile, 0, &(ta_statistics){0}, err) ||
                  ta_tile_quantiles(tile, 0, &(double){0.5}, 1, &(double){0}, err);
    for (form how = ARITY_DOUBLE; how <= RUNS_INT; how++)
        failed = failed || combine(how, tile, &(probe){.count = 3}, type, NULL, out++, err);
    for (int i = 0; i < COUNT_OF(t); i++)
        ta_tile_release(t[i]);
    return failed ? err->status : TA_OK;
}

static void any_allocation_may_fail(void)
{
    ta_tile *tile = random_tile(1, COLS, ROWS, TYPES, false);
    fail_each_allocation(run_each_kernel, tile);
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(every_form_and_arity_gives_the_reference),
        each_cpu_test(no_callback_sees_a_tile_of_nodata),
        plain_test(a_list_may_have_all_the_bands_that_a_tile_can),
        plain_test(failures_stop_the_kernel),
        each_cpu_test(map_and_foreach_know_their_positions),
        plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
