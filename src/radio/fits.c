#include "radio/fits.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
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

/* cfitsio allocates for a table's columns, and copies their names, before it has checked those cards. */
static bool is_safe_card(const char *card, size_t position)
{
    static const char *const counts[] = {
        "BITPIX  = ", "NAXIS   = ", "NAXIS1  = ", "NAXIS2  = ", "PCOUNT  = ", "GCOUNT  = ", "TFIELDS = "};
    if (position >= TA_COUNT_OF(counts))
        return strncasecmp(card, "TTYPE", 5) != 0 || strchr(card, '\'') != strrchr(card, '\'');
    /* Only what the standard allows: strtoll alone takes more than cfitsio does, such as a tab. */
    const char *digits = card + 10 + strspn(card + 10, " ");
    digits += *digits == '+';
    const size_t length = strspn(digits, "0123456789");
    const char next = digits[length + strspn(digits + length, " ")];
    errno = 0;
    const long long count = strtoll(digits, NULL, 10);
    return memcmp(card, counts[position], 10) == 0 && length > 0 && !errno && (!next || next == '/') &&
           (position + 1 < TA_COUNT_OF(counts) || count <= MOST_COLUMNS);
}

/* `offset` counts from the start of the current data, which is at `start`. False past the end of the file. */
static bool read_card(fitsfile *file, LONGLONG start, LONGLONG offset, char *card)
{
    int status = 0;
    /* Reading alone would try to extend the file. A last block that is cut short fails only once. */
    if (ffmbyt(file, start + offset, 0, &status) == READ_ERROR)
        status = 0;
    return fits_read_ext(file, offset, CARD, card, &status) == 0;
}

/* One that is missing or cut short is left to its reader, which can say what it lacks. */
static ta_status check_extensions(fitsfile *file, const char *path, ta_error *err)
{
    for (int status = 0, extension = 1; status == 0; extension++) {
        char card[CARD + 1] = "";
        LONGLONG start = 0, end = 0;
        fits_get_hduaddrll(file, NULL, &start, &end, &status);
        bool in_table = read_card(file, start, end - start, card) && memmem(card, CARD, "TABLE", 5);
        for (size_t i = 0; in_table && read_card(file, start, end - start + (LONGLONG)(i + 1) * CARD, card);
             i++) {
            if (!is_safe_card(card, i))
                return TA_FAIL(err, TA_ERR_FORMAT, "%s: extension %d has a damaged header", path, extension);
            in_table = strncmp(card, "END     ", 8) != 0;
        }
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

ta_status ta_fits_commit(ta_fits_output *fits, ta_flow *flow, ta_error *err)
{
    close_file(fits);
    TA_TRY(ta_fits_check(fits, err));
    if (flow)
        return ta_flow_add_output(flow, TA_DRAFT_AS_OUTPUT(&fits->draft, fits->path), err);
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
