/* Local STAC documents as lists of scenes. tests/cli/test_stac.py has servers, and the providers' real items.
 */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "catalog/stac_reader.h"
#include "support/files.h"

/* JSON is written here with ' for ". */
__attribute__((format(printf, 2, 3))) static void save_json(const char *path, const char *format, ...)
{
    char text[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *c = text; (c = strchr(c, '\''));)
        *c = '"';
    save_text(path, text);
}

#define ITEM(id, place, properties, assets) \
    "{'type':'Feature','id':'" id "'," place "'properties':{" properties "},'assets':{" assets "}}"
#define JUNE "'datetime':'2024-06-01T10:30:00Z'"
#define FILE_A "'a':{'href':'a.tif'}"
#define AT(id, box, time, more) ITEM(id, "'bbox':[" box "],", "'datetime':'" time "'" more, FILE_A)
#define PLAIN(id) ITEM(id, "", JUNE, FILE_A)

static ta_flow *flow;

static ta_scene_list *list_of(const char *path, const ta_stac_options *options)
{
    ta_flow_free(flow);
    assert_int_equal(ta_flow_new(NULL, &flow, NULL), TA_OK);
    ta_scene_list *list = ta_scene_list_new(flow);
    ta_scene_list_add_stac(list, path, options);
    return list;
}

static ta_scene_list *list_with(const char *json, const ta_stac_options *options)
{
    save_json("items.json", "%s", json);
    return list_of("items.json", options);
}

static void assert_sound(void)
{
    ta_error err = {0};
    if (ta_flow_check(flow, &err) != TA_OK)
        fail_msg("%s", err.message);
}

static void assert_refused(ta_status status, const char *words)
{
    ta_error err = {0};
    const ta_status got = ta_flow_check(flow, &err);
    if (got != status || !strstr(err.message, words))
        fail_msg("status %d, \"%s\", in place of \"%s\"", got, err.message, words);
}

static void assert_ids(const ta_scene_list *list, const char *wanted)
{
    char ids[200] = "";
    assert_sound();
    for (int i = 0; i < ta_scene_list_count(list); i++)
        snprintf(ids + strlen(ids), sizeof ids - strlen(ids), "%s%s", i ? " " : "",
                 ta_scene_list_entry(list, i)->id);
    assert_string_equal(ids, wanted);
}

/* Of the first scene, through a definition if need be. */
static const ta_asset *asset_named(const ta_scene_list *list, const char *name)
{
    assert_sound();
    const ta_expr_definition *definition;
    for (int i = 0; (definition = ta_scene_list_definition(list, 0, i)); i++)
        if (strcmp(definition->name, name) == 0)
            return asset_named(list, definition->formula);
    const ta_asset *asset;
    for (int i = 0; (asset = ta_scene_list_asset(list, 0, i)) && strcmp(asset->name, name) != 0; i++)
        continue;
    return asset;
}

static void assert_asset(const ta_scene_list *list, const char *name, const char *source, double scale,
                         double offset)
{
    const ta_asset *asset = asset_named(list, name);
    assert_non_null(asset);
    assert_string_equal(asset->source, source);
    assert_true(asset->rescaling.has_scale == (scale != 0) && asset->rescaling.has_offset == (scale != 0));
    assert_true(asset->rescaling.scale == scale && asset->rescaling.offset == offset);
}

static void every_shape_of_file(void)
{
    assert_ids(list_with(PLAIN("a"), NULL), "a");
    assert_ids(list_with("\xef\xbb\xbf [" PLAIN("a") " , " PLAIN("b") "]\n", NULL), "b a");
    assert_ids(list_with(PLAIN("a") "\n" PLAIN("b") "\n", NULL), "b a");
    assert_ids(
        list_with("{'n':1,'features':[" PLAIN("a") "," PLAIN("a") "],'type':'FeatureCollection','m':2}",
                  NULL),
        "a");
}

static void values_may_lie_across_any_buffer(void)
{
    for (int padding = 16384 - 200; padding < 16384; padding++) {
        FILE *file = fopen("padded.json", "w");
        fprintf(file,
                "%*s{\"n\":1234,\"type\":\"Feature\",\"id\":\"NaN\\\"\xc3\xa9NaN\",\"assets\":{\"a\":{"
                "\"href\":\"a.tif\","
                "\"nodata\":NaN}},\"properties\":{\"datetime\":\"2024-06-01\",\"a\":false}}",
                padding, "");
        fclose(file);
        const ta_scene_list *list = list_of("padded.json", NULL);
        assert_ids(list, "NaN\"\xc3\xa9NaN");
        assert_string_equal(asset_named(list, "a")->nodata, "nan");
    }
}

static void bad_documents_name_their_fault(void)
{
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {"<html>", "starts with neither"},
        {"[" PLAIN("a"), "ends too soon"},
        {"[" PLAIN("a") "] x", "more follows"},
        {"{'a':tru}", "invalid token"},
        {"{'name':'x'}", "not a STAC item"},
        {"[{'type':'Feature','properties':{}}]", "entry 1 is not a STAC item"},
        {ITEM("a", "", "'datetime':null", FILE_A), "neither a datetime"},
        {ITEM("a", "", "'datetime':'2024-02-30T00:00:00Z'", FILE_A), "the item a: its datetime"},
        {ITEM("a", "", JUNE, "'a':{'href':'a.tif','raster:scale':'big'}"),
         "asset a: its scale is not a number"},
        {ITEM("a", "", JUNE, "'a':{'type':'image/tiff'}"), "no href"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        list_with(cases[i][0], NULL);
        assert_refused(TA_ERR_FORMAT, cases[i][1]);
    }
    list_of("missing.json", NULL);
    assert_refused(TA_ERR_IO, "missing.json");
    list_of("http://127.0.0.1:1/v1?key=secret", NULL);
    assert_refused(TA_ERR_UNSUPPORTED, "http://127.0.0.1:1/v1: ");
    list_with(ITEM("a", "", JUNE, "'a':{'href':'a.xml'}"), NULL);
    assert_refused(TA_ERR_MISMATCH, "items with no raster: 1");
}

static void times_are_in_utc(void)
{
    const ta_scene_entry *entry =
        ta_scene_list_entry(list_with(AT("a", "0,0,1,1", "2024-03-01t01:02:03.250999+02:30", ""), NULL), 0);
    assert_string_equal(ta_date_text(entry->date).text, "2024-02-29");
    assert_true(entry->time == 22 * 3600 + 32 * 60 + 3.25);
    const char *span =
        ITEM("a", "",
             "'datetime':null,'start_datetime':'1950-01-01T00:00:00Z','end_datetime':'1950-12-31T23:59:59Z'",
             FILE_A);
    assert_string_equal(ta_date_text(ta_scene_list_entry(list_with(span, NULL), 0)->date).text, "1950-01-01");
}

static void dates_and_areas_choose(void)
{
    save_json("all.json", "[%s,%s,%s,%s,%s]", AT("west", "170,0,171,1", "2024-06-01T00:00:00Z", ""),
              AT("across", "179.5,0,9,-179.5,1,9", "2024-06-02T23:59:59.9999Z", ""),
              AT("naive", "-179.5,0,179.5,1", "2024-06-04T00:00:00Z", ""),
              AT("east", "-171,0,-170,1", "2024-06-05T00:00:00Z", ""),
              ITEM("drawn", "'geometry':{'coordinates':[[[5,50],[6,50],[6,51]]]},", "'datetime':'2024-06-07'",
                   FILE_A));
    assert_ids(list_of("all.json", TA_OPTIONS(ta_stac_options, .first = {2024, 6, 1}, .last = {2024, 6, 2})),
               "west across");
    assert_ids(list_of("all.json", TA_OPTIONS(ta_stac_options, .bounds = {179.8, 0, 190, 1})),
               "across naive east");
    assert_ids(list_of("all.json", TA_OPTIONS(ta_stac_options, .bounds = {170.5, 0, -179.9, 1})),
               "west across naive");
    assert_ids(list_of("all.json", TA_OPTIONS(ta_stac_options, .bounds = {-180, -90, 180, 90})),
               "west across naive east drawn");
    list_of("all.json", TA_OPTIONS(ta_stac_options, .bounds = {7, 50, 8, 51}, .first = {2024, 6, 2}));
    assert_refused(TA_ERR_MISMATCH, "items outside the dates: 1; items outside the area: 4");
    list_of("all.json", TA_OPTIONS(ta_stac_options, .bounds = {650000, 5600000, 660000, 5610000}));
    assert_refused(TA_ERR_ARGUMENT, "--bounds-crs");

    const struct {
        int epsg;
        ta_bounds bounds;
        const char *ids;
    } projected[] = {{32631, {650000, 5600000, 660000, 5610000}, "drawn"},
                     {32660, {820000, 1000, 850000, 9000}, "across naive"}};
    for (int i = 0; i < 2; i++) {
        ta_scene_list *list = list_of("all.json", NULL);
        list = ta_scene_list_new(flow);
        ta_scene_list_add_stac(list, "all.json",
                               TA_OPTIONS(ta_stac_options, .bounds = projected[i].bounds,
                                          .bounds_crs = ta_crs_from_epsg(flow, projected[i].epsg)));
        assert_ids(list, projected[i].ids);
    }
}

static void a_pass_outlasts_midnight_and_has_the_newest_first(void)
{
    save_json("pass.json", "[%s,%s,%s,%s]",
              AT("new", "150,-30,151,-29", "2024-06-01T23:59:58Z",
                 ",'platform':'Sat_1','created':'2025-01-01T00:00:00Z'"),
              AT("old", "150,-30,151,-29", "2024-06-01T23:59:58Z",
                 ",'platform':'sat-1','created':'2024-06-02T00:00:00Z'"),
              AT("south", "149,-31,150,-30", "2024-06-02T00:00:09Z", ",'platform':'SAT-1'"),
              AT("other", "150,-30,151,-29", "2024-06-02T00:10:00Z", ",'platform':'sat-2'"));
    const ta_scene_list *list = list_of("pass.json", NULL);
    assert_ids(list, "new old south other");
    for (int i = 0; i < 4; i++)
        assert_string_equal(ta_scene_list_entry(list, i)->pass,
                            i < 3 ? "sat-1/2024-06-02" : "sat-2/2024-06-02");

    list = list_with("[" AT("a", "0,0,1,1", "2024-06-01T09:00:00Z",
                            "") "," AT("b", "0,0,1,1", "2024-06-01T10:00:00Z", "") "]",
                     NULL);
    assert_string_not_equal(ta_scene_list_entry(list, 0)->pass, ta_scene_list_entry(list, 1)->pass);
}

static void other_collections_go_by_key_and_common_name(void)
{
    const ta_scene_list *list = list_with(
        ITEM("a", "",
             JUNE
             ",'eo:cloud_cover':7,'view:sun_elevation':40.5,'x:year':'2022','x:name':'7a','raster:offset':5",
             "'visual':{'href':'v.tif','bands':[{'eo:common_name':'red'},{'eo:common_name':'green'}]},"
             "'b-1.TIF':{'href':'1.tif','eo:bands':[{'name':'B1','common_name':'red'}],'raster:bands':[{'"
             "scale':2,'offset':0,'nodata':'nan'}]},"
             "'ms':{'href':'m.tif','raster:scale':3,'bands':[{'eo:common_name':'nir08'},{'eo:common_name':'"
             "swir16','raster:scale':4}]},"
             "'e1':{'href':'e1.tif','eo:bands':[{'common_name':'rededge'}]},'e2':{'href':'e2.tif','eo:bands':"
             "[{'common_name':'rededge'}]},"
             "'cloud':{'href':'c','type':'image/tiff'},'thumbnail':{'href':'t.tif'}"),
        NULL);
    assert_asset(list, "b_1", "1.tif", 2, 0);
    assert_asset(list, "red", "1.tif", 2, 0);
    assert_asset(list, "B1", "1.tif", 2, 0);
    assert_asset(list, "green", "v.tif:2", 1, 5);
    assert_asset(list, "nir", "m.tif:1", 3, 5);
    assert_asset(list, "swir1", "m.tif:2", 4, 5);
    assert_asset(list, "ms_2", "m.tif:2", 4, 5);
    assert_asset(list, "cloud_asset", "c", 1, 5);
    assert_true(!asset_named(list, "rededge") && !asset_named(list, "thumbnail") && !asset_named(list, "ms"));
    const ta_scene_number wanted[] = {
        {"cloud", 7}, {"eo_cloud_cover", 7}, {"view_sun_elevation", 40.5}, {"x_year", 2022}};
    for (int i = 0; i < 4; i++) {
        assert_string_equal(ta_scene_list_number(list, 0, i)->name, wanted[i].name);
        assert_true(ta_scene_list_number(list, 0, i)->value == wanted[i].value);
    }
    assert_null(ta_scene_list_number(list, 0, 4));
    assert_asset(list_with(PLAIN("a"), NULL), "a", "a.tif", 0, 0);
}

static void presets_know_the_betas_and_landsats_halves(void)
{
    const ta_scene_list *list = list_with(
        "[" ITEM("LE07_L2SP_1_SR", "", JUNE,
                 "'SR_B3.TIF':{'href':'3.TIF'},'LE07_SR_B4.TIF':{'href':'4.TIF'},'QA_PIXEL.TIF':{'href':'q."
                 "TIF'}") "," ITEM("LE07_L2SP_1_ST", "", JUNE,
                                   "'ST_B6.TIF':{'href':'6.TIF'},'QA_PIXEL.TIF':{'href':'q.TIF'}") "]",
        NULL);
    assert_ids(list, "LE07_L2SP_1_SR");
    assert_asset(list, "red", "3.TIF", 2.75e-5, -0.2);
    assert_asset(list, "nir", "4.TIF", 2.75e-5, -0.2);
    assert_asset(list, "lwir", "6.TIF", 0.00341802, 149);
    assert_true(asset_named(list, "qa")->quality);
    assert_asset(list_with(ITEM("LC08_L1TP_1", "", JUNE, "'red':{'href':'r.tif'}"), NULL), "red", "r.tif", 0,
                 0);
    const ta_scene_options hls = {sizeof hls, .sensor = "hls-s30"};
    assert_asset(list_with(ITEM("a", "", JUNE, "'B8A':{'href':'n.tif'}"),
                           TA_OPTIONS(ta_stac_options, .presets = &hls)),
                 "nir", "n.tif", 1e-4, 0);
}

static void each_asset_has_its_grid(void)
{
    const ta_scene_list *list = list_with(
        ITEM(
            "a", "", JUNE ",'proj:epsg':32631,'proj:shape':[4,6],'proj:transform':[10,0,500,0,-10,900,0,0,1]",
            FILE_A
            ",'b':{'href':'b.tif','proj:code':'EPSG:32632','proj:shape':[2,3],'proj:bbox':[500,860,560,900]},"
            "'c':{'href':'c.tif','proj:shape':[2,3],'proj:transform':[500,20,0,900,0,-20]}"),
        NULL);
    assert_string_equal(ta_grid_describe(asset_named(list, "a")->grid).text,
                        "6 x 4 cells of 10 x 10 from (500, 900) in EPSG:32631");
    assert_string_equal(ta_grid_describe(asset_named(list, "b")->grid).text,
                        "3 x 2 cells of 20 x 20 from (500, 900) in EPSG:32632");
    assert_null(asset_named(list, "c")->grid);
    assert_null(ta_scene_list_entry(list, 0)->grid); /* which would stand in for that */
}

static void links_lead_to_the_copy_or_else_from_self(void)
{
    const char *item = ITEM("a", "'links':[{'rel':'self','href':'https://example.invalid/x/a.json'}],", JUNE,
                            FILE_A ",'b':{'href':'../b.tif','alternate':{'s3':{'href':'s3://k/b.tif'}}}");
    save_text("a.tif", "");
    const ta_scene_list *list = list_with(item, NULL);
    assert_asset(list, "a", "a.tif", 0, 0);
    assert_asset(list, "b", "https://example.invalid/b.tif", 0, 0);
    assert_asset(list_with(item, TA_OPTIONS(ta_stac_options, .alternate = "s3")), "b", "s3://k/b.tif", 0, 0);
}

#define LINK(relation, href) "{'rel':'" relation "','href':'" href "'}"
#define COLLECTION(id, box, start, links)                                                     \
    "{'type':'Collection','id':'" id "','extent':{'spatial':{'bbox':[[" box "]]},'temporal':" \
    "{'interval':[['" start "',null]]}},'links':[" links "]}"

static void catalogs_are_walked_once_and_only_where_wanted(void)
{
    mkdir("in", 0700);
    save_json("root.json", "{'id':'r','links':[%s,%s,%s,%s]}",
              LINK("self", "https://example.invalid/root.json"), LINK("child", "in/near.json"),
              LINK("child", "far.json"), LINK("child", "./late.json"));
    save_json("in/near.json", COLLECTION("near", "0,0,9,9", "2024-01-01",
                                         LINK("child", "../root.json") "," LINK(
                                             "child", "../in/near.json") "," LINK("item", "a.json")));
    save_json("in/a.json", PLAIN("a"));
    save_json("far.json", COLLECTION("far", "50,50,60,60", "2024-01-01", LINK("item", "missing.json")));
    save_json("late.json", COLLECTION("late", "0,0,9,9", "2025-01-01", LINK("item", "missing.json")));
    const ta_scene_list *list =
        list_of("root.json", TA_OPTIONS(ta_stac_options, .bounds = {1, 1, 2, 2}, .last = {2024, 12, 31}));
    assert_ids(list, "a");
    assert_asset(list, "a", "in/a.tif", 0, 0);
    assert_ids(list_of("root.json", TA_OPTIONS(ta_stac_options, .collections = (const char *[]){"near"},
                                               .collection_count = 1)),
               "a");
    list_of("root.json",
            TA_OPTIONS(ta_stac_options, .collections = (const char *[]){"nigh"}, .collection_count = 1));
    assert_refused(TA_ERR_MISMATCH, "near, far, late");
    list_of("root.json", NULL);
    assert_refused(TA_ERR_IO, "missing.json");
}

static void limits_hold(void)
{
    for (int depth = 0; depth <= TA_STAC_DEEPEST; depth++) {
        char name[20];
        snprintf(name, sizeof name, "%d.json", depth);
        save_json(name, "{'id':'c','links':[{'rel':'child','href':'%d.json'}]}", depth + 1);
    }
    list_of("0.json", NULL);
    assert_refused(TA_ERR_LIMIT, "deeper than the limit of 32");

    FILE *file = fopen("large.json", "w");
    fprintf(file, "[{\"id\":%*s1}]", TA_STAC_LARGEST_PART, "");
    fclose(file);
    list_of("large.json", NULL);
    assert_refused(TA_ERR_LIMIT, "limit of 16");

    file = fopen("wide.json", "w");
    fputs("{\"type\":\"Feature\",\"properties\":{\"datetime\":\"2024-06-01\"},\"assets\":{", file);
    for (int i = 0; i <= TA_STAC_MOST_NAMES; i++)
        fprintf(file, "%s\"a%d\":{\"href\":\"a.tif\"}", i ? "," : "", i);
    fputs("}}", file);
    fclose(file);
    list_of("wide.json", NULL);
    assert_refused(TA_ERR_LIMIT, "limit of 1024");

    file = fopen("many.json", "w");
    for (int i = 0; i <= TA_MAX_SCENES; i++)
        fprintf(file,
                "{\"type\":\"Feature\",\"properties\":{\"datetime\":\"2024-06-01\"},\"assets\":{\"a\":{"
                "\"href\":\"%d.tif\"}}}",
                i);
    fclose(file);
    list_of("many.json", NULL);
    assert_refused(TA_ERR_LIMIT, "limit of 100000 scenes");
}

static void long_searches_and_catalogs_end(void)
{
    for (int page = 0; page < TA_STAC_MOST_PAGES; page++) {
        char name[20];
        snprintf(name, sizeof name, "%d.json", page);
        save_json(name,
                  "{'features':[{'type':'Feature','id':'%d','properties':{'datetime':'2024-06-01'},"
                  "'assets':{'a':{'href':'%d.tif'}}}],'links':[{'rel':'next','href':'%d.json'}]}",
                  page, page, page + 1);
    }
    list_of("0.json", NULL);
    assert_refused(TA_ERR_LIMIT, "limit of 10000 pages");

    FILE *file = fopen("wide.json", "w");
    fputs("{\"id\":\"c\",\"links\":[", file);
    for (int i = 0; i < TA_STAC_MOST_DOCUMENTS; i++)
        fprintf(file, "%s{\"rel\":\"item\",\"href\":\"s3://b/%d\"}", i ? "," : "", i);
    fputs("]}", file);
    fclose(file);
    list_of("wide.json", NULL);
    assert_refused(TA_ERR_LIMIT, "limit of 200000 documents");

    file = fopen("unwanted.json", "w");
    for (int i = 0; i <= TA_STAC_MOST_ITEMS; i++)
        fputs("{\"type\":\"Feature\",\"properties\":{},\"assets\":{}}", file);
    fclose(file);
    list_of("unwanted.json",
            TA_OPTIONS(ta_stac_options, .collections = (const char *[]){"c"}, .collection_count = 1));
    assert_refused(TA_ERR_LIMIT, "limit of 1000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(every_shape_of_file),
                                       file_test(values_may_lie_across_any_buffer),
                                       file_test(bad_documents_name_their_fault),
                                       file_test(times_are_in_utc),
                                       file_test(dates_and_areas_choose),
                                       file_test(a_pass_outlasts_midnight_and_has_the_newest_first),
                                       file_test(other_collections_go_by_key_and_common_name),
                                       file_test(presets_know_the_betas_and_landsats_halves),
                                       file_test(each_asset_has_its_grid),
                                       file_test(links_lead_to_the_copy_or_else_from_self),
                                       file_test(catalogs_are_walked_once_and_only_where_wanted),
                                       file_test(limits_hold),
                                       file_test(long_searches_and_catalogs_end)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ta_flow_free(flow);
    return failures;
}
