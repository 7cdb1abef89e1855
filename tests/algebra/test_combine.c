#include <stdio.h>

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

typedef enum {
    ARITY_DOUBLE,
    ARITY_INT,
    EXPORTED_DOUBLE,
    EXPORTED_INT,
    LIST_DOUBLE,
    LIST_INT,
    RUNS_DOUBLE,
    RUNS_INT
} form;

static ta_status combine(form how, const ta_tile *tile, probe *seen, ta_cell_type type,
                         const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
#define BAND(k) order[k]
#define CALL_ARITY(n)                                                                                      \
    if (how == ARITY_DOUBLE && seen->count == (n))                                                         \
        return ta_combine_double(tile, TA_PP_LIST_##n(BAND), double##n, seen, type, options, out, err);    \
    if (how == ARITY_INT && seen->count == (n))                                                            \
        return ta_combine_int(tile, TA_PP_LIST_##n(BAND), integer##n, seen, type, options, out, err);      \
    if (how == EXPORTED_DOUBLE && seen->count == (n))                                                      \
        return ta_combine_double##n(tile, TA_PP_LIST_##n(BAND), double##n, seen, type, options, out, err); \
    if (how == EXPORTED_INT && seen->count == (n))                                                         \
        return ta_combine_int##n(tile, TA_PP_LIST_##n(BAND), integer##n, seen, type, options, out, err);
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
    static const char *const names[] = {"double", "int",      "exported", "int exported",
                                        "list",   "int list", "runs",     "int runs"};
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

/* Leaves out some of the cells that are valid, and lands others on markers and beyond narrow ranges. */
static int32_t first_or_gap(int32_t a, int32_t b, void *user)
{
    (void)user;
    return b % 5 == 0 ? TA_NODATA_INT : a;
}

static double first_or_gap_plainly(const double *values, int count, void *user)
{
    (void)count;
    const int32_t result = first_or_gap(reference_int_view(values[0]), reference_int_view(values[1]), user);
    return result == TA_NODATA_INT ? TA_NODATA : result;
}

static void the_int_view_goes_from_and_to_every_type(void)
{
    static const char *const types[] = {"int8",     "uint8ud255",    "uint8raw", "int16ud1",
                                        "uint16",   "uint16ud65535", "int32",    "int32raw",
                                        "int32ud0", "uint32",        "int64",    "float32ud1"};
    for (int from = 0; from < COUNT_OF(types); from++) {
        char both[64];
        snprintf(both, sizeof both, "%s int16", types[from]);
        ta_tile *tile = random_tile((uint64_t)from, COLS, ROWS, both, true), *out;
        const reference_kernel kernel = {
            types[from], 2, {{tile, 0, 0}, {tile, 1, 0}}, first_or_gap_plainly, .user = NULL};
        for (int to = 0; to < 2 * COUNT_OF(types); to++) {
            const ta_kernel_options *options =
                TA_OPTIONS(ta_kernel_options, .pass_nodata = to % 2, .has_fill = true, .fill = 7,
                           .counts = &(ta_counts){0});
            assert_ok(ta_combine_int(tile, 0, 1, first_or_gap, NULL, type_named(types[to / 2]), options, &out,
                                     &err));
            assert_kernel(out, &kernel, options);
        }
        ta_tile_release(tile);
    }
}

/* Band 0 numbers the cells from 1. `user` has the last number seen, and then how many. */
static int32_t next_int(int32_t number, int32_t other, void *user)
{
    int *seen = user;
    assert_true(number > seen[0] && other == 1);
    seen[0] = number;
    seen[1]++;
    return number;
}

static double next_double(double number, double other, void *user)
{
    assert_false(isnan(other));
    return next_int((int32_t)number, (int32_t)other, user);
}

/* Each byte's bits say which of eight cells are valid, so every pattern of a vector is met. */
static void valid_cells_come_once_each_in_order(void)
{
    enum { CELLS = 256 * 8 + 3 };
    int16_t numbers[CELLS], valid[CELLS];
    int valid_count = 0;
    for (int i = 0; i < CELLS; i++) {
        numbers[i] = (int16_t)(i + 1);
        valid[i] = (int16_t)((i / 8 + 7) >> i % 8 & 1);
        valid_count += valid[i];
    }
    const ta_cell_type type = type_named("int16ud0");
    const ta_band_memory bands[] = {{.type = type, .cells = numbers}, {.type = type, .cells = valid}};
    ta_tile *tile, *out;
    assert_ok(ta_tile_wrap(CELLS, 1, bands, 2, NULL, &tile, &err));
    for (int ints = 0; ints < 2; ints++) {
        int seen[2] = {0};
        assert_ok(ints ? ta_combine_int(tile, 0, 1, next_int, seen, type, NULL, &out, &err)
                       : ta_combine_double(tile, 0, 1, next_double, seen, type, NULL, &out, &err));
        assert_int_equal(seen[1], valid_count);
        for (int i = 0; i < CELLS; i++)
            assert_int_equal(((const int16_t *)ta_tile_band(out, 0)->cells)[i], numbers[i] * valid[i]);
        ta_tile_release(out);
    }
    ta_tile_release(tile);
}

static void the_macros_evaluate_each_argument_once(void)
{
    ta_tile *tile = random_tile(1, COLS, ROWS, "int16 int16", true), *out;
    int uses[9] = {0};
#define USE(k, argument) (uses[k]++, argument)
    assert_ok(ta_combine_int(USE(0, tile), USE(1, 0), USE(2, 1), USE(3, first_or_gap), USE(4, NULL),
                             USE(5, type_named("int16")), USE(6, NULL), USE(7, &out), USE(8, &err)));
    for (int k = 0; k < COUNT_OF(uses); k++)
        assert_int_equal(uses[k], 1);
    ta_tile_release(out);
    ta_tile_release(tile);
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
    assert_fails(ta_combine_double(tile, 0, 1, (ta_combine_double2_fn *)NULL, NULL, type, NULL, &out, &err),
                 TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_combine_int(tile, 0, 1, first_or_gap, NULL, type_named("int16raw"), NULL, &out, &err),
                 TA_ERR_NODATA, "fill");
    assert_null(out);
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
        each_cpu_test(the_int_view_goes_from_and_to_every_type),
        each_cpu_test(valid_cells_come_once_each_in_order),
        plain_test(the_macros_evaluate_each_argument_once),
        each_cpu_test(no_callback_sees_a_tile_of_nodata),
        plain_test(a_list_may_have_all_the_bands_that_a_tile_can),
        plain_test(failures_stop_the_kernel),
        each_cpu_test(map_and_foreach_know_their_positions),
        plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
