#include "io/unpacker.h"

static ta_status refuse(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                   "this libtilealg was built without support for archives (TILEALG_ARCHIVES, which needs "
                   "libarchive): unpack it first");
}

ta_status ta_unpacker_new(const ta_medium *bytes, bool is_zip, ta_unpacker **out, ta_error *err)
{
    (void)bytes, (void)is_zip, (void)out;
    return refuse(err);
}

void ta_unpacker_free(ta_unpacker *unpacker)
{
    (void)unpacker;
}

ta_status ta_unpacker_next(ta_unpacker *unpacker, ta_member *out, bool *is_end, ta_error *err)
{
    (void)unpacker, (void)out, (void)is_end;
    return refuse(err);
}

ta_status ta_unpacker_check(ta_unpacker *unpacker, uint64_t size, ta_error *err)
{
    (void)unpacker, (void)size;
    return refuse(err);
}
