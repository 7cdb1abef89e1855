#include <stdio.h>

#include "support/tiles.h"

/* The `user` of a reference kernel. */
typedef struct {
    int op;
    ta_storage storage;
    char name[32];
} operation;

static double apply(const double *values, int count, void *user)
{
    const operation *with = user;
    return count == 2 ? reference_binary((ta_binary_op)with->op, values[0], values[1])
                      : reference_unary((ta_unary_op)with->op, values[0], with->storage);
}

/* Runs `op` in the form that its operands call for, and compares every band with the reference. */
static void assert_operation(int op, reference_input a, reference_input b, const char *type_name)
{
    const ta_cell_type type = type_named(type_name);
    ta_counts counts = {0}, wanted = {0};
    const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .counts = &counts, .has_fill = true);
    ta_tile *out;
    if (op >= TA_NEGATE)
        assert_ok(ta_local_unary(a.tile, (ta_unary_op)op, type, options, &out, &err));
    else if (!a.tile)
        assert_ok(ta_local_scalar_first(a.scalar, (ta_binary_op)op, b.tile, type, options, &out, &err));
    else if (!b.tile)
        assert_ok(ta_local_scalar(a.tile, (ta_binary_op)op, b.scalar, type, options, &out, &err));
    else
        assert_ok(ta_local(a.tile, (ta_binary_op)op, b.tile, type, options, &out, &err));

    operation with = {.op = op};
    assert_true(snprintf(with.name, sizeof with.name, "operation %d", op) > 0);
    const int a_bands = a.tile ? ta_tile_band_count(a.tile) : 1,
              b_bands = b.tile ? ta_tile_band_count(b.tile) : 1;
    assert_int_equal(ta_tile_band_count(out), a_bands > b_bands ? a_bands : b_bands);
    for (int band = 0; band < ta_tile_band_count(out); band++) {
        a.band = band % a_bands;
        b.band = band % b_bands;
        with.storage = a.tile ? ta_tile_band(a.tile, a.band)->type.storage : TA_FLOAT64;
        const reference_kernel kernel = {with.name,           op >= TA_NEGATE ? 1 : 2, {a, b}, apply, &with,
                                         .sees_nodata = true, .masks = op == TA_MASK};
        assert_kernel_band(out, band, &kernel, options, &wanted);
    }
    assert_counts(with.name, counts, wanted);
    ta_tile_release(out);
}

#define TILE(t) ((reference_input){.tile = (t)})
#define SCALAR(s) ((reference_input){.scalar = (s)})

static void binary_operations_on_all_pairs_of_edge_values(void)
{
    /* A row repeated, and its transpose. */
    ta_tile *edges = edge_tile("float64"), *a, *b;
    const int side = ta_tile_cols(edges);
    assert_ok(ta_tile_new(side, side, 1, type_named("float64"), &a, &err));
    for (int i = 0; i < side * side; i++)
        assert_ok(
            ta_tile_set_double(a, 0, i % side, i / side, (double)stored_at(edges, 0, i % side, 0), &err));
    const ta_band_memory *rows = ta_tile_band(a, 0);
    const ta_band_memory columns = {rows->type, rows->cells, rows->row_stride, rows->cell_stride, {0, 0}};
    assert_ok(ta_tile_wrap(side, side, &columns, 1, NULL, &b, &err));
    for (int op = TA_ADD; op <= TA_MERGE; op++)
        assert_operation(op, TILE(a), TILE(b), "float64");
    ta_tile_release(b);
    ta_tile_release(a);
    ta_tile_release(edges);
}

static void binary_operations_on_bands_and_scalars(void)
{
    static const char *const results[] = {"float32", "int16ud-9999", "uint8raw", "bool", "uint32"};
    static const double scalars[] = {0, 2, -0.5, INFINITY, TA_NODATA};
    ta_tile *a = random_tile(1, 67, 2, "uint8 int16 float32", true),
            *b = random_tile(2, 67, 2, "int8raw uint32 float64", true);
    ta_tile *one = scaled(random_tile(3, 67, 2, "uint16", false), 0.5, -1);
    for (int op = TA_ADD; op <= TA_MERGE; op++)
        for (int i = 0; i < COUNT_OF(scalars); i++) {
            assert_operation(op, TILE(a), TILE(b), results[i]);
            assert_operation(op, TILE(i % 2 ? one : a), TILE(i % 2 ? b : one), results[i]);
            assert_operation(op, TILE(a), SCALAR(scalars[i]), "float32");
            assert_operation(op, SCALAR(scalars[i]), TILE(b), "float64");
        }
    ta_tile_release(a);
    ta_tile_release(b);
    ta_tile_release(one);
}

static void unary_operations_on_edge_values_and_bands(void)
{
    ta_tile *edges = edge_tile("float64"),
            *bands = random_tile(1, 67, 2, "uint8 int8 uint16raw int32 uint32 uint64 bool float32", true);
    for (int op = TA_NEGATE; op <= TA_IS_VALID; op++) {
        assert_operation(op, TILE(edges), SCALAR(0), "float64");
        assert_operation(op, TILE(bands), SCALAR(0), "float64");
        assert_operation(op, TILE(bands), SCALAR(0), "int16");
    }
    ta_tile_release(edges);
    ta_tile_release(bands);
}

/* Worked by hand and with numpy, so that the reference is checked too. */
static void operations_by_hand(void)
{
    static const struct {
        ta_binary_op op;
        double a, b, result;
    } cases[] = {
        {TA_DIVIDE, 7, 2, 3.5},
        {TA_DIVIDE, 7, 0, NAN},
        {TA_DIVIDE, INFINITY, 2, INFINITY},
        {TA_FLOOR_DIVIDE, -7, 2, -4},
        {TA_FLOOR_DIVIDE, 1, 0.1, 9},
        {TA_MODULO, -7, 2, 1},
        {TA_MODULO, 7, -2, -1},
        {TA_FMOD, -7, 2, -1},
        {TA_POWER, NAN, 0, NAN},
        {TA_POWER, 1, NAN, NAN},
        {TA_POWER, 0, 0, 1},
        {TA_HYPOT, INFINITY, NAN, NAN},
        {TA_MAX, 1, NAN, NAN},
        {TA_MAX_VALID, NAN, 1, 1},
        {TA_LESS, NAN, 5, NAN},
        {TA_EQUAL, NAN, NAN, NAN},
        {TA_AND, 0, NAN, NAN},
        {TA_BIT_AND, -1.5, 6.9, 6},
        {TA_SHIFT_RIGHT, -5, 1, -3},
        {TA_SHIFT_LEFT, 3, 63, 0x3p63},
        {TA_SHIFT_LEFT, 1, 64, NAN},
        {TA_MASK, 4, NAN, NAN},
        {TA_MERGE, 0, 5, 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ta_tile *tile = TILE_ROW("float64", cases[i].a), *out;
        assert_ok(ta_local_scalar(tile, cases[i].op, cases[i].b, type_named("float64"), NULL, &out, &err));
        assert_row(out, "float64", cases[i].result);
        ta_tile_release(tile);
    }
}

static void mask_and_merge_copy_64_bit_integers(void)
{
    const exact odd = 0x1p53L + 1, big = 0x1p63L - 1;
    ta_tile *a = TILE_ROW("int64", odd, INT64_MIN, -big, INT64_MIN),
            *b = TILE_ROW("uint64", 1, big - 2, 0, 0), *out;
    assert_ok(ta_local(a, TA_MERGE, b, type_named("int64"), NULL, &out, &err));
    assert_row(out, "int64", odd, big - 2, -big, INT64_MIN);
    assert_ok(ta_local(a, TA_MASK, b, type_named("int64ud5"), NULL, &out, &err));
    assert_row(out, "int64ud5", odd, 5, 5, 5);
    assert_ok(ta_local_scalar(a, TA_MERGE, 7, type_named("int64raw"), NULL, &out, &err));
    assert_row(out, "int64raw", odd, 7, -big, 7);
    assert_ok(ta_local_scalar_first(0x1p53, TA_MERGE, a, type_named("int64"), NULL, &out, &err));
    assert_row(out, "int64", 0x1p53, 0x1p53, 0x1p53, 0x1p53);
    ta_tile_release(b);
    b = TILE_ROW("float32", 0.5, 2.5, 0, NAN);
    assert_ok(ta_local(a, TA_MASK, b, type_named("uint64"), NULL, &out, &err));
    assert_row(out, "uint64", odd, 0, 0, 0);
    assert_ok(
        ta_local(a, TA_MERGE, b, type_named("int64"), TA_OPTIONS(ta_kernel_options, .into = a), NULL, &err));
    assert_row(a, "int64", odd, 3, -big, INT64_MIN);
    ta_tile_release(b);
}

static void rescaling_is_linear_and_unclamped(void)
{
    ta_tile *bands[] = {TILE_ROW("float32", 2, 4, 10, NAN, INFINITY), TILE_ROW("int8", 3, 3, 3, 3, -128),
                        TILE_ROW("uint8", 0, 0, 0, 0, 0)},
            *tile, *out, *band;
    static const exact wanted[][5] = {
        {100, 125, 200, NAN, INFINITY}, {100, 100, 100, 100, NAN}, {NAN, NAN, NAN, NAN, NAN}};
    const ta_cell_type type = type_named("float64");
    assert_ok(ta_tile_stack(bands, 3, &tile, &err));
    assert_ok(ta_local_rescale(tile, NULL, (ta_range){100, 200}, type, NULL, &out, &err));
    for (int i = 0; i < 3; i++) {
        assert_ok(ta_tile_select_bands(out, &i, 1, &band, &err));
        check_and_release(band, tile_from("float64", 5, 1, wanted[i]));
    }
    ta_tile_release(out);
    assert_ok(ta_local_rescale(bands[0], &(ta_range){4, 8}, (ta_range){1, 0}, type, NULL, &out, &err));
    assert_row(out, "float64", 1.5, 1, -0.5, NAN, -INFINITY);
    assert_fails(ta_local_rescale(tile, NULL, (ta_range){0, NAN}, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "nan");
    for (int i = 0; i < 3; i++)
        ta_tile_release(bands[i]);
    ta_tile_release(tile);

    /* The range is that of the view in use, and its ends land exactly. */
    tile = scaled(TILE_ROW("int16", 1, 50), -0.1, 0);
    for (int raw = 0; raw < 2; raw++) {
        assert_ok(ta_local_rescale(tile, NULL, (ta_range){0, 1}, type,
                                   TA_OPTIONS(ta_kernel_options, .raw = raw), &out, &err));
        assert_row(out, "float64", !raw, raw);
    }
    ta_tile_release(tile);
}

static void operands_must_fit_together(void)
{
    ta_tile *two = random_tile(1, 4, 3, "int8 int8", false),
            *three = random_tile(1, 4, 3, "int8 int8 int8", false);
    ta_tile *turned = random_tile(1, 3, 4, "int8", false), *out = two;
    const ta_cell_type type = type_named("int8");
    assert_fails(ta_local(two, TA_ADD, three, type, NULL, &out, &err), TA_ERR_MISMATCH, "band");
    assert_null(out);
    assert_fails(ta_local(two, TA_ADD, turned, type, NULL, &out, &err), TA_ERR_MISMATCH, "3 x 4");
    assert_fails(ta_local(two, TA_ADD, NULL, type, NULL, &out, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_local_scalar_first(1, TA_ADD, NULL, type, NULL, &out, &err), TA_ERR_ARGUMENT, "NULL");
    static const int unknown[] = {0, -1, TA_MERGE + 1, TA_NEGATE - 1, TA_IS_VALID + 1};
    for (int i = 0; i < COUNT_OF(unknown); i++) {
        assert_fails(ta_local(two, (ta_binary_op)unknown[i], two, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                     "operation");
        assert_fails(ta_local_unary(two, (ta_unary_op)unknown[i], type, NULL, &out, &err), TA_ERR_ARGUMENT,
                     "operation");
    }
    assert_fails(ta_local_scalar(two, (ta_binary_op)TA_ABS, 1, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "operation");
    assert_fails(ta_local_unary(two, (ta_unary_op)TA_ADD, type, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "operation");
    ta_tile_release(two);
    ta_tile_release(three);
    ta_tile_release(turned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(binary_operations_on_all_pairs_of_edge_values),
        each_cpu_test(binary_operations_on_bands_and_scalars),
        each_cpu_test(unary_operations_on_edge_values_and_bands),
        each_cpu_test(operations_by_hand),
        each_cpu_test(mask_and_merge_copy_64_bit_integers),
        each_cpu_test(rescaling_is_linear_and_unclamped),
        plain_test(operands_must_fit_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
