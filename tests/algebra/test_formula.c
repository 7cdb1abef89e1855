#include "algebra/formulas.h"
#include "support/tiles.h"

static double limit = 2;

static double plainly(const double *v, int count, void *user)
{
    switch (*(formula *)user) {
    case NDVI_DOUBLE:
        return NDVI(v[0], v[1]);
    case NDVI_FLOAT:
        return NDVI((float)v[0], (float)v[1]);
    case EVI_DOUBLE:
        return EVI(double, v[0], v[1], v[2]);
    case EVI_FLOAT:
        return EVI(float, (float)v[0], (float)v[1], (float)v[2]);
    case THRESHOLD_DOUBLE:
        return THRESHOLD(v[0], limit);
    default:
        return count == 1 ? v[0] : v[0] - plainly(v + 1, count - 1, user);
    }
}

static reference_kernel reference_of(formula *which, const ta_tile *tile)
{
    static const reference_kernel kernels[] = {
        {.name = "NDVI", .count = 2},      {.name = "float NDVI", .count = 2}, {.name = "EVI", .count = 3},
        {.name = "float EVI", .count = 3}, {.name = "threshold", .count = 1},  {.name = "ten", .count = 10}};
    reference_kernel kernel = kernels[*which];
    kernel.fn = plainly;
    kernel.user = which;
    for (int k = 0; k < kernel.count; k++)
        kernel.inputs[k] = (reference_input){.tile = tile, .band = k % 3};
    return kernel;
}

/* Every formula, by its macro and by a callback, against the reference. */
static void assert_formulas(const ta_tile *tile, const char *type, ta_kernel_options options)
{
    ta_counts counts = {0};
    options.size = sizeof options;
    options.counts = &counts;
    for (formula which = NDVI_DOUBLE; which <= TEN_DOUBLE; which++) {
        const reference_kernel kernel = reference_of(&which, tile);
        ta_tile *out;
        assert_ok(run_formula(which, tile, &limit, type_named(type), &options, &out, &err));
        assert_kernel(out, &kernel, &options);
        if (which != EVI_DOUBLE)
            continue;
        assert_ok(
            ta_combine_list_double(tile, NULL, 3, plainly, &which, type_named(type), &options, &out, &err));
        assert_kernel(out, &kernel, &options);
    }
}

static const char *const inputs[] = {
    /* Those that have a fused loop. */
    "uint8 uint8raw uint8ud255",
    "uint16 uint16raw uint16ud65535",
    "int16 int16raw int16ud-9999",
    "float32 float32raw float32ud-9999",
    "float32ud0 float32ud-3.4028234663852886E38 float32udInfinity",
    /* Those that don't. */
    "int16 uint16 int16ud-9999",
    "uint8 uint16 float32",
    "int8 int8 int8raw",
    "bool bool bool",
    "int32 float64 uint64",
};

static void every_loop_gives_the_reference(void)
{
    for (int i = 0; i < 2 * COUNT_OF(inputs); i++) {
        ta_tile *tile = random_tile((uint64_t)i, 301, 2, inputs[i / 2], i % 2);
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        assert_formulas(tile, "float32raw", (ta_kernel_options){.pass_nodata = true});
        tile = scaled(tile, 0.0000275, -0.2);
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        assert_formulas(tile, "float32", (ta_kernel_options){.pass_nodata = true});
        assert_formulas(tile, "float32", (ta_kernel_options){.raw = true});
        assert_formulas(tile, "float64", (ta_kernel_options){0});
        ta_tile_release(tile);
    }
}

static void every_way_of_storing_gives_the_reference(void)
{
    ta_tile *tile = random_tile(1, 150, 2, inputs[1], false);
    assert_formulas(tile, "float32ud0", (ta_kernel_options){0});
    assert_formulas(tile, "float32ud-9999", (ta_kernel_options){0});
    assert_formulas(tile, "float32raw", (ta_kernel_options){.has_fill = true, .fill = -5});
    assert_formulas(tile, "float32", (ta_kernel_options){.pack = {0.5, 1}});
    assert_formulas(tile, "int16", (ta_kernel_options){.pack = {0.0001, 0}});
    assert_formulas(tile, "uint8raw", (ta_kernel_options){.has_fill = true, .fill = 9});
    ta_tile_release(tile);
}

static void bands_may_differ_in_scaling(void)
{
    ta_tile *parts[] = {random_tile(1, 99, 2, "uint16", false),
                        scaled(random_tile(2, 99, 2, "int16", false), 0.1, 0),
                        scaled(random_tile(3, 99, 2, "uint16raw", false), 1, -1000)},
            *tile;
    assert_ok(ta_tile_stack(parts, 3, &tile, &err));
    assert_formulas(tile, "float32", (ta_kernel_options){0});
    for (int i = 0; i < 3; i++)
        ta_tile_release(parts[i]);
    ta_tile_release(tile);
}

static void any_length_and_layout_gives_the_reference(void)
{
    static const int lengths[] = {1, 2, 7, 8, 9, 15, 17, 31, 33, 63, 65, 127, 128, 129, 257, 1025, 4099};
    ta_tile *whole = random_tile(1, 4100, 2, inputs[2], false), *tile;
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        assert_ok(ta_tile_crop(whole, (ta_window){1, 0, lengths[i], 1 + (lengths[i] < 200)}, &tile, &err));
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        ta_tile_release(tile);
    }
    /* The same memory, interleaved and then unaligned. */
    for (int skew = 0; skew < 2; skew++) {
        ta_band_memory bands[3];
        for (ptrdiff_t k = 0; k < 3; k++)
            bands[k] = (ta_band_memory){type_named("uint16"),
                                        (const char *)ta_tile_band(whole, 0)->cells + 2 * k + skew,
                                        .cell_stride = skew ? 2 : 6};
        assert_ok(ta_tile_wrap(150, 2, bands, 3, NULL, &tile, &err));
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        ta_tile_release(tile);
    }
    ta_tile_release(whole);
}

/* Real scenes are mostly clean, so one odd cell must be noticed wherever it lies in a long row. */
static void a_lone_odd_cell_is_noticed(void)
{
    enum { LENGTH = 1100 };
    static const char *const types[] = {"uint8 uint8 uint8ud255", "int16 int16ud7 int16raw",
                                        "uint16 uint16 uint16", "float32 float32ud7 float32raw"};
    static const double odd_values[] = {TA_NODATA, -2, INFINITY}; /* -2 makes the sum of two bands 0 */
    uint64_t seed = 1;
    for (int i = 0; i < COUNT_OF(types) * COUNT_OF(odd_values) * 2; i++) {
        ta_tile *tile = random_tile(1, LENGTH, 1, types[i % COUNT_OF(types)], false);
        for (int cell = 0; cell < 3 * LENGTH; cell++)
            assert_ok(ta_tile_set_double(tile, cell % 3, cell / 3, 0, 2, &err));
        const int col = i % 5 ? random_below(&seed, LENGTH) : LENGTH - 1;
        assert_ok(ta_tile_set_double(tile, i / COUNT_OF(types) % 2, col, 0,
                                     odd_values[i / COUNT_OF(types) / 2], &err));
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        ta_tile_release(tile);
    }
}

/* Spans that are all NoData are skipped, so one cell of data must be noticed among them. */
static void a_lone_cell_in_a_long_patch_of_nodata_is_noticed(void)
{
    enum { LENGTH = 2600, PATCH_START = 300, LONE_CELL = 2047, FUSED_TYPES = 4 };
    for (int i = 0; i < FUSED_TYPES; i++) {
        ta_tile *tile = random_tile((uint64_t)i, LENGTH, 1, inputs[i], false);
        for (int col = PATCH_START; col < LENGTH; col++)
            assert_ok(ta_tile_set_double(tile, 2, col, 0, col == LONE_CELL ? 9 : TA_NODATA, &err));
        for (int band = 0; band < 2; band++)
            assert_ok(ta_tile_set_double(tile, band, LONE_CELL, 0, 3 + band, &err));
        assert_formulas(tile, "float32", (ta_kernel_options){0});
        ta_tile_release(tile);
    }
}

static void ndvi_by_hand(void)
{
    ta_tile *bands[] = {TILE_ROW("int16", 1000, 0, 5, -32768, 7), TILE_ROW("int16", 3000, 0, -5, 1, 7)},
            *tile, *out;
    assert_ok(ta_tile_stack(bands, 2, &tile, &err));
    for (formula which = NDVI_DOUBLE; which <= NDVI_FLOAT; which++) {
        ta_counts counts = {0};
        assert_ok(run_formula(which, tile, NULL, type_named("float32"),
                              TA_OPTIONS(ta_kernel_options, .counts = &counts), &out, &err));
        assert_row(out, "float32", 0.5, NAN, NAN, NAN, 0);
        assert_counts("NDVI", counts, (ta_counts){.valid = 2, .nodata = 3, .undefined = 2});
    }
    assert_fails(run_formula(EVI_FLOAT, tile, NULL, type_named("float32"), NULL, &out, &err), TA_ERR_ARGUMENT,
                 "band 2");
    ta_tile_release(bands[0]);
    ta_tile_release(bands[1]);
    ta_tile_release(tile);
}

/* A run with an infinite result is evaluated twice, and must not find its input overwritten. */
static void the_result_may_replace_an_input(void)
{
    formula which = THRESHOLD_DOUBLE;
    const reference_kernel kernel = reference_of(&which, random_tile(1, 300, 2, "float32", true));
    ta_tile *tile = random_tile(1, 300, 2, "float32", true);
    const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .into = tile, .counts = &(ta_counts){0});
    assert_ok(run_formula(which, tile, &limit, type_named("float32"), options, NULL, &err));
    assert_kernel(tile, &kernel, options);
    ta_tile_release((ta_tile *)kernel.inputs[0].tile);
}

static void inlining_keeps_a_callbacks_bits(void)
{
    route last = BY_MACRO_WITH_FMA;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        last = BY_POINTER;
#endif
    double weights[] = {0.7, 1234.567};
    ta_tile *tile = random_tile(1, 301, 9, "uint8 int16", true), *wanted, *got;
    assert_ok(run_callback(BY_FUNCTION, tile, weights, &wanted, &err));
    for (route how = BY_MACRO; how <= last; how++) {
        assert_ok(run_callback(how, tile, weights, &got, &err));
        assert_same_tile(got, wanted);
        ta_tile_release(got);
    }
    ta_tile_release(wanted);
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(every_loop_gives_the_reference),
        each_cpu_test(every_way_of_storing_gives_the_reference),
        each_cpu_test(bands_may_differ_in_scaling),
        each_cpu_test(any_length_and_layout_gives_the_reference),
        each_cpu_test(a_lone_odd_cell_is_noticed),
        each_cpu_test(a_lone_cell_in_a_long_patch_of_nodata_is_noticed),
        each_cpu_test(ndvi_by_hand),
        each_cpu_test(the_result_may_replace_an_input),
        plain_test(inlining_keeps_a_callbacks_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
