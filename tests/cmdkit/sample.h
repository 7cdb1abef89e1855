/* A program with each kind of option. */
#ifndef TA_TESTS_CMDKIT_SAMPLE_H
#define TA_TESTS_CMDKIT_SAMPLE_H

#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char *color_at(int position)
{
    static const char *const colors[] = {"red", "green", NULL};
    return colors[position];
}

enum { SWITCH, VALUE, COLOR, NAMED };
static const kit_option options[] = {
    [SWITCH] = {"switch", NULL, "", .letter = 's', .recorded = true},
    [VALUE] = {"value", "V", "", .letter = 'v', .elsewhere = "amount"},
    [COLOR] = {"color", "C", "", .recorded = true, .choices = color_at},
    [NAMED] = {"named", "[NAME=]V", "", .repeats = true, .recorded = true},
    {0},
};
static const kit_group group = {"Options", options};
static const kit_group *const groups[] = {&group, NULL};
static const kit_command command = {"do", .usage = "EXPR", .groups = groups, .takes_formula = true};
static const kit_program program = {.name = "sample"};

#endif
