/* Any text is refused with a message, or compiles to a formula that runs and counts each cell once. */
#include <stdlib.h>
#include <string.h>

#include "support/tiles.h"

static void check_warning(const char *text, void *user)
{
    (void)user;
    if (strlen(text) == 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ta_band_info scaled_band = {
        sizeof scaled_band, {TA_UINT16, true, {0}}, {1e-4, -0.1}, .name = "red"};
    static const ta_band_info plain_band = {sizeof plain_band, {TA_UINT16, true, {0}}, .name = "nir"};
    static const ta_band_info *const bands[] = {&scaled_band, &plain_band};
    static const ta_expr_input inputs[] = {
        {"A", 1, bands}, {"B", 1, bands + 1}, {"M", 2, bands}, {"s.qa", 1, NULL}};
    static ta_tile *tiles[COUNT_OF(inputs)];
    for (int i = 0; i < COUNT_OF(inputs) && !tiles[i]; i++)
        tiles[i] = random_tile((uint64_t)i, 9, 2,
                               i == 2   ? "uint16 uint16"
                               : i == 3 ? "float64"
                                        : "uint16",
                               true);

    /* What follows a null byte is the definition of `d`. */
    char *text = calloc(size + 2, 1);
    memcpy(text, data, size);
    const ta_expr_definition definitions[] = {{"d", text + strlen(text) + 1}, {"s.clear", "(qa & 31) == 0"}};
    ta_expr *expr;
    ta_error err = {0};
    const ta_status status = ta_expr_compile(text, inputs, COUNT_OF(inputs),
                                             TA_OPTIONS(ta_expr_options, .definitions = definitions,
                                                        .definition_count = 2, .notice = check_warning),
                                             &expr, &err);
    free(text);
    if (status != TA_OK) {
        if ((status != TA_ERR_FORMAT && status != TA_ERR_LIMIT && status != TA_ERR_MISMATCH) ||
            !err.message[0] || expr)
            abort();
        return 0;
    }
    ta_tile *result;
    ta_counts counts = {0};
    const int band_count = ta_expr_band_count(expr);
    if (ta_expr_run(expr, tiles, ta_cell_type_of(TA_INT16), TA_OPTIONS(ta_kernel_options, .counts = &counts),
                    &result, NULL) ||
        counts.valid + counts.nodata != 18 * (uint64_t)band_count || counts.undefined > counts.nodata ||
        strlen(ta_expr_band_name(expr, band_count - 1)) == 0)
        abort();
    ta_tile_release(result);
    ta_expr_release(expr);
    return 0;
}
