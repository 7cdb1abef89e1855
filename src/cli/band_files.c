#include "cli/band_files.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "cmdkit/text.h"

static const char mark[] = "{band}";

/* Runs of what a shell or some file system would not take as it is become one underscore. */
static const char *safe_name(kit_job *job, const char *name)
{
    enum { LONGEST = 80 };
    char *safe = kit_alloc(job, LONGEST + 8, 1), *end = safe;
    bool after_gap = false;
    for (const char *at = kit_printable(job, name); *at && (end - safe < LONGEST || (*at & 0xC0) == 0x80);
         at++) {
        const bool is_inside = end > safe && !after_gap && at[1] && isalnum((unsigned char)at[1]);
        if (*at & 0x80 || isalnum((unsigned char)*at) || (strchr(".-", *at) && is_inside)) {
            if (after_gap && end > safe)
                *end++ = '_';
            *end++ = *at;
            after_gap = false;
        } else {
            after_gap = true;
        }
    }
    return safe;
}

/* A formula names the results of unnamed bands by its text and their number, of which only that is wanted. */
static const char *own_name(const char *name, const char *formula)
{
    const char *gap = name ? strrchr(name, '_') : NULL;
    if (!gap || !formula || gap[1 + strspn(gap + 1, "0123456789")])
        return name ? name : "";
    const size_t length = (size_t)(gap - name);
    const bool is_made_up = (strlen(formula) == length && strncmp(name, formula, length) == 0) ||
                            (length == strlen("result") && strncmp(name, "result", length) == 0);
    return is_made_up ? gap + 1 : name;
}

static bool has_twins(const char *const *names, int count)
{
    for (int band = 0; band < count; band++)
        for (int other = 0; other < band; other++)
            if (strcasecmp(names[band], names[other]) == 0)
                return true;
    return false;
}

const char *const *cli_band_paths(kit_job *job, const char *pattern, const ta_layer *layer,
                                  const char *formula)
{
    if (!pattern || !strstr(pattern, mark))
        return NULL;
    const int count = ta_layer_band_count(layer);
    const char **names = kit_alloc(job, (size_t)count, sizeof *names);
    for (int band = 0; band < count; band++) {
        names[band] = safe_name(job, own_name(ta_layer_band(layer, band)->name, formula));
        names[band] = *names[band] ? names[band] : kit_format(job, "%d", band + 1);
    }
    const bool numbers_all = has_twins(names, count);
    for (int band = 0; band < count; band++) {
        const char *name = numbers_all ? kit_format(job, "%d_%s", band + 1, names[band]) : names[band];
        const char *path = "", *rest = pattern;
        for (const char *next; (next = strstr(rest, mark)); rest = next + strlen(mark))
            path = kit_format(job, "%s%.*s%s", path, (int)(next - rest), rest, name);
        names[band] = kit_format(job, "%s%s", path, rest);
    }
    return names;
}
