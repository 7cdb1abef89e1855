#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/secrets.h"
#include "base/text.h"

/* Formats into a buffer of its own, so that an argument may be the message that it replaces. */
static ta_status compose(ta_error *err, ta_status status, const char *cause, const char *format, va_list args)
{
    if (!err)
        return status;
    ta_error composed = {.status = status};
    ta_vformat(composed.message, sizeof composed.message, format, args);
    const size_t used = strlen(composed.message);
    if (cause)
        ta_format(composed.message + used, sizeof composed.message - used, ": %s", cause);
    ta_hide_secrets(composed.message);
    *err = composed;
    return status;
}

ta_status ta_fail(ta_error *err, ta_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, status, NULL, format, args);
    va_end(args);
    return status;
}

ta_status ta_fail_errno(ta_error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, TA_ERR_IO, ta_errno_text(code).text, format, args);
    va_end(args);
    return TA_ERR_IO;
}

ta_status ta_add_context(ta_error *err, ta_status status, const char *format, ...)
{
    if (status == TA_OK || !err)
        return status;
    va_list args;
    va_start(args, format);
    compose(err, status, err->message, format, args);
    va_end(args);
    return status;
}

ta_status ta_callback_result(ta_error *err, ta_status status)
{
    if (status != TA_OK && err->message[0] == '\0')
        return ta_fail(err, status, "a callback returned a failure (%s)", ta_status_name(status));
    err->status = status;
    return status;
}

const char *ta_status_name(ta_status status)
{
    static const char *const names[] = {
        [TA_OK] = "no error",
        [TA_ERR_ARGUMENT] = "wrong argument",
        [TA_ERR_MISMATCH] = "mismatched inputs",
        [TA_ERR_NODATA] = "NoData cannot be stored",
        [TA_ERR_MEMORY] = "out of memory",
        [TA_ERR_LIMIT] = "past a limit",
        [TA_ERR_IO] = "input or output failed",
        [TA_ERR_FORMAT] = "malformed input",
        [TA_ERR_UNSUPPORTED] = "not supported",
        [TA_ERR_CALLBACK] = "callback failed",
        [TA_ERR_CANCELLED] = "cancelled",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

const char *ta_version(void)
{
    return TA_VERSION;
}

static ta_status read_size_tag(const void *given, const char *type_name, size_t *size, ta_error *err)
{
    enum { LARGEST_STRUCT = 4096 };
    memcpy(size, given, sizeof *size);
    if (*size <= sizeof *size || *size > LARGEST_STRUCT)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s has a `size` of %zu; set it to sizeof(%s)", type_name, *size,
                       type_name);
    return TA_OK;
}

ta_status ta_read_sized(void *copy, size_t size, const void *given, const char *type_name, ta_error *err)
{
    memset(copy, 0, size);
    if (given) {
        size_t given_size;
        TA_TRY(read_size_tag(given, type_name, &given_size, err));
        for (size_t i = size; i < given_size; i++)
            if (((const unsigned char *)given)[i] != 0)
                return TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s sets a field that libtilealg %s doesn't have",
                               type_name, TA_VERSION);
        memcpy(copy, given, given_size < size ? given_size : size);
    }
    memcpy(copy, &size, sizeof size);
    return TA_OK;
}

ta_status ta_write_sized(void *given, const void *value, size_t size, const char *type_name, ta_error *err)
{
    size_t given_size;
    TA_TRY(read_size_tag(given, type_name, &given_size, err));
    memset(given, 0, given_size);
    memcpy(given, value, given_size < size ? given_size : size);
    memcpy(given, &given_size, sizeof given_size);
    return TA_OK;
}
