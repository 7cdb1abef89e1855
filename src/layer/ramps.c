/* The built-in colour ramps. */
#include <tilealg/render.h>

#include "base/memory.h"

/* clang-format off */
#define RGB(hex) {(hex) >> 16, (hex) >> 8 & 255, (hex) & 255, 255}
/* Nine samples of van der Walt and Smith's viridis (CC0). */
static const ta_color viridis[] = {RGB(0x440154), RGB(0x472d7b), RGB(0x3b528b), RGB(0x2c728e), RGB(0x21918c),
                                   RGB(0x28ae80), RGB(0x5ec962), RGB(0xaddc30), RGB(0xfde725)};
static const ta_color gray[] = {RGB(0x000000), RGB(0xffffff)};
static const ta_color vegetation[] = {RGB(0x7a4a1e), RGB(0xc9a260), RGB(0xf2eeb4), RGB(0x6fb252), RGB(0x0b5226)};
static const ta_color water[] = {RGB(0xf6f4ea), RGB(0xa5d3e0), RGB(0x3c8cc4), RGB(0x0a2a6b)};
static const ta_color heat[] = {RGB(0x08061c), RGB(0x5c1670), RGB(0xc03a50), RGB(0xf79022), RGB(0xfdf8b0)};
static const ta_color diverging[] = {RGB(0x1c4c96), RGB(0x7fb0d8), RGB(0xf5f5f5), RGB(0xee9a78), RGB(0xa31a28)};
static const ta_color terrain[] = {RGB(0x2f6b45), RGB(0x9cba6a), RGB(0xe3d08e), RGB(0x94694a), RGB(0xfafafa)};
#define RAMP(colors) {#colors, TA_COUNT_OF(colors), colors}
/* clang-format on */

const ta_ramp *ta_ramp_at(int position)
{
    static const ta_ramp ramps[] = {RAMP(viridis), RAMP(gray),      RAMP(vegetation), RAMP(water),
                                    RAMP(heat),    RAMP(diverging), RAMP(terrain)};
    return (size_t)position < TA_COUNT_OF(ramps) ? &ramps[position] : NULL;
}
