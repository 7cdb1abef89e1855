/* The input as a file of records, and as the body of a sound block, which no guess would get past the
 * checksum. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tilealg/layer.h>

#include "base/hash.h"
#include "flow/block.h"

static void read_file(ta_bytes input, const ta_value_type *type, bool as_body)
{
    ta_flow *flow;
    if (ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 24), &flow, NULL) != TA_OK)
        abort();
    ta_channel file = ta_channel_new(flow, false);
    file.fd = memfd_create("records", 0);
    const ta_block_header header = {
        .kind = TA_BLOCK_RECORDS, .last = true, .fingerprint = type ? ta_hash_text(0, type->name) : 0};
    ta_error err;
    ta_block block = {0};
    /* Tiles are tried as a record's value, so that the fuzzer needn't match two sizes. */
    if (type && ta_block_add(&block, NULL, &(ta_record){{"", 0}, input}, &err) == TA_OK)
        input = (ta_bytes){block.body, (size_t)block.header.size};
    if ((as_body ? ta_block_write(&file, header, input, &err)
                 : ta_channel_write(&file, input.data, input.size, &err)) != TA_OK)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file.fd);
    ta_collect(ta_read_records(flow, type, path));
    const ta_status status = ta_flow_run(flow, &err);
    if (status != TA_OK && status != TA_ERR_FORMAT)
        abort();
    free(block.body);
    close(file.fd);
    ta_flow_free(flow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_file((ta_bytes){data, size}, NULL, false);
    read_file((ta_bytes){data, size}, NULL, true);
    read_file((ta_bytes){data, size}, ta_tile_value_type(), true);
    return 0;
}
