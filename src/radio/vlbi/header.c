#include "radio/vlbi/header.h"

#include <math.h>

#include "base/memory.h"

#define MARK5B_SYNC UINT32_C(0xABADDEED)
#define THREAD_FIELD UINT32_C(0x03FF0000)
enum { MARK5B_FRAME_BYTES = 10016, MJD_OF_1970 = 40587 };

static int field(uint32_t word, int lowest, int width)
{
    return (int)(word >> lowest & ((UINT32_C(1) << width) - 1));
}

/* VDIF counts elapsed seconds from a half-year, and Unix time leaves out leap seconds. */
static int64_t vdif_second(int epoch, int elapsed)
{
    static const struct {
        int epoch;
        int64_t start;
    } after_leaps[] = {
        {12, 1136073600}, {18, 1230768000}, {25, 1341100800}, {31, 1435708800}, {34, 1483228800}};
    const int years = epoch / 2,
              days = 10957 + 365 * years + (years + 3) / 4 + epoch % 2 * (181 + !(years % 4));
    int64_t second = (int64_t)days * TA_DAY + elapsed;
    for (size_t i = 0; i < TA_COUNT_OF(after_leaps); i++)
        second -= epoch < after_leaps[i].epoch && second > after_leaps[i].start;
    return second;
}

static bool parse_vdif(const ta_framing *framing, const uint8_t *bytes, ta_frame_header *out)
{
    const uint32_t first = ta_word_at(bytes, 0), second = ta_word_at(bytes, 1), fourth = ta_word_at(bytes, 3);
    *out = (ta_frame_header){.second = vdif_second(field(second, 24, 6), field(first, 0, 30)),
                             .number = field(second, 0, 24),
                             .thread = field(fourth, 16, 10),
                             .invalid = first >> 31,
                             .timed = !((fourth ^ framing->words[3]) & ~THREAD_FIELD) &&
                                      !field(first ^ framing->words[0], 30, 1)};
    /* Recorders that fill a gap with invalid frames set little but their length. */
    return out->timed || out->invalid;
}

/* -1 if a digit is none. */
static int from_bcd(uint32_t word, int lowest, int digits)
{
    int value = 0;
    while (digits-- > 0) {
        const int digit = field(word, lowest + 4 * digits, 4);
        if (digit > 9)
            return -1;
        value = 10 * value + digit;
    }
    return value;
}

static int time_code_crc(uint64_t code)
{
    int crc = 0;
    for (int bit = 47; bit >= 0; bit--)
        crc = (crc << 1 ^ ((crc >> 15 ^ (int)(code >> bit & 1)) ? 0x8005 : 0)) & 0xFFFF;
    return crc;
}

int64_t ta_nearest_cycle(int64_t second, int64_t near)
{
    return second + llround(((double)near - (double)second) / TA_MARK5B_CYCLE) * TA_MARK5B_CYCLE;
}

static void parse_mark5b(const ta_framing *framing, const uint8_t *bytes, ta_frame_header *out)
{
    const uint32_t counter = ta_word_at(bytes, 1), time = ta_word_at(bytes, 2), rest = ta_word_at(bytes, 3);
    const int day = from_bcd(time, 20, 3), second = from_bcd(time, 0, 5), crc = field(rest, 0, 16);
    *out = (ta_frame_header){
        .second = ta_nearest_cycle((int64_t)(day - MJD_OF_1970) * TA_DAY + second, framing->near),
        .number = field(counter, 0, 15),
        .ticks = from_bcd(rest, 16, 4)};
    /* A check word of zero is taken for none. */
    out->timed = day >= 0 && second >= 0 && second <= TA_DAY && out->ticks >= 0 &&
                 (crc == 0 || crc == time_code_crc((uint64_t)time << 16 | rest >> 16));
    out->invalid = !out->timed || field(counter, 15, 1); /* test data */
}

bool ta_parse_header(const ta_framing *framing, const uint8_t *bytes, ta_frame_header *out)
{
    if (ta_word_at(bytes, (size_t)framing->marker_position) != framing->words[framing->marker_position])
        return false;
    if (!framing->mark5b)
        return parse_vdif(framing, bytes, out);
    parse_mark5b(framing, bytes, out);
    return true;
}

/* The framing that a header would mean, if it is one. It needs 20 bytes. */
static bool guess_framing(const uint8_t *bytes, ta_framing *out)
{
    const uint32_t layout = ta_word_at(bytes, 2), samples = ta_word_at(bytes, 3),
                   extra = ta_word_at(bytes, 4);
    *out = (ta_framing){.words = {ta_word_at(bytes, 0), ta_word_at(bytes, 1), layout, samples},
                        .header_bytes = TA_HEADER_BYTES};
    if (out->words[0] == MARK5B_SYNC) {
        out->mark5b = true;
        out->frame_bytes = MARK5B_FRAME_BYTES;
        return true;
    }
    out->marker_position = 2;
    out->frame_bytes = 8 * field(layout, 0, 24);
    out->bits = field(samples, 26, 5) + 1;
    out->is_complex = samples >> 31;
    if (!field(out->words[0], 30, 1)) {
        out->header_bytes = 32;
        if (extra >> 24 == 1 || extra >> 24 == 3)
            out->sample_rate =
                field(extra, 0, 23) * (field(extra, 23, 1) ? 1e6 : 1e3) * (2 - out->is_complex);
    }
    if (field(layout, 29, 3) > 1 || 1U << field(layout, 24, 5) > TA_MAX_SUB_BANDS)
        return false;
    out->channels = 1 << field(layout, 24, 5);
    return out->frame_bytes <= TA_MAX_FRAME_BYTES &&
           (out->frame_bytes - out->header_bytes) * 8 >= (out->channels * out->bits << out->is_complex);
}

/* A constant pattern would pass for a series of headers, but for their never changing. */
static bool follows(const ta_framing *framing, const ta_frame_header *first, const uint8_t *bytes)
{
    ta_frame_header next;
    return ta_parse_header(framing, bytes, &next) && next.timed && llabs(next.second - first->second) <= 2 &&
           (next.second != first->second || next.number != first->number || next.thread != first->thread);
}

bool ta_detect_framing(const uint8_t *bytes, size_t size, bool last_try, ta_framing *out)
{
    enum { NEEDED = 32 };
    ta_frame_header header;
    for (size_t at = 0; at + NEEDED <= size; at++) {
        if (!guess_framing(bytes + at, out) || !ta_parse_header(out, bytes + at, &header) || !header.timed ||
            (header.invalid && !last_try))
            continue;
        /* The start of the file is so likely a frame that junk may lie between it and the next. */
        const size_t next = at + (size_t)out->frame_bytes, last = at == 0 ? size : next;
        for (size_t later = next; later <= last && later + TA_HEADER_BYTES <= size; later++)
            if (follows(out, &header, bytes + later))
                return true;
    }
    return last_try && size >= NEEDED && guess_framing(bytes, out) && (size_t)out->frame_bytes <= size &&
           size < 2 * (size_t)out->frame_bytes;
}
