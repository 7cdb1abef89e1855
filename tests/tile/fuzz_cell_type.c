/* Any text is refused with a message, or gives a type whose name and marker read back as that type. */
#include <stdlib.h>
#include <string.h>

#include <tilealg/cell_type.h>

static void check(ta_status status, const ta_cell_type *type, const ta_error *err)
{
    if (status != TA_OK) {
        if (err->status != status || !err->message[0])
            abort();
        return;
    }
    ta_cell_type by_name, by_marker;
    if (ta_cell_type_parse(ta_cell_type_name(*type).text, &by_name, NULL) ||
        ta_cell_type_with_marker_text(type->storage, ta_cell_type_marker_text(*type).text, &by_marker,
                                      NULL) ||
        !ta_cell_type_equal(by_name, *type) || !ta_cell_type_equal(by_marker, *type))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    memcpy(text, data, size);
    ta_cell_type type;
    ta_error err = {0};
    check(ta_cell_type_parse(text, &type, &err), &type, &err);
    for (ta_storage storage = TA_BOOL; storage <= TA_FLOAT64; storage++)
        check(ta_cell_type_with_marker_text(storage, text, &type, &err), &type, &err);
    free(text);
    return 0;
}
