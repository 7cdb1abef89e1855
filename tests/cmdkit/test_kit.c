/* Reading calls, and text for people. */
#include <string.h>

#include "sample.h"
#include "support/support.h"

static kit_job job;

/* Starts a new job from words with spaces between. */
static bool parse(const char *line)
{
    kit_free(&job);
    job = (kit_job){&program, .command = &command};
    char *rest = kit_format(&job, "%s", line), *words[16];
    int count = 0;
    while (rest)
        words[count++] = strsep(&rest, " ");
    return kit_parse(&job, count, words);
}

static void assert_wrong(const char *words)
{
    assert_int_equal(job.status, TA_ERR_ARGUMENT);
    if (!strstr(job.failure, words))
        fail_msg("\"%s\" lacks \"%s\"", job.failure, words);
}

static void options_and_operands_mix(void)
{
    assert_true(parse("-A+1 -v -3 x --color=GREEN -s -- --switch"));
    assert_int_equal(job.operand_count, 3);
    assert_string_equal(job.operands[0], "-A+1");
    assert_string_equal(job.operands[2], "--switch");
    assert_int_equal(kit_integer(&job, &options[VALUE], -5, 5, 0), -3);
    assert_int_equal(kit_choice(&job, &options[COLOR], -1), 1);
    assert_true(kit_given(&job, &options[SWITCH]) && !kit_given(&job, &options[NAMED]));
}

static void wrong_calls_name_the_fix(void)
{
    static const char *const cases[][2] = {{"--colour red", "did you mean --color?"},
                                           {"x -amount 1", "did you mean --value?"},
                                           {"--value", "needs a value"},
                                           {"--value --switch", "needs a value"},
                                           {"--switch=1", "takes no value"},
                                           {"-v 1 --value 2", "given twice"}};
    for (int i = 0; i < KIT_COUNT_OF(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_wrong(cases[i][1]);
    }
}

static void numbers_are_read_whole_or_refused(void)
{
    double numbers[2];
    parse("-v 1e-4,-0.1");
    assert_int_equal(kit_numbers(&job, &options[VALUE], 1, 2, numbers), 2);
    assert_true(numbers[0] == 1e-4 && numbers[1] == -0.1);
    static const char *const wrong[] = {"-v 1,2,3", "-v 1,", "-v 1x", "-v nan", "-v 1e999", "-v 1;2"};
    for (int i = 0; i < KIT_COUNT_OF(wrong); i++) {
        parse(wrong[i]);
        assert_int_equal(kit_numbers(&job, &options[VALUE], 1, 2, numbers), 0);
        assert_wrong(wrong[i] + 3);
    }
    static const struct {
        const char *call;
        size_t bytes;
    } sizes[] = {{"-v 256M", 256 << 20}, {"-v 1.5GiB", 3 << 29}, {"-v 64kb", 65536}, {"-v 4096", 4096},
                 {"-v 256", 0},          {"-v -1G", 0},          {"-v 1Mbit", 0},    {"-v 1e30T", 0}};
    for (int i = 0; i < KIT_COUNT_OF(sizes); i++) {
        parse(sizes[i].call);
        assert_int_equal(kit_bytes(&job, &options[VALUE]), sizes[i].bytes);
        assert_int_equal(kit_ok(&job), sizes[i].bytes != 0);
    }
}

static void a_value_for_one_name_outranks_that_for_all(void)
{
    const char *const names[] = {"nir", NULL, "red"};
    parse("--named nir=1 --named 2");
    assert_true(kit_check_names(&job, &options[NAMED], names, 3, "input"));
    assert_string_equal(kit_value_for(&job, &options[NAMED], "nir"), "1");
    assert_string_equal(kit_value_for(&job, &options[NAMED], "ni"), "2");
    parse("--named nri=1");
    kit_check_names(&job, &options[NAMED], names, 3, "input");
    assert_wrong("did you mean nir?");
    parse("--named 1 --named 2");
    kit_check_names(&job, &options[NAMED], names, 3, "input");
    assert_wrong("twice");
}

static void a_call_is_recorded_in_one_form(void)
{
    parse("--named=$x it's -v 1 -s a.tif");
    assert_string_equal(kit_recorded_call(&job), "sample do 'it'\\''s' a.tif --switch --named '$x'");
}

static void text_stays_text(void)
{
    parse("");
    assert_string_equal(kit_printable(&job, "é\033[\xff\n"), "é\xef\xbf\xbd[\xef\xbf\xbd\n");
    assert_string_equal(kit_utf8(&job, "\xc0\x80\033"), "\xef\xbf\xbd\xef\xbf\xbd\033");
    assert_string_equal(kit_count_text(&job, 1005004), "1,005,004");
    assert_string_equal(kit_number_text(&job, 0.1), "0.1");
    assert_string_equal(kit_number_text(&job, 0.1 + 0.2), "0.30000000000000004");
    assert_string_equal(kit_bytes_text(&job, 3 << 29), "1.5 GiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(options_and_operands_mix),          plain_test(wrong_calls_name_the_fix),
        plain_test(numbers_are_read_whole_or_refused), plain_test(a_value_for_one_name_outranks_that_for_all),
        plain_test(a_call_is_recorded_in_one_form),    plain_test(text_stays_text),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    kit_free(&job);
    return failures;
}
