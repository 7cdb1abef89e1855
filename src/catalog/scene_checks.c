/* Doubts about how a scene was read: its scaling against a sample of its cells, and its sensor. */
#include "base/text.h"
#include "catalog/sample.h"
#include "catalog/scene_reader.h"

__attribute__((format(printf, 2, 3))) static const char *sentence(ta_flow *flow, const char *format, ...)
{
    ta_error text;
    va_list args;
    va_start(args, format);
    ta_vformat(text.message, sizeof text.message, format, args);
    va_end(args);
    return ta_flow_copy_text(flow, text.message);
}

/* The shares of a sample that count. With its offset, Sentinel-2 has few cells below 0, and not far below. */
static const double SOME = 0.001, MANY = 0.05, MOST = 0.5;

/* Why the band's scaling may be wrong, or NULL. `sample` may be empty. */
static const char *doubt_of(const ta_scene_reader *reader, const ta_offset_choice *offset,
                            ta_cell_sample sample)
{
    ta_flow *flow = reader->flow;
    const ta_offset_claim chosen = offset->chosen, opposed = offset->opposed;
    if (chosen.offset < 0 && sample.negative > MANY * sample.count)
        return sentence(flow,
                        "the offset %.6g makes many cells negative, so the provider has probably removed it "
                        "already. If so, give --offset 0",
                        chosen.offset);
    if (sample.negative > MOST * sample.count || sample.too_bright > MOST * sample.count)
        return sentence(flow,
                        "read as %s, most cells are too %s to be reflectance. Give the right --sensor, or "
                        "--input-scale",
                        reader->title, sample.negative > sample.too_bright ? "low" : "high");
    if (chosen.offset != 0 && opposed.source && !offset->is_given)
        return sentence(flow, "using the offset %.6g from %s, though %s says %.6g. Choose with --offset",
                        chosen.offset, chosen.source, opposed.source, opposed.offset);
    if (!offset->may_be_left_in_cells || sample.dark > SOME * sample.count)
        return NULL;
    if (chosen.source)
        return sentence(
            flow,
            "using the offset 0, as %s says, but the cells don't show that ESA's -0.1 was removed. "
            "Give --offset -0.1 or 0",
            chosen.source);
    return "assuming an offset of 0, as no tag, name or MTD_MSIL2A.xml gives one, and the cells don't tell. "
           "From "
           "processing baseline 04.00 it is -0.1, unless the provider has removed it: give --offset -0.1 or "
           "0";
}

/* A band that cannot be read fails only the jobs that use it. */
static ta_cell_sample sample_of(const ta_scene_reader *reader, const ta_layer *band, bool thorough)
{
    ta_cell_sample sample = {0};
    ta_error err;
    const ta_status status = reader->parts->reads_no_cells || !ta_flow_ok(reader->flow)
                                 ? TA_OK
                                 : ta_sample_cells(band, thorough, &sample, &err);
    if (status == TA_ERR_MEMORY || status == TA_ERR_CANCELLED)
        ta_flow_accept(reader->flow, status, &err);
    return sample;
}

static bool is_reflectance_in_numbers(const ta_scene_reader *reader, int band)
{
    return band >= 0 && reader->bands[band].layer && reader->bands[band].is_numbers &&
           reader->parts->product->bands[band].kind == TA_BAND_REFLECTANCE;
}

/* A dark band tells most, and stands for all: that of `role` if it is there. -1 if there is none. */
static int band_to_check(const ta_scene_reader *reader, const char *role)
{
    const int wanted = ta_product_find_band(reader->parts->product, role);
    if (is_reflectance_in_numbers(reader, wanted))
        return wanted;
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++)
        if (is_reflectance_in_numbers(reader, band))
            return band;
    return -1;
}

/* Plants are darkest in red, and deserts in blue. */
static ta_cell_sample darkest_sample(const ta_scene_reader *reader)
{
    const int red = band_to_check(reader, "red"), blue = band_to_check(reader, "blue");
    const ta_cell_sample a = sample_of(reader, reader->bands[red].layer, true),
                         b = blue == red ? a : sample_of(reader, reader->bands[blue].layer, true);
    return b.dark * a.count > a.dark * b.count ? b : a;
}

static void tell_of_offset(const ta_scene_reader *reader, const ta_offset_choice *offset)
{
    const ta_offset_claim chosen = offset->chosen, opposed = offset->opposed;
    if (opposed.source)
        ta_flow_notice(reader->flow, "%s: using the offset %.6g from %s, though %s says %.6g",
                       reader->parts->label, chosen.offset, chosen.source, opposed.source, opposed.offset);
    else if (offset->may_be_left_in_cells && chosen.source)
        ta_flow_notice(reader->flow, "%s: using the offset 0, since %s shows a provider that removes ESA's",
                       reader->parts->label, chosen.source);
    else if (offset->may_be_left_in_cells)
        ta_flow_notice(reader->flow,
                       "%s: assuming an offset of 0, as its darkest cells suggest; --offset sets it",
                       reader->parts->label);
}

static void check_reflectance(ta_scene_reader *reader)
{
    const int checked = band_to_check(reader, "red");
    if (checked < 0)
        return;
    const ta_open_band *red = &reader->bands[checked];
    ta_cell_sample sample = sample_of(reader, red->layer, false);
    /* One window may be all cloud, or all shadow. */
    if (doubt_of(reader, &red->offset, sample))
        sample = darkest_sample(reader);
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++)
        if (is_reflectance_in_numbers(reader, band))
            reader->bands[band].doubt = doubt_of(reader, &reader->bands[band].offset, sample);
    if (!red->doubt)
        tell_of_offset(reader, &red->offset);
}

/* An export that stretches its bands may stretch the classes too. */
static void check_classes(ta_scene_reader *reader)
{
    enum { LAST_CLASS = 11 };
    const int band = ta_product_find_band(reader->parts->product, "SCL");
    if (band >= 0 && reader->parts->fills_range && reader->bands[band].layer &&
        sample_of(reader, reader->bands[band].layer, false).largest > LAST_CLASS)
        reader->bands[band].doubt =
            "its SCL doesn't hold the classes 0 to 11, so `clear` is wrong. Export it as 32-bit floats";
}

void ta_check_scene_cells(ta_scene_reader *reader)
{
    check_reflectance(reader);
    check_classes(reader);
}

/* Of the sensors with Sentinel-2's codes, only it has unsigned bands. */
const char *ta_sensor_doubt_of(const ta_scene_reader *reader, const ta_open_band *band)
{
    const ta_sensor_guess guess = reader->parts->guess;
    if (guess == TA_NOT_GUESSED || band->is_tagged ||
        (guess == TA_GUESSED_FROM_CODES ? ta_stored_as(&band->layer->bands[0]) != TA_INT16
                                        : !band->is_numbers))
        return NULL;
    if (guess == TA_GUESSED_LEVEL)
        return sentence(reader->flow,
                        "read as %s, but bands named B4 and not SR_B4 are often of Level 1. If so, name them "
                        "one by one, with --input-scale",
                        reader->title);
    return sentence(reader->flow, "read as %s, but the names would suit other sensors too. Give --sensor",
                    reader->title);
}
