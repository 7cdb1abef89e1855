/* What docs/formulas.md promises, on one cell. Each case is a formula and its bands' values, or its message.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/tiles.h"

typedef const char *const text_pair[2];

/* clang-format off */
static const struct {
    const char *name, *type;
    int band_count;
    double stored[3];
    ta_scaling scaling;
} cells[] = {
    {"A", "uint16", 1, {7}, {1, 0}},          {"B", "uint16", 1, {2}, {1, 0}},
    {"F", "float32", 1, {-2.5}, {1, 0}},      {"N", "int16ud-9999", 1, {-9999}, {1, 0}},
    {"Z", "uint8raw", 1, {0}, {1, 0}},        {"qa", "uint16raw", 1, {23888}, {1, 0}},
    {"S", "uint16", 1, {4000}, {1e-4, -0.1}}, {"M", "int16", 3, {10, 20, 60}, {1, 0}},
    {"a-b", "int8", 1, {-3}, {1, 0}},         {"lsat.4", "uint8", 1, {4}, {1, 0}},
    {"blue", "uint16", 1, {1300}, {1e-4, -0.1}},  {"green", "uint16", 1, {1800}, {1e-4, -0.1}},
    {"red", "uint16", 1, {1500}, {1e-4, -0.1}},   {"rededge1", "uint16", 1, {2100}, {1e-4, -0.1}},
    {"nir", "uint16", 1, {4000}, {1e-4, -0.1}},   {"swir1", "uint16", 1, {2700}, {1e-4, -0.1}},
    {"swir2", "uint16", 1, {1900}, {1e-4, -0.1}}, {"dn.red", "uint16", 1, {3000}, {1, 0}},
    {"dn.nir", "uint16", 1, {1000}, {1, 0}}};
/* clang-format on */

enum { INPUTS = COUNT_OF(cells) };
static ta_expr_input inputs[INPUTS];
static ta_tile *tiles[INPUTS];
static char warnings[4096];

static int make_inputs(void **state)
{
    static const char *const band_names[] = {"low", "middle", "high"};
    static ta_band_info infos[INPUTS][3];
    static const ta_band_info *bands[INPUTS][3];
    static double stored[INPUTS][3];
    for (int i = 0; i < INPUTS; i++) {
        ta_band_memory memory[3];
        for (int b = 0; b < cells[i].band_count; b++) {
            infos[i][b] = (ta_band_info){sizeof(ta_band_info), type_named(cells[i].type), cells[i].scaling,
                                         .name = cells[i].band_count > 1 ? band_names[b] : NULL};
            bands[i][b] = &infos[i][b];
            put_stored(infos[i][b].type.storage, &stored[i][b], cells[i].stored[b]);
            memory[b] = (ta_band_memory){infos[i][b].type, &stored[i][b], .scaling = cells[i].scaling};
        }
        inputs[i] = (ta_expr_input){cells[i].name, cells[i].band_count, bands[i]};
        assert_ok(ta_tile_wrap(1, 1, memory, cells[i].band_count, NULL, &tiles[i], &err));
    }
    (void)state;
    return 0;
}

static int release_inputs(void **state)
{
    for (int i = 0; i < INPUTS; i++)
        ta_tile_release(tiles[i]);
    (void)state;
    return 0;
}

#define APPEND(text, ...) snprintf(text + strlen(text), sizeof text - strlen(text), __VA_ARGS__)

static void keep_warning(const char *text, void *user)
{
    (void)user;
    APPEND(warnings, "%s\n", text);
}

/* The values of the result's bands, or the message, and the bands' names. */
typedef struct {
    ta_status status;
    char text[2048], names[256];
    ta_counts counts;
} outcome;

static outcome evaluate(const char *formula, ta_expr_options options)
{
    outcome got = {0};
    ta_expr *expr;
    ta_tile *result = NULL;
    ta_error err = {0};
    options.size = sizeof options, options.notice = keep_warning, warnings[0] = '\0';
    if ((got.status = ta_expr_compile(formula, inputs, INPUTS, &options, &expr, &err)) == TA_OK)
        got.status = ta_expr_run(expr, tiles, ta_cell_type_of(TA_FLOAT64),
                                 TA_OPTIONS(ta_kernel_options, .counts = &got.counts), &result, &err);
    APPEND(got.text, "%s", got.status ? err.message : "");
    for (int band = 0; result && band < ta_expr_band_count(expr); band++) {
        const double value = reference_load(result, band, 0, 0, false);
        APPEND(got.text, isnan(value) ? "%s-" : "%s%.6g", band ? " " : "", value + 0.0);
        APPEND(got.names, "%s%s", band ? " " : "", ta_expr_band_name(expr, band));
    }
    ta_tile_release(result);
    ta_expr_release(expr);
    return got;
}
#define EVALUATE(formula, ...) evaluate(formula, (ta_expr_options){.size = 0, __VA_ARGS__})

/* Reports every case for which `wrong` holds, given its outcome `got` and its second column `wanted`. */
#define assert_none(cases, wrong)                                                                         \
    do {                                                                                                  \
        int failures = 0;                                                                                 \
        for (int i = 0; i < COUNT_OF(cases); i++) {                                                       \
            const outcome got = EVALUATE(cases[i][0]);                                                    \
            const char *wanted = cases[i][1];                                                             \
            if ((wrong) && ++failures)                                                                    \
                print_error("%s\n  wanted %s\n  got    %s\n%s", cases[i][0], wanted, got.text, warnings); \
        }                                                                                                 \
        assert_int_equal(failures, 0);                                                                    \
    } while (0)

/* clang-format off */
static void formulas_give_the_documented_values(void)
{
    static text_pair cases[] = { /* "-" is NoData */
        {"[B - A, A / B, A * 10000, A // B, -A // B, -3 % B, fmod(-3, B), mod(F, B)]", "-5 3.5 70000 3 -4 1 -1 1.5"},
        {"[1 + A * B, A - B - 1, A / B / B, B**3**2, B^3^2, -B**2, B**-1, (-B)^2, -(B^2), A^2]", "15 4 1.75 512 512 -4 0.5 4 -4 49"},
        {"[1 << B + 1, A >> 1 & 1, A & 5 | 8, F & 255, ~A, ~Z, ~\"a-b\", -1 >>> 28, xor(A, B)]", "8 1 13 254 65528 255 2 15 5"},
        {"[A < B, A <= 7, A > B, A >= 8, A == 7, A != 7, !A, !Z, ~(A > B), not A == 1]", "0 1 1 0 1 0 0 1 0 1"},
        {"[A && F, A and Z, Z || B, Z or Z, A || Z && Z, A > 1 && B > 1]", "1 0 1 0 1 1"},
        {"[Z && N, Z &&& N, N &&& Z, A &&& N, A || N, A ||| N, N ||| A, Z ||| N]", "- 0 0 - - 1 1 -"},
        {"[A ? B : N, Z ? N : B, N ? A : B, Z ? 1 : Z ? 2 : 3, where(A, 1, 1 / Z)]", "2 2 - 3 1"},
        {"[A ? qa : B, Z ? qa : B, F ? \"a-b\" : Z, (Z ? N : M[3]) * 1000, coalesce(N, M[2]) / 8, Z ? Z : lsat.4, A ? N : M[1]]", "23888 2 -3 60000 2.5 4 -"},
        {"[if(A), if(Z), if(A, F), if(Z, F), if(Z, 1, 2), if(A, 1, 2, 3), if(Z, 1, 2, 3), if(F, 1, 2, 3), if(N, 1, 2, 3)]", "1 0 -2.5 0 2 1 2 3 -"},
        {"[N + 1, N * 0, N - N, N**0, 1**N, N == N, N > 0, !N, N & 0, sign(N), hypot(N, inf)]", "- - - - - - - - - - -"},
        {"[A / Z, Z / Z, A % Z, log(Z), sqrt(F), F**0.5, exp(A * 1000), 1 / (1 / Z), A / Z > 0, min(A / Z, 1), 1 / 0]", "- - - - - - - - - - -"},
        {"[isnodata(N), isnull(A), isnan(A / Z), isvalid(N), isfinite(A), isfinite(N), isinf(A), isinf(inf), isinf(A / Z)]", "1 0 1 0 1 0 0 1 0"},
        {"[coalesce(N, A / Z, B, A), coalesce(N, N), nan_to_num(N), nodata, null(), NaN, NODATA]", "2 - 0 - - - -"},
        {"[S, raw(S), nd(A, B), bit(qa, 4), bit(qa, 3), bits(qa, 10, 11), (qa & 31) == 0]", "0.3 4000 0.555556 1 0 3 0"},
        {"[S & 255, S]", "160 4000"},
        {"[min(A, B, F), max(A, B), sum(A, B, F), mean(A, B), median(A, F, B), median(A, B, 1, 3), mode(A, B, A), mode(A, B), std(A, B)]", "-2.5 7 6.5 4.5 2 2.5 7 2 2.5"},
        {"[min(A, N), maximum(N, A), sum(A, N), avg(A, N), median(A, B, N), mode(A, A, N), std(A, N)]", "- - - - - - -"},
        {"[nanmin(A, N), nmax(N, A, B), fmin(N, B), nansum(A, N, B), nanmean(A, N, B), nmedian(A, N, B), nmode(N, N, A), nanstd(A, N, B)]", "7 7 2 9 4.5 4.5 7 2.5"},
        {"[nanmax(N, N), nansum(N, N), nanmean(N, N), nanmedian(N, N), nmode(N, N), nanstd(N, N)]", "- - - - - -"},
        {"[floor(F), ceil(F), trunc(F), round(F), rint(F), np.round(F), np.round(A / 3, 2), np.round(1250, -2)]", "-3 -2 -2 -3 -2 -2 2.33 1200"},
        {"[A**3, F**3, F**4, N**3, log(1000, 10) == 3, log(A**4, A) == 4, log(A, 1), log(A, Z), log(Z, A), log(N, A)]", "343 -15.625 39.0625 - 1 1 - - - -"},
        {"[abs(F), sign(F), square(F), ln(e), log(8, B), log2(8), log10(100), pow(B, 3), exp(B, 3), hypot(3, 4), clip(A, 0, 5), clip(F, 0, 5), clip(N, 0, 5)]", "2.5 -1 6.25 1 3 3 2 8 8 5 5 0 -"},
        {"[sin(pi / 2), cos(Z), tan(pi / 4), arcsin(1), acos(B), atan(1), arctan2(1, Z), tanh(Z), cosh(Z), degrees(pi), radians(180)]", "1 1 1 1.5708 - 0.785398 1.5708 0 1 180 3.14159"},
        {"[add(A, B), subtract(A, B), multiply(A, B), divide(A, B), greater(A, B), less_equal(A, B), logical_xor(A, B), logical_not(Z), bitwise_or(A, 8), left_shift(A, 1)]", "9 5 14 3.5 1 0 0 1 15 14"},
        {"[float(A), double(F), int(F), (A * 100).astype(\"uint8\"), F.astype(np.int16), A.astype(float) / B, bool(F), np.float32(A)]", "7 -2.5 -2 700 -2 3.5 1 7"},
        {"[2, .5, 5., 1e-4, 1E3, 0x1F, 0b1010, 010, true, False, PI, Sqrt(4), numpy.pi]", "2 0.5 5 0.0001 1000 31 10 10 1 0 3.14159 2 3.14159"},
        {"[\"a-b\", lsat.4, lsat.4@PERMANENT, M[2], M[\"high\"], low, im1b1, im8b3]", "-3 4 4 20 60 10 7 60"},
        {"M * B + M[1]", "30 50 130"},
        {"[M, A]", "10 20 60 7"},
        {"[np.nanmean(M, axis=0), np.max([A, B], axis=0), median(M, axis=0)]", "30 7 20"},
        {"[col(), row(), idxX, idxY, ncols(), nrows()]", "1 1 0 0 1 1"},
        {"t = A + B; u = t * t # squared\nu - t", "72"},
        {"t = A +\n B\nt = (t\n + 1);", "10"},
        {"pi = 3; max = 2; pi * max", "6"},
        {"eval(t = A + B, t * t)", "81"},
        {"[classify(F, [2, 7]), classify(B, [2, 7]), classify(A, [2, 7]), classify(N, [2, 7]), digitize(B, [2, 7]), classify(F, [-3, -1 / 2], [10, 20, 30]), classify(A, [2], [1, nodata])]", "1 2 3 - 1 20 -"},
        {"[reclass(A, {7: 1, [1, 2]: 5}), reclass(B, {7: 1, [1, 2]: 5}), reclass(F, {7: 1}), reclass(F, {7: 1}, F), reclass(N, {7: 1}, 0), reclass(A, {7: nodata}, 0)]", "1 5 - -2.5 - -"},
        {"[isin(A, [9, 7, 1]), isin(B, [9, 7, 1]), isin(N, [1]), ~isin(A, [7]), graph(B, 0, 0, 10, 1), interp(A, [0, 5], [0, 1]), interp(F, [0, 5], [3, 1]), interp(N, [0, 5], [0, 1])]", "1 0 - 0 0.2 1 3 -"},
        {"[A \xe2\x88\x92 B, N == nodata, A != NODATA, np.maximum(B, F, A), select([Z, A], [1, 2], default=3)]", "5 1 1 7 2"},
        /* gdal_calc */
        {"(B.astype(numpy.float32)-A.astype(numpy.float32))/(B.astype(numpy.float32)+A)", "-0.555556"},
        {"[A*(A>0), A*logical_and(A>5,A<150), ((A>0)&(B>2))*5, (A>9)|(B>1), 1*(A<=3)+2*((A>3)&(A<=9))]", "7 7 0 1 2"},
        {"[numpy.where((qa>>4)&1==1, 1, 0)]", "error"},
        {"[numpy.where(((qa>>4)&1)==1, -9999, A), numpy.bitwise_and(qa,16)>0, 10*numpy.log10(A), numpy.average([A,B],axis=0), numpy.isin(A,(7,8))]", "-9999 1 8.45098 4.5 1"},
        {"[numpy.where(A==7, numpy.nan, A), np.clip(A*1.0,0,1), np.absolute(F), A.astype('float64'), numpy.sum([A,B],axis=0)]", "- 1 2.5 7 9"},
        /* muparser */
        {"[A>5?A:0, (A>5&&B<3)?1:NODATA, isnodata(N)?0:N, avg(A,B), _pi, sqrt(A^2+B^2), (im1b1-im2b1)/(im1b1+im2b1)]", "7 1 0 4.5 3.14159 7.28011 0.555556"},
        /* r.mapcalc */
        {"ndvi = float(lsat.4 - \"a-b\") / (lsat.4 + \"a-b\")", "7"},
        {"[if(isnull(N), 0, N), if(A > 5 && not(B == 1), null(), A), if(A == 7 ||| N == 1, 1, 0), nmin(A, N), graph(A, 1,1, 5,3, 9,4)]", "0 - 1 7 3.5"},
        {"out = eval(t = A * 2, u = t + 1, u / B)", "7.5"},
        /* Unsigned bands don't wrap, and an offset is applied. */
        {"[dn.ndvi, ndvi, NDVI]", "-0.5 0.714286 0.714286"}};
    assert_none(cases, strcmp(got.status ? "error" : got.text, wanted) != 0);
}

/* The text from the caret's place to the end of the line above it. */
static const char *marked_text(const char *message)
{
    for (const char *above = message, *line; (line = strchr(above, '\n')); above = line + 1)
        if (line[1 + strspn(line + 1, " ")] == '^')
            return above + strspn(line + 1, " ");
    return NULL;
}

static void mistakes_show_the_place_and_the_fix(void)
{
    static text_pair cases[] = {
        {"qa & 8 == 0", "(qa & 8) == 0"}, {"A > 0 & B > 0", "(A > 0) & (B > 0)"}, {"A == 1 | B", "("},
        {"-A^2", "-(A^2)"},               {"A^B", "xor(A, B)"},                   {"1 < A < 2", "1 < A && A < 2"},
        {"A = 5", "=="},                  {"where(A = 5, 1, 0)", "=="},           {"0,5 * A", "0.5"},
        {"atan(A, B)", "atan2"},          {"ndvi(A, B)", "nd("},                  {"round(A, 2)", "np.round"},
        {"M[0]", "from 1"},               {"M[1, 0]", "neighbour"},               {"M[4]", "3"},
        {"M[\"top\"]", "top"},            {"sqr(A)", "sqrt"},                     {"nri + 1", "nir"},
        {"a + 1", "A"},                   {"E", "E"},                             {"dn.evi", "dn.blue"},
        {"(A + B", ")"},                  {"A + B)", ")"},                        {"A +", ""},
        {"A B", ""},                      {"2A", ""},                             {"A ? B", ":"},
        {"\"a-b", "\""},                  {"A $ B", "$"},                         {"1e999", ""},
        {"sqrt(A, B)", "sqrt"},           {"sqrt + 1", "sqrt"},                   {"max()", "max"},
        {"raw(A + 1)", "raw"},            {"[]", ""},                             {"[A, B] + 1", ""},
        {"A; B", ""},                     {"np.max(M, axis=1)", "axis"},          
        {"classify(A, [2, 1])", ""},      {"classify(A, [B])", "constant"},       {"classify(A, [1], [1])", "2"},
        {"reclass(A, {1: 2, 1: 3})", ""}, {"interp(A, [0, 1], [0])", ""},         {"bits(qa, 3, 1)", ""},
        {"t = t + 1; t", "t"},            {"A <> B", "!="},
        {"(dn.evi) * 2", "dn.blue"}};
    assert_none(cases, got.status != TA_ERR_FORMAT || !marked_text(got.text) || !strstr(got.text, wanted));
    static text_pair places[] = {{"A + nri * 2", "nri * 2\n"}, {"t = A\nt + sqr(B)\n", "sqr(B)\n"}, {"A + $", "$\n"}};
    assert_none(places, !marked_text(got.text) || strncmp(marked_text(got.text), wanted, strlen(wanted)) != 0);
    assert_int_equal(EVALUATE(" # nothing").status, TA_ERR_FORMAT);
}

static void likely_mistakes_get_a_warning(void)
{
    static text_pair cases[] = { /* "" is no warning */
        {"(A > 0) + (B > 0)", "or"}, {"(S - 1000) / 10000", "raw("}, {"S * 0.0001", "raw("}, {"S > 3000", "S"},
        {"dn.savi", "scale"},        {"unused = A; B", "unused"},    {"(raw(S) - 1000) / 10000", ""},
        {"(A - 1000) / 10000", ""},  {"S > 0.3", ""},                {"[evi, dn.ndvi, ndvi * 10000]", ""},
        {"(A > 0) * 2 + (B > 0)", ""}};
    assert_none(cases, got.status != TA_OK || (*wanted ? !strstr(warnings, wanted) : *warnings));
}

static void undefined_is_nodata_that_the_formula_did_not_ask_for(void)
{
    static text_pair cases[] = {
        {"A / Z", "1"},         {"sqrt(F) + 1", "1"},          {"[log(Z), A, nd(Z, Z)]", "2"}, {"N / Z", "0"},
        {"N + 1", "0"},         {"Z ? A / Z : nodata", "0"},   {"coalesce(A / Z, 1)", "0"},    {"reclass(A, {1: 2})", "0"},
        {"A ? A / Z : N", "1"}, {"coalesce(N, A) / Z", "1"},   {"A / Z > 0 ? 1 : 2", "1"},     {"Z ? A / Z : N", "0"}};
    assert_none(cases, got.status != TA_OK || got.counts.undefined != (uint64_t)(*wanted - '0'));
    assert_int_equal(EVALUATE("A / Z", .mask = "B > 2").counts.undefined, 0);
}

static void indices_follow_their_published_formulas(void)
{
    const double b = 0.03, g = 0.08, r = 0.05, re = 0.11, n = 0.3, s1 = 0.17, s2 = 0.09;
    const struct {
        const char *name;
        double value;
    } published[] = {
        {"NDVI", (n - r) / (n + r)},    {"EVI", 2.5 * (n - r) / (n + 6 * r - 7.5 * b + 1)},
        {"GNDVI", (n - g) / (n + g)},   {"EVI2", 2.5 * (n - r) / (n + 2.4 * r + 1)},
        {"NDRE", (n - re) / (n + re)},  {"SAVI", 1.5 * (n - r) / (n + r + 0.5)},
        {"NDWI", (g - n) / (g + n)},    {"MSAVI", (2 * n + 1 - sqrt((2 * n + 1) * (2 * n + 1) - 8 * (n - r))) / 2},
        {"MNDWI", (g - s1) / (g + s1)}, {"OSAVI", (n - r) / (n + r + 0.16)},
        {"NDMI", (n - s1) / (n + s1)},  {"BSI", (s1 + r - n - b) / (s1 + r + n + b)},
        {"NBR", (n - s2) / (n + s2)},   {"NDSI", (g - s1) / (g + s1)}, {"NDBI", (s1 - n) / (s1 + n)}};
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(published); i++) {
        char wanted[32] = "";
        APPEND(wanted, "%.6g", published[i].value);
        assert_string_equal(EVALUATE(published[i].name).text, wanted);
        assert_ptr_equal(ta_index_find(ta_index_at(i)->name), ta_index_at(i));
    }
    assert_null(ta_index_at(COUNT_OF(published)));
    assert_ptr_equal(ta_index_find("ndrei"), ta_index_find("NDRE"));
    assert_null(ta_index_find("ndv"));
}

static void definitions_masks_and_names(void)
{
    static const ta_expr_definition defined[] = {{"SAVI.L", "1"},   {"dn.clear", "red > 2000"},
                                                 {"B04", "red"},    {"loop", "1 + again"},
                                                 {"again", "loop"}, {"broken", "(("}};
    const ta_expr_options options = {.definitions = defined, .definition_count = COUNT_OF(defined)};
    assert_string_equal(evaluate("[savi, evi, dn.clear, B04, raw(B04)]", options).text,
                        "0.37037 0.454545 1 0.05 1500");
    assert_int_equal(evaluate("loop", options).status, TA_ERR_FORMAT);
    assert_non_null(strstr(evaluate("broken", options).text, "broken"));
    assert_string_equal(EVALUATE("[A, isnull(N)]", .mask = "B > 1").text, "7 1");
    assert_string_equal(EVALUATE("[A, isnull(N)]", .mask = "Z").text, "- -");
    assert_string_equal(EVALUATE("[A, 1]", .mask = "N").text, "- -");
    assert_string_equal(EVALUATE("t = A; [ndvi, t, celsius = A - 273.15]").names, "ndvi t celsius");
    assert_string_equal(EVALUATE("twice = A * 2").names, "twice");
    assert_string_equal(EVALUATE("M * 2").names, "low middle high");
}

/* `before` and `after`, `times` each, round `middle`. */
static outcome evaluate_repeated(const char *before, int times, const char *middle, const char *after)
{
    char *text = calloc((size_t)times + 1, strlen(before) + strlen(middle) + strlen(after)), *end = text;
    for (int i = 0; i <= 2 * times; i++)
        end = stpcpy(end, i < times ? before : i == times ? middle : after);
    const outcome got = EVALUATE(text);
    free(text);
    return got;
}

static void limits_hold_what_they_state_and_refuse_more(void)
{
    static text_pair nestings[] = {{"(", ")"}, {"abs(", ")"}, {"+", ""}, {"Z?1:", ""}, {"where(Z,1,", ")"}};
    for (int i = 0; i < COUNT_OF(nestings); i++) {
        const char *open = nestings[i][0], *close = nestings[i][1];
        assert_string_equal(evaluate_repeated(open, TA_MAX_EXPR_NESTING - 1, "A", close).text, "7");
        assert_int_equal(evaluate_repeated(open, TA_MAX_EXPR_NESTING + 1, "A", close).status, TA_ERR_LIMIT);
    }
    static const char *const chains[] = {"F**", "not ", "~", "[", "{1:"};
    for (int i = 0; i < COUNT_OF(chains); i++)
        assert_int_not_equal(evaluate_repeated(chains[i], 30000, "A", "").status, TA_OK);
    assert_string_equal(evaluate_repeated("", TA_MAX_EXPR_LENGTH / 2 - 1, " A", "+B").text, "131077");
    assert_int_equal(evaluate_repeated("", TA_MAX_EXPR_LENGTH / 2, "A", "+B").status, TA_ERR_LIMIT);
    assert_string_equal(evaluate_repeated("", TA_MAX_EXPR_STEPS - 1, "t=A", ";t=t+1").text, "4102");
    assert_int_equal(evaluate_repeated("", TA_MAX_EXPR_STEPS, "t=A", ";t=t+1").status, TA_ERR_LIMIT);
    /* Written out, this would have 2^1000 terms. */
    assert_string_equal(evaluate_repeated("", 1000, "t=A", ";t=(t+t)/2").text, "7");
}

static ta_status compile_and_run(void *formula, ta_error *err)
{
    ta_expr *expr;
    ta_tile *result = NULL;
    ta_status status =
        ta_expr_compile(formula, inputs, INPUTS, TA_OPTIONS(ta_expr_options, .mask = "A"), &expr, err);
    if (status == TA_OK)
        status = ta_expr_run(expr, tiles, ta_cell_type_of(TA_INT16), NULL, &result, err);
    ta_tile_release(result);
    ta_expr_release(expr);
    return status;
}

static void any_allocation_may_fail(void)
{
    fail_each_allocation(compile_and_run,
                         "t = median(A, B, F); [evi, M * t, c = reclass(A, {[1, 7]: 2}), col()]");
}

static void a_formula_knows_the_definitions_it_read(void)
{
    const ta_expr_definition definitions[] = {
        {"inner", "2"}, {"idle", "("}, {"outer", "inner + 1"}, {"keep", "A > 0"}};
    ta_expr *expr;
    assert_ok(ta_expr_compile(
        "A * outer", inputs, 1,
        TA_OPTIONS(ta_expr_options, .definitions = definitions, .definition_count = 4, .mask = "keep"), &expr,
        &err));
    for (int i = -1; i <= 4; i++)
        assert_int_equal(ta_expr_uses_definition(expr, i), i == 0 || i == 2 || i == 3);
    assert_false(ta_expr_uses_definition(NULL, 0));
    ta_expr_release(expr);
}

static void a_formula_knows_how_it_may_be_split(void)
{
    static const struct {
        const char *text;
        int reach;
        bool is_bandwise, uses_coordinates;
    } cases[] = {{"A + M", 0, true, false},
                 {"A[1] + M", 0, true, false},
                 {"M - M[1]", 0, false, false},
                 {"M[2..3]", 0, false, false},
                 {"[A, -A]", 0, false, false},
                 {"mean(M, axis=0)", 0, false, false},
                 {"focal_sum(focal_max(M, 2), 3)", 5, true, false},
                 {"M - global_mean(M)", -1, true, false},
                 {"A + col() / ncols()", -1, true, false},
                 {"A * ewres()", -1, true, true},
                 {"y()", -1, true, true}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ta_expr *expr;
        assert_ok(
            ta_expr_compile(cases[i].text, (ta_expr_input[]){inputs[0], inputs[7]}, 2, NULL, &expr, &err));
        assert_int_equal(ta_expr_reach(expr), cases[i].reach);
        assert_int_equal(ta_expr_is_bandwise(expr), cases[i].is_bandwise);
        assert_int_equal(ta_expr_uses_coordinates(expr), cases[i].uses_coordinates);
        ta_expr_release(expr);
    }
}

static void wrong_calls_are_refused(void)
{
    ta_expr *expr;
    ta_tile *result, *wide = TILE_ROW("uint16", 1, 2);
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT32);
    assert_fails(ta_expr_compile(NULL, inputs, 1, NULL, &expr, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_expr_compile("A", (ta_expr_input[]){inputs[0], inputs[0]}, 2, NULL, &expr, &err),
                 TA_ERR_ARGUMENT, "A");
    assert_ok(ta_expr_compile("A + M[3]", (ta_expr_input[]){inputs[0], inputs[1], inputs[7]}, 3, NULL, &expr,
                              &err));
    assert_true(ta_expr_uses_input(expr, 0) && !ta_expr_uses_input(expr, 1) && !ta_expr_uses_input(expr, 3));
    assert_fails(ta_expr_run(expr, (ta_tile *[]){NULL, NULL, tiles[7]}, type, NULL, &result, &err),
                 TA_ERR_ARGUMENT, "A");
    assert_fails(ta_expr_run(expr, (ta_tile *[]){wide, NULL, tiles[7]}, type, NULL, &result, &err),
                 TA_ERR_MISMATCH, "");
    assert_fails(ta_expr_run(expr, (ta_tile *[]){tiles[0], NULL, tiles[1]}, type, NULL, &result, &err),
                 TA_ERR_MISMATCH, "M");
    ta_tile_release(wide);
    ta_expr_release(expr);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(formulas_give_the_documented_values),
                                       plain_test(mistakes_show_the_place_and_the_fix),
                                       plain_test(likely_mistakes_get_a_warning),
                                       plain_test(undefined_is_nodata_that_the_formula_did_not_ask_for),
                                       plain_test(indices_follow_their_published_formulas),
                                       plain_test(definitions_masks_and_names),
                                       plain_test(limits_hold_what_they_state_and_refuse_more),
                                       plain_test(any_allocation_may_fail),
                                       plain_test(a_formula_knows_the_definitions_it_read),
                                       plain_test(a_formula_knows_how_it_may_be_split),
                                       plain_test(wrong_calls_are_refused)};
    return cmocka_run_group_tests(tests, make_inputs, release_inputs);
}
