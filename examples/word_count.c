/*
 * Counts the words of text files, on the pool or through tilealg-spark:
 *
 *     word_count IN.txt... OUT.txt
 *
 * Each line of the output is a word, a tab and its count.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilealg/tilealg.h>

static ta_status split(ta_task *task, const ta_record *line, void *user, ta_error *err)
{
    const int64_t one = 1;
    const unsigned char *text = line->value.data;
    ta_status status = TA_OK;
    for (size_t start = 0, end = 0; start < line->value.size && status == TA_OK; start = ++end) {
        while (end < line->value.size && text[end] > ' ')
            end++;
        if (end > start)
            status = ta_emit(task, (ta_bytes){text + start, end - start}, (ta_bytes){&one, sizeof one}, err);
    }
    return status;
}

static ta_status to_line(ta_task *task, const ta_record *word, void *user, ta_error *err)
{
    char *line = malloc(word->key.size + 32);
    if (!line)
        return ta_fail(err, TA_ERR_MEMORY, "out of memory");
    memcpy(line, word->key.data, word->key.size);
    const int digits = sprintf(line + word->key.size, "\t%" PRId64, *(const int64_t *)word->value.data);
    const ta_status status = ta_emit_value(task, (ta_bytes){line, word->key.size + (size_t)digits}, err);
    free(line);
    return status;
}

static ta_status job(ta_flow *flow, int argc, char **argv, ta_error *err)
{
    if (argc < 3)
        return ta_fail(err, TA_ERR_ARGUMENT, "usage: word_count IN.txt... OUT.txt");
    ta_collection *lines = ta_read_text(flow, (const char *const *)argv + 1, argc - 2);
    ta_collection *counts = ta_sum_by_key(ta_flat_map(lines, NULL, split, NULL), TA_NUMBER_INT64);
    ta_write_text(ta_map_values(counts, NULL, to_line, NULL), argv[argc - 1]);
    return TA_OK;
}

int main(int argc, char **argv)
{
    return ta_job_main(argc, argv, job);
}
