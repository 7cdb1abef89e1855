// The macros of the public headers expand in C++, and the functions link from it.
#include <tilealg/tilealg.h>

TA_FORMULA_DOUBLE(difference, (a, b), a - b)

static double sum(double a, double b, void *)
{
    return a + b;
}

static bool first_cell_is(ta_tile *tile, double wanted)
{
    double got = 0;
    const bool same = ta_tile_get_double(tile, 0, 0, 0, &got, nullptr) == TA_OK && got == wanted;
    ta_tile_release(tile);
    return same;
}

int main()
{
    const int16_t cells[] = {7, 2};
    const ta_cell_type type = ta_cell_type_of(TA_INT16);
    const ta_band_memory bands[] = {{type, &cells[0], 0, 0, {}}, {type, &cells[1], 0, 0, {}}};
    ta_tile *tile = nullptr, *out = nullptr;
    const bool right = ta_tile_wrap(1, 1, bands, 2, nullptr, &tile, nullptr) == TA_OK &&
                       ta_combine_double(tile, 0, 1, sum, nullptr, type, nullptr, &out, nullptr) == TA_OK &&
                       first_cell_is(out, 9) &&
                       difference(tile, 0, 1, nullptr, type, nullptr, &out, nullptr) == TA_OK &&
                       first_cell_is(out, 5);
    ta_tile_release(tile);
    return right ? 0 : 1;
}
