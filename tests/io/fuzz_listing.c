/* A page of an S3 listing names only objects of its own bucket. */
#include "io/net/engine.h"

static ta_status check(const char *url, uint64_t size, void *user, ta_error *err)
{
    (void)size, (void)user, (void)err;
    if (!ta_starts_with(url, "s3://bucket/"))
        abort();
    return TA_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_error err;
    const ta_document page = {.text = (char *)data, .size = size};
    (void)ta_read_listing_page("s3://bucket/folder/", &page, check, NULL, &err);
    return 0;
}
