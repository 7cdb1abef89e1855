#include <stddef.h>

#include "cmdkit/program.h"

extern const kit_command radio_correlate, radio_fringe, radio_image, radio_info, radio_simulate;

int main(int argc, char **argv)
{
    static const kit_command *const commands[] = {&radio_info,     &radio_correlate, &radio_fringe,
                                                  &radio_simulate, &radio_image,     NULL};
    static const kit_program program = {
        "tilealg-radio", "radio interferometry, from recordings to images",
        "tilealg-radio correlates VLBI recordings, finds their fringes, and makes images from visibilities, "
        "on every core and in bounded memory. Results have the same bytes at any thread count.",
        commands};
    return kit_main(&program, argc, argv);
}
