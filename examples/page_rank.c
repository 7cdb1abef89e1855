/*
 * PageRank, with a cache, side inputs and a loop, on the pool or through tilealg-spark:
 *
 *     page_rank LINKS.txt OUT.txt [ROUNDS]
 *
 * Each line of the input is two names: a page, and one that it links to. The ranks add up to 1.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilealg/tilealg.h>

#define DAMPING 0.85

static ta_status emit_number(ta_task *task, ta_bytes page, double number, ta_error *err)
{
    return ta_emit(task, page, (ta_bytes){&number, sizeof number}, err);
}

static ta_status parse_link(ta_task *task, const ta_record *line, void *user, ta_error *err)
{
    char text[512], from[512], to[512], more;
    const int length =
        snprintf(text, sizeof text, "%.*s", (int)line->value.size, (const char *)line->value.data);
    const int names = sscanf(text, "%511s %511s %c", from, to, &more);
    if (names == EOF || from[0] == '#')
        return TA_OK;
    if (names != 2 || length >= (int)sizeof text)
        return ta_fail(err, TA_ERR_FORMAT, "a line must be two names, in at most 511 bytes: %s", text);
    return ta_emit(task, (ta_bytes){from, strlen(from)}, (ta_bytes){to, strlen(to)}, err);
}

static ta_status name_both_ends(ta_task *task, const ta_record *link, void *user, ta_error *err)
{
    const ta_status status = emit_number(task, link->key, 0, err);
    return status == TA_OK ? emit_number(task, link->value, 0, err) : status;
}

/* groups[0] has a page's links, and groups[1] its rank. The 0 keeps a page that none links to. */
static ta_status pass_rank_on(ta_task *task, ta_bytes page, const ta_records *groups, void *user,
                              ta_error *err)
{
    const double rank = *(const double *)groups[1].items->value.data;
    ta_status status = emit_number(task, page, 0, err);
    for (size_t i = 0; i < groups[0].count && status == TA_OK; i++)
        status = emit_number(task, groups[0].items[i].value, DAMPING * rank / (double)groups[0].count, err);
    return status;
}

/* What no link has passed on, by damping or from pages without links, is shared by all. */
static ta_status add_the_rest(ta_task *task, const ta_record *received, void *user, ta_error *err)
{
    const double passed = *(const double *)ta_task_side(task, 0)->items->value.data;
    const int64_t pages = *(const int64_t *)ta_task_side(task, 1)->items->value.data;
    const double rank = *(const double *)received->value.data + (1 - passed) / (double)pages;
    return ta_emit_value(task, (ta_bytes){&rank, sizeof rank}, err);
}

static ta_collection *ranks_from(ta_collection *received, ta_collection *page_count)
{
    ta_collection *passed = ta_sum(received, TA_NUMBER_DOUBLE);
    return ta_map_values(ta_with_side(ta_with_side(received, passed), page_count), NULL, add_the_rest, NULL);
}

static ta_status to_line(ta_task *task, const ta_record *page, void *user, ta_error *err)
{
    char line[600];
    const int length = snprintf(line, sizeof line, "%.*s\t%.17g", (int)page->key.size,
                                (const char *)page->key.data, *(const double *)page->value.data);
    return ta_emit_value(task, (ta_bytes){line, (size_t)length}, err);
}

static ta_status job(ta_flow *flow, int argc, char **argv, ta_error *err)
{
    const long rounds = argc == 4 ? strtol(argv[3], NULL, 10) : 20;
    if (argc < 3 || argc > 4 || rounds < 1)
        return ta_fail(err, TA_ERR_ARGUMENT, "usage: page_rank LINKS.txt OUT.txt [ROUNDS]");
    ta_collection *lines = ta_read_text(flow, (const char *const *)argv + 1, 1);
    /* The links are parsed and shuffled once. Each round then shuffles only the ranks. */
    ta_collection *links = ta_cache(ta_partition_by_key(ta_flat_map(lines, NULL, parse_link, NULL)));
    ta_collection *pages = ta_sum_by_key(ta_flat_map(links, NULL, name_both_ends, NULL), TA_NUMBER_DOUBLE);
    ta_collection *page_count = ta_cache(ta_count(pages)), *ranks = ranks_from(pages, page_count);
    for (long round = 0; round < rounds; round++) {
        ta_collection *shares = ta_cogroup((ta_collection *[]){links, ranks}, 2, NULL, pass_rank_on, NULL);
        ranks = ranks_from(ta_sum_by_key(shares, TA_NUMBER_DOUBLE), page_count);
    }
    ta_write_text(ta_map_values(ranks, NULL, to_line, NULL), argv[2]);
    return TA_OK;
}

int main(int argc, char **argv)
{
    return ta_job_main(argc, argv, job);
}
