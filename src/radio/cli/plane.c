#include "radio/cli/plane.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include <tilealg/render.h>

#include "cmdkit/picture.h"

enum {
    SIDE = TA_FRINGE_PLANE_SIDE,
    DOT = 2, /* pixels */
    LETTER = 4 * DOT,
    LINE = 5 * DOT,
    TICK = 4,
    LEFT = 84,
    TOP = 56,
    BAR = 16,
    COLS = 2 * (LEFT + SIDE) + 110,
    ROWS = TOP + SIDE + 50
};

static void fill(ta_color *pixels, int left, int top, int width, int height, ta_color color)
{
    for (int y = top; y < top + height; y++)
        for (int x = left; x < left + width; x++)
            if (x >= 0 && x < COLS && y >= 0 && y < ROWS)
                pixels[y * COLS + x] = color;
}

static const ta_color ink = {0, 0, 0, 255};

/* `anchor` is 0, 1 or 2 for text that starts, has its middle, or ends at x. */
static void write_text(ta_color *pixels, int x, int y, int anchor, const char *text)
{
    /* Three dots by five: an octal digit for each row. */
    static const char letters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-+.,_";
    static const int shapes[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111, 075757,
                                 075717, 025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755,
                                 072227, 011152, 055655, 044447, 057755, 065555, 025552, 065644, 025563,
                                 065655, 034216, 072222, 055557, 055552, 055775, 055255, 055222, 071247,
                                 000700, 002720, 000002, 000024, 000007};
    for (x -= anchor * (int)strlen(text) * LETTER / 2; *text; text++, x += LETTER) {
        const char *found = strchr(letters, toupper((unsigned char)*text));
        for (int dot = 0; found && dot < 15; dot++)
            if (shapes[found - letters] >> (14 - dot) & 1)
                fill(pixels, x + dot % 3 * DOT, y + dot / 3 * DOT, DOT, DOT, ink);
    }
}

static ta_color color_at(double share)
{
    const ta_ramp *ramp = ta_ramp_at(0);
    const double place = fmin(fmax(share, 0), 0.999999) * (ramp->color_count - 1),
                 part = place - floor(place);
    const ta_color a = ramp->colors[(int)place], b = ramp->colors[(int)place + 1];
    return (ta_color){(uint8_t)(a.red + part * (b.red - a.red)),
                      (uint8_t)(a.green + part * (b.green - a.green)),
                      (uint8_t)(a.blue + part * (b.blue - a.blue)), 255};
}

/* Ticks at round values: below the picture that starts at `left`, or up its left edge. */
static void draw_axis(kit_job *job, ta_color *pixels, int left, bool upright, double low, double high)
{
    const double least = (high - low) / 6, power = pow(10, floor(log10(least)));
    const double step = power * (least > 5 * power ? 10 : least > 2 * power ? 5 : 2);
    for (int i = 0; i <= 6; i++) {
        const double value = (ceil(low / step) + i) * step, share = (value - low) / (high - low);
        if (!(share >= 0 && share <= 1))
            continue;
        const int along = (int)(share * (SIDE - 1) + 0.5), y = TOP + SIDE - 1 - along;
        const char *label = kit_format(job, "%.7g", value + 0.0);
        if (upright) {
            fill(pixels, left - TICK, y, TICK, 1, ink);
            write_text(pixels, left - TICK - DOT, y - LINE / 2, 2, label);
        } else {
            fill(pixels, left + along, TOP + SIDE, 1, TICK, ink);
            write_text(pixels, left + along, TOP + SIDE + 2 * TICK, 1, label);
        }
    }
}

bool radio_write_planes(kit_job *job, kit_file file, const char *title, const ta_fringe_plane *views)
{
    ta_color *pixels = kit_alloc(job, (size_t)COLS * ROWS, sizeof *pixels);
    fill(pixels, 0, 0, COLS, ROWS, (ta_color){255, 255, 255, 255});
    write_text(pixels, COLS / 2, LINE, 1, title);
    float peak = 7; /* so that mere noise doesn't look like a fringe */
    for (int i = 0; i < 2 * SIDE * SIDE; i++)
        peak = fmaxf(peak, views[i % 2].snr[i / 2 / SIDE][i / 2 % SIDE]);
    for (int i = 0; i < 2; i++) {
        const int left = LEFT + i * (LEFT + SIDE);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                pixels[(TOP + SIDE - 1 - y) * COLS + left + x] = color_at(views[i].snr[y][x] / peak);
        draw_axis(job, pixels, left, false, views[i].delays[0] * 1e9, views[i].delays[1] * 1e9);
        draw_axis(job, pixels, left, true, views[i].rates[0], views[i].rates[1]);
        write_text(pixels, left + SIDE / 2, ROWS - 2 * LINE, 1, "delay, ns");
        write_text(pixels, left, TOP - 2 * LINE, 1, "fringe rate, Hz");
    }
    const int bar = COLS - 2 * BAR;
    for (int y = 0; y < SIDE; y++)
        fill(pixels, bar, TOP + SIDE - 1 - y, BAR, 1, color_at(y / (SIDE - 1.0)));
    draw_axis(job, pixels, bar, true, 0, peak);
    write_text(pixels, bar + BAR / 2, TOP - 2 * LINE, 1, "SNR");
    return kit_write_png(job, file, COLS, ROWS, pixels);
}
