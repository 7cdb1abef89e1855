/* URLs as text. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/net.h"
#include "support/support.h"

static void urls_are_told_from_paths(void)
{
    const char *const urls[] = {"http://h/a",  "HTTPS://h",           "s3://b/k",       "gs://b/k",
                                "az://c/k",    "/vsicurl/http://h/",  "/vsis3/b/k",     "/vsigs/b/k",
                                "/vsiaz/c/k",  "ftp://h/a",           "/vsicurl?url=x", "/vsicurl/h",
                                "file:///etc", "/vsis3_streaming/b/k"};
    const char *const paths[] = {"",           "a.tif", "http.tif:2", "s3:/a",
                                 "./http://h", "C://a", "/vsis3",     "a?b#c@d"};
    for (size_t i = 0; i < TA_COUNT_OF(urls); i++)
        assert_true(ta_is_url(urls[i]));
    for (size_t i = 0; i < TA_COUNT_OF(paths); i++) {
        assert_false(ta_is_url(paths[i]));
        assert_string_equal(ta_url_shown(paths[i]).text, paths[i]);
        assert_string_equal(ta_url_path(paths[i]).text, paths[i]);
    }
    assert_string_equal(ta_url_in("--stac=https://h/?a=b"), "https://h/?a=b");
    assert_null(ta_url_in("red=a.tif:1"));
}

static void what_is_shown_has_no_secret(void)
{
    const char *const cases[][3] = {
        {"https://u:p@h:8/a%20b.tif?sig=s#f", "https://h:8/a%20b.tif", "/a b.tif"},
        {"https://u:p@ss@h/a@b", "https://h/a@b", "/a@b"},
        {"https://u:p/s?s@h/a", "https://h/a", "/a"},
        {"https://h:8/a@b?c@d", "https://h:8/a@b", "/a@b"},
        {"http://[::1]:8/a@b", "http://[::1]:8/a@b", "/a@b"},
        {"https://h?sig=s/2020-01-01", "https://h", ""},
        {"/vsicurl/https://u:p@h/a%zz?s", "/vsicurl/https://h/a%zz", "/a%zz"},
        {"/vsicurl?url=https%3A%2F%2Fh%3Fs", "/vsicurl", "/vsicurl"},
        {"s3://key:se/cret@b/a%20b", "s3://b/a%20b", "/a%20b"},
        {"http://h/\033[2J%00", "http://h/_[2J%00", "/_[2J_"},
    };
    for (size_t i = 0; i < TA_COUNT_OF(cases); i++) {
        assert_string_equal(ta_url_shown(cases[i][0]).text, cases[i][1]);
        assert_string_equal(ta_url_path(cases[i][0]).text, cases[i][2]);
    }
}

static void links_resolve_as_in_rfc_3986(void)
{
    const char *const rfc = "http://a/b/c/d;p?q";
    const char *const cases[][3] = {
        {rfc, "g", "http://a/b/c/g"},
        {rfc, "./g/", "http://a/b/c/g/"},
        {rfc, "/g", "http://a/g"},
        {rfc, "//g", "http://g"},
        {rfc, "?y", "http://a/b/c/d;p?y"},
        {rfc, "#s", "http://a/b/c/d;p?q#s"},
        {rfc, "", rfc},
        {rfc, ".", "http://a/b/c/"},
        {rfc, "..", "http://a/b/"},
        {rfc, "../../../g", "http://a/g"},
        {rfc, "..g", "http://a/b/c/..g"},
        {rfc, "g?y/../x", "http://a/b/c/g?y/../x"},
        {rfc, "s3://b/../k", "s3://b/../k"},
        {"https://h", "a", "https://h/a"},
        {"/vsicurl/https://h/a/b", "../c", "/vsicurl/https://h/c"},
        {"s3://b/a/item.json", "../../../c.tif", "s3://b/c.tif"},
        {"/vsis3/b/a.json", "../../etc/a", "/vsis3/b/etc/a"},
        {"/vsis3/b/a.json", "/etc/a", "/vsis3/b/etc/a"},
        {"dir/item.json", "../a.tif", "dir/../a.tif"},
        {"dir/item.json", "/a.tif", "/a.tif"},
        {"item.json", "a.tif", "a.tif"},
        {"dir/item.json", "https://h/a", "https://h/a"},
    };
    char *resolved;
    for (size_t i = 0; i < TA_COUNT_OF(cases); i++) {
        assert_ok(ta_url_resolve(cases[i][0], cases[i][1], &resolved, &err));
        assert_string_equal(resolved, cases[i][2]);
        free(resolved);
    }
    assert_fails(ta_url_resolve(rfc, "file:///etc/a", &resolved, &err), TA_ERR_UNSUPPORTED,
                 "remote document");
    assert_fails(ta_url_resolve(rfc, "FILE:a", &resolved, &err), TA_ERR_UNSUPPORTED, "remote document");
}

static void other_schemes_and_a_missing_part_are_named(void)
{
    ta_net *net;
    ta_input *input;
    assert_ok(ta_net_new(&net, &err));
    assert_fails(ta_remote_open(net, "unknown://u:p@h/a?s", (ta_cancel){0}, &input, &err), TA_ERR_UNSUPPORTED,
                 TA_HAS_NETWORK ? "unknown://h/a: a URL must start with" : "without network support");
    assert_int_equal(ta_net_count(net).requests, 0);
    ta_net_free(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(urls_are_told_from_paths),
        plain_test(what_is_shown_has_no_secret),
        plain_test(links_resolve_as_in_rfc_3986),
        plain_test(other_schemes_and_a_missing_part_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
