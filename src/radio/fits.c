#include "radio/fits.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

enum { CARD = 80, MOST_COLUMNS = 999 };

ta_status ta_fits_result(int status, ta_status as, const char *path, ta_error *err)
{
    if (status == 0)
        return TA_OK;
    if (status == MEMORY_ALLOCATION)
        return TA_FAIL(err, TA_ERR_MEMORY, "%s: out of memory", path);
    char words[FLEN_STATUS];
    fits_get_errstatus(status, words);
    return TA_FAIL(err, as, "%s: %s", path, words);
}

typedef struct {
    char text[PATH_MAX + 2];
} literal_path;

/* cfitsio gives meanings to a leading space or tilde. */
static literal_path literally(const char *path)
{
    literal_path literal;
    ta_format(literal.text, sizeof literal.text, "%s%s", path[0] == '/' ? "" : "./", path);
    return literal;
}

/* cfitsio allocates for a table's columns before it has checked the cards that count them. */
static bool is_safe_to_enter(const char *header)
{
    static const char *const keywords[] = {
        "BITPIX  = ", "NAXIS   = ", "NAXIS1  = ", "NAXIS2  = ", "PCOUNT  = ", "GCOUNT  = ", "TFIELDS = "};
    if (!memmem(header, CARD, "TABLE", 5))
        return true;
    long long number = 0;
    for (size_t i = 0; i < TA_COUNT_OF(keywords); i++) {
        const char *card = header + (i + 1) * CARD, *value = card + 10;
        char *end;
        errno = 0;
        number = strtoll(value, &end, 10);
        if (memcmp(card, keywords[i], 10) != 0 || end == value || end > card + CARD || errno || number < 0)
            return false;
        end += strspn(end, " ");
        if (end < card + CARD && *end != '/')
            return false;
    }
    return number <= MOST_COLUMNS;
}

/* One that is missing or cut short is left to its reader, which can say what it lacks. */
static ta_status check_extensions(fitsfile *file, const char *path, ta_error *err)
{
    for (int status = 0, extension = 1; status == 0; extension++) {
        char header[8 * CARD + 1] = "";
        LONGLONG start = 0, end = 0;
        fits_get_hduaddrll(file, NULL, &start, &end, &status);
        /* Past the end of the file, reading would try to extend it. A last block that is cut short fails
         * once. */
        if (ffmbyt(file, end, 0, &status) == READ_ERROR)
            status = 0;
        if (fits_read_ext(file, end - start, sizeof header - 1, header, &status) == 0 &&
            !is_safe_to_enter(header))
            return TA_FAIL(err, TA_ERR_FORMAT, "%s: extension %d has a damaged header", path, extension);
        fits_movrel_hdu(file, 1, NULL, &status);
    }
    int status = 0;
    fits_movabs_hdu(file, 1, NULL, &status);
    return ta_fits_result(status, TA_ERR_FORMAT, path, err);
}

ta_status ta_fits_open(const char *path, fitsfile **out, ta_error *err)
{
    *out = NULL;
    /* Asked for a file that is missing, cfitsio would open one with .gz after its name. */
    if (access(path, R_OK) != 0)
        return ta_fail_errno(err, errno, "cannot open %s", path);
    int status = 0;
    fits_open_diskfile(out, literally(path).text, READONLY, &status);
    const ta_status result =
        status ? ta_fits_result(status, TA_ERR_FORMAT, path, err) : check_extensions(*out, path, err);
    if (result != TA_OK && *out) {
        fits_close_file(*out, &status);
        *out = NULL;
    }
    return ta_add_context(err, result, "not a readable FITS file");
}

static ta_status name_output(const ta_fits_output *fits, ta_status status, ta_error *err)
{
    return ta_add_context(err, status, "cannot write %s", fits->path);
}

ta_status ta_fits_create(ta_fits_output *fits, const char *path, bool keep_existing, ta_error *err)
{
    *fits = (ta_fits_output){.path = path};
    TA_TRY(name_output(fits, ta_draft_open(&fits->draft, path, TA_DRAFT_BY_NAME, keep_existing, err), err));
    fits_create_diskfile(&fits->file, literally(fits->draft.temporary).text, &fits->status);
    return ta_fits_check(fits, err);
}

ta_status ta_fits_check(const ta_fits_output *fits, ta_error *err)
{
    return ta_fits_result(fits->status, TA_ERR_IO, fits->path, err);
}

static void close_file(ta_fits_output *fits)
{
    if (fits->file)
        fits_close_file(fits->file, &fits->status);
    fits->file = NULL;
}

ta_status ta_fits_commit(ta_fits_output *fits, ta_error *err)
{
    close_file(fits);
    TA_TRY(ta_fits_check(fits, err));
    return name_output(fits, ta_draft_commit(&fits->draft, err), err);
}

void ta_fits_discard(ta_fits_output *fits)
{
    close_file(fits);
    ta_draft_close(&fits->draft);
}

void ta_fits_write_text(ta_fits_output *fits, const char *keyword, const char *text, const char *comment)
{
    char *escaped = fits->status ? NULL : ta_alloc_zeroed(strlen(text) + 1, 3, NULL), *end = escaped;
    if (!escaped) {
        fits->status = fits->status ? fits->status : MEMORY_ALLOCATION;
        return;
    }
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        /* Readers drop a final space, and go wrong on & and ' where a long value is continued. */
        const bool plain = *byte >= ' ' && *byte <= '~' && !strchr("%&'", *byte) && (*byte != ' ' || byte[1]);
        ta_format(end, 4, plain ? "%c" : "%%%02X", *byte);
        end += plain ? 1 : 3;
    }
    fits_write_key_longstr(fits->file, keyword, escaped, comment, &fits->status);
    free(escaped);
}
