/* Which parts still hold. */
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/url.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/globals.h"
#include "parts/job.h"

/* Callbacks and the options of steps are in the program, so a program that is changed keeps no part. */
static void add_program(ta_facts *facts)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    for (size_t i = 0; segments && i < getauxval(AT_PHNUM); i++) {
        char buffer[1 << 14];
        for (size_t done = 0; segments[i].p_type == PT_LOAD && done < segments[i].p_filesz;
             done += sizeof buffer) {
            const ssize_t count =
                pread(fd, buffer, TA_MIN_OF(sizeof buffer, (size_t)segments[i].p_filesz - done),
                      (off_t)(segments[i].p_offset + done));
            ta_add_bytes(facts, buffer, (size_t)TA_MAX_OF(count, 0));
        }
    }
    close(fd);
}

void ta_digest_job(ta_parts_job *job)
{
    const ta_part_layout *layout = &job->layout;
    const ta_writer *model = job->model;
    const ta_geotiff_write_options *format = &model->options;
    const double *t = layout->grid.transform;
    const double settings[] = {t[1],
                               t[2],
                               t[4],
                               t[5],
                               layout->grid.pixel_is_point,
                               layout->side,
                               format->codec,
                               format->level,
                               format->overview_method,
                               format->bigtiff,
                               format->sparse};
    ta_facts facts = {.digest = job->id};
    ta_add_text(&facts, ta_version());
    add_program(&facts);
    for (size_t i = 0; i < TA_COUNT_OF(settings); i++)
        ta_add_number(&facts, settings[i] + 0.0); /* which makes -0 into 0 */
    ta_add_bytes(&facts, layout->phase, sizeof layout->phase);
    ta_add_crs(&facts, layout->grid.crs);
    ta_add_text(&facts, model->metadata);
    for (int i = 0; i < model->layer->band_count; i++) {
        const ta_band_info *band = &model->layer->bands[i];
        ta_add_band(&facts, band);
        ta_add_fact(&facts, band->meaning);
        ta_add_fact(&facts, band->color_role);
        ta_add_bytes(&facts, band->palette, (size_t)band->palette_size * sizeof *band->palette);
    }
    job->digest = facts.digest;
}

/* Where the VRT has no part it reads as NoData, or as 0 if it has none. */
static bool needs_file(const ta_parts_job *job, const ta_window_facts *facts)
{
    return facts->has_input || facts->fills ||
           (facts->gives_zeros ? job->model->encoding.type.has_marker
                               : !ta_encoding_omits_nodata(&job->model->encoding));
}

ta_status ta_part_is_needed(const ta_parts_job *job, const ta_layer *layer, ta_part_key key, bool *out,
                            ta_error *err)
{
    ta_window_facts facts = {0};
    const ta_status status = ta_layer_identify(layer, ta_part_cells(&job->layout, key), false, &facts, err);
    *out = needs_file(job, &facts);
    free((void *)facts.names);
    return status;
}

typedef struct {
    const ta_parts_job *job;
    ta_layer *layer;
    ta_window_facts facts;
} comparison;

/* By name, for buckets and for scenes that are opened late. Claiming a folder checks the files themselves. */
static ta_status check_inputs(const ta_part_store *store, const ta_window_facts *facts, ta_error *err)
{
    const size_t length = strlen(store->folder);
    for (size_t i = 0; i < facts->count; i++) {
        const char *name = facts->names[i];
        if (strcmp(name, store->vrt) == 0 || (strncmp(name, store->folder, length) == 0 &&
                                              name[length] == '/' && ta_is_part_name(name + length + 1)))
            return ta_add_context(err, ta_fail_own_input(name, err), "cannot write %s", store->vrt);
    }
    return TA_OK;
}

static ta_status take_fingerprint(comparison *c, ta_part_key key, bool by_values, uint64_t *out,
                                  ta_error *err)
{
    static const char topic = 0;
    const ta_parts_job *job = c->job;
    if (ta_flow_cancelled(job->flow))
        return ta_fail_cancelled(err);
    TA_TRY(ta_layer_identify(c->layer, ta_part_cells(&job->layout, key), by_values, &c->facts, err));
    TA_TRY(check_inputs(job->store, &c->facts, err));
    if (c->facts.unknown && job->id && !ta_flow_is_worker(job->flow) &&
        ta_is_first_mention(job->flow, &topic))
        ta_flow_notice(job->flow, "nothing tells whether %s has changed, so every run writes its parts anew",
                       ta_url_shown(c->facts.unknown).text);
    const uint64_t digest = ta_hash_word(job->digest, c->facts.digest);
    *out =
        job->id && !c->facts.unknown ? ta_hash_text(digest, ta_name_of_part(&job->layout, key).text) | 1 : 0;
    return TA_OK;
}

static ta_status compare_by_inputs(comparison *c, ta_part *part, ta_error *err)
{
    uint64_t own = 0;
    TA_TRY(take_fingerprint(c, part->key, false, &own, err));
    part->state = !needs_file(c->job, &c->facts)              ? TA_PART_BLANK
                  : own && own == part->fingerprint.by_inputs ? TA_PART_KEPT
                                                              : TA_PART_UNSURE;
    if (part->state == TA_PART_UNSURE && part->file == TA_FOREIGN_FILE)
        return TA_FAIL(err, TA_ERR_IO, "%s/%s has the name of a part, but is not one: move it away",
                       c->job->store->folder, ta_name_of_part(&c->job->layout, part->key).text);
    if (part->state == TA_PART_UNSURE && c->layer->earlier_passes == 0) {
        part->state = TA_PART_STALE;
        part->fingerprint = (ta_fingerprint){own, own};
    }
    return TA_OK;
}

static ta_status compare_by_values(comparison *c, ta_part *part, ta_error *err)
{
    ta_fingerprint own = {0};
    TA_TRY(take_fingerprint(c, part->key, false, &own.by_inputs, err));
    TA_TRY(take_fingerprint(c, part->key, true, &own.by_values, err));
    part->state =
        own.by_values && own.by_values == part->fingerprint.by_values ? TA_PART_KEPT : TA_PART_STALE;
    if (part->state == TA_PART_STALE)
        part->fingerprint = own;
    return TA_OK;
}

static ta_status compare(comparison *c, ta_part *parts, size_t count, ta_error *err)
{
    ta_flow *flow = c->layer->flow;
    bool is_unsure = false;
    if (count > 0)
        TA_TRY(ta_identify_globals(c->layer, err));
    for (size_t i = 0; i < count; i++) {
        TA_TRY(compare_by_inputs(c, &parts[i], err));
        is_unsure |= parts[i].state == TA_PART_UNSURE;
    }
    const ta_bytes agreed = ta_flow_agree(flow, (ta_bytes){&is_unsure, sizeof is_unsure});
    if (agreed.size == sizeof is_unsure && *(const unsigned char *)agreed.data)
        TA_TRY(ta_find_globals(flow, c->layer, err));
    TA_TRY(ta_flow_check(flow, err));
    for (size_t i = 0; i < count; i++)
        TA_TRY(parts[i].state == TA_PART_UNSURE ? compare_by_values(c, &parts[i], err) : TA_OK);
    return TA_OK;
}

ta_status ta_compare_parts(const ta_parts_job *job, ta_layer *layer, ta_part *parts, size_t count,
                           ta_error *err)
{
    comparison c = {job, .layer = layer};
    const ta_status status = compare(&c, parts, count, err);
    free((void *)c.facts.names);
    return status;
}
