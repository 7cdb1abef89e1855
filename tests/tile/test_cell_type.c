#include <locale.h>
#include <string.h>

#include "support/tiles.h"

#define assert_named(type, name) assert_string_equal(ta_cell_type_name(type).text, name)

static void storages_have_their_sizes_and_markers(void)
{
    static const struct {
        const char *name, *usual, *constant_marker;
        size_t size;
    } storages[] = {
        {"bool", "bool", "none", 1},
        {"int8", "int8", "-128", 1},
        {"uint8", "uint8ud255", "0", 1},
        {"int16", "int16", "-32768", 2},
        {"uint16", "uint16ud65535", "0", 2},
        {"int32", "int32", "-2147483648", 4},
        {"uint32", "uint32ud4294967295", "0", 4},
        {"int64", "int64", "-9223372036854775808", 8},
        {"uint64", "uint64ud18446744073709551615", "0", 8},
        {"float32", "float32", "nan", 4},
        {"float64", "float64", "nan", 8},
    };
    for (int i = 0; i < COUNT_OF(storages); i++) {
        const ta_storage storage = (ta_storage)(TA_BOOL + i);
        assert_string_equal(ta_storage_name(storage), storages[i].name);
        assert_int_equal(ta_storage_size(storage), storages[i].size);
        assert_named(ta_cell_type_of(storage), storages[i].usual);
        assert_named(ta_cell_type_constant(storage), storages[i].name);
        assert_string_equal(ta_cell_type_marker_text(ta_cell_type_constant(storage)).text,
                            storages[i].constant_marker);
        assert_string_equal(ta_cell_type_marker_text(ta_cell_type_raw(storage)).text, "none");
    }
    static const int unknown[] = {0, TA_FLOAT64 + 1, -1};
    for (int i = 0; i < COUNT_OF(unknown); i++) {
        assert_string_equal(ta_storage_name((ta_storage)unknown[i]), "invalid");
        assert_int_equal(ta_storage_size((ta_storage)unknown[i]), 0);
    }
}

static void names_print_as_they_parse(void)
{
    for (const char *const *name = every_type; *name; name++) {
        const ta_cell_type type = type_named(*name);
        assert_named(type, *name);
        const bool raw = strstr(*name, "raw") || type.storage == TA_BOOL;
        assert_int_equal(ta_cell_type_mode(type), raw                   ? TA_NODATA_RAW
                                                  : strstr(*name, "ud") ? TA_NODATA_USER
                                                                        : TA_NODATA_CONSTANT);
        for (const char *const *other = every_type; *other; other++)
            assert_int_equal(ta_cell_type_equal(type, type_named(*other)), name == other);
    }
}

static void other_spellings_are_normalised(void)
{
    static const char *const spellings[][2] = {
        {"boolraw", "bool"},
        {"uint8ud-1", "uint8ud255"},
        {"uint16ud-32768", "uint16ud32768"},
        {"uint8ud0", "uint8"},
        {"int16ud-32768", "int16"},
        {"float32udNaN", "float32"},
        {"float32ud-9999", "float32ud-9999.0"},
        {"float32ud0.1", "float32ud0.10000000149011612"},
        {"float32ud-3.4028235E38", "float32ud-3.4028234663852886E38"},
        /* Java changes to an exponent below 0.001 and from 10^7. */
        {"float64ud1e-3", "float64ud0.001"},
        {"float64ud0.00025", "float64ud2.5E-4"},
        {"float64ud9999999", "float64ud9999999.0"},
        {"float64ud10000000", "float64ud1.0E7"},
        {"float64ud-1.7976931348623157e+308", "float64ud-1.7976931348623157E308"},
        {"float64ud-Infinity", "float64ud-Infinity"},
    };
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        assert_named(type_named(spellings[i][0]), spellings[i][1]);
        assert_true(ta_cell_type_equal(type_named(spellings[i][0]), type_named(spellings[i][1])));
    }
}

static void other_text_is_refused_by_name(void)
{
    /* clang-format off */
    static const char *const refused[] = {
        "", "int", "int12", "Int16", " int16", "int16 ", "int16RAW", "int16rawud1", "int16ud", "int16ud 1",
        "int16ud1x", "int16ud1.5", "int16udNaN", "int16ud32768", "int8ud-129", "uint8ud300", "uint8ud-129",
        "boolud1", "int64ud9223372036854775808", "int64ud-9223372036854775809", "uint64ud18446744073709551616",
        "float32ud", "float32ud1,5", "float32ud1e", "float32udnone", "float32ud1e39", "float64ud1e999"};
    /* clang-format on */
    ta_cell_type type;
    for (int i = 0; i < COUNT_OF(refused); i++) {
        ta_error err = {0};
        if (ta_cell_type_parse(refused[i], &type, &err) == TA_OK || !strstr(err.message, refused[i]))
            fail_msg("\"%s\" gave the message \"%s\"", refused[i], err.message);
    }
    assert_fails(ta_cell_type_parse(NULL, &type, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_cell_type_parse("int8", NULL, &err), TA_ERR_ARGUMENT, "NULL");
}

static void a_marker_must_fit_its_storage(void)
{
    static const struct {
        ta_storage storage;
        double marker;
        const char *text, *name; /* no name: refused */
    } markers[] = {
        {TA_INT16, -9999, "-9999.0", "int16ud-9999"},
        {TA_UINT16, 0, "0", "uint16"},
        {TA_INT64, -0x1p63, "-9223372036854775808", "int64"},
        {TA_FLOAT32, NAN, "nan", "float32"},
        {TA_FLOAT64, -0.5, "-0.5", "float64ud-0.5"},
        {TA_UINT8, 256, "256", NULL},
        {TA_UINT8, -1, "-1", NULL},
        {TA_INT32, 0.5, "0.5", NULL},
        {TA_INT32, NAN, "nan", NULL},
        {TA_INT64, 0x1p63, "9223372036854775808", NULL},
        {TA_UINT64, 0x1p64, "18446744073709551616", NULL},
        {TA_UINT64, -1, "-1", NULL},
        {TA_BOOL, 0, "0", NULL},
        {(ta_storage)0, 0, "0", NULL},
    };
    for (int i = 0; i < 2 * COUNT_OF(markers); i++) {
        const int k = i / 2;
        ta_cell_type type;
        const ta_status status =
            i % 2 ? ta_cell_type_with_marker_text(markers[k].storage, markers[k].text, &type, NULL)
                  : ta_cell_type_with_marker(markers[k].storage, markers[k].marker, &type, NULL);
        if ((status == TA_OK) != (markers[k].name != NULL))
            fail_msg("%s in %s: %s", markers[k].text, ta_storage_name(markers[k].storage),
                     ta_status_name(status));
        if (status == TA_OK)
            assert_named(type, markers[k].name);
    }
}

static void random_markers_survive_text(void)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        const uint64_t bits = random_bits(&seed);
        ta_cell_type type = {(ta_storage)(TA_INT64 + i % 4), true, {.u = bits}}, read;
        if (type.storage == TA_FLOAT32)
            type.marker.f = ldexpf((float)(int32_t)bits, random_below(&seed, 260) - 170);
        assert_true(ta_cell_type_equal(type_named(ta_cell_type_name(type).text), type));
        assert_ok(
            ta_cell_type_with_marker_text(type.storage, ta_cell_type_marker_text(type).text, &read, &err));
        assert_true(same_value(marker_of(read), marker_of(type)) || marker_of(type) == 0);
    }
}

/* Whether every valid edge value of `name` is a valid value of `whole`. */
static bool holds_values(ta_cell_type whole, const char *name)
{
    ta_tile *edges = edge_tile(name);
    bool holds = true;
    for (int col = 0; col < ta_tile_cols(edges); col++) {
        const exact value = stored_at(edges, 0, col, 0);
        if (!is_nodata(type_named(name), value))
            holds = holds && storage_holds(whole.storage, value) && !is_nodata(whole, value);
    }
    ta_tile_release(edges);
    return holds;
}

static void unions_commute_and_hold_both(void)
{
    for (const char *const *a = every_type; *a; a++)
        for (const char *const *b = a; *b; b++) {
            const ta_cell_type x = type_named(*a), y = type_named(*b), both = ta_cell_type_union(x, y);
            assert_named(ta_cell_type_union(y, x), a == b ? *a : ta_cell_type_name(both).text);
            assert_int_equal(both.has_marker, x.has_marker || y.has_marker);
            const bool may_round = both.storage == TA_FLOAT64 && (strstr(*a, "int64") || strstr(*b, "int64"));
            if (!may_round && !(holds_values(both, *a) && holds_values(both, *b)))
                fail_msg("%s doesn't hold %s and %s", ta_cell_type_name(both).text, *a, *b);
        }
}

static void unions_are_the_smallest_that_do(void)
{
    static const char *const unions[][3] = {
        {"bool", "uint8raw", "uint8"},       {"bool", "int8", "int8"},
        {"int8", "uint8", "int16"},          {"int16", "uint16", "int32"},
        {"int16", "int16raw", "int32"},      {"int8", "int16ud-9999", "int16"},
        {"uint8raw", "uint16raw", "uint16"}, {"uint8", "uint16", "uint16"},
        {"int32", "uint32", "int64"},        {"uint16", "float32", "float32"},
        {"int32", "float32", "float64"},     {"uint32", "int64", "int64"},
        {"int8", "uint64", "float64"},       {"int64", "float32", "float64"},
        {"int64raw", "int8", "float64"},     {"float32ud0.0", "float32ud-9999.0", "float32"},
    };
    for (int i = 0; i < COUNT_OF(unions); i++)
        assert_string_equal(
            ta_storage_name(ta_cell_type_union(type_named(unions[i][0]), type_named(unions[i][1])).storage),
            unions[i][2]);
}

/* An argument names a locale with a decimal comma to run in. */
int main(int argc, char **argv)
{
    if (argc > 1 && (!setlocale(LC_NUMERIC, argv[1]) || *localeconv()->decimal_point != ','))
        return 1;
    const struct CMUnitTest tests[] = {
        plain_test(storages_have_their_sizes_and_markers), plain_test(names_print_as_they_parse),
        plain_test(other_spellings_are_normalised),        plain_test(other_text_is_refused_by_name),
        plain_test(a_marker_must_fit_its_storage),         plain_test(random_markers_survive_text),
        plain_test(unions_commute_and_hold_both),          plain_test(unions_are_the_smallest_that_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
