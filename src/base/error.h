/* Passing failures up, and checking what callers pass in. */
#ifndef TA_BASE_ERROR_H
#define TA_BASE_ERROR_H

#include <tilealg/status.h>

#define TA_TRY(call)                       \
    do {                                   \
        const ta_status ta_tried = (call); \
        if (ta_tried != TA_OK)             \
            return ta_tried;               \
    } while (0)

/* ta_fail(), in a form whose value compilers and analysers can see. */
#define TA_FAIL(err, status, ...) (ta_fail(err, status, __VA_ARGS__), (status))

/* Returns from a public function that was given a null pointer. */
#define TA_REQUIRE(pointer, err)                                                          \
    do {                                                                                  \
        if (!(pointer))                                                                   \
            return TA_FAIL(err, TA_ERR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer); \
    } while (0)

/* The same for an output pointer, which is then set to NULL in case of failure. */
#define TA_CLEAR_OUT(out, err) \
    do {                       \
        TA_REQUIRE(out, err);  \
        *(out) = NULL;         \
    } while (0)

/* Fails with TA_ERR_IO and "<formatted text>: <the system's words for `code`>". */
ta_status ta_fail_errno(ta_error *err, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "<formatted text>: " before the message of a failure, and returns `status`. TA_OK passes through. */
ta_status ta_add_context(ta_error *err, ta_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Clear `err` before a user's callback, and pass the result through here: it may fail without a message. */
static inline void ta_error_clear(ta_error *err)
{
    err->status = TA_OK;
    err->message[0] = '\0';
}
ta_status ta_callback_result(ta_error *err, ta_status status);

/* Copies a caller's size-tagged struct, of any version, or the defaults if it is NULL. */
ta_status ta_read_sized(void *copy, size_t size, const void *given, const char *type_name, ta_error *err);
#define TA_READ_SIZED(type, copy, given, err) ta_read_sized(copy, sizeof(type), given, #type, err)

/* Fills as much of a caller's size-tagged struct as it has room for. */
ta_status ta_write_sized(void *given, const void *value, size_t size, const char *type_name, ta_error *err);

#endif
