#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "support/tiles.h"

static void failures_carry_a_message(void)
{
    assert_fails(ta_fail(&err, TA_ERR_CALLBACK, "band %d of %s", 3, "a%sb"), TA_ERR_CALLBACK,
                 "band 3 of a%sb");
    assert_int_equal(ta_fail(NULL, TA_ERR_IO, "nobody listens"), TA_ERR_IO);

    ta_error err;
    ta_fail(&err, TA_ERR_IO, "inner");
    ta_fail(&err, TA_ERR_FORMAT, "outer: %s", err.message);
    assert_string_equal(err.message, "outer: inner");
    ta_fail(&err, TA_ERR_IO, "%5000d", 1);
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
}

static void statuses_have_distinct_names(void)
{
    for (int a = TA_OK; a <= TA_ERR_CANCELLED; a++)
        for (int b = a + 1; b <= TA_ERR_CANCELLED + 1; b++)
            assert_string_not_equal(ta_status_name((ta_status)a), ta_status_name((ta_status)b));
    assert_string_equal(ta_version(), TA_VERSION);
}

static void the_environment_only_lowers_the_cpu_path(void)
{
    unsetenv("TILEALG_CPU");
    const ta_cpu best = ta_cpu_path();
    static const char *const settings[] = {"baseline", "avx512", "", "fastest"};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        setenv("TILEALG_CPU", settings[i], 1);
        assert_int_equal(ta_cpu_path(), i == 0 ? TA_CPU_BASELINE : best);
    }
    unsetenv("TILEALG_CPU");
}

static void options_of_other_versions_are_read_by_their_size(void)
{
    struct {
        ta_flow_options known;
        int64_t later;
    } newer = {{.size = sizeof newer, .threads = 3, .memory = 12345678}, 0};
    ta_flow *flow;
    assert_ok(ta_flow_new(&newer.known, &flow, &err));
    assert_int_equal(ta_flow_memory(flow), 12345678);
    ta_flow_free(flow);

    newer.later = 1;
    assert_fails(ta_flow_new(&newer.known, &flow, &err), TA_ERR_UNSUPPORTED, "ta_flow_options");
    newer.known.size = 0;
    assert_fails(ta_flow_new(&newer.known, &flow, &err), TA_ERR_ARGUMENT, "sizeof(ta_flow_options)");

    newer.known.size = offsetof(ta_flow_options, memory);
    assert_ok(ta_flow_new(&newer.known, &flow, &err));
    assert_int_equal(ta_flow_threads(flow), 3);
    assert_int_not_equal(ta_flow_memory(flow), 12345678);
    ta_flow_free(flow);
}

static void sizes_have_one_spelling_but_for_bare_numbers(void)
{
    const struct {
        const char *text;
        size_t of_bytes, of_mebibytes; /* as the bare unit; 0 if refused */
    } cases[] = {{"256M", 256 << 20, 256 << 20},
                 {"1.5 GiB", 3U << 29, 3U << 29},
                 {"2kb", 2048, 2048},
                 {"2048b", 2048, 2048},
                 {"2048", 2048, 1U << 31},
                 {"64", 0, 64 << 20},
                 {"", 0, 0},
                 {"0", 0, 0},
                 {"-1G", 0, 0},
                 {"M", 0, 0},
                 {"4Gi", 0, 0},
                 {"nan", 0, 0},
                 {"1e30", 0, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        size_t bytes;
        assert_int_equal(ta_parse_size(cases[i].text, 1, &bytes), cases[i].of_bytes != 0);
        assert_int_equal(bytes, cases[i].of_bytes);
        assert_int_equal(ta_parse_size(cases[i].text, 1 << 20, &bytes), cases[i].of_mebibytes != 0);
        assert_int_equal(bytes, cases[i].of_mebibytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(sizes_have_one_spelling_but_for_bare_numbers),
        plain_test(failures_carry_a_message),
        plain_test(statuses_have_distinct_names),
        plain_test(the_environment_only_lowers_the_cpu_path),
        plain_test(options_of_other_versions_are_read_by_their_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
